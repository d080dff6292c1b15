"""Helix, which has no scripting: keys go in, and the screen is read."""

import json

from tests.editors.editor import InTerminal
from tests.support import program

# A key that follows Escape at once is read as Alt and that key, so F2 leaves insert mode.
CONFIG = """
[editor]
auto-pairs = false
auto-format = false
auto-completion = false
inline-diagnostics = { cursor-line = "hint", other-lines = "hint" }

[keys.insert]
F2 = "normal_mode"

[keys.normal]
F2 = "no_op"
"""


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


class Helix(InTerminal):
    name = "Helix"

    def start(self):
        (folder := self.home / ".config/helix").mkdir(parents=True)
        server = {"command": self.command[0], "args": self.command[1:], "config": self.sample.options, "timeout": 90}
        language = {"name": self.sample.language, "language-servers": ["bench"]}
        (folder / "config.toml").write_text(CONFIG)
        (folder / "languages.toml").write_text(f"language-server.bench = {toml(server)}\nlanguage = [{toml(language)}]")
        self.open_terminal(program("hx"), self.sample.main)

    def version(self):
        return self.run("hx", "--version").stdout.split()[1]

    def enter(self, command):
        self.type(f":{command}")
        self.press("Enter")

    def visit(self, name):
        self.enter(f"open {name}")

    def go(self, line, column):
        self.type(f"{line}G" + f"{column - 1}l" * (column > 1))

    def hover(self):
        self.type(" k")

    def complete(self):
        self.press("i", "C-x")

    def dismiss(self):
        self.press("F2")

    def define(self):
        self.type("gd")

    def type_below(self, line, text):
        self.type(f"{line}Go")
        self.type(text)
        self.dismiss()

    def act(self, title):
        mark = self.traffic.mark()
        self.type(" a")
        offered = self.until(lambda: self.traffic.response("textDocument/codeAction", mark)).get("result") or []
        if title in (titles := [action["title"] for action in offered if "disabled" not in action]):
            screen = self.until(lambda: title in (screen := self.screen()) and screen)
            above = [other for other in titles if 0 <= screen.find(f"{other} ") < screen.find(f"{title} ")]
            self.press(*["Down"] * len(above), "Enter")

    def save(self):
        self.enter("write")

    def reload(self):
        self.enter("reload-all")

    def quit(self):
        self.enter("quit-all")
        self.await_end()

    def file(self):
        return "".join(line for line in self.screen().splitlines() if line.startswith(" NOR "))

    def problems(self):
        return self.screen()
