"""WebSockets on the port. One task does all of a connection's writing, since a cancelled write would corrupt it."""

import contextlib
from collections import deque
from collections.abc import AsyncIterator
from typing import Final

import trio
from trio_websocket import ConnectionClosed, WebSocketConnection, wrap_server_stream

from gateway.daemon.limits import HANDSHAKE_SECONDS
from gateway.daemon.port.http import HttpConnection
from gateway.protocol.framing import MAX_MESSAGE
from gateway.runtime.tasks import Signal, plain_nursery
from gateway.runtime.transports import MAX_BACKLOG

_CHUNK: Final = 1 << 16
_CLOSE_SECONDS: Final = 1


class _Replaying(trio.abc.Stream):
    """A stream that first yields what h11 has already taken from it."""

    def __init__(self, stream: trio.SocketStream, head: bytes, rest: bytes) -> None:
        self._stream, self._head, self._rest = stream, head, rest
        self._answered = trio.Event()

    async def receive_some(self, max_bytes: int | None = None) -> bytes:
        if head := self._head:
            self._head = b""
            return head
        await self._answered.wait()  # Frames that the library reads before it has answered would lie unnoticed.
        rest, self._rest = self._rest, b""
        return rest or await self._stream.receive_some(max_bytes)

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        self._answered.set()
        await self._stream.send_all(data)

    async def wait_send_all_might_not_block(self) -> None:
        await self._stream.wait_send_all_might_not_block()

    async def aclose(self) -> None:
        self._answered.set()
        await self._stream.aclose()


class Frames:
    """A `Transport`: one message a frame."""

    def __init__(self, connection: WebSocketConnection) -> None:
        self._connection = connection
        self._backlog: deque[bytes] = deque()
        self._backlog_size = 0
        self._changed = Signal()
        self._writing = trio.CancelScope()

    async def receive(self) -> bytes | None:
        try:
            message = await self._connection.get_message()
        except ConnectionClosed:
            return None
        frame = message.encode() if isinstance(message, str) else bytes(message)
        return frame if len(frame) <= MAX_MESSAGE else None  # Of a text, the library counts characters.

    def send(self, frame: bytes) -> None:
        if not self._writing.cancel_called:
            self._backlog.append(frame)
            self._backlog_size += len(frame)
            self._changed.fire()
            if self._backlog_size > MAX_BACKLOG:
                self._writing.cancel()

    async def pump(self) -> None:
        try:
            with self._writing, contextlib.suppress(ConnectionClosed):
                while True:
                    await self._changed.until(lambda: self._backlog)
                    await self._connection.send_message(self._backlog[0].decode(errors="replace"))
                    self._backlog_size -= len(self._backlog.popleft())
                    self._changed.fire()
        finally:
            self._writing.cancel()
            self._backlog.clear()
            self._changed.fire()

    async def flush(self) -> None:
        await self._changed.until(lambda: not self._backlog)


class Texts:
    """What `gateway.api.WebSocket` describes. The pump of its `Frames` must be running."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames

    async def receive(self) -> str | None:
        frame = await self._frames.receive()
        return None if frame is None else frame.decode(errors="replace")

    async def send(self, message: str) -> None:
        self._frames.send(message.encode(errors="replace"))
        await self._frames.flush()
        await trio.lowlevel.checkpoint()


@contextlib.asynccontextmanager
async def accept(http: HttpConnection, subprotocol: str | None) -> AsyncIterator[Frames]:
    """Finish the handshake that `http` has read. A client need not ask for the subprotocol."""
    async with plain_nursery() as nursery:
        with trio.fail_after(HANDSHAKE_SECONDS):  # After a faulty handshake the library waits for ever.
            stream = _Replaying(http.stream, *http.handshake())
            proposal = await wrap_server_stream(
                nursery, stream, max_message_size=MAX_MESSAGE, receive_buffer_size=_CHUNK
            )
            agreed = subprotocol if subprotocol in proposal.proposed_subprotocols else None
            connection = await proposal.accept(subprotocol=agreed)
        yield Frames(connection)
        with trio.move_on_after(_CLOSE_SECONDS):
            await connection.aclose()
        nursery.cancel_scope.cancel()
