"""An editor's session, from `initialize` to `exit`. Its messages keep their order; `shutdown` only detaches it."""

import contextlib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Final, Literal

import trio

from gateway.lsp.calls.roots import is_too_wide
from gateway.lsp.description import merged
from gateway.lsp.editor.feed import Feed
from gateway.lsp.editor.fitting import dig, offered
from gateway.lsp.editor.folders import CHANGE_FOLDERS, Folders
from gateway.lsp.editor.requests import Requests
from gateway.lsp.editor.texts import Texts
from gateway.lsp.editor.translation import Translation
from gateway.lsp.editor.upkeep import Upkeep
from gateway.lsp.process.capabilities import WATCHED_FILES
from gateway.lsp.process.connection import Connection
from gateway.lsp.process.instance import Instance
from gateway.lsp.process.pool import Pool
from gateway.protocol import jsonrpc
from gateway.protocol.errors import REQUEST_FAILED, GatewayError
from gateway.protocol.jsonrpc import Json, Message, MessageError, RpcError
from gateway.protocol.uris import uri_to_path
from gateway.runtime.clients import Client
from gateway.runtime.peer import LSP, Peer, Request
from gateway.runtime.tasks import plain_nursery
from gateway.runtime.transports import Transport
from gateway.runtime.tree import Changes

_NOT_INITIALIZED: Final = -32002
_CHANGE_SETTINGS: Final = "workspace/didChangeConfiguration"
_CANCEL_PROGRESS: Final = "window/workDoneProgress/cancel"


async def serve_editor(pool: Pool, name: str, client: Client, transport: Transport) -> None:
    """Serve one editor's connection to the server of that name, until it leaves."""
    async with plain_nursery() as nursery:
        editor = _Editor(pool, name, client, pool.traffic.observed(transport, f"editor of {name}", "server"), nursery)
        try:
            await editor.peer.run()
        finally:
            editor.detach()
        nursery.cancel_scope.cancel()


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
        self._state: Literal["new", "starting", "attached", "detached"] = "new"
        self._attachment = contextlib.ExitStack()
        self._settings: Json | None = None
        self._instance: Instance
        self._names: Translation
        self._feed: Feed
        self._texts: Texts
        self._folders: Folders
        self._requests: Requests
        self._upkeep: Upkeep

    def detach(self) -> None:
        self._state = "detached"
        self._attachment.close()

    async def _gate(self) -> None:
        if self._state == "attached":
            if self._requests.unsent:
                await self._requests.all_sent()
            await self._upkeep.freshen()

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
                raise RpcError(REQUEST_FAILED, f"gateway: {error}", {"retry": False}) from None
            raise
        self._state = "attached"
        self._tasks.start_soon(self._upkeep.run)
        capabilities = offered(
            connection.greeting["capabilities"], params["capabilities"], pulls=self._feed.pulls(connection)
        )
        return connection.greeting | {"capabilities": capabilities}

    def _root(self, params: Json) -> tuple[Path, Path]:
        """The project's root, and the same folder as the editor spells it."""
        uris = [params.get("rootUri"), *(folder["uri"] for folder in params.get("workspaceFolders") or ())]
        named = (path for uri in uris if uri and (path := uri_to_path(uri)) and path.is_dir())
        given = next(named, self._client.cwd)
        root = self._client.root or given.resolve()
        if is_too_wide(root) and not self._client.root:
            # An editor on a single file. Its documents are checked by stat.
            root = self._pool.journal.with_name("no-project")
            root.mkdir(parents=True, exist_ok=True)
        return root, given if given.resolve() == root else root

    async def _attach(self, params: Json) -> None:
        root, as_given = self._root(params)
        self._client.name, self._client.mcp_roots = str(dig(params, "clientInfo", "name") or "editor"), [root]
        instance = self._instance = await self._pool.instance_for_editor(self._client, self._name, root, params)
        names = self._names = Translation(root, as_given, self._others)
        feed = self._feed = Feed(self.peer, instance, params["capabilities"], names, self._tasks, self._replay)
        self._texts, self._folders = Texts(instance, names, feed), Folders(instance, names)
        self._requests, self._upkeep = Requests(instance, names, feed, self._tasks), Upkeep(instance)
        stack = self._attachment
        stack.callback(self._pool.reconsider)
        stack.callback(feed.leave)
        stack.callback(self._upkeep.life.cancel)
        stack.enter_context(instance.attach(feed))
        stack.enter_context(instance.tree.listen(self._written))
        stack.enter_context(self._pool.buffers.listen(self._buffers_changed))
        stack.callback(self._folders.remove_all)
        stack.callback(self._texts.close_all)
        self._pool.reconsider()

    def _others(self) -> list[Translation]:
        editors = self._instance.attached.editors
        return [each.names for each in editors if isinstance(each, Feed) and each is not self._feed]

    def _written(self, changes: Changes) -> None:
        self._pool.buffers.written(changes)
        self._upkeep.disturb()

    def _buffers_changed(self, by: object) -> None:
        if by is not self._texts:
            self._upkeep.disturb()

    def _replay(self, connection: Connection) -> None:
        if self._settings is not None:
            connection.peer.notify(_CHANGE_SETTINGS, self._settings)
        self._folders.replay(connection)
        self._texts.replay(connection)

    def _notified(self, message: Message) -> None:
        method = message.method or ""
        if method == "exit":
            self._transport.open = False
        elif self._state != "attached" or method == WATCHED_FILES:
            return
        elif method == "initialized":
            self._feed.catch_up()
        elif method in Texts.METHODS:
            self._texts.take(method, jsonrpc.load(message.params))
        elif method == _CHANGE_SETTINGS:
            theirs, ours = jsonrpc.load(message.params).get("settings"), self._instance.launch.server.settings
            self._feed.settings = theirs
            self._settings = {"settings": merged(theirs, ours) if isinstance(theirs, dict) else theirs}
            self._notify(method, self._settings)
        elif method == CHANGE_FOLDERS:
            event = jsonrpc.load(message.params)["event"]
            self._folders.change(event["added"], event["removed"])
        elif method == _CANCEL_PROGRESS:
            self._cancel_progress(jsonrpc.load(message.params)["token"])
        else:
            self._notify(method, self._names.for_server(message.params))

    def _cancel_progress(self, token: int | str) -> None:
        """Pass on a cancellation, but only of work that this editor is shown.

        To the server, the same token may mean another editor's work.
        """
        ours = next((ours for ours, theirs in self._names.tokens.items() if theirs == token), None)
        if ours or self._feed.progress.shows(token):
            self._notify(_CANCEL_PROGRESS, {"token": ours or token})

    def _notify(self, method: str, params: object) -> None:
        if connection := self._instance.connection:
            connection.peer.notify(method, params)

    def _asked(self, request: Request) -> object:
        if request.method == "initialize" and self._state == "new":
            params, self._state = jsonrpc.load(request.message.params), "starting"
            return self._initialize(params)
        if self._state in ("new", "starting"):
            raise RpcError(_NOT_INITIALIZED, "send initialize first, and wait for its answer")
        if self._state == "detached" or request.method == "initialize":
            raise RpcError(jsonrpc.INVALID_REQUEST, f"{request.method} cannot come now")
        if request.method == "shutdown":
            self.detach()
            return self._requests.fail_all()
        return self._requests.take(request)
