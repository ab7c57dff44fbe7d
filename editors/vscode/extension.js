// Starts `warplint server`, and starts it again whenever another program should be used.
const os = require("node:os");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");
const { locate } = require("./locate");

const documentSelector = [
  { language: "python", scheme: "file" },
  { language: "python", scheme: "untitled" },
  { language: "python", notebook: "jupyter-notebook" },
];

let client;
let restarting = Promise.resolve();

async function activate(context) {
  const log = vscode.window.createOutputChannel("warplint", { log: true });
  let environments;
  const restart = () => {
    restarting = restarting
      .then(async () => {
        await deactivate();
        // The Python extension is absent, or off until the workspace is trusted.
        if (!environments && (environments = await pythonEnvironments(log))) {
          context.subscriptions.push(environments.onDidChangeActiveEnvironmentPath(restart));
        }
        await start(environments, log);
      })
      .catch((error) => log.error(error));
    return restarting;
  };
  context.subscriptions.push(
    log,
    vscode.commands.registerCommand("warplint.restart", restart),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.extensions.onDidChange(() => environments || restart()),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("warplint") && restart()),
  );
  await restart();
}

async function pythonEnvironments(log) {
  if (!vscode.workspace.isTrusted) return undefined;
  try {
    return (await vscode.extensions.getExtension("ms-python.python")?.activate())?.environments;
  } catch (error) {
    log.warn(`The Python extension did not start: ${error}`);
    return undefined;
  }
}

async function start(environments, log) {
  const settings = vscode.workspace.getConfiguration("warplint");
  const folders = (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri);
  const trusted = vscode.workspace.isTrusted;
  const command = locate({
    setting: settings.get("path"),
    interpreter: environments?.getActiveEnvironmentPath(folders[0]).path,
    folders: folders.map((folder) => folder.fsPath),
    trusted,
    searchPath: process.env.PATH ?? "",
  });
  if (!command) {
    const message = settings.get("path")
      ? "The setting warplint.path names no program that may be run here."
      : "warplint was not found. Install it in the selected Python environment, or set warplint.path.";
    log.warn(message);
    vscode.window.showWarningMessage(message);
    return;
  }
  log.info(`Starting ${command}`);
  // Shims such as pyenv's let files in the working directory choose the program.
  const cwd = (trusted && folders[0]?.fsPath) || os.homedir();
  const server = { command, args: ["server", ...settings.get("arguments")], options: { cwd } };
  client = new LanguageClient("warplint", "warplint", server, { documentSelector, outputChannel: log });
  await client.start();
}

async function deactivate() {
  const running = client;
  client = undefined;
  if (running?.isRunning()) await running.dispose();
}

module.exports = { activate, deactivate };
