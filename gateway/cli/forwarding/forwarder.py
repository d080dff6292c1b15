"""The forwarder's loop. Only whole frames pass, so a daemon that dies in the middle of one corrupts nothing.

While there is no daemon it looks for one each second, and starts one only when its client has something to say: else
`gateway stop` could never last. When a daemon makes way for a new one, it moves as soon as no request is under way.
"""

import json
import math
import os
import select
import signal
import stat
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, Final

from gateway.cli.forwarding.conversation import MOVE, REPLAY_ID, Conversation, LspConversation, McpConversation
from gateway.cli.forwarding.dialling import Dialler, hello_from_here
from gateway.cli.forwarding.envelopes import Json, frame, is_response
from gateway.cli.forwarding.line import SLICE_SECONDS, Line
from gateway.protocol.errors import GatewayError, MessageError
from gateway.protocol.framing import MAX_MESSAGE, Framing, HeaderFraming, LineFraming

_CHUNK: Final = 1 << 16  # From 128 KiB on, malloc maps fresh pages for each read, which is ten times as slow.
_LINGER_SECONDS: Final = 1
_LOOK_SECONDS: Final = 1
_STDIN, _STDOUT = 0, 1


class _Outbox:
    def __init__(self, descriptor: int, framing: Framing) -> None:
        self.descriptor, self._wrap = descriptor, framing.wrap
        self.size = 0
        self.is_broken = False
        self._backlog: deque[memoryview] = deque()

    def send(self, frame: bytes | None) -> None:
        if frame:
            data = self._wrap(frame)
            written = 0 if self.size else self._write(data)
            if written < len(data) and not self.is_broken:
                self._backlog.append(memoryview(data)[written:])
                self.size += len(data) - written

    def send_all(self, frames: Iterable[bytes]) -> None:
        for each in frames:
            self.send(each)

    def catch_up(self) -> None:
        while self._backlog and (written := self._write(self._backlog[0])):
            self.size -= written
            if rest := self._backlog.popleft()[written:]:
                self._backlog.appendleft(rest)

    def _write(self, data: bytes | memoryview) -> int:
        try:
            return os.write(self.descriptor, data)
        except BlockingIOError:
            return 0
        except OSError:
            self._backlog.clear()
            self.size, self.is_broken = 0, True
            return 0


class _Daemon:
    def __init__(self, line: Line, framing: Framing) -> None:
        self.line, self.framing = line, framing
        self.outbox = _Outbox(line.connection.fileno(), framing)
        self.is_ready = True
        """False while it owes the answer to a replayed `initialize`."""
        self.is_leaving = False


def _read(descriptor: int) -> bytes | None:
    """The bytes that are waiting. Empty at the end of the stream; None if there are none after all."""
    try:
        return os.read(descriptor, _CHUNK)
    except BlockingIOError:
        return None
    except OSError:
        return b""


