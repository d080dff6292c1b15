"""VS Code: code-server, shown in a headless Chromium. An extension of ours holds the client and runs the steps."""

import json
import re
import secrets
import shutil

from tests.editors.editor import HERE, Editor
from tests.support import installed, program

SETTINGS = {
    "telemetry.telemetryLevel": "off",
    "workbench.startupEditor": "none",
    "workbench.enableExperiments": False,
    "extensions.autoCheckUpdates": False,
    "chat.disableAIFeatures": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "workbench.reduceMotion": "on",  # Without a GPU, every frame costs.
    "editor.cursorBlinking": "solid",
    "editor.minimap.enabled": False,
    "editor.autoIndent": "none",
    "editor.autoClosingBrackets": "never",
    "editor.autoClosingQuotes": "never",
    "editor.quickSuggestions": False,
    "editor.suggestOnTriggerCharacters": False,
}
SERVER = "--disable-telemetry --disable-update-check --disable-proxy --disable-workspace-trust --bind-addr 127.0.0.1:0"
BROWSER = (
    "--headless --no-sandbox --log-level=3 --disable-gpu --disable-background-networking --disable-component-update"
    " --remote-debugging-port=0"  # Without it, a headless Chromium ends once the page has loaded.
)
# code-server gives a shell to whoever reaches it, so it has a password, and the browser starts by logging in.
LOGIN = """<form method="post" action="{address}login"><input name="password" value="{password}"></form>
<script>document.forms[0].submit()</script>"""


class VsCode(Editor):
    name = "VS Code"

    def start(self):
        data, extensions, browser = self.home / "data", self.home / "extensions", program("chromium")
        shutil.copytree(HERE / "extension", extensions / "bench")
        self.modules = installed("editors/languageclient/node_modules")
        (extensions / "bench/node_modules").symlink_to(self.modules)
        (data / "User").mkdir(parents=True)
        (data / "User/settings.json").write_text(json.dumps(SETTINGS))
        self.env |= {"EXTENSIONS_GALLERY": "{}", "PASSWORD": secrets.token_hex()}
        folders = ["--user-data-dir", data, "--extensions-dir", extensions, self.root]
        prefix = installed("editors/code-server")  # Its launcher takes whichever Node is first on the PATH.
        self.spawn(prefix / "bin/node", prefix / "share/code-server/out/node/entry.js", *SERVER.split(), *folders)
        address = self.until(lambda: re.search(r"http://127\.0\.0\.1:\d+/", self.describe()))[0]
        (page := self.home / "login.html").write_text(LOGIN.format(address=address, password=self.env["PASSWORD"]))
        nowhere_else = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        profile = f"--user-data-dir={self.home / 'browser'}"
        self.spawn(browser, *BROWSER.split(), nowhere_else, profile, page.as_uri())

    def step(self, name, *arguments):
        return self.post(json.dumps([name, *arguments]))

    def version(self):
        client = json.loads((self.modules / "vscode-languageclient/package.json").read_text())["version"]
        return f"{self.step('version')}, with vscode-languageclient {client}"

    def visit(self, name):
        self.step("visit", str(self.root / name))

    def go(self, line, column):
        self.step("go", line, column)

    def hover(self):
        self.step("ask", "vscode.executeHoverProvider")

    def complete(self):
        self.step("ask", "vscode.executeCompletionItemProvider")

    def define(self):
        self.step("define")

    def type_below(self, line, text):
        self.step("typeBelow", line, text)

    def act(self, title):
        self.step("act", title)

    def save(self):
        self.step("run", "workbench.action.files.save")

    def reload(self):
        self.step("run", "workbench.action.files.revert")

    def quit(self):
        self.step("quit")
        self.until(self.traffic.report.exists)

    def file(self):
        return self.step("file")

    def problems(self):
        return self.step("problems")
