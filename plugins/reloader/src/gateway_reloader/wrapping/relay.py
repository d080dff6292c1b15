"""One client's connection, which outlives the server's processes: the part that MCP and LSP have in common.

The client's messages keep their ids and their bytes. The server's requests are numbered anew, since each process counts
from the start, and an answer meant for an old one must not reach the new.
"""

import abc
import itertools
import logging
from collections.abc import Callable
from typing import Any, ClassVar, Final

import msgspec
import trio

from gateway.api import Host, Message, Pipes, RpcError, decode_message
from gateway_reloader.config import Config, ServerConfig
from gateway_reloader.wrapping import frames
from gateway_reloader.wrapping.frames import Id
from gateway_reloader.wrapping.server import Framing, Server, Waiter
from gateway_reloader.wrapping.supervisor import Supervisor, Turn

log = logging.getLogger("gateway.reloader")

MAX_OPEN_REQUESTS: Final = 4096


class Asked(msgspec.Struct, eq=False):
    """A request of the client's that has no answer yet."""

    id: Id
    method: str
    params: msgspec.Raw
    frame: bytes
    send: Callable[[bytes | None], None]
    """Gets None if there will be no answer."""
    turn: Turn | None = None
    repeated: bool = False


class Relay(abc.ABC):
    framing: Framing
    cancel_method: ClassVar[str]
    cancel_key: ClassVar[str]
    repeatable: ClassVar[tuple[str, ...]]
    """Requests that do nothing but ask. A restart does not wait for them: the next process gets them."""

    def __init__(self, host: Host, config: Config, settings: ServerConfig, client: Pipes) -> None:
        self.supervisor = Supervisor("the server", host, config, settings, self)
        self.client = client
        self.open: dict[Id, Asked] = {}
        self.scope = trio.CancelScope()
        """Cancel it to end the connection."""
        self._ids = itertools.count(1)
        self._questions: dict[int, Id] = {}
        self._answered = trio.Event()

    @abc.abstractmethod
    async def greet(self, server: Server) -> None: ...

    @abc.abstractmethod
    def notified(self, server: Server | None, message: Message, frame: bytes) -> None:
        """The turn of a notification from the client."""

    @abc.abstractmethod
    def requested(self, server: Server | None, asked: Asked) -> None:
        """The turn of a request from the client."""

    @abc.abstractmethod
    def answered(self, asked: Asked, response: Message, frame: bytes) -> None:
        """The server's answer, to pass on."""

    @abc.abstractmethod
    def refuse(self, asked: Asked, reason: str) -> None:
        """Answer in place of a server that cannot."""

    @abc.abstractmethod
    def cancelled(self, asked: Asked, server: Server | None) -> None:
        """`server` has the request; None if it has not had its turn."""

    @abc.abstractmethod
    async def part(self, server: Server) -> None: ...

    async def run(self, linger: float) -> None:
        """Serve until the client leaves. Its open requests then get `linger` seconds."""
        with self.scope:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self.supervisor.run)
                nursery.start_soon(self._pump)
                while (frame := await self.client.receive()) is not None:
                    self._receive(frame)
                with trio.move_on_after(linger):
                    while self.expects_answers():
                        self._answered = trio.Event()
                        await self._answered.wait()
                    await self.client.flush()
                self.scope.cancel()

    def expects_answers(self) -> bool:
        return bool(self.open)

    def accept(self, asked: Asked, *, restarts: bool = False) -> None:
        """Let a request wait for its turn."""

        def action(server: Server | None) -> None:
            asked.turn = None
            self.requested(server, asked)

        asked.turn = Turn(action, restarts=restarts)
        self.supervisor.enqueue(asked.turn, first=asked.repeated)

    def forward(self, server: Server | None, asked: Asked) -> None:
        def lost(reason: str) -> None:
            if repeatable and not asked.repeated and server and (server.leaving or server.has_answered):
                asked.repeated = True
                self.accept(asked)
            else:
                self.refuse(asked, reason)

        if server is None:
            self.refuse(asked, self.supervisor.failure)
            return
        repeatable = asked.method in self.repeatable
        waiter = Waiter(lambda response, frame: self.answered(asked, response, frame), lost, not repeatable)
        server.forward(asked.id, asked.frame, waiter)

    def finish(self, asked: Asked, frame: bytes | None) -> None:
        del self.open[asked.id]
        asked.send(frame)
        self._answered.set()

    def reply(self, asked: Asked, result: object) -> None:
        self.finish(asked, frames.success(asked.id, result))

    def tell(self, method: str, params: object = None) -> None:
        self.client.send(frames.call(method, params))

    def ask(self, method: str, params: object = None) -> None:
        """A request of our own to the client, whose answer does not matter."""
        self.client.send(frames.call(method, params, next(self._ids)))

    def heard(self, server: Server, message: Message, frame: bytes) -> None:
        assert message.method is not None
        if isinstance(message.id, int | str):
            self._questions[id := next(self._ids)] = message.id
            self.client.send(frames.call(message.method, message.params, id))
        elif message.method == self.cancel_method:
            params = frames.fields(message.params)
            for ours, theirs in self._questions.items():
                if theirs == params.get(self.cancel_key):
                    self.tell(self.cancel_method, params | {self.cancel_key: ours})
        else:
            self.client.send(frame)

    def ended(self, failure: str) -> None:
        for id in self._questions:
            self.tell(self.cancel_method, {self.cancel_key: id})
        self._questions.clear()

    async def _pump(self) -> None:
        await self.client.pump()
        self.scope.cancel()

    def _receive(self, frame: bytes | RpcError) -> None:
        if isinstance(frame, RpcError):
            self._reject(frame, self._send)
        elif batch := frames.members(frame):
            outcomes: list[bytes | None] = []

            def collect(answer: bytes | None) -> None:
                outcomes.append(answer)
                if len(outcomes) == len(batch) and any(outcomes):
                    self.client.send(b"[%b]" % b",".join(filter(None, outcomes)))

            for member in batch:
                self._take(member, collect)
        else:
            self._take(frame, self._send)

    def _send(self, frame: bytes | None) -> None:
        if frame:
            self.client.send(frame)

    def _take(self, frame: bytes, send: Callable[[bytes | None], None]) -> None:
        try:
            message = decode_message(frame)
        except RpcError as error:
            self._reject(error, send)
            return
        if message.method is not None and isinstance(message.id, int | str):
            if message.id in self.open or len(self.open) >= MAX_OPEN_REQUESTS:
                too_many = f"over {MAX_OPEN_REQUESTS} requests at once; wait for their answers"
                reason = "its id belongs to a request that still runs" if message.id in self.open else too_many
                send(frames.failure(message.id, frames.INVALID_REQUEST, f"request refused: {reason}"))
            else:
                asked = self.open[message.id] = Asked(message.id, message.method, message.params, frame, send)
                self.accept(asked)
            return
        send(None)
        if message.method == self.cancel_method:
            self._cancel(frames.fields(message.params).get(self.cancel_key), frame)
        elif message.method is not None:
            self.supervisor.enqueue(Turn(lambda server: self.notified(server, message, frame), retries=False))
        elif isinstance(message.id, int) and message.id in self._questions and self.supervisor.server:
            self.supervisor.server.send(frames.renumbered(message, self._questions.pop(message.id)))

    def _cancel(self, id: Any, frame: bytes) -> None:
        if not isinstance(id, int | str) or (asked := self.open.get(id)) is None:
            return
        server = self.supervisor.server
        if asked.turn:
            self.supervisor.queue.remove(asked.turn)
            self.cancelled(asked, None)
        elif server and server.awaits(id):
            server.send(frame)
            self.cancelled(asked, server)
        else:
            self.cancelled(asked, None)

    def _reject(self, error: RpcError, send: Callable[[bytes | None], None]) -> None:
        log.warning("bad message from the client: %s", error)
        is_response = getattr(error, "is_response", False)
        send(None if is_response else frames.failure(getattr(error, "id", None), error.code, error.message))
