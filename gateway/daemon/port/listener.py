"""Opening the port, and leading each request through the checks to what serves it."""

import contextlib
import errno
import ipaddress
import logging
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Final, TypeVar

import msgspec
import trio

from gateway.api.launcher import Options
from gateway.api.routes import HttpRequest, HttpResponse, Route, WebSocketRoute
from gateway.daemon import handover
from gateway.daemon.core import Gateway
from gateway.daemon.limits import HANDSHAKE_SECONDS, MAX_CONNECTIONS, accept_all
from gateway.daemon.port import websockets
from gateway.daemon.port.access import Access
from gateway.daemon.port.http import HttpConnection, Refusal
from gateway.daemon.port.streamable import StreamableHttp
from gateway.protocol.errors import GatewayError, UsageError
from gateway.runtime.clients import Client
from gateway.runtime.tasks import plain_nursery

log = logging.getLogger(__name__)

R = TypeVar("R", Route, WebSocketRoute)

_KEEP_ALIVE_SECONDS: Final = 120
_BUSY: Final = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"


class Port:
    """A bound port. It takes connections once `serve` runs."""

    def __init__(self, listener: socket.socket, access: Access) -> None:
        self._listener, self.access = listener, access

    async def serve(self, gateway: Gateway) -> None:
        gateway.port = self._listener
        async with plain_nursery() as sessions:
            router = _Router(gateway, self.access, StreamableHttp(gateway, sessions))
            await accept_all(self._listener, router.converse, MAX_CONNECTIONS, _BUSY, until=gateway.leaving)


@contextlib.contextmanager
def open_port(options: Options) -> Iterator[Port]:
    host, port = options.host, options.port
    if port is None or not 0 <= port <= 0xFFFF:
        raise UsageError(f"a port is a number from 0 to 65535, not {port}")
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first.
        if options.no_auth and not ipaddress.ip_address(address[0]).is_loopback:
            raise UsageError(f"--no-auth on {host} would let the network run programs as you: leave one of them out")
        listener = handover.inherited_port() or socket.create_server(address, family=family, backlog=socket.SOMAXCONN)
    except (OSError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise GatewayError(f"port {port} is in use on {host}: end what holds it, or pass another --port") from None
        raise UsageError(f"cannot listen on {host}, port {port}: {error}") from None
    with listener:
        bound, port = listener.getsockname()[:2]
        yield Port(listener, Access(host, bound, port, options.no_auth, options.allow_origins))


class _Router:
    def __init__(self, gateway: Gateway, access: Access, streamable: StreamableHttp) -> None:
        self._gateway, self._access, self._streamable = gateway, access, streamable

    async def converse(self, connection: socket.socket) -> None:
        stream = trio.SocketStream(trio.socket.from_stdlib_socket(connection))
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
        http, patience = HttpConnection(stream), HANDSHAKE_SECONDS
        with contextlib.suppress(trio.BrokenResourceError, trio.ClosedResourceError, trio.TooSlowError):
            try:
                while True:
                    with trio.fail_after(patience):
                        request = await http.next_request()
                    if request is None or not await self._take(http, request):
                        return
                    patience = _KEEP_ALIVE_SECONDS
            except Refusal as refusal:
                if http.can_respond:
                    await http.refuse(refusal.response)

    async def _take(self, http: HttpConnection, request: HttpRequest) -> bool:
        """Serve one request, and say whether another may follow."""
        http.headers = self._access.cors(request)
        is_preflight = http.headers and request.method == "OPTIONS"  # A browser sends it without the token.
        check = HttpResponse(status=204) if is_preflight else self._access.unknown(request)
        if refusal := self._access.stranger(request) or check:
            log.debug("answered %d to a request on the port", refusal.status)
            await http.refuse(refusal)
            return False
        request = msgspec.structs.replace(
            request,
            query={key: value for key, value in request.query.items() if key != "token"},
            headers={name: value for name, value in request.headers.items() if name != "authorization"},
            body=await http.body(request),
        )
        if request.headers.get("upgrade", "").lower() == "websocket":
            await self._upgrade(http, request)
            return False
        async with plain_nursery() as nursery:

            async def watch() -> None:
                await http.until_gone()
                nursery.cancel_scope.cancel()

            nursery.start_soon(watch)
            if request.path == "/mcp":
                await self._streamable.serve(http, request, lambda: self._client(request))
            else:
                await self._route(http, request)
            nursery.cancel_scope.cancel()
        return True

    async def _route(self, http: HttpConnection, request: HttpRequest) -> None:
        route = await self._find(Route, request.path)
        try:
            response = await route.function(request)
        except (Exception, SystemExit) as error:
            log.error("the route %s failed", route.path, exc_info=error)
            raise Refusal(500, "The plugin failed: see the gateway's log.") from None
        await http.respond(response)

    async def _upgrade(self, http: HttpConnection, request: HttpRequest) -> None:
        gateway = self._gateway
        if not all(value.isascii() for name, value in request.headers.items() if name.startswith("sec-websocket")):
            raise Refusal(400, "The headers of a WebSocket handshake are ASCII.")
        if request.path in ("/", "/mcp"):
            client = self._client(request)
            async with websockets.accept(http, "mcp") as frames:
                await gateway.serve_mcp(client, frames, via="websocket")
        elif request.path.startswith("/lsp/"):
            client, name = self._client(request), request.path.removeprefix("/lsp/")
            try:
                gateway.check_server(client, name)
            except UsageError as error:
                raise Refusal(404, str(error)) from None
            async with websockets.accept(http, "lsp") as frames:
                await gateway.serve_lsp(client, name, frames, via="websocket")
        else:
            route = await self._find(WebSocketRoute, request.path)
            async with websockets.accept(http, None) as frames, plain_nursery() as nursery:

                async def pump() -> None:
                    await frames.pump()
                    nursery.cancel_scope.cancel()

                nursery.start_soon(pump)
                await route.function(request, websockets.Texts(frames))
                nursery.cancel_scope.cancel()

    async def _find(self, kind: type[R], path: str) -> R:
        await self._gateway.current()
        offered = [route for routes in self._gateway.routes.values() for route in routes if isinstance(route, kind)]
        fitting = [r for r in offered if r.path == path or (r.path.endswith("/") and path.startswith(r.path))]
        if not fitting:
            raise Refusal(404, "Nothing is here. MCP is at /mcp, and LSP over WebSocket at /lsp/NAME.")
        return max(fitting, key=lambda route: len(route.path))

    def _client(self, request: HttpRequest) -> Client:
        if unknown := request.query.keys() - {"root"}:
            raise Refusal(400, f"There is no ?{min(unknown)}=: only ?root= and ?token=.")
        root = request.query.get("root")
        try:
            if root is not None and not root.startswith(("/", "~")):
                raise UsageError("?root= takes an absolute path")
            return self._gateway.client(None if root is None else Path(root))
        except UsageError as error:
            raise Refusal(400, str(error)) from None
