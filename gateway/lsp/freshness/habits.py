"""What has been found out about a server by trying it. It is kept on disk for that version of the program."""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import Literal

import msgspec

from gateway.lsp.process.launch import Launch

Occasion = Literal["start", "sequel", "change"]
"""What a spell of indexing may follow: the handshake, another spell of the first load, a change on disk."""


class Reporting(msgspec.Struct):
    """How a server reports the problems of one language."""

    finds_errors: bool = False
    """The server has been seen to report a problem."""
    pushes: int = 0
    """How many pushes it sends for one change."""
    seconds: float = 0
    """The time from a change to the last of those pushes."""
    is_silent: bool = False
    """It does not push for a text that is as clean as the last."""
    sees_trials: bool = False
    """It has pushed an error of a text that was not on the disk."""
    unanswered_in: list[str] = []
    """The folders in which a deliberate error brought no push. The server's settings may leave those out."""


class Habits(msgspec.Struct):
    reporting: dict[str, Reporting] = {}
    """By language id."""
    lags: dict[Occasion, float] = {}
    """How many seconds after an occasion its progress has begun at the latest; 0 if none has."""


class Memory:
    """The habits of one server. A file that cannot be read or written only costs another trial."""

    def __init__(self, folder: Path) -> None:
        self.habits = Habits()
        self._folder = folder
        self._file: Path | None = None

    def recall(self, launch: Launch, server_info: object) -> None:
        """Load the habits of this version. Few servers give theirs, so the program's size and time count too."""
        program = os.path.realpath(launch.command[0])
        with contextlib.suppress(OSError, msgspec.DecodeError):
            status, server = os.stat(program), launch.server
            version = program, status.st_mtime_ns, status.st_size, server_info
            setup = launch.command[1:], server.settings, server.initialization_options, server.env
            self._file = self._folder / hashlib.sha256(os.fsencode(repr((version, setup)))).hexdigest()[:32]
            self.habits = msgspec.json.decode(self._file.read_bytes(), type=Habits)

    def keep(self) -> None:
        """Save the habits. A server that pushes but finds nothing may only lack a plugin, so that is not kept."""
        lasting = {name: it for name, it in self.habits.reporting.items() if it.finds_errors or not it.pushes}
        if self._file:
            with contextlib.suppress(OSError):
                self._folder.mkdir(0o700, parents=True, exist_ok=True)
                self._file.write_bytes(msgspec.json.encode(Habits(lasting, self.habits.lags)))
