"""An agent with no bridge: `git grep -w`, and replacing the word wherever that finds it."""

import re

from benchmarks.peers.contestant import Contestant, Symbol
from benchmarks.truth.projects import grep


class Grep(Contestant):
    name = "git grep"

    def start(self) -> None:
        """It has no process."""

    def hover(self, symbol: Symbol) -> str:
        return (self.root / symbol.file).read_text()

    def references(self, symbol: Symbol) -> str:
        return "\n".join(grep(self.root, symbol.name))

    def places(self, references: str) -> list[tuple[str, int]]:
        return [(file, int(line)) for file, line in re.findall(r"(?m)^([^:]+):(\d+):", references)]

    def diagnostics(self, file: str) -> str:
        return (self.root / file).read_text()

    def check(self, edited: str, name: str) -> tuple[str, list[tuple[str, int]]]:
        """Each line with the name counts as found, though grep cannot tell which of them are broken."""
        return (text := "\n".join(grep(self.root, name))), self.places(text)

    def rename(self, symbol: Symbol, new_name: str) -> str:
        text = self.references(symbol)
        for file in {file for file, _ in self.places(text)}:
            data = (self.root / file).read_bytes()
            (self.root / file).write_bytes(re.sub(rb"\b%b\b" % symbol.name.encode(), new_name.encode(), data))
        return text
