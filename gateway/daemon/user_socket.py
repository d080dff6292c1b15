"""The daemon on the user's Unix socket.

A connection begins with one line of JSON each way, the hello and its answer; MCP or LSP follows. Releases may add keys
to those two lines but never change one: a forwarder and a daemon of different versions must understand each other.
"""

import contextlib
import json
import logging
import os
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final, Literal

import msgspec
import trio

from gateway import __version__
from gateway.daemon.core import Gateway
from gateway.daemon.limits import HANDSHAKE_SECONDS, MAX_CONNECTIONS, accept_all
from gateway.daemon.outdated import Outdated
from gateway.protocol import jsonrpc
from gateway.protocol.errors import GatewayError, UsageError
from gateway.protocol.framing import HeaderFraming, LineFraming
from gateway.runtime import home, sockets
from gateway.runtime.clients import Client
from gateway.runtime.logs import LogLevel
from gateway.runtime.tasks import plain_nursery
from gateway.runtime.transports import Pipes, read_some

log = logging.getLogger(__name__)

MAX_HELLO: Final = 4 << 20
_SPARE_CONNECTIONS: Final = 100
"""Beyond the clients', so that `status` and `stop` always get in."""
_SYSTEMD_DESCRIPTOR: Final = 3


class _Hello(msgspec.Struct):
    wants: Literal["mcp", "lsp", "status", "stop"]
    version: str = ""
    takes_over: bool = False
    """It is the one with the right version, should ours differ."""
    has_started_us: bool = False
    server: str = ""
    cwd: str = "/"
    env: dict[str, str] = {}
    root: str | None = None
    moved_root: str | None = None
    use: list[str] = []
    read_only: bool = False
    log_level: LogLevel | None = None


class _McpPipes(Pipes):
    """Tells the forwarder what calls have changed about its client, so that the next daemon can be told."""

    def __init__(self, descriptor: int, already_read: bytes, client: Client) -> None:
        super().__init__(descriptor, descriptor, LineFraming(), already_read)
        self._client, self._told = client, (client.root, client.log_level)

    def send(self, frame: bytes) -> None:
        client = self._client
        if self._told != (client.root, client.log_level):
            self._told = client.root, client.log_level
            state = {"moved_root": client.root and str(client.root), "log_level": client.log_level}
            super().send(jsonrpc.call("gateway/state", state))
        super().send(frame)


class UserSocket:
    def __init__(self, listener: socket.socket, path: str, on_demand: bool) -> None:
        self.path = path
        self._listener, self._on_demand = listener, on_demand
        self._life = trio.CancelScope()

    async def serve(self, gateway: Gateway) -> None:
        """Until we are told to stop; or, if a forwarder started us, until no client has come for long."""
        log.info("the daemon on %s has pid %d", os.path.basename(self.path), os.getpid())
        self._outdated = Outdated(gateway)
        with self._life:
            async with plain_nursery() as nursery:
                if self._on_demand:
                    nursery.start_soon(self._end_when_idle, gateway)
                most = MAX_CONNECTIONS + _SPARE_CONNECTIONS
                await accept_all(self._listener, lambda connection: self._converse(gateway, connection), most)

    async def _end_when_idle(self, gateway: Gateway) -> None:
        with trio.move_on_after(HANDSHAKE_SECONDS):  # Whoever started us is still in the queue.
            await gateway.clients_changed.until(lambda: gateway.clients)
        while True:
            await gateway.clients_changed.until(lambda: not gateway.clients)
            with trio.move_on_after(gateway.config.daemon_idle_seconds):
                await gateway.clients_changed.until(lambda: gateway.clients)
                continue
            if not gateway.clients:
                log.info("ending: no client for %g s", gateway.config.daemon_idle_seconds)
                self._life.cancel()
                return

    async def _converse(self, gateway: Gateway, connection: socket.socket) -> None:
        def answer(**fields: object) -> None:
            with contextlib.suppress(OSError):
                connection.send(_answer_line(fields))

        descriptor = connection.fileno()
        try:
            line, rest = await _first_line(descriptor)
            hello = msgspec.convert(json.loads(line), _Hello)  # An environment need not be UTF-8, as msgspec demands.
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            answer(error=f"not a hello of `gateway mcp` or `gateway lsp`: {error}", usage=True)
            return
        except trio.TooSlowError:
            answer(error=f"no hello within {HANDSHAKE_SECONDS} s")
            return
        outdated = ending = "told to stop" if hello.wants == "stop" else self._outdated.reason()
        if hello.takes_over and hello.version != __version__:
            ending = f"version {hello.version} takes over"
        is_spare = self._on_demand and not gateway.clients and not hello.has_started_us
        if hello.wants == "stop" or (ending and is_spare and hello.wants != "status"):
            log.info("ending: %s", ending)
            answer(ending=True)
            connection.detach()  # It closes when the process is gone, which is what the other side waits for.
            self._life.cancel()
        elif hello.wants == "status":
            with trio.move_on_after(HANDSHAKE_SECONDS), contextlib.suppress(trio.BrokenResourceError):
                stream = trio.SocketStream(trio.socket.from_stdlib_socket(connection))
                await stream.send_all(_answer_line(self._status(gateway) | {"outdated": outdated}))
        elif sum(visit.via == "socket" for visit in gateway.clients.values()) >= MAX_CONNECTIONS:
            answer(error=f"the daemon has {MAX_CONNECTIONS} clients, which is its limit: close some")
        else:
            try:
                client = _client(gateway, hello)
            except UsageError as error:
                answer(error=f"{error} ({outdated}: run `gateway stop`)" if outdated else str(error), usage=True)
                return
            answer(outdated=outdated)
            if hello.wants == "mcp":
                await gateway.serve_mcp(client, _McpPipes(descriptor, rest, client), via="socket")
            else:
                pipes = Pipes(descriptor, descriptor, HeaderFraming(), rest)
                await gateway.serve_lsp(client, hello.server, pipes, via="socket")

    def _status(self, gateway: Gateway) -> dict[str, Any]:
        clients = []
        for client, visit in gateway.clients.items():
            roots = [str(root) for root in gateway.pool.state_of(client).roots_from(client)]
            clients.append({"name": client.name, "protocol": visit.protocol, "via": visit.via, "roots": roots})
        return {
            "addresses": gateway.addresses,
            "on_demand": self._on_demand,
            "config": gateway.options.config and str(gateway.options.config.absolute()),
            "plugins": [plugin.name for plugin in gateway.plugins if plugin.state == "on"],
            "clients": clients,
            "servers": [msgspec.structs.asdict(server) for server in gateway.pool.status()],
        }


