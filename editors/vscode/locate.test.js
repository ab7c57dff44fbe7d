const assert = require("node:assert/strict");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { after, test } = require("node:test");
const { locate, PROGRAM } = require("./locate");

const root = fs.mkdtempSync(path.join(os.tmpdir(), "warplint-"));
after(() => fs.rmSync(root, { recursive: true }));

function install(folder) {
  const program = path.join(root, folder, PROGRAM);
  fs.mkdirSync(path.dirname(program), { recursive: true });
  fs.writeFileSync(program, "", { mode: 0o755 });
  return program;
}

const [selected, local, global] = ["project/env/bin", "project/.venv/bin", "usr/bin"].map(install);
const where = {
  setting: "",
  interpreter: path.join(root, "project/env/bin/python"),
  folders: [path.join(root, "project")],
  trusted: true,
  searchPath: path.dirname(global),
};

test("the setting comes first, then the selected environment, .venv and PATH", () => {
  assert.equal(locate({ ...where, setting: global }), global);
  assert.equal(locate({ ...where, setting: `\${workspaceFolder}/.venv/bin/${PROGRAM}` }), local);
  assert.equal(locate(where), selected);
  assert.equal(locate({ ...where, interpreter: path.join(root, "project/env") }), selected);
  assert.equal(locate({ ...where, interpreter: path.join(root, "bare/bin/python") }), local);
  assert.equal(locate({ ...where, interpreter: undefined, folders: [] }), global);
});

test("a setting that names no program is not passed over", () => {
  assert.equal(locate({ ...where, setting: path.join(root, "missing") }), undefined);
});

test("nothing is taken from an untrusted workspace", () => {
  const untrusted = { ...where, trusted: false };
  assert.equal(locate(untrusted), global);
  assert.equal(locate({ ...untrusted, setting: `.venv/bin/${PROGRAM}` }), undefined);
  assert.equal(locate({ ...untrusted, searchPath: path.relative(".", path.dirname(local)) }), undefined);
});
