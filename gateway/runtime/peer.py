"""The JSON-RPC peer of both protocols.

Messages are taken up in the order of arrival and answered in any. Each request is answered once, and whatever goes
wrong in one request stays there.
"""

import functools
import inspect
import itertools
import logging
import math
from collections.abc import Awaitable, Callable
from typing import Any, Final

import msgspec
import trio
from msgspec import UNSET, Raw

from gateway.protocol import jsonrpc
from gateway.protocol.errors import GatewayError
from gateway.protocol.framing import TooLarge
from gateway.protocol.jsonrpc import Id, Message, MessageError, RpcError
from gateway.runtime.transports import Transport

log = logging.getLogger(__name__)

MAX_CONCURRENT_REQUESTS: Final = 4096
REQUEST_CANCELLED: Final = -32800

Send = Callable[[bytes], None]


class Dialect(msgspec.Struct, frozen=True):
    """Where MCP and LSP differ in their use of JSON-RPC."""

    cancel_method: str
    cancel_key: str
    answers_cancelled: bool
    answers_junk: bool
    batches: bool = False
    omits_unknown_id: bool = False


MCP: Final = Dialect("notifications/cancelled", "requestId", answers_cancelled=False, answers_junk=True)
LSP: Final = Dialect("$/cancelRequest", "id", answers_cancelled=True, answers_junk=False)


class Disconnected(GatewayError):
    """The other side went away before it answered."""


class Request(msgspec.Struct):
    """A request that came in. All messages about it go back through `send`."""

    id: Id
    method: str
    message: Message
    send: Send


class Pending:
    """A request that went out."""

    def __init__(self, peer: "Peer", id: int, send: Send, method: str) -> None:
        self.deadline = math.inf
        self._method = method
        self._peer, self._id, self._send = peer, id, send
        self._answered = trio.Event()
        self._outcome: Raw | Exception | None = None
        self._then: Callable[[Raw | Exception], None] | None = None

    def resolve(self, outcome: Raw | Exception) -> None:
        self._outcome = outcome
        # The callback refers to this object, and a cycle would keep a large answer in memory.
        then, self._then = self._then, None
        if then:
            then(outcome)
        else:
            self._answered.set()

    def then(self, function: Callable[[Raw | Exception], None]) -> None:
        """Have `function` called with the outcome when it comes. Use this in place of awaiting `result`."""
        if self._outcome is None:
            self._then = function
        else:
            function(self._outcome)

    def give_up(self, reason: Exception) -> None:
        if self._outcome is None:
            self._peer.withdraw(self._id, self._send)
            self.resolve(reason)

    async def result(self, deadline: float = math.inf) -> Raw:
        """Wait for the answer. A cancellation withdraws the request; so does `deadline`, with `trio.TooSlowError`."""
        self.deadline, alarm = deadline, self._peer._alarm
        if deadline < alarm.deadline:
            alarm.deadline = deadline
        try:
            await self._answered.wait()
        finally:
            if not isinstance(self._outcome, Raw):
                self._peer.withdraw(self._id, self._send)
        if isinstance(self._outcome, Exception):
            raise self._outcome
        assert self._outcome is not None
        return self._outcome


class Relay(msgspec.Struct):
    """A result that is another peer's answer, passed on.

    It needs no task, and keeps its place among that peer's messages.
    """

    pending: Pending
    fit: Callable[[Raw | Exception], object]
    """Turns the other peer's outcome into our result, or raises. It is called once."""

    def cancel(self) -> None:
        self.pending.give_up(RpcError(REQUEST_CANCELLED, "cancelled"))


