"""agent-lsp, as its Go program alone, without the Python script that the package wraps it in.

It gets the calls that its manual advises: `start_lsp`, then `open_document`; after a write, `did_change_watched_files`
and `open_document`; `find_references` before a first rename, and again for as long as it says that it is indexing.
`start_lsp` with a `language_id` shares a daemon, so two agents use that. A single agent does not, since that daemon is
slower to start and passes on no diagnostics.
"""

import csv
import re
import time
from collections.abc import Sequence

from benchmarks.peers.contestant import PEERS, Bridge, Symbol


class AgentLsp(Bridge):
    name = "agent-lsp"

    def start(self, **options: str) -> None:
        (binary,) = PEERS.glob("agent-lsp/lib/*/site-packages/agent_lsp/bin/agent-lsp")
        self.spawn(binary, f"{self.setup.language}:{','.join(self.setup.command)}")
        self.call("start_lsp", root_dir=str(self.root), **options)
        self.call("open_document", **self._file(self.setup.library))
        self._indexed = False

    def join(self) -> None:
        self.start(language_id=self.setup.language)

    def _file(self, file: str) -> dict[str, object]:
        return {"file_path": str(self.root / file), "language_id": self.setup.language}

    def _at(self, symbol: Symbol) -> dict[str, object]:
        return self._file(symbol.file) | {"line": symbol.line, "column": symbol.column}

    def written(self, files: Sequence[str]) -> None:
        self.call("did_change_watched_files", changes=[{"uri": (self.root / f).as_uri(), "type": 2} for f in files])
        for file in files:
            self.call("open_document", **self._file(file))

    def hover(self, symbol: Symbol) -> str:
        return self.call("inspect_symbol", **self._at(symbol))

    def references(self, symbol: Symbol) -> str:
        while True:
            try:
                text = self.call("find_references", **self._at(symbol), include_declaration=True)
                if "indexed=false" not in text:
                    self._indexed = True
                    return text
            except RuntimeError as error:
                if "still being indexed" not in str(error):
                    raise
            time.sleep(0.1)

    def places(self, references: str) -> list[tuple[str, int]]:
        found = re.findall(rf"(?m)\|{re.escape(str(self.root))}/(\S+)\|\d+\|(\d+)$", references)
        return [(file, int(line)) for file, line in found]

    def diagnostics(self, file: str) -> str:
        return self.call("get_diagnostics", file_path=str(self.root / file))

    def checked(self, file: str) -> str:
        self.call("open_document", **self._file(file))
        return self.diagnostics(file)

    def errors(self, diagnostics: str) -> list[int]:
        """Its answer is a table: the columns' names in braces, then rows with bars. Its lines count from 0."""
        if not (table := re.search(r"(?s)\]\{(.*?)\}\n(.*)", diagnostics)):
            return []
        columns = next(csv.reader([table[1]]))
        lines = re.sub(r"(?m)^@\d+ ", "", table[2]).split("\n")
        rows = csv.DictReader(lines, columns, delimiter="|", escapechar="\\")
        return [int(row["Range>Start>Line"]) + 1 for row in rows if row["Severity"] == "1"]

    def rename(self, symbol: Symbol, new_name: str) -> str:
        if not self._indexed:
            self.references(symbol)
        return self.call("rename_symbol", **self._at(symbol), new_name=new_name)
