"""A language server whose every move a test decides, for the faults and races that no real one shows on demand.

The gateway runs a real child process, which only relays to the script in the test's own event loop.
"""

import contextlib
import os
import socket
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path
from typing import Any

import trio

from gateway.protocol import jsonrpc
from gateway.protocol.edits import apply_changes
from gateway.protocol.framing import HeaderFraming
from gateway.protocol.jsonrpc import Message, RpcError
from gateway.protocol.positions import Text
from gateway.runtime.peer import LSP, Peer, Request
from gateway.runtime.tasks import Signal, plain_nursery
from gateway.runtime.transports import Pipes

Handler = Callable[[Any], Any]


class ScriptedServer:
    """A scripted language server.

    Declare `capabilities`, set handlers with `on`, and put `async with server.running()` around the gateway.
    """

    def __init__(self, capabilities: Mapping[str, Any] | None = None) -> None:
        self.capabilities = {"textDocumentSync": 1, **(capabilities or {})}
        self.command: list[str] = []
        """The command that starts the server. It is set once the server is `running`."""
        self.received: list[tuple[str, Any]] = []
        """The method and params of every request and notification so far."""
        self.texts: dict[str, str] = {}
        """The open documents, by URI."""
        self.versions: dict[str, int] = {}
        self.starts = 0
        self._handlers: dict[str, Handler] = {
            "initialize": lambda params: {"capabilities": self.capabilities},
            "shutdown": lambda params: None,
            "exit": lambda params: self.crash(),
        }
        self._news = Signal()

    def on(self, method: str, handler: Handler) -> None:
        """Handle a request or notification with a function of its params. An `async` one runs in a task of its own."""
        self._handlers[method] = handler

    def notify(self, method: str, params: object = None) -> None:
        self._peer.notify(method, params)

    async def request(self, method: str, params: object = None) -> Any:
        return await self._peer.request(method, params)

    def crash(self) -> None:
        """End the current process, without sending anything first."""
        self._life.cancel()

    async def until(self, holds: Callable[[], object]) -> None:
        """Wait until what has been received makes `holds()` true."""
        await self._news.until(holds)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator["ScriptedServer"]:
        with tempfile.TemporaryDirectory(prefix="gateway-") as folder, socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address := os.path.join(folder, "socket"))
            listener.listen()
            self.command = [sys.executable, "-IS", str(Path(__file__).with_name("relay.py")), address]
            async with plain_nursery() as nursery:
                nursery.start_soon(self._accept, listener, nursery)
                yield self
                nursery.cancel_scope.cancel()

    async def _accept(self, listener: socket.socket, nursery: trio.Nursery) -> None:
        while True:
            await trio.lowlevel.wait_readable(listener)
            nursery.start_soon(self._serve, listener.accept()[0])

    async def _serve(self, connection: socket.socket) -> None:
        self.starts += 1
        self.texts.clear()
        with connection:
            connection.setblocking(False)
            async with plain_nursery() as tasks:
                self._tasks, self._life = tasks, tasks.cancel_scope
                pipes = Pipes(connection.fileno(), connection.fileno(), HeaderFraming())
                self._peer = Peer(pipes, LSP, self._asked, self._notified)
                await self._peer.run()
                tasks.cancel_scope.cancel()

    def _asked(self, request: Request) -> object:
        params = self._record(request.message)
        if request.method not in self._handlers:
            raise RpcError(jsonrpc.METHOD_NOT_FOUND, f"the script has no {request.method}")
        return self._handlers[request.method](params)

    def _notified(self, message: Message) -> None:
        params = self._record(message)
        if message.method in ("textDocument/didOpen", "textDocument/didChange"):
            named = params["textDocument"]
            before = Text(named["text"] if "text" in named else self.texts[named["uri"]])
            self.texts[named["uri"]] = apply_changes(before, params.get("contentChanges", ())).string
            self.versions[named["uri"]] = named["version"]
        elif message.method == "textDocument/didClose":
            del self.texts[params["textDocument"]["uri"]]
        if (handler := self._handlers.get(message.method or "")) and (rest := handler(params)) is not None:
            self._tasks.start_soon(lambda: rest)

    def _record(self, message: Message) -> Any:
        self.received.append((message.method or "", params := jsonrpc.load(message.params)))
        self._news.fire()
        return params
