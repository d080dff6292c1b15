"""Those who hear from a server unasked: editors, and agents that are waiting for it."""

from collections.abc import Callable
from typing import Protocol

from gateway.lsp.connection import Connection
from gateway.lsp.description import Json
from gateway.protocol.jsonrpc import Message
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

    def activate(self, editor: Listener) -> None:
        self.editors.sort(key=lambda each: each is not editor)

    def outdated(self, but: Listener | None = None) -> None:
        for editor in self.editors:
            if editor is not but:
                editor.outdated()

    def progress(self, words: str) -> None:
        for report in self.waiting:
            report(words)

    def notified(self, connection: Connection, message: Message) -> None:
        if self.muted and message.method == "textDocument/publishDiagnostics":
            return
        for editor in self.editors:
            editor.notified(connection, message)

    def asked(self, connection: Connection, request: Request, ours: Callable[[], object]) -> object:
        answers = [
            editor.asked(connection, request, ours, first=not index) for index, editor in enumerate(self.editors)
        ]
        return answers[0] if answers else ours()

    def replay(self, connection: Connection) -> None:
        for editor in self.editors:
            editor.replay(connection)
