"""An MCP server that the daemon keeps running and current, for the sake of its tools. We are its client."""

import itertools
import logging
from collections.abc import Callable, Sequence
from typing import Any, Final, TypeVar

import msgspec
import trio

from gateway.api import Call, GatewayError, Host, LineFraming, Message, RpcError, ToolResult
from gateway_reloader.config import Config
from gateway_reloader.tool_origins import Offer, Origin
from gateway_reloader.wrapping import frames
from gateway_reloader.wrapping.frames import Json
from gateway_reloader.wrapping.mcp_relay import META
from gateway_reloader.wrapping.server import Framing, Reply, Server
from gateway_reloader.wrapping.supervisor import Supervisor, Turn

log = logging.getLogger("gateway.reloader")

Shape = TypeVar("Shape")

_IDENTITY: Final = {"name": "gateway", "version": "1"}
_HELLO: Final = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": _IDENTITY}
_MODERN: Final = {
    META + "protocolVersion": "2026-07-28",
    META + "clientCapabilities": {},
    META + "clientInfo": _IDENTITY,
}


class _Page(msgspec.Struct, rename="camel"):
    tools: list[Offer]
    next_cursor: str | None = None


class _Result(msgspec.Struct, rename="camel"):
    content: list[Json] = []
    is_error: bool | None = None
    structured_content: Any = None
    result_type: str = "complete"


class _Progress(msgspec.Struct, rename="camel"):
    progress_token: int
    progress: float
    total: float | None = None
    message: str | None = None


class HostedServer:
    framing: Framing = LineFraming
    checks_arguments = True

    def __init__(self, name: str, host: Host, config: Config, publish: Callable[[Origin], None]) -> None:
        self.label, self.prefix = f"server {name}", config.servers[name].prefix
        self.offers: Sequence[Offer] = []
        self.failure = ""
        self._name, self._host, self._config, self._publish = name, host, config, publish
        self._supervisor = Supervisor(self.label, host, config, config.servers[name], self)
        self._meta: Json = {}
        self._tokens = itertools.count()
        self._calls: dict[int, Call] = {}
        self._listed = trio.Event()
        self._listed.set()

    async def run(self) -> None:
        await self._supervisor.run()

    async def restart(self) -> None:
        await self._supervisor.settle(restarts=True)

    def expects(self, name: str) -> bool:
        return False

    async def settle(self, *, called: bool) -> None:
        await self._supervisor.settle(retries=called)
        if not self._listed.is_set():
            await self._listed.wait()

    async def call(self, offer: Offer, arguments: dict[str, Any], call: Call) -> ToolResult:
        token, reached = next(self._tokens), trio.Event()
        sent: list[tuple[Server, Reply]] = []

        def send(server: Server | None) -> None:
            params = {"name": offer.name, "arguments": arguments, "_meta": self._meta | {"progressToken": token}}
            if server and token in self._calls:
                sent.append((server, server.ask("tools/call", params, delays_restart=True)))
            reached.set()

        self._calls[token] = call
        try:
            self._supervisor.enqueue(Turn(send))
            await reached.wait()
            if not sent:
                raise GatewayError(self.failure)
            result = self._shaped(await sent[0][1].result(), _Result)
        finally:
            del self._calls[token]
            for server, reply in sent:
                if server.forget(reply.id):
                    server.notify("notifications/cancelled", {"requestId": reply.id})
        if result.result_type != "complete":
            raise GatewayError(f"{offer.name} has a question for its client: run {self.label} with `gateway reload`")
        structured = result.structured_content if isinstance(result.structured_content, dict) else None
        return ToolResult(result.content, bool(result.is_error), structured)

    async def greet(self, server: Server) -> None:
        try:
            await server.request("initialize", _HELLO)
            server.notify("notifications/initialized")
            self._meta = {}
        except RpcError:
            await server.request("server/discover", {"_meta": _MODERN})
            server.ask("subscriptions/listen", {"notifications": {"toolsListChanged": True}, "_meta": _MODERN})
            self._meta = _MODERN
        await self._list(server)

    def heard(self, server: Server, message: Message, frame: bytes) -> None:
        if message.id is not msgspec.UNSET:
            refusal = frames.failure(message.id, frames.METHOD_NOT_FOUND, f"Method not found: {message.method}")
            server.send(frames.success(message.id, {}) if message.method == "ping" else refusal)
        elif message.method == "notifications/tools/list_changed":
            self._listed = trio.Event()
            self._host.start_soon(self._list_again, server, self._listed)
        elif message.method == "notifications/progress":
            try:
                report = msgspec.json.decode(message.params, type=_Progress)
            except msgspec.DecodeError:
                return
            if call := self._calls.get(report.progress_token):
                call.progress(report.message or "", report.progress, report.total)
        elif message.method == "notifications/message":
            log.info("%s: %s", self.label, frames.fields(message.params).get("data"))

    async def part(self, server: Server) -> None:
        """MCP has no goodbye."""

    def ended(self, failure: str) -> None:
        if failure and failure != self.failure:
            self.failure = failure
            self.offers = [
                msgspec.structs.replace(each, failure=failure) for each in self.offers or [Offer(self._name)]
            ]
            self._publish(self)

    async def _list_again(self, server: Server, listed: trio.Event) -> None:
        with trio.move_on_after(self._config.start_deadline):
            try:
                if server is self._supervisor.server:
                    await self._list(server)
            except GatewayError as error:
                log.warning("%s: its tools could not be listed: %s", self.label, error)
        listed.set()

    async def _list(self, server: Server) -> None:
        offers: list[Offer] = []
        params: Json = {"_meta": self._meta} if self._meta else {}
        while True:
            try:
                page = self._shaped(await server.request("tools/list", params), _Page)
            except RpcError as error:
                if error.code != frames.METHOD_NOT_FOUND:
                    raise
                break
            offers += page.tools
            if page.next_cursor is None:
                break
            params["cursor"] = page.next_cursor
        self.offers, self.failure = offers, ""
        self._publish(self)

    def _shaped(self, result: Json, shape: type[Shape]) -> Shape:
        try:
            return msgspec.convert(result, shape)
        except msgspec.ValidationError as error:
            raise GatewayError(f"{self.label} gave a malformed answer: {error}") from None
