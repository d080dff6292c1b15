"""What an editor sends, on its way to a shared server. Messages keep their order; `shutdown` only detaches it."""

import contextlib
import logging
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Final

import msgspec
import trio

from gateway.lsp.capabilities import WATCHED_FILES
from gateway.lsp.connection import Connection
from gateway.lsp.description import Json, merged
from gateway.lsp.editor.commands import EXECUTE, Commands
from gateway.lsp.editor.feed import Feed
from gateway.lsp.editor.fitting import dig, flattened, offered
from gateway.lsp.editor.texts import Texts
from gateway.lsp.editor.translation import Translation
from gateway.lsp.instance import Instance
from gateway.lsp.pool import Pool
from gateway.lsp.roots import is_too_wide
from gateway.lsp.traffic import LspMessage
from gateway.protocol import jsonrpc
from gateway.protocol.errors import GatewayError
from gateway.protocol.jsonrpc import Message, MessageError, RpcError
from gateway.protocol.uris import path_to_uri, uri_to_path
from gateway.runtime.clients import Client
from gateway.runtime.peer import LSP, Disconnected, Peer, Request
from gateway.runtime.tasks import Signal, plain_nursery
from gateway.runtime.transports import Transport
from gateway.runtime.tree import Changes

log = logging.getLogger(__name__)

_NOT_INITIALIZED: Final = -32002
_CONTENT_MODIFIED: Final = -32801
_REQUEST_FAILED: Final = -32803
_FOLDERS: Final = "workspace/didChangeWorkspaceFolders"
_CHANGED_OUTSIDE: Final = "the file has changed outside this editor: reload it"
_DECORATES: Final = re.compile(
    r"textDocument/(semanticTokens/.*|inlayHint|codeLens|foldingRange|document(Color|Link|Highlight)|linkedEditingRange)"
)
_RETURNS_EDITS: Final = re.compile(
    r".*([fF]ormatting|/rename|codeAction|WaitUntil)|codeAction/resolve|workspace/will.*"
)
_UNSENT_SECONDS: Final = 1
_BACK_OFF: Final = (0, 0.5, 1, 2, 5, 10, 30)
_STEADY_SECONDS: Final = 60


async def serve_editor(pool: Pool, name: str, client: Client, transport: Transport) -> None:
    """Serve one editor's connection to the server of that name, until it leaves."""
    async with plain_nursery() as nursery:
        editor = _Editor(pool, name, client, pool.traffic.observed(transport, f"editor of {name}", "server"), nursery)
        try:
            await editor.peer.run()
        finally:
            editor.detach()
        nursery.cancel_scope.cancel()


class _Named(msgspec.Struct):
    uri: str = ""


class _About(msgspec.Struct, rename="camel"):
    text_document: _Named = msgspec.field(default_factory=_Named)


class _Gated:
    """A transport that hands over each frame only when the server is ready for it."""

    def __init__(self, inner: Transport, gate: Callable[[], Awaitable[None]]) -> None:
        self.send, self.pump, self.flush = inner.send, inner.pump, inner.flush
        self.open = True
        self._inner, self._gate = inner, gate

    async def receive(self) -> bytes | MessageError | None:
        if (frame := await self._inner.receive() if self.open else None) is not None:
            await self._gate()
        return frame


