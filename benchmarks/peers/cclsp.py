"""cclsp. It has no tool for a file that changed, and no way for two agents to share a server.

Its `initializationOptions` setting gives typescript-language-server the options that we and the direct client use.
Without them, a first question goes to the syntax server, which knows only the open file.
"""

import json
import re
import time
from collections.abc import Sequence

from benchmarks.peers.contestant import PEERS, Bridge, Symbol

_SERVERS: dict[str, dict[str, object]] = {
    "python": {"extensions": ["py", "pyi"]},
    "typescript": {
        "extensions": ["ts", "tsx", "js", "jsx"],
        "initializationOptions": {"disableAutomaticTypingAcquisition": True, "tsserver": {"useSyntaxServer": "never"}},
    },
}


class Cclsp(Bridge):
    name = "cclsp"

    def install(self) -> None:
        server = _SERVERS[self.setup.language] | {"command": self.setup.command, "rootDir": str(self.root)}
        (self.home / "cclsp.json").write_text(json.dumps({"servers": [server]}))
        self.environment["CCLSP_CONFIG_PATH"] = str(self.home / "cclsp.json")

    def start(self) -> None:
        self.spawn(PEERS / "cclsp/node_modules/.bin/cclsp")

    def join(self) -> None:
        self.start()
        time.sleep(5)  # Asked while it starts its server, which takes it over 3 s, it starts a second one.

    def hover(self, symbol: Symbol) -> str:
        return self.call("get_hover", file_path=str(self.root / symbol.file), line=symbol.line, character=symbol.column)

    def references(self, symbol: Symbol) -> str:
        return self.call("find_references", file_path=str(self.root / symbol.file), symbol_name=symbol.name)

    def places(self, references: str) -> list[tuple[str, int]]:
        found = re.findall(rf"(?m)^{re.escape(str(self.root))}/(\S+):(\d+):\d+$", references)
        return [(file, int(line)) for file, line in found]

    def diagnostics(self, file: str) -> str:
        return self.call("get_diagnostics", file_path=str(self.root / file))

    def errors(self, diagnostics: str) -> list[int]:
        return list(map(int, re.findall(r"(?ms)^• Error.*?^ +Location: Line (\d+)", diagnostics)))

    def overwritten(self, files: Sequence[str]) -> None:
        """It cannot be told of a write, so it is started anew."""
        self.stop()
        self.start()

    def rename(self, symbol: Symbol, new_name: str) -> str:
        path = str(self.root / symbol.file)
        if symbol.owners:  # By name it knows no class, and does nothing where two have such a member.
            at = {"line": symbol.line, "character": symbol.column}
            return self.call("rename_symbol_strict", file_path=path, **at, new_name=new_name)
        return self.call("rename_symbol", file_path=path, symbol_name=symbol.name, new_name=new_name)
