"""What a running server says that it is doing: the facts from which readiness is judged."""

import re
from typing import Any, Final, NamedTuple

import trio

from gateway.lsp.description import LanguageServer
from gateway.lsp.freshness.habits import Memory, Occasion
from gateway.protocol.jsonrpc import Json

# A token is often created a moment before its progress begins. One that never begins must not hold us for ever.
CREATED_SECONDS: Final = 1.0
_EXPECTED: Final = "gateway/expected"


class _Seconds(NamedTuple):
    """How many seconds to wait for progress to begin after an occasion."""

    first: float
    """The wait while nothing is known of this version of the server."""
    margin: float
    """What is added to twice the lag that has been seen."""
    most: float
    """The longest wait. Progress that begins later has another cause."""


_WAITS: Final[dict[Occasion, _Seconds]] = {
    "start": _Seconds(3, 0.5, 15),
    "sequel": _Seconds(1, 0.3, 1),
    "change": _Seconds(1, 0.5, 2),
}


class Activity:
    def __init__(self, server: LanguageServer, memory: Memory) -> None:
        self._server, self._memory = server, memory
        self.running: dict[int | str, Json] = {}
        """The `begin` of each progress that has not ended, with its latest message."""
        self.ended = 0
        """How many spells of indexing are over."""
        self.status: dict[str, Any] = {}
        """The params of the last notification of each method that is the server's own."""
        self.logged_ready = not server.ready_log
        self._created: dict[int | str, float] = {}
        self._occasion: tuple[Occasion, float] | None = None
        """The last occasion, with its time, if no progress has begun since."""
        self._is_loading = True
        self.loaded_at = -float("inf")
        """When the last spell of indexing of its first load ended."""

    def expect(self, occasion: Occasion) -> None:
        """Count the server as indexing for a moment after an occasion, unless its description says when it is."""
        if (server := self._server).indexing is None or server.ready_log or (server.indexing and server._is_described):
            return
        if occasion == "change" and self.indexing() is not None and self._is_loading:
            return
        now, waits, lag = trio.current_time(), _WAITS[occasion], self._memory.habits.lags.get(occasion)
        self._occasion = occasion, now
        if lag != 0 or occasion == "start":
            self._created[_EXPECTED] = now + (waits.first if lag is None else min(2 * lag + waits.margin, waits.most))

    def _began(self, is_asked: bool) -> None:
        was_expected = self._created.pop(_EXPECTED, 0) > trio.current_time()
        if self._occasion and (was_expected or not is_asked or self._occasion[0] == "change"):
            (occasion, since), self._occasion = self._occasion, None
            if (lag := trio.current_time() - since) < _WAITS[occasion].most:
                self._learn(occasion, max(lag, 0.001))

    def _learn(self, occasion: Occasion, lag: float) -> None:
        if lag > (lags := self._memory.habits.lags).get(occasion, -1):
            lags[occasion] = lag
            self._memory.keep()

    def created(self, token: int | str) -> None:
        if token not in self.running and self._server.indexing is not None:
            self._created[token] = trio.current_time() + CREATED_SECONDS

    def progressed(self, token: int | str, value: Json, is_asked: bool) -> str:
        """Take in a `$/progress`, and say it in words. With `is_asked` it may be the work for a request or an edit."""
        self._created.pop(token, None)
        if value.get("kind") == "begin":
            self.running[token] = dict(value)
            if self._is_indexing(value):
                self._began(is_asked)
        elif value.get("kind") == "end":
            self.ended += self._is_indexing(self.running.pop(token, None))
            if self._is_loading and not any(map(self._is_indexing, self.running.values())):
                self.loaded_at = trio.current_time()
                self.expect("sequel")
        elif token in self.running:
            self.running[token] |= {key: value[key] for key in ("message", "percentage") if key in value}
        return _in_words(self.running[token]) if token in self.running else ""

    def logged(self, message: str) -> None:
        self.logged_ready = self.logged_ready or re.search(self._server.ready_log, message) is not None

    def indexing(self) -> str | None:
        """In words, the work during which answers are partial; None if there is none."""
        for begin in self.running.values():
            if self._is_indexing(begin):
                return _in_words(begin)
        if self._created and self.expected_until() > trio.current_time():
            return ""
        if self._created and self._occasion:  # It was waited for in vain.
            self._learn(self._occasion[0], 0)
        self._created.clear()
        self._is_loading = False
        return None

    def _is_indexing(self, begin: Json | None) -> bool:
        pattern = self._server.indexing
        return begin is not None and pattern is not None and re.search(pattern, str(begin.get("title", ""))) is not None

    def expected_until(self) -> float:
        """Until when a progress that was announced may still begin."""
        return max(self._created.values(), default=-float("inf"))


def _in_words(begin: Json) -> str:
    percentage = f"{begin['percentage']}%" if begin.get("percentage") else ""
    return " ".join(str(part) for part in (begin.get("title"), begin.get("message"), percentage) if part)
