"""A small MCP client, for `gateway call` and for tests."""

import contextlib
import itertools
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

import msgspec

import gateway
from gateway.mcp import revisions
from gateway.protocol import jsonrpc
from gateway.protocol.jsonrpc import Message, RpcError
from gateway.runtime.peer import MCP, Peer, Request
from gateway.runtime.tasks import Signal, plain_nursery
from gateway.runtime.transports import Transport


class Answer(msgspec.Struct, frozen=True):
    """The result of a tool."""

    result: dict[str, Any]

    @property
    def text(self) -> str:
        return "\n".join(block.get("text", f"({block['type']} content)") for block in self.result["content"])

    @property
    def is_error(self) -> bool:
        return bool(self.result.get("isError"))


class McpClient:
    def __init__(self, transport: Transport, answer: Callable[[str, Any], object] | None) -> None:
        self.notifications: list[tuple[str, Any]] = []
        """The notifications that have come and that `notification` has not yet taken."""
        self.greeting: dict[str, Any] = {}
        self._peer = Peer(transport, MCP, self._asked, self._notified)
        self._answer = answer
        self._tokens = itertools.count()
        self._progress: dict[int, Callable[[str], None]] = {}
        self._news = Signal()

    async def request(
        self, method: str, params: Mapping[str, Any] | None = None, progress: Callable[[str], None] | None = None
    ) -> Any:
        token = next(self._tokens)
        if progress:
            self._progress[token], params = progress, {**(params or {}), "_meta": {"progressToken": token}}
        try:
            return await self._peer.request(method, params)
        finally:
            self._progress.pop(token, None)

    async def call(
        self, tool: str, arguments: Mapping[str, Any], progress: Callable[[str], None] | None = None
    ) -> Answer:
        return Answer(await self.request("tools/call", {"name": tool, "arguments": arguments}, progress))

    async def notification(self, method: str) -> Any:
        """Wait for a notification of this method, take it, and return its params."""
        await self._news.until(lambda: any(name == method for name, _ in self.notifications))
        return self.notifications.pop([name for name, _ in self.notifications].index(method))[1]

    def _asked(self, request: Request) -> object:
        if self._answer is None:
            raise RpcError(jsonrpc.METHOD_NOT_FOUND, f"Method not found: {request.method}")
        return self._answer(request.method, jsonrpc.load(request.message.params))

    def _notified(self, message: Message) -> None:
        params = jsonrpc.load(message.params)
        if message.method == "notifications/progress" and (report := self._progress.get(params["progressToken"])):
            report(params.get("message", ""))
        else:
            self.notifications.append((message.method or "", params))
            self._news.fire()


@contextlib.asynccontextmanager
async def connect(
    transport: Transport,
    capabilities: Mapping[str, Any] | None = None,
    answer: Callable[[str, Any], object] | None = None,
) -> AsyncIterator[McpClient]:
    """Shake hands in the newest legacy revision. `answer` serves the requests that `capabilities` invite."""
    client = McpClient(transport, answer)
    async with plain_nursery() as nursery:
        await nursery.start(client._peer.run)
        identity = {"name": "gateway call", "version": gateway.__version__}
        hello = {"protocolVersion": revisions.LEGACY[0], "capabilities": capabilities or {}, "clientInfo": identity}
        client.greeting = await client.request("initialize", hello)
        client._peer.notify("notifications/initialized")
        yield client
        nursery.cancel_scope.cancel()
