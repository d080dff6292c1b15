"""A server's own progress, as one editor gets it. The editor gets no report until it has confirmed the token."""

from collections.abc import Callable
from typing import Final

from gateway.protocol.jsonrpc import Json
from gateway.runtime.peer import Peer

CREATE: Final = "window/workDoneProgress/create"
REPORT: Final = "$/progress"

Token = int | str
Tell = Callable[[str, object, Callable[[bool], None]], None]
"""Send a request, and later call the function with whether it succeeded."""


class Progress:
    """The progress that one editor is shown.

    A token is created only as its work begins, so the editor may attach at any time before that.
    """

    def __init__(self, peer: Peer, tell: Tell) -> None:
        self._peer, self._tell = peer, tell
        self._running: dict[Token, list[Json]] = {}
        """The reports that wait for the editor's confirmation; none once that has come."""

    def report(self, token: Token, value: Json) -> None:
        held, begins = self._running.get(token), value.get("kind") == "begin"
        if held:
            held[:] = [value] if begins else [held[0], value]  # The begin and the latest are enough.
        elif held is not None:
            self._send(token, value)
        elif begins:
            self._running[token] = [value]
            self._tell(CREATE, {"token": token}, lambda confirmed: self._answered(token, confirmed))

    def shows(self, token: Token) -> bool:
        return token in self._running

    def end_all(self) -> None:
        for token in list(self._running):
            self.report(token, {"kind": "end"})

    def _answered(self, token: Token, confirmed: bool) -> None:
        held = self._running.pop(token)
        if confirmed:
            self._running[token] = []
            for value in held:
                self._send(token, value)

    def _send(self, token: Token, value: Json) -> None:
        self._peer.notify(REPORT, {"token": token, "value": value})
        if value.get("kind") == "end":
            del self._running[token]
