"""A connection as its adapter sees it. `Link` says what each member does."""

from collections.abc import Awaitable, Callable, Generator, Iterable
from pathlib import Path
from typing import Any

from gateway.lsp.document import Document
from gateway.lsp.freshness import diagnostics
from gateway.lsp.process.connection import Connection
from gateway.protocol.jsonrpc import Json, load
from gateway.runtime.peer import Pending


class _Reply:
    """Unlike a coroutine, it need not be awaited."""

    def __init__(self, pending: Pending) -> None:
        self._pending = pending

    def __await__(self) -> Generator[Any, None, Any]:
        return load((yield from self._pending.result().__await__()))


class ConnectionLink:
    def __init__(self, connection: Connection) -> None:
        launch = connection.launch
        self.root, self._connection = launch.root, connection
        self.env, self.initialization_options = launch.env, launch.initialization_options

    @property
    def disk_epoch(self) -> int:
        return self._connection.disk_epoch

    @property
    def file_list_epoch(self) -> int:
        return self._connection.file_list_epoch

    def serves(self, path: Path) -> bool:
        return self._connection.server.language_of(path.name) is not None

    def request(self, method: str, params: Any = None) -> Awaitable[Any]:
        return _Reply(self._connection.peer.ask(method, params))

    def notify(self, method: str, params: Any = None) -> None:
        self._connection.peer.notify(method, params)

    async def until(self, holds: Callable[[], object]) -> None:
        await self._connection.until(holds)

    def documents(self) -> list[Document]:
        documents = self._connection.documents
        return list(filter(None, map(documents.get, documents)))

    def resend(self, document: Document) -> None:
        self._connection.documents.resend(document.path)

    def reopened(self, document: Document) -> Document:
        documents = self._connection.documents
        is_current = documents.opened_at[document.path] == documents.epoch
        return document if is_current else documents.resend(document.path, reopen=True)

    def save(self, document: Document) -> None:
        self._connection.documents.save(document.path)

    def outdate(self) -> None:
        self._connection.documents.epoch += 1

    def restart_on_change(self, paths: Iterable[Path]) -> None:
        self._connection.launch.mark(paths)

    async def diagnostics(self, document: Document) -> list[Json]:
        return await diagnostics.diagnose(self._connection, document)

    async def pull(self, document: Document) -> list[Json]:
        return await diagnostics.pull(self._connection, document)

    async def pushed(self, document: Document) -> list[Json]:
        return await diagnostics.pushed(self._connection, document)

    def last_push(self, path: Path) -> list[Json] | None:
        push = self._connection.pushes.last.get(path)
        return push.items() if push else None

    def push_count(self, path: Path) -> int:
        return self._connection.pushes.counts[path]

    def has_pushed(self, words: str) -> bool:
        return any(words.encode() in bytes(push.diagnostics) for push in self._connection.pushes.last.values())
