"""The daemon on the user's Unix socket: its clients, its heartbeat, and how it makes way for newer code.

If a forwarder started the daemon, a client starts its successor beside it, which takes over the socket's name once it
is ready. A daemon that was started by hand runs its command line again, in the same process and on the same listeners.
Either way the calls under way end first, and if the new code cannot start, the old daemon goes on.
"""

import contextlib
import json
import logging
import os
import socket
from collections.abc import Iterator
from typing import Any, Final

import msgspec
import trio

from gateway import __version__
from gateway.daemon import handover
from gateway.daemon.build import Build
from gateway.daemon.core import Gateway
from gateway.daemon.limits import HANDSHAKE_SECONDS, MAX_CONNECTIONS, accept_all
from gateway.daemon.rehearsal import Rehearsal
from gateway.daemon.socket_clients import McpPipes, client_for, read_hello
from gateway.protocol import jsonrpc
from gateway.protocol.errors import GatewayError, UsageError
from gateway.protocol.framing import HeaderFraming
from gateway.runtime import home, sockets
from gateway.runtime.tasks import plain_nursery
from gateway.runtime.transports import Pipes

log = logging.getLogger(__name__)

_SPARE_CONNECTIONS: Final = 100
"""Connections beyond the limit on clients, so that `status` and `stop` always get in."""
_BEAT_SECONDS: Final = 1
_LOOK_SECONDS: Final = 3
_LEAST_PATIENCE: Final = 3
_DRAIN_SECONDS: Final = 120


