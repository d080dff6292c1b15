"""Transports carry whole frames. Sending never waits, so no cancellation can cut a frame and order is call order."""

import contextlib
import math
import os
import stat
import sys
from collections import deque
from collections.abc import Iterator
from typing import Final, Protocol

import trio

from gateway.protocol.framing import MAX_MESSAGE, Framing
from gateway.protocol.jsonrpc import MessageError

MAX_BACKLOG: Final = 2 * MAX_MESSAGE
_CHUNK: Final = 1 << 16  # The capacity of a pipe. A larger buffer is mapped anew for each read, which costs 30 µs.


class Transport(Protocol):
    async def receive(self) -> bytes | MessageError | None:
        """The next frame, or what is wrong with it; None at the end."""

    def send(self, frame: bytes) -> None:
        """Queue a frame. It is dropped if the other side has gone."""

    async def pump(self) -> None:
        """Write what is queued. Returns when the other side is gone or has stalled past `MAX_BACKLOG`."""

    async def flush(self) -> None:
        """Wait until all that is queued is written."""


class Pipes:
    """A transport on two descriptors, or on one socket given twice. The caller closes them."""

    def __init__(self, incoming: int, outgoing: int, framing: Framing, already_read: bytes = b"") -> None:
        self._incoming, self._outgoing, self._framing = incoming, outgoing, framing
        self._frames = deque(framing.feed(already_read) if already_read else ())
        self._ended = False
        self._backlog: deque[memoryview] = deque()
        self._backlog_size = 0
        self._broken = False
        self._stalled = trio.CancelScope()
        self._work = trio.Event()
        self._drained = trio.Event()

    async def receive(self) -> bytes | MessageError | None:
        while not self._frames:
            if self._ended:
                return None
            data = await read_some(self._incoming)
            self._ended = not data
            self._frames.extend(self._framing.feed(data))
        return self._frames.popleft()

    def send(self, frame: bytes) -> None:
        if self._broken:
            return
        data = self._framing.wrap(frame)
        written = 0 if self._backlog else self._write(data)
        if written < len(data) and not self._broken:
            self._backlog.append(memoryview(data)[written:])
            self._backlog_size += len(data) - written
            self._work.set()
            if self._backlog_size > MAX_BACKLOG:
                self._break()

    async def pump(self) -> None:
        try:
            with self._stalled:
                while True:
                    await self._work.wait()
                    while self._backlog:
                        await trio.lowlevel.wait_writable(self._outgoing)
                        self._write_backlog()
                    self._drained.set()
                    self._work, self._drained = trio.Event(), trio.Event()
        finally:
            self._break()  # The descriptor is about to be closed, and its number used again.

    async def flush(self) -> None:
        if self._backlog:
            await self._drained.wait()

    def _write_backlog(self) -> None:
        while self._backlog and (written := self._write(self._backlog[0])):
            self._backlog_size -= written
            if rest := self._backlog.popleft()[written:]:
                self._backlog.appendleft(rest)

    def _write(self, data: bytes | memoryview) -> int:
        try:
            return os.write(self._outgoing, data)
        except BlockingIOError:
            return 0
        except OSError:
            self._break()
            return 0

    def _break(self) -> None:
        self._broken = True
        self._backlog.clear()
        self._drained.set()
        self._stalled.cancel()


async def read_some(descriptor: int) -> bytes:
    """The next bytes from a pipe, socket, terminal or file; empty at the end."""
    while True:
        try:
            await trio.lowlevel.wait_readable(descriptor)
        except PermissionError:  # epoll refuses regular files and /dev/null, which are always ready.
            await trio.lowlevel.checkpoint()
        try:
            return os.read(descriptor, _CHUNK)
        except BlockingIOError:
            continue
        except OSError:
            return b""


@contextlib.contextmanager
def private_stdio() -> Iterator[tuple[int, int]]:
    """Move stdin and stdout to descriptors that neither a stray `print` nor a child can reach.

    They are never moved back.
    """
    sys.stdout.flush()
    incoming, outgoing = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    was_blocking, mode = os.get_blocking(outgoing), os.fstat(outgoing).st_mode
    if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):  # A terminal is shared with the shell: leave it alone.
        os.set_blocking(outgoing, False)
    try:
        yield incoming, outgoing
    finally:
        os.set_blocking(outgoing, was_blocking)
        os.close(incoming)
        os.close(outgoing)


class Memory:
    """One end of a connection within this process."""

    def __init__(self) -> None:
        self._inbox, self._unread = trio.open_memory_channel[bytes](math.inf)
        self._other = self

    @classmethod
    def pair(cls) -> tuple["Memory", "Memory"]:
        one, two = cls(), cls()
        one._other, two._other = two, one
        return one, two

    async def receive(self) -> bytes | None:
        try:
            return await self._unread.receive()
        except trio.EndOfChannel:
            return None

    def send(self, frame: bytes) -> None:
        with contextlib.suppress(trio.ClosedResourceError):
            self._other._inbox.send_nowait(frame)

    async def pump(self) -> None:
        try:
            await trio.sleep_forever()
        finally:
            self.close()

    async def flush(self) -> None:
        pass

    def close(self) -> None:
        self._inbox.close()
        self._other._inbox.close()
