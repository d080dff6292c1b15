"""One run of a wrapped server. Each request sent to it is answered, or told that it is lost, exactly once."""

import contextlib
import itertools
import json
import logging
import os
import re
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Final

import msgspec
import trio

from gateway.api import Child, Disconnected, HeaderFraming, LineFraming, Message, Pipes, RpcError, decode_message, spawn
from gateway_reloader.wrapping import frames
from gateway_reloader.wrapping.frames import Id

log = logging.getLogger("gateway.reloader")

_LAST_WORDS_SECONDS: Final = 0.2
_EXIT_SECONDS: Final = 1.0
_MESSAGE_START: Final = re.compile(rb'\{\s*"(?:jsonrpc|id|method|params|result|error)"')
_BACKWARD_TOKEN: Final = re.compile(rb'"(?>[^"]++|"\\)*+"?|[{}]')  # A string or a brace, in reversed JSON.

Framing = type[LineFraming] | type[HeaderFraming]


class Waiter(msgspec.Struct, frozen=True):
    answered: Callable[[Message, bytes], None]
    lost: Callable[[str], None]
    """Gets the reason."""
    delays_restart: bool = True


class Reply:
    """The answer to a request of our own."""

    def __init__(self, id: Id) -> None:
        self.id = id
        self._came = trio.Event()
        self._outcome: Message | str = ""

    def resolve(self, outcome: Message | str, frame: bytes = b"") -> None:
        self._outcome = outcome
        self._came.set()

    async def result(self) -> frames.Json:
        await self._came.wait()
        if isinstance(self._outcome, str):
            raise Disconnected(self._outcome)
        if error := self._outcome.error:
            raise RpcError(error.code, error.message, error.data)
        return frames.fields(self._outcome.result)


class Server:
    def __init__(self, child: Child, framing: Framing, heard: Callable[["Server", Message, bytes], None]) -> None:
        self.child = child
        self.alive = trio.CancelScope()
        """Cancelled when the process ends or stops talking."""
        self.has_answered = False
        self.leaving = False
        """We are about to end it."""
        self._pipes = Pipes(child.stdout, child.stdin, framing())
        self._heard = heard
        self._waiting: dict[Id, Waiter] = {}
        self._ids = itertools.count(1)
        self._progress = trio.Event()

    def send(self, frame: bytes) -> None:
        self._pipes.send(frame)

    def notify(self, method: str, params: object = None) -> None:
        self.send(frames.call(method, params))

    def awaits(self, id: Id) -> bool:
        return id in self._waiting

    def forward(self, id: Id, frame: bytes, waiter: Waiter) -> None:
        self._waiting[id] = waiter
        self.send(frame)

    def ask(self, method: str, params: object = None, *, delays_restart: bool = False) -> Reply:
        reply = Reply(f"gateway-reload-{next(self._ids)}")  # The client's own ids pass unchanged.
        self.forward(
            reply.id, frames.call(method, params, reply.id), Waiter(reply.resolve, reply.resolve, delays_restart)
        )
        return reply

    async def request(self, method: str, params: object = None) -> Any:
        return await self.ask(method, params).result()

    def forget(self, id: Id) -> Waiter | None:
        self._progress.set()
        return self._waiting.pop(id, None)

    async def drain(self) -> None:
        while any(waiter.delays_restart for waiter in self._waiting.values()):
            self._progress = trio.Event()
            await self._progress.wait()

    def abandon(self, reason: str) -> None:
        waiting, self._waiting = self._waiting, {}
        for waiter in reversed(waiting.values()):  # Those that go back to the head of the queue keep their order.
            waiter.lost(reason)

    async def _read(self) -> None:
        while (frame := await self._pipes.receive()) is not None:
            if isinstance(frame, bytes):
                for member in frames.members(frame) or [frame]:
                    self._take(member)
            else:
                log.warning("skipped a message from the server: %s", frame)
                self._fail_calls(f"a message from the server, perhaps this answer, was dropped: {frame.message}")
        self.alive.cancel()

    def _take(self, line: bytes) -> None:
        printed, message, frame = _message_in(line)
        if printed:
            log.warning("the server printed: %s", printed[:200].decode(errors="replace"))
        if message:
            self._deliver(message, frame)

    def _fail_calls(self, reason: str) -> None:
        """Fail the calls in flight, after an unreadable answer that may have been to any of them."""
        for id in [id for id, waiter in self._waiting.items() if waiter.delays_restart]:
            frame = frames.failure(id, frames.INTERNAL_ERROR, reason)
            self._deliver(decode_message(frame), frame)

    def _deliver(self, message: Message, frame: bytes) -> None:
        if message.method is not None:
            self._heard(self, message, frame)
        elif isinstance(message.id, int | str) and (waiter := self.forget(message.id)):
            self.has_answered = True
            waiter.answered(message, frame)

    async def _await_exit(self) -> None:
        await self.child.wait()
        self.alive.relative_deadline = _LAST_WORDS_SECONDS  # A process that it started may keep the pipe open.


def _message_in(line: bytes) -> tuple[bytes, Message | None, bytes]:
    """What the server printed without ending its line; then the message after it, if any, and that one's frame."""
    for start in _starts(line):
        frame = line[start:]
        try:
            return line[:start], decode_message(frame), frame
        except RpcError as error:
            if (id := _answered_id(frame)) is None:
                continue
            if error.code == frames.INVALID_REQUEST:  # A malformed answer is the client's to judge, if it is JSON.
                return line[:start], Message(id), frame
            frame = frames.failure(id, frames.INTERNAL_ERROR, f"the server's answer is {error.message}")
            return line[:start], decode_message(frame), frame
    return line, None, b""


def _starts(line: bytes) -> Iterator[int]:
    """Where a message may start: at 0, or at the brace that matches the line's last."""
    yield 0
    depth = 0
    for token in _BACKWARD_TOKEN.finditer(line[::-1] if line.endswith(b"}") else b""):
        depth += {b"}": 1, b"{": -1}.get(token[0], 0)
        if not depth:
            if (start := len(line) - token.end()) and _MESSAGE_START.match(line, start):
                yield start
            return


def _answered_id(frame: bytes) -> Id | None:
    """The id of an answer that cannot be decoded, as with a NaN in it. A printed record is no such answer."""
    with contextlib.suppress(ValueError, RecursionError):
        match json.loads(frame.decode(errors="replace")):
            case {"jsonrpc": _, "id": int(id) | str(id), **rest} if "method" not in rest:
                return id
    return None


@contextlib.asynccontextmanager
async def launch(
    command: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    framing: Framing,
    heard: Callable[[Server, Message, bytes], None],
) -> AsyncIterator[Server]:
    """Run a server for the length of the block. After it, also what the server started has ended, and holds no port."""
    with contextlib.ExitStack() as stack:
        async with spawn(command, cwd=cwd, env=env, echo_stderr=True) as child, trio.open_nursery() as nursery:
            stack.callback(os.close, output := os.dup(child.stdout))
            server = Server(child, framing, heard)
            for task in (server._read, server._pipes.pump, server._await_exit):
                nursery.start_soon(task)
            yield server
            nursery.cancel_scope.cancel()
        with trio.move_on_after(_EXIT_SECONDS):  # Behind `npx` or a shell, the pipe closes when the real one is gone.
            while await read_some(output):
                pass


async def read_some(descriptor: int) -> bytes:
    with contextlib.suppress(PermissionError):  # epoll refuses regular files and /dev/null, which are always ready.
        await trio.lowlevel.wait_readable(descriptor)
    return os.read(descriptor, 1 << 16)
