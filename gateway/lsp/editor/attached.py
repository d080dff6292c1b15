"""The clients that get a server's own messages: editors, and agents that are waiting for the server."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Final, Protocol

import trio

from gateway.lsp.process.connection import Connection
from gateway.protocol.jsonrpc import Json, Message, load
from gateway.protocol.uris import uri_to_path
from gateway.runtime.peer import Disconnected, Request
from gateway.runtime.tasks import Signal

_REPEAT_SECONDS: Final = 1.0


class Listener(Protocol):
    """An attached editor."""

    def notified(self, connection: Connection, message: Message) -> None: ...

    def asked(self, connection: Connection, request: Request, ours: Callable[[], object], *, first: bool) -> object:
        """Answer a request of the server. Only the `first` listener's answer counts."""

    def replay(self, connection: Connection) -> None:
        """Bring a new process of the server up to the editor's state."""

    def outdated(self) -> None:
        """Note that someone other than the editor has changed the project."""


class Attached:
    def __init__(self) -> None:
        self.editors: list[Listener] = []
        """The attached editors. The one that was last active comes first."""
        self.initialize_params: Json | None = None
        """The `initialize` params of the editor for which the server runs; None if it runs only for agents."""
        self.waiting: set[Callable[[str], None]] = set()
        self._muted = False
        """True during a trial, when the server's pushes are not about the user's code."""
        self.commander: Listener | None = None
        """The editor that is running a command, and so gets the `applyEdit`."""
        self._held_back: dict[Path, Connection] = {}
        self._unrepeated: dict[Path, Message] = {}
        """The pushes that were held back, until a later one for the same file reaches the editors."""
        self._trials_ended, self._unmuted = 0, Signal()

    def mute(self) -> None:
        self._muted = True

    def unmute(self) -> None:
        self._muted = False
        self._trials_ended += 1
        self._unmuted.fire()
        self.outdated()

    async def publish_unrepeated(self, connection: Connection) -> None:
        """Give editors the pushes that were held back, once the server has had time to replace them and has not.

        Some servers push only what differs from their last verdict. Then that verdict is true of the real text too.
        """
        self._unrepeated = {}
        with contextlib.suppress(Disconnected):
            while True:
                await self._unmuted.until(lambda: self._unrepeated and not self._muted)
                trials = self._trials_ended
                await trio.sleep(_REPEAT_SECONDS + 2 * connection.pushes.latency)
                await connection.idle()
                if trials == self._trials_ended and not self._muted:
                    for message in list(self._unrepeated.values()):
                        self.notified(connection, message)

    def activate(self, editor: Listener) -> None:
        self.editors.sort(key=lambda each: each is not editor)

    def outdated(self, but: Listener | None = None) -> None:
        if not self._muted:
            self._ask_again()
        for editor in self.editors:
            if editor is not but:
                editor.outdated()

    def _ask_again(self) -> None:
        """Have the server push again after a trial.

        A push that came during the trial may or may not have been about it.
        """
        while self._held_back:
            path, connection = self._held_back.popitem()
            documents = connection.documents
            if documents.get(path) and connection.pushes.owed[path].epoch != documents.epoch:
                documents.resend(path)

    def progress(self, words: str) -> None:
        for report in self.waiting:
            report(words)

    def notified(self, connection: Connection, message: Message) -> None:
        # A compiler's report on the disk is true during a trial too, and would not be sent again.
        holds_back = self._muted and not connection.server.compiles_on_save
        if (holds_back or self._unrepeated) and message.method == "textDocument/publishDiagnostics":
            path = uri_to_path(load(message.params)["uri"])
            if path and holds_back and self.editors:
                self._held_back[path] = connection
                if not connection.is_described:
                    self._unrepeated[path] = message
            elif path:
                self._unrepeated.pop(path, None)
            if holds_back:
                return
        for editor in self.editors:
            editor.notified(connection, message)

    def asked(self, connection: Connection, request: Request, ours: Callable[[], object]) -> object:
        if self.commander and request.method == "workspace/applyEdit":
            return self.commander.asked(connection, request, ours, first=True)
        answers = [
            editor.asked(connection, request, ours, first=not index) for index, editor in enumerate(self.editors)
        ]
        return answers[0] if answers else ours()

    def replay(self, connection: Connection) -> None:
        for editor in self.editors:
            editor.replay(connection)
