-- Opens a file, prints its first diagnostic, applies the first fix, and saves once no diagnostic is left.
local function wait_for(what, condition)
  assert(vim.wait(60000, condition, 10), 'never saw ' .. what)
end

vim.cmd.edit(arg[1])
wait_for('a diagnostic', function() return #vim.diagnostic.get(0) > 0 end)
local found = vim.diagnostic.get(0)[1]
local text = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})[1]
io.stdout:write(vim.json.encode({ code = found.code, text = text }))

vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
local offered = 0
vim.lsp.buf.code_action({
  apply = true,
  filter = function()
    offered = offered + 1
    return offered == 1
  end,
})
wait_for('the fix', function() return vim.bo.modified and #vim.diagnostic.get(0) == 0 end)
vim.cmd.write()
vim.lsp.get_clients()[1]:stop()
wait_for('the server stop', function() return #vim.lsp.get_clients() == 0 end)
