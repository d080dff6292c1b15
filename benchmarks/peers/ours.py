"""The gateway, with no setting but the choice of server: `gateway serve` for one agent, `gateway mcp` for several."""

import re

from benchmarks.measure import GATEWAY
from benchmarks.peers.contestant import Bridge, Symbol
from benchmarks.truth.session import ALL


class Gateway(Bridge):
    name = "gateway"

    def install(self) -> None:
        self.environment["GATEWAY_HOME"] = str(self.home / "gateway")

    def start(self) -> None:
        self.spawn(GATEWAY, "serve", "--server", self.setup.server)

    def join(self) -> None:
        self.spawn(GATEWAY, "mcp", "--server", self.setup.server)

    def hover(self, symbol: Symbol) -> str:
        return self.call("get_info_on_location", file_path=symbol.file, line=symbol.line, column=symbol.column)

    def references(self, symbol: Symbol) -> str:
        return self.call("find_references", **_target(symbol), limit=ALL)

    def places(self, references: str) -> list[tuple[str, int]]:
        return [(file, int(line)) for file, line in re.findall(r"(?m)^(\S+):(\d+):\d+: ", references)]

    def diagnostics(self, file: str) -> str:
        if (text := self.call("get_diagnostics", file_path=file)).startswith("incomplete:"):
            raise RuntimeError(text)
        return text

    def check(self, edited: str, name: str) -> tuple[str, list[tuple[str, int]]]:
        text = self.call("get_diagnostics", severity="error", limit=ALL)
        return text, self.places(text)

    def rename(self, symbol: Symbol, new_name: str) -> str:
        return self.call("rename_symbol", **_target(symbol), new_name=new_name)


def _target(symbol: Symbol) -> dict[str, object]:
    return {"file_path": symbol.file, "line": symbol.line, "column": symbol.column}