class UserSocket:
    def __init__(self, listener: socket.socket, name: str, on_demand: bool) -> None:
        self.path = f"{home.path()}/{name.removeprefix(sockets.NEXT)}"
        self.starts_again = False
        self._listener, self._name, self._on_demand = listener, name, on_demand
        self._life = trio.CancelScope()
        self._followers: set[Pipes] = set()
        """The connections of the clients that understand `gateway/alive` and `gateway/move`."""

    async def serve(self, gateway: Gateway) -> None:
        """Serve clients until we stop or make way. A daemon that a forwarder started also ends when long idle."""
        log.info("the daemon on %s has pid %d", os.path.basename(self.path), os.getpid())
        self._gateway, self._build = gateway, Build(gateway.plugins)
        self._rehearsal, identity = Rehearsal(gateway, self._build), sockets.identity(self._name)
        if self._name.startswith(sockets.NEXT):
            sockets.take_over(self._name, b'{"wants": "stop", "is_successor": true}\n')
        with self._life:
            async with plain_nursery() as nursery:
                if self._on_demand:
                    nursery.start_soon(self._end_when_idle)
                    nursery.start_soon(self._end_when_unreachable, identity)
                for task in (self._beat, self._watch_code, self._make_way):
                    nursery.start_soon(task)
                await accept_all(self._listener, self._converse, MAX_CONNECTIONS + _SPARE_CONNECTIONS)

    @property
    def _patience(self) -> float:
        """The seconds of silence after which a waiting client takes this daemon for frozen."""
        return min(max(self._gateway.config.deadline / 2, _LEAST_PATIENCE), sockets.PATIENCE)

    def _tell_followers(self, method: str, params: object = None) -> None:
        for pipes in self._followers:
            pipes.send(jsonrpc.call(method, params))

    async def _beat(self) -> None:
        while True:
            await self._gateway.clients_changed.until(lambda: self._followers)
            await trio.sleep(_BEAT_SECONDS)
            self._tell_followers("gateway/alive", {"patience": self._patience})

    async def _end_when_idle(self) -> None:
        gateway = self._gateway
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

    async def _end_when_unreachable(self, identity: int) -> None:
        """End once our socket has been deleted and the last client has left: not even `gateway stop` could find us."""
        while self._gateway.clients or sockets.identity(os.path.basename(self.path)) == identity:
            await trio.sleep(_LOOK_SECONDS)
        log.info("ending: %s is no longer our socket", self.path)
        self._life.cancel()

    async def _watch_code(self) -> None:
        """Notice an upgrade although no new client comes to the socket. It counts once two looks find the same code."""
        gateway, earlier, told = self._gateway, None, None
        while True:
            await gateway.clients_changed.until(lambda: self._followers or not self._on_demand)
            await trio.sleep(_LOOK_SECONDS)
            change, state = self._build.change(gateway.plugins), self._build.state
            is_at_rest, earlier = state == earlier, state
            if change and is_at_rest and state != told and await self._can_make_way():
                told = state
                if self._on_demand:
                    self._tell_followers("gateway/move")  # They say hello again, and one starts our successor.
                else:
                    self._leave(change)

    async def _can_make_way(self) -> bool:
        """Whether the new code starts, and no client would be cut off: only a forwarder can carry one over."""

        def all_can_move() -> bool:
            return all(visit.via == "socket" for visit in self._gateway.clients.values())

        return all_can_move() and await self._rehearsal.succeeds() and all_can_move()

    async def _make_way(self) -> None:
        gateway = self._gateway
        await gateway.leaving.wait()
        self._tell_followers("gateway/move")
        with trio.move_on_after(max(_DRAIN_SECONDS, 2 * gateway.config.deadline)):
            await gateway.clients_changed.until(lambda: not gateway.clients)
        self.starts_again = not self._on_demand
        if self.starts_again and gateway.port:
            handover.keep_port(gateway.port)
        self._life.cancel()

    def _leave(self, reason: str) -> None:
        if not self._gateway.leaving.is_set():
            log.info("making way: %s", reason)
            self._gateway.leaving.set()

    async def _converse(self, connection: socket.socket) -> None:
        def answer(**fields: object) -> None:
            with contextlib.suppress(OSError):
                connection.send(self._answer_line(fields))

        gateway, descriptor = self._gateway, connection.fileno()
        try:
            hello, rest = await read_hello(descriptor)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            answer(error=f"not a hello of `gateway mcp` or `gateway lsp`: {error}", usage=True)
            return
        except trio.TooSlowError:
            answer(error=f"no hello within {HANDSHAKE_SECONDS} s")
            return
        if hello.is_successor and self._on_demand:
            self._leave("a new daemon has taken over")
            return
        if hello.wants == "stop":
            log.info("ending: told to stop")
            answer(ending=True)
            connection.detach()  # It closes when the process is gone, which is what the other side waits for.
            self._life.cancel()
            return
        mistake, change = await gateway.configured(), self._build.change(gateway.plugins)
        outdated = change or ("a newer build was installed" if self._build.is_older_than(hello.installation) else None)
        if hello.wants == "status":
            with trio.move_on_after(HANDSHAKE_SECONDS), contextlib.suppress(trio.BrokenResourceError):
                stream = trio.SocketStream(trio.socket.from_stdlib_socket(connection))
                await stream.send_all(self._answer_line(self._status() | {"outdated": outdated, "mistake": mistake}))
            return
        if change and not self._on_demand and await self._can_make_way():
            self._leave(change)
        if self._gateway.leaving.is_set():
            await self._put_off(connection)
        elif outdated and self._on_demand and hello.installation and not hello.stays:
            answer(outdated=outdated, yields=True)
        elif sum(visit.via == "socket" for visit in gateway.clients.values()) >= MAX_CONNECTIONS:
            answer(error=f"the daemon has {MAX_CONNECTIONS} clients, which is its limit: close some")
        else:
            try:
                client = client_for(gateway, hello)
            except UsageError as error:
                answer(error=f"{error} ({mistake})" if mistake else str(error), usage=True)
                return
            answer(outdated=outdated, yields=False, patience=self._patience)
            if hello.wants == "mcp":
                pipes: Pipes = McpPipes(descriptor, rest, client, gateway.pool.state_of(client).opened)
                serving = gateway.serve_mcp(client, pipes, via="socket")
            else:
                pipes = Pipes(descriptor, descriptor, HeaderFraming(), rest)
                serving = gateway.serve_lsp(client, hello.server, pipes, via="socket")
            self._followers.update([pipes] if hello.installation else [])
            try:
                await serving
            finally:
                self._followers.discard(pipes)

    async def _put_off(self, connection: socket.socket) -> None:
        """Send a newcomer on to the next daemon. If that is to be this process, spaces show it that we are alive."""
        with contextlib.suppress(OSError):
            try:
                while not self._on_demand:
                    await trio.sleep(_BEAT_SECONDS)
                    connection.send(b" ")
            finally:
                connection.send(self._answer_line({"ending": True}))

    def _answer_line(self, fields: dict[str, Any]) -> bytes:
        about_us = {"version": __version__, "build": self._build.version, "pid": os.getpid()}
        return json.dumps(about_us | fields).encode() + b"\n"

    def _status(self) -> dict[str, Any]:
        gateway, clients = self._gateway, []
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


@contextlib.contextmanager
def open_user_socket(handed_over: tuple[int, str] | None) -> Iterator[UserSocket]:
    """The daemon's socket: the one that a forwarder has `handed_over`, or that we inherit, or else a new one."""
    name, ours = handed_over[1] if handed_over else "socket", True
    folder = home.private()
    if handed_over:
        listener = socket.socket(fileno=handed_over[0])
    elif inherited := handover.inherited_socket():
        listener, ours = inherited, False
        if listener.family != socket.AF_UNIX:
            raise UsageError("the socket unit must listen on a path, since this socket asks for no token")
    elif bound := sockets.listen(name):
        listener = bound
    else:
        advice = "see `gateway status`, or `gateway stop` it"
        raise GatewayError(f"a daemon is already listening on {folder}/{name}: {advice}")
    with listener:
        listener.set_inheritable(False)
        sockets.claim(identity := sockets.identity(name))
        try:
            yield (user_socket := UserSocket(listener, name, on_demand=handed_over is not None))
            if user_socket.starts_again:
                handover.start_again(listener)
        finally:
            for each in {name, name.removeprefix(sockets.NEXT)} if ours else ():
                if sockets.identity(each) == identity:  # Else it is our successor's.
                    with contextlib.suppress(OSError):
                        os.unlink(f"{folder}/{each}")
            if handed_over:  # Whoever waits in the queue is let go when we have exited, and have logged why.
                listener.detach()
