// Finds the warplint program. Nothing is run to find it, and nothing here needs VS Code.
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const PROGRAM = process.platform === "win32" ? "warplint.exe" : "warplint";

/**
 * @param {object} where
 * @param {string} where.setting `warplint.path`; VS Code withholds an untrusted workspace's value
 * @param {string | undefined} where.interpreter the selected Python, or its environment's folder
 * @param {string[]} where.folders the workspace's folders
 * @param {boolean} where.trusted
 * @param {string} where.searchPath the value of PATH
 * @returns {string | undefined} an absolute path
 */
function locate({ setting, interpreter, folders, trusted, searchPath }) {
  // A relative entry of PATH would be looked up in the workspace.
  const onPath = (name) =>
    searchPath
      .split(path.delimiter)
      .filter((folder) => path.isAbsolute(folder))
      .map((folder) => path.join(folder, name));
  const inWorkspace = (name) => (trusted ? folders.map((folder) => path.resolve(folder, name)) : []);
  if (setting) {
    const named = setting.replace(/^~(?=[\\/])/, os.homedir()).replace(/^\$\{workspaceFolder\}/, ".");
    if (path.isAbsolute(named)) return [named].find(isProgram);
    return (path.basename(named) === named ? onPath(named) : inWorkspace(named)).find(isProgram);
  }
  const selected = trusted && interpreter && path.isAbsolute(interpreter) ? [interpreter, path.dirname(interpreter)] : [];
  const environments = [...selected, ...inWorkspace(".venv")];
  const installed = environments.flatMap((root) => ["", "bin", "Scripts"].map((bin) => path.join(root, bin, PROGRAM)));
  return [...installed, ...onPath(PROGRAM)].find(isProgram);
}

function isProgram(file) {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

module.exports = { locate, PROGRAM };
