"""Those who hear from a server unasked: editors, and agents that are waiting for it."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from gateway.lsp.process.connection import Connection
from gateway.protocol.jsonrpc import Json, Message, load
from gateway.protocol.uris import uri_to_path
from gateway.runtime.peer import Request


class Listener(Protocol):
    """An attached editor."""

    def notified(self, connection: Connection, message: Message) -> None: ...

    def asked(self, connection: Connection, request: Request, ours: Callable[[], object], *, first: bool) -> object:
        """Only the `first` listener's answer counts."""

    def replay(self, connection: Connection) -> None:
        """A new process has begun."""

    def outdated(self) -> None:
        """Something that the editor did not do has changed the project."""


class Attached:
    def __init__(self) -> None:
        self.editors: list[Listener] = []
        """The one that was last active comes first."""
        self.initialize_params: Json | None = None
        """Of the editor for which the server runs; None if it runs for agents."""
        self.waiting: set[Callable[[str], None]] = set()
        self.muted = False
        """During a trial, what the server pushes is not about the user's code."""
        self.commander: Listener | None = None
        """The editor that is running a command, and so gets the `applyEdit`."""
        self._held_back: dict[Path, Connection] = {}

    def activate(self, editor: Listener) -> None:
        self.editors.sort(key=lambda each: each is not editor)

    def outdated(self, but: Listener | None = None) -> None:
        if not self.muted:
            self._ask_again()
        for editor in self.editors:
            if editor is not but:
                editor.outdated()

    def _ask_again(self) -> None:
        """A push that came during a trial may or may not be about it, so have the server push anew."""
        while self._held_back:
            path, connection = self._held_back.popitem()
            documents = connection.documents
            if documents.get(path) and connection.pushes.owed[path].epoch != documents.epoch:
                documents.resend(path)

    def progress(self, words: str) -> None:
        for report in self.waiting:
            report(words)

    def notified(self, connection: Connection, message: Message) -> None:
        # What a compiler says of the disk is true during a trial too, and would not be said again.
        holds_back = self.muted and not connection.server.compiles_on_save
        if holds_back and message.method == "textDocument/publishDiagnostics":
            if self.editors and (path := uri_to_path(load(message.params)["uri"])):
                self._held_back[path] = connection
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
