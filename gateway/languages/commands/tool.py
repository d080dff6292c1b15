"""A command that checks the files on the disk, or formats a text."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from gateway.protocol.errors import GatewayError
from gateway.protocol.jsonrpc import Json
from gateway.protocol.positions import Encoding

Problems = dict[Path, list[Json]]


class Stopped(GatewayError):
    """A check ended early. The problems in `found` are whole only for the files that have some."""

    def __init__(self, reason: str, found: Problems) -> None:
        super().__init__(reason)
        self.found = found


class Tool:
    """A command that formats: it reads a text and prints it.

    Subclasses can check too. `FILE` in an argument stands for the path.
    """

    capabilities: ClassVar[Json] = {"documentFormattingProvider": True}
    encoding: ClassVar[Encoding] = "utf-32"
    """The encoding in whose units the tool counts columns."""

    def __init__(self, command: Sequence[str], project: Path) -> None:
        self.command, self.project = command, project

    def format(self, path: Path, text: str) -> str:
        program, *arguments = self.command
        return self.filter([program, *(each.replace("FILE", str(path)) for each in arguments)], text)

    def scope(self, path: Path) -> Path | None:
        """The file or folder that is checked in one run along with a file; None if the tool is not for that file."""
        return path.parent

    def check(self, scope: Path) -> Problems:
        """Check a file or folder, and return the LSP diagnostics by file."""
        return {}

    def filter(self, command: Sequence[str], text: str) -> str:
        done = self.run(command, text)
        if done.returncode or (text.strip() and not done.stdout):
            raise GatewayError(complaint(done))
        return done.stdout.decode()

    def run(self, command: Sequence[str], text: str = "") -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(command, cwd=self.project, input=text.encode(), capture_output=True)


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    said = " ".join((done.stderr or done.stdout).decode(errors="replace").split())
    return f"{Path(done.args[0]).name} exited with status {done.returncode}: {said[:400]}"


def diagnostic(line: str, column: str, severity: int, message: str, source: str, code: str | None) -> Json:
    """An LSP diagnostic, from a line and a column that count from 1."""
    start = {"line": max(int(line) - 1, 0), "character": max(int(column) - 1, 0)}
    item = {"range": {"start": start, "end": start}, "severity": severity, "message": message, "source": source}
    return item | ({"code": code} if code else {})