class _Forwarder:
    def __init__(self, dialler: Dialler, hello: Json, talk: Conversation, framing: Callable[[int], Framing]) -> None:
        self._dialler, self._hello, self._talk, self._new_framing = dialler, hello, talk, framing
        self._framing = framing(MAX_MESSAGE)
        self._client = _Outbox(_STDOUT, self._framing)
        self._daemon: _Daemon | None = None
        self._held: deque[bytes] = deque()
        """The client's frames that wait for a daemon."""
        self._end: float | None = None
        """The time until which we wait for answers, once stdin has ended."""
        self._failure = ""
        self._next_look = self._next_start = 0.0
        talk.asides = self._hear_aside

    def run(self) -> None:
        self._dial(start=True)
        while not self._is_done():
            ready = self._wait()
            if daemon := self._daemon:
                is_heard = daemon.outbox.descriptor in ready
                daemon.line.count_silence(is_heard or self._client.size > 0)
                if is_heard:
                    self._hear_daemon(daemon)
            if _STDIN in ready:
                self._hear_client()
            if (daemon := self._daemon) and (daemon.is_leaving or daemon.line.is_frozen):
                self._look_after(daemon)
            if self._daemon is None:
                self._find_daemon()
            self._pass_held()

    def _pass_held(self) -> None:
        while self._held and (daemon := self._daemon) and self._takes(daemon, self._held[0]):
            daemon.outbox.send(self._talk.from_client(self._held.popleft()))

    def _takes(self, daemon: _Daemon, data: bytes) -> bool:
        """Whether a daemon is to get a frame now."""
        if daemon.line.is_frozen or (daemon.is_leaving and self._talk.waits_for_next(data)):
            return False
        return daemon.is_ready or is_response(data)  # A server may ask something before it answers `initialize`.

    def _look_after(self, daemon: _Daemon) -> None:
        """Leave a daemon that is making way once it owes nothing; end one that is frozen once it is needed."""
        owes = self._talk.awaits_answers() or not daemon.is_ready
        if not daemon.line.is_frozen:
            if not (owes or daemon.outbox.size):
                self._drop(daemon, "the gateway's daemon made way for a new one")
                self._next_look = 0
        elif owes or any(map(self._talk.needs_daemon, self._held)):
            try:
                daemon.line.end_daemon()
            except GatewayError as error:
                print(f"gateway: {error}", file=sys.stderr)
            self._drop(daemon, "the gateway's daemon was frozen, and is being replaced")

    def _hear_aside(self, method: str, params: Any) -> None:
        assert self._daemon
        if method == MOVE:
            self._daemon.is_leaving = True
        else:
            self._daemon.line.patience = params["patience"]

    def _wait(self) -> list[int]:
        """Write what can be written, and return what can be read. A side is not read while the other is behind."""
        daemon, client = self._daemon, self._client
        if daemon and self._end is None and not (client.size or daemon.outbox.size):  # As nearly always.
            return select.select((daemon.outbox.descriptor, _STDIN), (), (), 2 * SLICE_SECONDS)[0]
        readers, behind = [], [client] if client.size else []
        if daemon and not behind:
            readers.append(daemon.outbox.descriptor)
        if daemon and daemon.outbox.size:
            behind.append(daemon.outbox)
        if self._end is None and not (daemon and daemon.outbox.size > MAX_MESSAGE):
            readers.append(_STDIN)
        now = time.monotonic()
        wake = min(now + SLICE_SECONDS if daemon else self._next_look, self._end or math.inf)
        readable = select.select(readers, [outbox.descriptor for outbox in behind], [], max(wake - now, 0))[0]
        for outbox in behind:
            outbox.catch_up()
        return readable

    def _is_done(self) -> bool:
        if self._talk.is_over and self._end is None:
            self._end = time.monotonic() + _LINGER_SECONDS
        if self._end is None or self._client.is_broken:
            return self._client.is_broken
        unwritten = self._client.size or (self._daemon and self._daemon.outbox.size)
        unanswered = self._talk.awaits_answers() or any(map(self._talk.needs_daemon, self._held))
        return time.monotonic() >= self._end or not (unwritten or unanswered)

    def _hear_client(self) -> None:
        if (data := _read(_STDIN)) is None:
            return
        for each in self._framing.feed(data):
            if isinstance(each, bytes):
                self._pass_on(each)
            else:
                self._refuse(each)
        if not data:  # On a pipe this means that the client is leaving; a file of requests is answered to its end.
            is_file = stat.S_ISREG(os.fstat(_STDIN).st_mode)
            self._end = math.inf if is_file else time.monotonic() + _LINGER_SECONDS

    def _refuse(self, error: MessageError) -> None:
        """Answer for a frame that was too large, so that nobody waits in vain."""
        body = {"code": error.code, "message": error.message}
        if error.is_response and error.id is not None:
            self._pass_on(frame(id=error.id, error=body))
        elif error.id is not None or isinstance(self._talk, McpConversation):
            self._client.send(frame(id=error.id, error=body))
        else:
            self._client.send(frame(method="window/showMessage", params={"type": 1, "message": f"gateway: {error}"}))

    def _pass_on(self, data: bytes) -> None:
        daemon, talk = self._daemon, self._talk
        self._pass_held()  # So a frame overtakes only those that wait for the next daemon, or for this one's start.
        if daemon is None or not self._takes(daemon, data):
            self._held.append(data)
        elif talk.rewrites:
            daemon.outbox.send(talk.from_client(data))
        else:
            daemon.outbox.send(data)
            talk.from_client(data)  # While the daemon is at work.

    def _drop(self, daemon: _Daemon, reason: str) -> None:
        daemon.line.close()
        self._daemon, self._next_look = None, time.monotonic() + _LOOK_SECONDS
        told, again = self._talk.lost(reason)
        self._client.send_all(told)
        self._held.extendleft(reversed(again))

    def _hear_daemon(self, daemon: _Daemon) -> None:
        if (data := _read(daemon.outbox.descriptor)) == b"":
            self._drop(daemon, "the gateway's daemon ended before it answered")
            if not daemon.is_ready:
                self._fail("the daemon ended as we reconnected")
        for each in daemon.framing.feed(data) if data else ():
            assert isinstance(each, bytes)
            if not daemon.is_ready and REPLAY_ID.encode() in each[:64]:
                self._resume(daemon, json.loads(each))
            else:
                self._client.send(self._talk.from_daemon(each))

    def _resume(self, daemon: _Daemon, answer: Json) -> None:
        if "error" in answer:
            raise GatewayError(f"the new daemon refuses this client: {answer['error']['message']}")
        replay, news = self._talk.resumed()
        daemon.outbox.send_all(replay)
        self._client.send_all(news)
        daemon.is_ready = True

    def _find_daemon(self) -> None:
        now, needed = time.monotonic(), any(map(self._talk.needs_daemon, self._held))
        try:
            if now >= (self._next_start if needed else self._next_look):
                self._next_look = now + _LOOK_SECONDS
                self._dial(start=needed)
            elif needed:
                self._give_up_on_held(self._failure)
        except GatewayError as error:  # We stay, since some agents never start a server again.
            self._fail(str(error))
        if self._daemon is None and isinstance(self._talk, LspConversation):
            self._give_up_on_held("the daemon has ended")  # An editor that quits needs none.

    def _fail(self, reason: str) -> None:
        if reason != self._failure:
            print(f"gateway: {reason}", file=sys.stderr)
        self._failure, self._next_start = reason, time.monotonic() + _LOOK_SECONDS
        self._give_up_on_held(reason)

    def _give_up_on_held(self, reason: str) -> None:
        while self._held:
            self._client.send_all(self._talk.unsent(self._held.popleft(), reason))

    def _dial(self, start: bool) -> None:
        if line := self._dialler.dial(self._hello | self._talk.state, start=start):
            daemon = self._daemon = _Daemon(line, self._new_framing(sys.maxsize))
            if self._talk.initialize is not None:
                daemon.outbox.send(frame(id=REPLAY_ID, method="initialize", params=self._talk.initialize))
                daemon.is_ready = False


def forward(server: str | None, given: Json) -> int:
    """Forward LSP for a server, or without one MCP, until the client leaves. Returns the exit status."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    hello = hello_from_here("mcp" if server is None else "lsp", given) | {"server": server or ""}
    dialler = Dialler(given)
    talk = McpConversation() if server is None else LspConversation()
    was_blocking, mode = os.get_blocking(_STDOUT), os.fstat(_STDOUT).st_mode
    if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):  # A terminal is shared with the shell: leave it alone.
        os.set_blocking(_STDOUT, False)
    try:
        _Forwarder(dialler, hello, talk, LineFraming if server is None else HeaderFraming).run()
    finally:
        os.set_blocking(_STDOUT, was_blocking)
    return int(isinstance(talk, LspConversation) and talk.is_over and not talk.has_shut_down)
