"""The diagnostics that a server has pushed, each tied to the text that it speaks of."""

from collections import Counter
from pathlib import Path
from typing import Final

import msgspec
import trio

from gateway.protocol.jsonrpc import Json
from gateway.protocol.uris import uri_to_path

_NEVER_COMING_SECONDS: Final = 5


class Push(msgspec.Struct):
    uri: str
    diagnostics: msgspec.Raw
    version: int | None = None

    def items(self) -> list[Json]:
        return msgspec.json.decode(self.diagnostics) or []


class Owed(msgspec.Struct):
    """The last version of a document that was sent, and the pushes that have come for it."""

    version: int
    epoch: int
    """The project's epoch when that version was sent."""
    sent: float
    unanswered: list[float]
    """When each message that may still bring a push was sent."""
    is_change: bool
    """The document was open before."""
    overtakes: bool
    """The version before it had no push yet."""
    count: int = 0
    """How many pushes have come since."""
    settled: bool = False
    last_push: float = 0


class Pushes:
    def __init__(self) -> None:
        self.latest: dict[Path, Push] = {}
        """Each file's last push that may be about the text that the server has now."""
        self.last: dict[Path, Push] = {}
        """Each file's last push, whatever its version."""
        self.counts = Counter[Path]()
        self.owed: dict[Path, Owed] = {}
        self.latency = 0.0
        """How long the server has lately taken over a push."""
        self.seen = False
        self.versioned = False
        self.fell_silent = False
        """A push that was owed has not come."""

    def sent(self, path: Path, version: int, epoch: int, *, is_change: bool) -> None:
        overtakes = path in self.owed and not self.owed[path].count
        self.owed[path] = Owed(version, epoch, trio.current_time(), self._one_more(path), is_change, overtakes)

    def closed(self, path: Path) -> None:
        """Note a `didClose`. Most servers answer with an empty push, which is no verdict on the next text."""
        self.owed[path].unanswered = self._one_more(path)

    def _one_more(self, path: Path) -> list[float]:
        now, before = trio.current_time(), self.owed.get(path)
        return [*(time for time in (before.unanswered if before else ()) if now - time < _NEVER_COMING_SECONDS), now]

    def take(self, params: msgspec.Raw) -> None:
        """Note a `publishDiagnostics`."""
        push = msgspec.json.decode(params, type=Push)
        if (path := uri_to_path(push.uri)) is None:
            return
        self.last[path], owed = push, self.owed.get(path)
        self.counts[path] += 1
        self.seen |= owed is not None
        self.versioned |= push.version is not None
        if owed and push.version is not None and push.version != owed.version:
            return
        self.latest[path] = push
        # From a server that gives versions, a push without one clears a closed file or speaks of the disk.
        if owed and (push.version is not None or not self.versioned):
            if owed.unanswered:
                took = trio.current_time() - owed.unanswered.pop(0)
                self.latency = max(took, 0.9 * self.latency)
            owed.count, owed.last_push = owed.count + 1, trio.current_time()