class Peer:
    """One end of a connection.

    Both handlers are called in the order of arrival. `on_request` returns the result, a `Relay`, or an awaitable that
    then runs in a task of its own. What `on_notification` returns is awaited before the next message is read.
    """

    def __init__(
        self,
        transport: Transport,
        dialect: Dialect,
        on_request: Callable[[Request], object],
        on_notification: Callable[[Message], Awaitable[None] | None],
    ) -> None:
        self.dialect = dialect
        self.ended = trio.Event()
        """Is set once no more frames will come in."""
        self._transport = transport
        self._on_request, self._on_notification = on_request, on_notification
        self._ids = itertools.count(1)
        self._pending: dict[Id, Pending] = {}
        self._running: dict[Id, trio.CancelScope | Relay] = {}
        self._silent = False
        self._tasks: trio.Nursery | None = None
        self._alarm = trio.CancelScope()
        self._heard, self._heard_when_asking = 0, -1
        """The number of frames that have come in so far, and that number when our last request went out."""

    @property
    def is_waiting(self) -> bool:
        """Whether a request of ours is unanswered."""
        return bool(self._pending)

    async def run(self, *, linger: float = 0, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Serve until the connection ends. Requests that still run then get `linger` seconds to answer."""
        async with trio.open_nursery() as connection:
            connection.start_soon(self._pump, connection.cancel_scope)
            connection.start_soon(self._keep_deadlines)
            try:
                async with trio.open_nursery() as self._tasks:
                    task_status.started()
                    while (frame := await self._transport.receive()) is not None:
                        self._heard += 1
                        await self.deliver(frame, self._transport.send)
                    self._end()
                    self._tasks.cancel_scope.relative_deadline = linger
            finally:
                self._end()
                for running in list(self._running.values()):
                    running.cancel()
            with trio.move_on_after(linger):
                await self._transport.flush()
            connection.cancel_scope.cancel()

    def notify(self, method: str, params: object = None) -> None:
        if not self._silent or method == "exit":
            self._transport.send(jsonrpc.call(method, params))

    def fall_silent(self) -> None:
        """From now on, send nothing but answers and `exit`. LSP asks for that after `shutdown`."""
        self._silent = True

    def ask(self, method: str, params: object = None, send: Send | None = None) -> Pending:
        """Send a request now, in order with notifications."""
        id, send = next(self._ids), send or self._transport.send
        pending = Pending(self, id, send, method)
        if self.ended.is_set() or self._silent:
            pending.resolve(Disconnected("the connection has ended"))
        else:
            send(jsonrpc.call(method, params, id))
            self._pending[id], self._heard_when_asking = pending, self._heard
        return pending

    async def request(self, method: str, params: object = None, *, within: float = math.inf) -> Any:
        """Send a request, and return its decoded result.

        Raises `RpcError`, `Disconnected`, or `trio.TooSlowError` after `within` seconds.
        """
        return jsonrpc.load(await self.ask(method, params).result(trio.current_time() + within))

    def withdraw(self, id: int, send: Send) -> None:
        if self._pending.pop(id, None) and not self._silent:
            send(jsonrpc.call(self.dialect.cancel_method, {self.dialect.cancel_key: id}))

    async def deliver(
        self, frame: bytes | MessageError, send: Send, done: Callable[[], None] | None = None, *, nested: bool = False
    ) -> None:
        """Handle one frame. Its answer goes to `send`, and `done` is called once nothing more will be sent."""
        try:
            if isinstance(frame, MessageError):
                raise frame
            if self.dialect.batches and not nested and frame.lstrip()[:1] == b"[":
                await self._deliver_batch(jsonrpc.split_batch(frame), send, done)
                return
            message = jsonrpc.decode(frame)
            if message.method is None:
                self._take_response(message)
            elif message.id is UNSET:
                await self._take_notification(message)
            elif message.id is None:
                raise MessageError(jsonrpc.INVALID_REQUEST, "a request's id is a string or an integer, not null")
            else:
                self._take_request(Request(message.id, message.method, message, send), done)
                return
        except MessageError as error:
            self._refuse(error, send)
        if done:
            done()

    async def _deliver_batch(self, members: list[bytes], send: Send, done: Callable[[], None] | None) -> None:
        answers: list[bytes] = []
        left = len(members)

        def collect(frame: bytes) -> None:
            (answers.append if jsonrpc.decode(frame).method is None else send)(frame)

        def finished() -> None:
            nonlocal left
            left -= 1
            if not left and answers:
                send(b"[%b]" % b",".join(answers))
            if not left and done:
                done()

        for member in members:
            await self.deliver(member, collect, finished, nested=True)

    def _refuse(self, error: MessageError, send: Send) -> None:
        log.warning("bad message: %s", error)
        if error.is_response and error.id is None and isinstance(error, TooLarge):
            # The bad frame may have been the answer to any request, which would then wait in vain.
            self._fail_pending(error)
        elif error.is_response:
            if error.id is not None and (pending := self._pending.pop(error.id, None)):
                pending.resolve(error)
        elif error.id is not None:
            send(jsonrpc.failure(error.id, error))
        elif self.dialect.answers_junk:
            send(jsonrpc.failure(UNSET if self.dialect.omits_unknown_id else None, error))

    def _take_response(self, message: Message) -> None:
        if isinstance(message.id, int | str) and (pending := self._pending.pop(message.id, None)):
            error = message.error
            pending.resolve(message.result if error is None else RpcError(error.code, error.message, error.data))

    async def _take_notification(self, message: Message) -> None:
        try:
            if message.method == self.dialect.cancel_method:
                if scope := self._running.get(jsonrpc.load(message.params)[self.dialect.cancel_key]):
                    scope.cancel()
            elif (rest := self._on_notification(message)) is not None:
                await rest
        except Exception as error:
            log.warning("ignored a notification %s: %r", message.method, error)

    def _take_request(self, request: Request, done: Callable[[], None] | None) -> None:
        assert self._tasks is not None
        try:
            if request.id in self._running:
                raise RpcError(jsonrpc.INVALID_REQUEST, f"id {request.id!r} belongs to a request that still runs")
            if len(self._running) >= MAX_CONCURRENT_REQUESTS:
                raise RpcError(jsonrpc.INVALID_REQUEST, f"over {MAX_CONCURRENT_REQUESTS} requests at once: wait")
            result = self._on_request(request)
            if isinstance(result, Relay):
                self._running[request.id] = result
                result.pending.then(functools.partial(self._relay, request, result, done))
                return
            if inspect.isawaitable(result):
                scope = self._running[request.id] = trio.CancelScope()
                self._tasks.start_soon(self._answer, request, result, scope, done)
                return
            request.send(jsonrpc.success(request.id, result))
        except Exception as error:
            request.send(_failure(request, error))
        if done:
            done()

    def _relay(self, request: Request, relay: Relay, done: Callable[[], None] | None, outcome: Raw | Exception) -> None:
        del self._running[request.id]
        try:
            request.send(jsonrpc.success(request.id, relay.fit(outcome)))
        except Exception as error:
            request.send(_failure(request, error))
        if done:
            done()

    async def _answer(
        self, request: Request, result: Awaitable[object], scope: trio.CancelScope, done: Callable[[], None] | None
    ) -> None:
        try:
            with scope:
                value = await result
                if not scope.cancel_called or self.dialect.answers_cancelled:
                    request.send(jsonrpc.success(request.id, value))
            if scope.cancelled_caught and self.dialect.answers_cancelled:
                request.send(jsonrpc.failure(request.id, RpcError(REQUEST_CANCELLED, "cancelled")))
        except Exception as error:
            request.send(_failure(request, error))
        finally:
            del self._running[request.id]
            if done:
                done()

    async def _pump(self, connection: trio.CancelScope) -> None:
        await self._transport.pump()
        connection.cancel()

    async def _keep_deadlines(self) -> None:
        """Fail each pending request at its deadline.

        One alarm serves all, since a cancel scope for each costs a tenth of a warm call.
        """
        while True:
            with self._alarm:
                await trio.sleep_forever()
            now = trio.current_time()
            for pending in self._pending.values():
                if pending.deadline <= now:
                    pending.resolve(trio.TooSlowError())
            later = (pending.deadline for pending in self._pending.values() if pending.deadline > now)
            self._alarm = trio.CancelScope(deadline=min(later, default=math.inf))

    def _end(self) -> None:
        self.ended.set()
        self._fail_pending(Disconnected("the connection ended before the answer came"))

    def _fail_pending(self, error: GatewayError) -> None:
        while self._pending:
            self._pending.popitem()[1].resolve(error)


def _failure(request: Request, error: Exception) -> bytes:
    if not isinstance(error, GatewayError):
        log.error("%s failed", request.method, exc_info=error)
    if not isinstance(error, RpcError):
        error = RpcError(jsonrpc.INTERNAL_ERROR, f"{request.method} failed: {error}")
    return jsonrpc.failure(request.id, error)
