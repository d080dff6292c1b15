// VS Code's side of the test bench: a language client, and the steps that the bench posts as files.
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const home = (name) => path.join(os.homedir(), name);
const run = vscode.commands.executeCommand;
const editor = () => vscode.window.activeTextEditor;
const ask = (command) => run(command, editor().document.uri, editor().selection.active);
const select = (position) => (editor().selection = new vscode.Selection(position, position));
let client;

const steps = {
  run,
  ask,
  version: () => vscode.version,
  file: () => editor()?.document.fileName ?? "",
  problems: () => vscode.languages.getDiagnostics(editor().document.uri).map((each) => each.message).join("\n"),
  visit: (file) => vscode.window.showTextDocument(vscode.Uri.file(file), { preview: false }),
  quit: () => void setTimeout(() => run("workbench.action.closeFolder")),

  go(line, column) {
    const before = [...editor().document.lineAt(line - 1).text].slice(0, column - 1).join("");
    select(new vscode.Position(line - 1, before.length));
  },

  async define() {
    const [first] = await ask("vscode.executeDefinitionProvider");
    if (first) await steps.visit((first.targetUri ?? first.uri).fsPath);
  },

  async typeBelow(line, text) {
    select(editor().document.lineAt(line - 1).range.end);
    for (const word of ["\n", ...text.split(/(?= )/)]) await run("type", { text: word });
  },

  async act(title) {
    const resolved = 50;
    const offered = await run("vscode.executeCodeActionProvider", editor().document.uri, editor().selection, undefined, resolved);
    const action = offered.find((each) => each.title === title);
    if (action?.edit) await vscode.workspace.applyEdit(action.edit);
    if (action?.command) await run(action.command.command, ...(action.command.arguments ?? []));
  },
};

async function takeStep() {
  if (!fs.existsSync(home("step"))) return;
  const [name, ...given] = JSON.parse(fs.readFileSync(home("step"), "utf8"));
  fs.unlinkSync(home("step"));
  let answer;
  try {
    const value = await steps[name](...given);
    answer = typeof value === "string" ? { value } : {};
  } catch (error) {
    answer = { error: String(error.stack ?? error) };
  }
  fs.writeFileSync(home("written"), JSON.stringify(answer));
  fs.renameSync(home("written"), home("answer"));
}

exports.activate = async () => {
  if (!vscode.workspace.workspaceFolders) return; // The folder has been closed.
  const bench = JSON.parse(fs.readFileSync(home("bench.json"), "utf8"));
  process.env.PATH = bench.path; // VS Code has taken a login shell's.
  const [command, ...args] = bench.command;
  const options = { documentSelector: [{ scheme: "file", language: bench.language }], initializationOptions: bench.options };
  client = new LanguageClient("bench", { command, args }, options);
  await client.start();
  await steps.visit(bench.file);
  setInterval(takeStep, 20);
};

exports.deactivate = () => client?.stop();
