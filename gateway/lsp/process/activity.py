"""What a running server says that it is doing: the facts from which readiness is judged."""

import re
from typing import Any, Final

import trio

from gateway.lsp.description import LanguageServer
from gateway.protocol.jsonrpc import Json

# A token is often created a moment before its progress begins. One that never begins must not hold us for ever.
CREATED_SECONDS: Final = 1.0
_FIRST_PROGRESS_SECONDS: Final = 0.5
_AT_START: Final = "gateway/start"


class Activity:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self.running: dict[int | str, Json] = {}
        """The `begin` of each progress that has not ended, with its latest message."""
        self.ended = 0
        """How many spells of indexing are over."""
        self.status: dict[str, Any] = {}
        """The params of the last notification of each method that is the server's own."""
        self.logged_ready = not server.ready_log
        self._created: dict[int | str, float] = {}

    def greeted(self) -> None:
        """A server of which we know nothing may begin to index a moment after `initialized`."""
        if self._server.indexing == "" and not self._server.ready_log:
            self._created[_AT_START] = trio.current_time() + _FIRST_PROGRESS_SECONDS

    def created(self, token: int | str) -> None:
        if token not in self.running and self._server.indexing is not None:
            self._created = {key: until for key, until in self._created.items() if until > trio.current_time()}
            self._created[token] = trio.current_time() + CREATED_SECONDS

    def progressed(self, token: int | str, value: Json) -> str:
        """Take in a `$/progress`, and say it in words."""
        self._created.pop(token, None)
        self._created.pop(_AT_START, None)
        if value.get("kind") == "begin":
            self.running[token] = dict(value)
        elif value.get("kind") == "end":
            self.ended += self._is_indexing(self.running.pop(token, None))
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
        return "" if self._created and self.expected_until() > trio.current_time() else None

    def _is_indexing(self, begin: Json | None) -> bool:
        pattern = self._server.indexing
        return begin is not None and pattern is not None and re.search(pattern, str(begin.get("title", ""))) is not None

    def expected_until(self) -> float:
        """Until when a progress that was announced may still begin."""
        return max(self._created.values(), default=-float("inf"))


def _in_words(begin: Json) -> str:
    percentage = f"{begin['percentage']}%" if begin.get("percentage") else ""
    return " ".join(str(part) for part in (begin.get("title"), begin.get("message"), percentage) if part)