def _answer_line(fields: dict[str, Any]) -> bytes:
    return json.dumps({"version": __version__, "pid": os.getpid()} | fields).encode() + b"\n"


async def _first_line(descriptor: int) -> tuple[bytes, bytes]:
    data = bytearray()
    with trio.fail_after(HANDSHAKE_SECONDS):
        while len(data) <= MAX_HELLO and (more := await read_some(descriptor)):
            end, newline, rest = more.partition(b"\n")
            data += end
            if newline and len(data) <= MAX_HELLO:
                return bytes(data), rest
    raise ValueError(f"no line of at most {MAX_HELLO >> 20} MiB")


def _client(gateway: Gateway, hello: _Hello) -> Client:
    """A client's options can only narrow the daemon's own."""
    client = gateway.client(Path(hello.root) if hello.root else None)
    client.cwd, client.env, client.log_level = Path(hello.cwd), hello.env, hello.log_level
    client.use, client.read_only = hello.use or client.use, hello.read_only or client.read_only
    if hello.moved_root and not client.root_is_fixed:
        client.root = Path(hello.moved_root)
    for name in [*hello.use, *([hello.server] if hello.wants == "lsp" else [])]:
        gateway.check_server(client, name)
    return client


@contextlib.contextmanager
def open_user_socket(handed_over: tuple[int, str] | None) -> Iterator[UserSocket]:
    """The socket and its name from a forwarder; or the one that systemd holds for us; or the usual one, bound now."""
    name, ours = handed_over[1] if handed_over else "socket", True
    path = f"{home.private()}/{name}"
    if handed_over:
        listener = socket.socket(fileno=handed_over[0])
    elif os.environ.pop("LISTEN_PID", None) == str(os.getpid()) and os.environ.pop("LISTEN_FDS", None) == "1":
        listener, ours = socket.socket(fileno=_SYSTEMD_DESCRIPTOR), False
        if listener.family != socket.AF_UNIX:
            raise UsageError("the socket unit must listen on a path, since this socket asks for no token")
    elif bound := sockets.listen(name):
        listener = bound
    else:
        raise GatewayError(f"a daemon is already listening on {path}: see `gateway status`, or `gateway stop` it")
    with listener:
        listener.set_inheritable(False)
        identity = os.stat(path).st_ino if ours else None
        try:
            yield UserSocket(listener, path, on_demand=handed_over is not None)
        finally:
            with contextlib.suppress(OSError):  # While we listen, nobody takes the name, unless the file was deleted.
                if os.stat(path).st_ino == identity:
                    os.unlink(path)
            if handed_over:  # Whoever waits in the queue is let go when we have exited, and have logged why.
                listener.detach()
