"""One project's copy with one language server: the gateway that serves it, and the same server asked directly."""

import contextlib
import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from benchmarks.direct import Direct, Setup
from benchmarks.measure import GATEWAY, Mcp
from benchmarks.truth.judges import JUDGES
from benchmarks.truth.judges.judge import Judge
from benchmarks.truth.projects import Project

ALL = 100_000
"""A `limit` that no list reaches."""
COMMANDS = {
    "ty": ["ty", "server"],
    "pyright": ["pyright-langserver", "--stdio"],
    "typescript": ["typescript-language-server", "--stdio"],
    "gopls": ["gopls"],
}
"""Of the servers that can be asked directly, since they answer in full as soon as they answer."""


@dataclass(frozen=True)
class Answer:
    call: str
    """The command that asks the same."""
    text: str
    failed: bool

    @property
    def shortfall(self) -> str:
        """The line that says why the answer is not whole; empty if it is."""
        first = self.text.partition("\n")[0]
        return first if self.failed or first.startswith("incomplete:") else ""

    def entries(self) -> list[tuple[str, int, bool]]:
        """The path and line of each listed place, and whether it is only a possible use."""
        found = re.findall(r"^(\S+?):(\d+):\d+: (.*)$", self.text, re.MULTILINE)
        return [(path, int(line), bool(re.search(r" \(possible: .*\)$", code))) for path, line, code in found]


class Gateway(Mcp):
    def __init__(self, root: Path, server: str = "") -> None:
        self._choice = ["--server", server] if server else []
        super().__init__([GATEWAY, "serve", "--stdio", *self._choice], root)
        self.initialize()

    def ask(self, tool: str, /, **arguments: object) -> Answer:
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        words = [f"{key}={'true' if value is True else value}" for key, value in arguments.items()]
        call = shlex.join(["gateway", "call", tool, *words, *self._choice])
        return Answer(call, result["content"][0]["text"], bool(result.get("isError")))


@dataclass(frozen=True)
class Session:
    project: Project
    server: str
    root: Path
    judge: Judge

    def __str__(self) -> str:
        return f"{self.project.name}, {self.server}"

    def gateway(self) -> Gateway:
        return Gateway(self.root, self.server)

    @property
    def has_direct(self) -> bool:
        return self.server in COMMANDS

    def direct(self) -> Direct:
        # Only `Direct.references` needs a setup's symbol.
        setup = Setup(self.server, self.project.name, COMMANDS[self.server], self.project.language, *_NO_SYMBOL)
        # Pyright takes the Python on PATH, unless its client names one.
        with mock.patch.dict(os.environ, PATH=f"{self.root / '.venv/bin'}{os.pathsep}{os.environ['PATH']}"):
            return Direct(setup, self.root)


_NO_SYMBOL = ("", "", 0, 0, "", (0, 0))


def sessions(folder: Path, pairs: list[tuple[Project, str]]) -> Iterator[Session]:
    """A fresh copy for each project and server, which lasts until the next is asked for."""
    for project, server in pairs:
        with tempfile.TemporaryDirectory(dir=folder) as place:
            os.environ["GATEWAY_HOME"] = f"{place}/home"
            root = project.copy(Path(place, project.name))
            with contextlib.closing(JUDGES[project.language](project, root)) as judge:
                yield Session(project, server, root, judge)


def keep_offline(folder: Path) -> None:
    """Keep Go from downloading and from counting its use, and the servers from the caller's Python environment."""
    (telemetry := folder / "config/go/telemetry").mkdir(parents=True)
    (telemetry / "mode").write_text("off")
    os.environ.update(
        XDG_CONFIG_HOME=str(folder / "config"), CARGO_NET_OFFLINE="true", GOPROXY="off", GOTOOLCHAIN="local"
    )
    for name in ("CLAUDE_PROJECT_DIR", "VIRTUAL_ENV", "CONDA_PREFIX"):
        os.environ.pop(name, None)
