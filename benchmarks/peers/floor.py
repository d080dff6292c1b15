"""The direct client as a contestant: the floor for times, and the proof that each task can be got right."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

from benchmarks.direct import Direct
from benchmarks.peers.contestant import Contestant, Symbol


class Floor(Contestant):
    name = "direct"

    def start(self) -> None:
        self._server = Direct(dataclasses.replace(self.setup, command=self.command(*self.setup.command)), self.root)
        self.pid = self._server.process.pid

    def written(self, files: Sequence[str]) -> None:
        for file in files:
            self._server.sync(file)

    def hover(self, symbol: Symbol) -> str:
        return json.dumps(self._server.at("hover", symbol.file, symbol.line, symbol.column))

    def references(self, symbol: Symbol) -> str:
        return json.dumps(self._server.at("references", symbol.file, symbol.line, symbol.column))

    def places(self, references: str) -> list[tuple[str, int]]:
        return [(self._file(each["uri"]), each["range"]["start"]["line"] + 1) for each in json.loads(references)]

    def diagnostics(self, file: str) -> str:
        return json.dumps(self._server.diagnostics(file))

    def rename(self, symbol: Symbol, new_name: str) -> str:
        self.written([symbol.file])
        position = {"line": symbol.line - 1, "character": symbol.column - 1}
        params = {"textDocument": self._server.named(symbol.file), "position": position, "newName": new_name}
        edit = self._server.request("textDocument/rename", params)
        changes = edit.get("changes") or {
            each["textDocument"]["uri"]: each["edits"] for each in edit["documentChanges"]
        }
        for uri, edits in changes.items():
            self._apply(self._file(uri), edits)
        self.written([self._file(uri) for uri in changes])
        return json.dumps(edit)

    def _file(self, uri: str) -> str:
        return uri.removeprefix(f"{self.root.as_uri()}/")

    def _apply(self, file: str, edits: list[Any]) -> None:
        """Each edit lies within a line, and counts UTF-16 units."""
        data = (self.root / file).read_bytes()
        lines = [line.decode().encode("utf-16-le") for line in data.splitlines(keepends=True)]
        for edit in sorted(edits, key=lambda edit: -edit["range"]["start"]["character"]):
            start, end = edit["range"]["start"], edit["range"]["end"]
            line, new = lines[start["line"]], edit["newText"].encode("utf-16-le")
            lines[start["line"]] = line[: 2 * start["character"]] + new + line[2 * end["character"] :]
        (self.root / file).write_bytes(b"".join(lines).decode("utf-16-le").encode())
