"""The diagnostics that a server has pushed, each tied to the text that it speaks of."""

from pathlib import Path

import msgspec
import trio

from gateway.lsp.description import Json
from gateway.lsp.documents import Document
from gateway.protocol.uris import uri_to_path


class Push(msgspec.Struct):
    uri: str
    diagnostics: msgspec.Raw
    version: int | None = None

    def items(self) -> list[Json]:
        return msgspec.json.decode(self.diagnostics) or []


class Owed(msgspec.Struct):
    """The state of the exchange about one document."""

    version: int
    epoch: int
    """The project's epoch when that version was sent."""
    first_sent: float
    last_sent: float
    unanswered: int = 0
    answered: bool = False
    settled: bool = False
    latency: float = 0
    last_push: float = 0


class Pushes:
    def __init__(self) -> None:
        self.latest: dict[Path, Push] = {}
        """About the text that the server has now."""
        self.last: dict[Path, Push] = {}
        """Whatever its version."""
        self.owed: dict[Path, Owed] = {}
        self.seen = False
        self.versioned = False
        self.waited_in_vain = False

    def sent(self, document: Document, epoch: int) -> None:
        now, before = trio.current_time(), self.owed.get(document.path)
        first, unanswered = (before.first_sent, before.unanswered) if before and before.unanswered else (now, 0)
        self.owed[document.path] = Owed(document.version, epoch, first, now, unanswered + 1)

    def take(self, params: msgspec.Raw) -> Path | None:
        push = msgspec.json.decode(params, type=Push)
        if (path := uri_to_path(push.uri)) is None:
            return None
        self.last[path], owed = push, self.owed.get(path)
        self.seen |= owed is not None
        self.versioned |= push.version is not None
        if owed and push.version is not None and push.version != owed.version:
            return None
        self.latest[path] = push
        # From a server that gives versions, a push without one clears a closed file or speaks of the disk.
        if owed and (push.version is not None or not self.versioned):
            owed.latency = owed.latency or trio.current_time() - owed.first_sent
            owed.unanswered = 0 if push.version is not None else max(owed.unanswered - 1, 0)
            owed.answered, owed.last_push = True, trio.current_time()
        return path
