"""The floor for our figures: the same requests sent straight to a language server, on the two sample projects."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.measure import Lsp


@dataclass
class Setup:
    server: str
    project: str
    command: list[str]
    language: str
    library: str
    """The file that defines `symbol`, at `line` and `column`."""
    symbol: str
    line: int
    column: int
    user: str
    """A file that uses it, at `use`."""
    use: tuple[int, int]

    @property
    def name(self) -> str:
        return f"{self.project}, {self.server}"


_RICH = ("python", "rich/cells.py", "cell_len", 98, 5, "rich/text.py", (875, 22))
_RXJS = ("typescript", "src/internal/util/isFunction.ts", "isFunction", 5, 17, "src/internal/util/lift.ts", (10, 10))
SETUPS = [
    Setup("ty", "rich", ["ty", "server"], *_RICH),
    Setup("pyright", "rich", ["pyright-langserver", "--stdio"], *_RICH),
    Setup("typescript", "rxjs", ["typescript-language-server", "--stdio"], *_RXJS),
]


class Direct(Lsp):
    """A client that does the least that gives right answers."""

    def __init__(self, setup: Setup, root: Path) -> None:
        super().__init__(setup.command, root)
        self._setup, self._root, self._versions = setup, root, dict[str, int]()
        capabilities = {
            "workspace": {"configuration": True, "didChangeWatchedFiles": {"dynamicRegistration": True}},
            "textDocument": {"diagnostic": {"dynamicRegistration": True}, "hover": {"contentFormat": ["markdown"]}},
        }
        options = {"disableAutomaticTypingAcquisition": True, "tsserver": {"useSyntaxServer": "never"}}
        hello = {"processId": None, "rootUri": root.as_uri(), "capabilities": capabilities}
        hello["workspaceFolders"] = [{"uri": root.as_uri(), "name": root.name}]
        self.request("initialize", hello | ({"initializationOptions": options} if setup.server == "typescript" else {}))
        self.notify("initialized")
        if setup.server == "pyright":
            self.until(lambda message: re.search(r"Found \d+ source", str(message.get("params"))))

    def named(self, name: str) -> dict[str, Any]:
        return {"uri": (self._root / name).as_uri()}

    def sync(self, name: str) -> None:
        version = self._versions[name] = self._versions.get(name, 0) + 1
        named, text = self.named(name) | {"version": version}, (self._root / name).read_text()
        if version == 1:
            self.notify(
                "textDocument/didOpen", {"textDocument": named | {"languageId": self._setup.language, "text": text}}
            )
        else:
            self.notify("textDocument/didChange", {"textDocument": named, "contentChanges": [{"text": text}]})

    def at(self, method: str, name: str, line: int, column: int) -> Any:
        if name not in self._versions:
            self.sync(name)
        params = {"textDocument": self.named(name), "position": {"line": line - 1, "character": column - 1}}
        return self.request(f"textDocument/{method}", params | {"context": {"includeDeclaration": True}})

    def references(self) -> Any:
        return self.at("references", self._setup.library, self._setup.line, self._setup.column)

    def diagnostics(self, name: str) -> list[Any]:
        if self._setup.server != "typescript":
            return list(self.request("textDocument/diagnostic", {"textDocument": self.named(name)})["items"])
        found = []
        for kind in ("syntactic", "semantic"):
            arguments = [f"{kind}DiagnosticsSync", {"file": self.named(name)["uri"]}]
            params = {"command": "typescript.tsserverRequest", "arguments": arguments}
            found += self.request("workspace/executeCommand", params)["body"]
        return found