class _Editor:
    def __init__(self, pool: Pool, name: str, client: Client, transport: Transport, tasks: trio.Nursery) -> None:
        self._pool, self._name, self._client, self._tasks = pool, name, client, tasks
        self._transport = _Gated(transport, self._gate)
        self.peer = Peer(self._transport, LSP, self._asked, self._notified)
        self._state = "new"  # Then starting, attached and detached.
        self._attachment = contextlib.ExitStack()
        self._settings: Json | None = None
        self._folders: dict[str, Json] = {}
        """Those that the editor has added since `initialize`."""
        self._answering: set[trio.CancelScope] = set()
        self._unsent = 0
        self._disturbed = False
        self._news = Signal()
        self._resting = False
        self._instance: Instance
        self._names: Translation
        self._feed: Feed
        self._texts: Texts
        self._commands: Commands

    def detach(self) -> None:
        self._state = "detached"
        self._attachment.close()

    async def _gate(self) -> None:
        """The barrier; and a request that was put off must reach the server before the next message does."""
        if self._state == "attached":
            if self._unsent:
                with trio.move_on_after(_UNSENT_SECONDS):
                    await self._news.until(lambda: not self._unsent)
            await self._freshen()

    async def _freshen(self) -> None:
        instance = self._instance
        with contextlib.suppress(GatewayError):
            if instance.connection or not self._resting:
                await instance.fresh()
        await instance.changed.until(lambda: not instance.trial_by)

    def _connection(self) -> Connection:
        if (connection := self._instance.connection) is None:
            raise RpcError(
                _REQUEST_FAILED, self._instance.failure or f"{self._name} has crashed, and is starting again"
            )
        return connection

    async def _initialize(self, params: Any) -> Json:
        try:
            if not isinstance(params, dict) or not isinstance(params.get("capabilities"), dict):
                raise RpcError(jsonrpc.INVALID_PARAMS, "initialize needs the editor's capabilities")
            await self._attach(params)
            connection = await self._instance.fresh()
        except BaseException as error:
            self._attachment.close()
            self._state = "new"
            if isinstance(error, GatewayError) and not isinstance(error, RpcError):
                raise RpcError(_REQUEST_FAILED, f"gateway: {error}", {"retry": False}) from None
            raise
        self._state = "attached"
        self._tasks.start_soon(self._keep_fresh)
        self._tasks.start_soon(self._keep_running)
        capabilities = offered(
            connection.greeting["capabilities"], params["capabilities"], pulls=self._feed.pulls(connection)
        )
        return connection.greeting | {"capabilities": capabilities}

    async def _attach(self, params: Json) -> None:
        folders = [folder["uri"] for folder in params.get("workspaceFolders") or ()]
        named = [
            path for uri in (params.get("rootUri"), *folders) if uri and (path := uri_to_path(uri)) and path.is_dir()
        ]
        given = next(iter(named), self._client.cwd)
        root = self._client.root or given.resolve()
        if is_too_wide(root) and not self._client.root:
            # An editor on a single file. Its documents are checked by stat.
            root = self._pool.journal.with_name("no-project")
            root.mkdir(parents=True, exist_ok=True)
        self._client.name, self._client.mcp_roots = str(dig(params, "clientInfo", "name") or "editor"), [root]
        self._names = Translation(root, given if given.resolve() == root else root)
        instance = self._instance = await self._pool.instance_for_editor(self._client, self._name, root, params)
        self._feed = Feed(self.peer, instance, params["capabilities"], self._names, self._tasks)
        self._feed.replayed = self._replay
        self._texts = Texts(instance, self._names, self._feed)
        self._commands = Commands(instance, self._feed, self._tasks)
        stack = self._attachment
        stack.callback(self._pool.reconsider)
        stack.enter_context(instance.attach(self._feed))
        stack.enter_context(instance.tree.listen(self._written))
        stack.enter_context(self._pool.buffers.listen(self._buffers_changed))
        stack.callback(self._texts.close_all)
        self._pool.reconsider()

    def _disturb(self) -> None:
        self._disturbed = True
        self._news.fire()

    def _written(self, changes: Changes) -> None:
        self._pool.buffers.written(changes)
        self._disturb()

    def _buffers_changed(self, by: object) -> None:
        if by is not self._texts:
            self._disturb()

    async def _keep_fresh(self) -> None:
        """Tell the server of others' changes as they come, since the editor shows diagnostics without asking."""
        while True:
            await self._news.until(lambda: self._disturbed and self._state == "attached")
            self._disturbed = False
            await self._freshen()

    async def _keep_running(self) -> None:
        instance, crashes = self._instance, 0
        while self._state == "attached":
            connection, since = instance.connection, trio.current_time()
            await instance.changed.until(lambda: instance.connection is not connection or connection is None)  # noqa: B023
            if connection is None or not connection.retired:
                crashes = crashes + 1 if trio.current_time() - since < _STEADY_SECONDS else 1
                self._resting = crashes > 1
                await trio.sleep(_BACK_OFF[min(crashes, len(_BACK_OFF)) - 1])
                self._resting = False
            if crashes > len(_BACK_OFF):  # No loop: from now on only a message from someone starts it.
                await instance.changed.until(lambda: instance.connection)
            elif self._state == "attached":
                await self._freshen()

    def _replay(self, connection: Connection) -> None:
        if self._settings is not None:
            connection.peer.notify("workspace/didChangeConfiguration", self._settings)
        if self._folders:
            connection.peer.notify(_FOLDERS, {"event": {"added": list(self._folders.values()), "removed": []}})
        self._texts.replay(connection)

    def _change_folders(self, event: Json) -> None:
        """The root is everyone's, so no editor removes it."""
        added, removed = (
            [folder for folder in event[key] if self._names.path(folder["uri"]) != self._instance.root]
            for key in ("added", "removed")
        )
        for folder in removed:
            self._folders.pop(folder["uri"], None)
        self._folders |= {folder["uri"]: folder for folder in added}
        if (connection := self._instance.connection) and (added or removed):
            connection.peer.notify(_FOLDERS, {"event": {"added": added, "removed": removed}})

    def _notified(self, message: Message) -> None:
        method, connection = message.method or "", self._instance.connection if self._state == "attached" else None
        if method == "exit":
            self._transport.open = False
        elif self._state != "attached" or method == WATCHED_FILES:
            return
        elif method == "initialized":
            self._feed.catch_up(connection) if connection else self._feed.initialized.set()
        elif method in Texts.METHODS:
            self._texts.take(method, jsonrpc.load(message.params))
        elif method == "workspace/didChangeConfiguration":
            theirs, ours = jsonrpc.load(message.params).get("settings"), self._instance.launch.server.settings
            self._feed.settings = theirs
            self._settings = {"settings": merged(theirs, ours) if isinstance(theirs, dict) else theirs}
            if connection:
                connection.peer.notify(method, self._settings)
        elif method == _FOLDERS:
            self._change_folders(jsonrpc.load(message.params)["event"])
        elif connection:
            connection.peer.notify(method, self._names.for_server(message.params)[0])

    def _asked(self, request: Request) -> object:
        if request.method == "initialize" and self._state == "new":
            self._state = "starting"
            return self._initialize(jsonrpc.load(request.message.params))
        if self._state in ("new", "starting"):
            raise RpcError(_NOT_INITIALIZED, "send initialize first, and wait for its answer")
        if self._state == "detached" or request.method == "initialize":
            raise RpcError(jsonrpc.INVALID_REQUEST, f"{request.method} cannot come now")
        if request.method == "shutdown":
            self.detach()
            return self._cancel_all()
        path = self._open_document(request)
        if path and self._cannot_answer(request.method, path):
            raise RpcError(_CONTENT_MODIFIED, _CHANGED_OUTSIDE)
        params, tokens = self._names.for_server(request.message.params)
        answer: Awaitable[object]
        if self._instance.traffic.interceptors or request.method == EXECUTE:
            self._unsent += 1
            answer = self._put_off(request.method, params)
        else:
            answer = self._connection().peer.ask(request.method, params).result()
        self._answering.add(scope := trio.CancelScope())
        return self._answer(request.method, path, answer, tokens, scope)

    def _open_document(self, request: Request) -> Path | None:
        """The one that a request is about, if any."""
        try:
            uri = msgspec.json.decode(request.message.params, type=_About).text_document.uri
        except msgspec.DecodeError:
            return None
        return path if (path := self._names.path(uri)) in self._names.documents else None

    def _cannot_answer(self, method: str, path: Path) -> bool:
        """Its file is gone; or the answer would be painted on another text than it is about."""
        if self._connection().documents.get(path) is None:
            return True
        return bool(_DECORATES.fullmatch(method)) and not self._feed.has_text_of(path)

    async def _cancel_all(self) -> None:
        for scope in self._answering:
            scope.cancel()
        await self._news.until(lambda: not self._answering)

    async def _put_off(self, method: str, params: object) -> object:
        """Send a request that first passes the interceptors, or waits for its turn."""
        unsent = True

        def sent() -> None:
            nonlocal unsent
            self._unsent, unsent = self._unsent - unsent, False
            self._news.fire()

        async def last(message: LspMessage) -> object:
            def send() -> Awaitable[object]:
                pending = self._connection().peer.ask(message.method, message.params)
                sent()
                return pending.result()

            return _decoded(await (self._commands.run(send) if message.method == EXECUTE else send()))

        try:
            message = LspMessage(self._name, self._instance.root, "client", method, _decoded(params))
            return await self._instance.traffic.intercept(message, last)
        finally:
            sent()

    async def _answer(
        self, method: str, path: Path | None, answer: Awaitable[object], tokens: list[str], scope: trio.CancelScope
    ) -> object:
        try:
            with scope:
                return self._names.for_editor(self._fitted(method, path, await answer))
            raise RpcError(_REQUEST_FAILED, "the editor has shut down")
        except Disconnected:
            raise RpcError(_CONTENT_MODIFIED, f"{self._name} is starting again") from None
        finally:
            for token in tokens:
                del self._names.tokens[token]
            self._answering.remove(scope)
            if self._state == "detached":
                self._news.fire()

    def _fitted(self, method: str, path: Path | None, result: object) -> object:
        if _RETURNS_EDITS.fullmatch(method) and (result := _decoded(result)):
            # An edit for the disk's newer text, or another editor's, would damage this editor's.
            fits = path is None or path not in self._names.documents or self._feed.has_text_of(path)
            if not (fits and self._names.edits_for_editor(result, self._feed.has_text_of)):
                raise RpcError(_CONTENT_MODIFIED, _CHANGED_OUTSIDE)
        elif method == "textDocument/documentSymbol" and path:
            takes_trees = self._feed.declares("textDocument", "documentSymbol", "hierarchicalDocumentSymbolSupport")
            if not takes_trees and (symbols := _decoded(result)):
                return list(flattened(symbols, path_to_uri(path)))
        return result


def _decoded(payload: object) -> Any:
    return jsonrpc.load(payload) if isinstance(payload, msgspec.Raw) else payload
