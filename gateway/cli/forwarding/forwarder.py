"""The forwarder's loop. Only whole frames pass, so a daemon that dies in the middle of one corrupts nothing.

While there is no daemon it looks for one each second, and starts one only when its client has something to say: else
`gateway stop` could never last.
"""

import json
import math
import os
import select
import signal
import socket
import stat
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Final

from gateway.cli.forwarding.conversation import (
    REPLAY_ID,
    Conversation,
    Json,
    LspConversation,
    McpConversation,
    frame,
    is_response,
)
from gateway.cli.forwarding.dialling import Dialler, hello_from_here
from gateway.protocol.errors import GatewayError
from gateway.protocol.framing import MAX_MESSAGE, Framing, HeaderFraming, LineFraming

_CHUNK: Final = 1 << 16  # From 128 KiB on, malloc maps fresh pages for each read, which is ten times as slow.
_LINGER_SECONDS: Final = 1
_LOOK_SECONDS: Final = 1
_STDIN, _STDOUT = 0, 1


class _Outbox:
    def __init__(self, descriptor: int, framing: Framing) -> None:
        self._descriptor, self._framing = descriptor, framing
        self.size = 0
        self.is_broken = False
        self._backlog: deque[memoryview] = deque()

    def fileno(self) -> int:
        return self._descriptor

    def send(self, frames: Iterable[bytes | None]) -> None:
        for each in filter(None, frames):
            self._backlog.append(data := memoryview(self._framing.wrap(each)))
            self.size += len(data)
        self.write()

    def write(self) -> None:
        try:
            while self._backlog:
                written = os.write(self._descriptor, self._backlog[0])
                self.size -= written
                if rest := self._backlog.popleft()[written:]:
                    self._backlog.appendleft(rest)
        except BlockingIOError:
            pass
        except OSError:
            self._backlog.clear()
            self.size, self.is_broken = 0, True


class _Daemon:
    def __init__(self, connection: socket.socket, framing: Framing) -> None:
        self.connection, self.framing = connection, framing
        self.outbox = _Outbox(connection.fileno(), framing)
        self.is_ready = True
        """False while it owes the answer to a replayed `initialize`."""


def _read(descriptor: int) -> bytes | None:
    """Empty at the end; None if nothing is there after all."""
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
        """Once stdin has ended: how long we still wait for answers."""
        self._failure = ""
        self._next_look = self._next_start = 0.0

    def run(self) -> None:
        self._dial(start=True)
        while not self._is_done():
            ready = self._wait()
            if self._daemon and self._daemon.outbox.fileno() in ready:
                self._hear_daemon(self._daemon)
            if _STDIN in ready:
                self._hear_client()
            if self._daemon is None:
                self._find_daemon()
            while self._held and self._daemon and self._daemon.is_ready:
                self._daemon.outbox.send([self._talk.from_client(self._held.popleft())])

    def _wait(self) -> list[int]:
        """Write what can be written, and return what can be read. A side is not read while the other is behind."""
        daemon, readers, behind = self._daemon, [], [self._client] if self._client.size else []
        if daemon and not behind:
            readers.append(daemon.outbox.fileno())
        if daemon and daemon.outbox.size:
            behind.append(daemon.outbox)
        if self._end is None and not (daemon and daemon.outbox.size > MAX_MESSAGE):
            readers.append(_STDIN)
        wake = min(math.inf if daemon else self._next_look, self._end or math.inf)
        readable = select.select(readers, behind, [], None if wake == math.inf else max(wake - time.monotonic(), 0))[0]
        for outbox in behind:
            outbox.write()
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
                if (self._daemon and self._daemon.is_ready) or not is_response(each):
                    self._held.append(each)
                elif self._daemon:  # A server may ask something before it answers `initialize`.
                    self._daemon.outbox.send([self._talk.from_client(each)])
            elif isinstance(self._talk, McpConversation):
                self._client.send([frame(id=None, error={"code": each.code, "message": each.message})])
            else:
                print(f"gateway: {each}", file=sys.stderr)
        if not data:  # On a pipe this means that the client is leaving; a file of requests is answered to its end.
            is_file = stat.S_ISREG(os.fstat(_STDIN).st_mode)
            self._end = math.inf if is_file else time.monotonic() + _LINGER_SECONDS

    def _hear_daemon(self, daemon: _Daemon) -> None:
        if (data := _read(daemon.outbox.fileno())) == b"":
            daemon.connection.close()
            self._daemon, self._next_look = None, time.monotonic() + _LOOK_SECONDS
            told, again = self._talk.lost()
            self._client.send(told)
            self._held.extendleft(reversed(again))
            if not daemon.is_ready:
                self._fail("the daemon ended as we reconnected")
        for each in daemon.framing.feed(data) if data else ():
            assert isinstance(each, bytes)
            if not daemon.is_ready and REPLAY_ID.encode() in each[:64]:
                self._resume(daemon, json.loads(each))
            else:
                self._client.send([self._talk.from_daemon(each)])

    def _resume(self, daemon: _Daemon, answer: Json) -> None:
        if "error" in answer:
            raise GatewayError(f"the new daemon refuses this client: {answer['error']['message']}")
        replay, news = self._talk.resumed()
        daemon.outbox.send(replay)
        self._client.send(news)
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
            self._client.send(self._talk.unsent(self._held.popleft(), reason))

    def _dial(self, start: bool) -> None:
        if connection := self._dialler.dial(self._hello | self._talk.state, start=start):
            daemon = self._daemon = _Daemon(connection, self._new_framing(sys.maxsize))
            if self._talk.initialize is not None:
                daemon.outbox.send([frame(id=REPLAY_ID, method="initialize", params=self._talk.initialize)])
                daemon.is_ready = False


def forward(
    server: str | None,
    *,
    plugins: str | None = None,
    config: str | None = None,
    root: str | None = None,
    use: Iterable[str] = (),
    read_only: bool = False,
    log_level: str | None = None,
) -> int:
    """Forward LSP for a server, or without one MCP, until the client leaves. Returns the exit status."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    own = {"server": server or "", "use": list(use), "read_only": read_only, "log_level": log_level}
    hello = hello_from_here("mcp" if server is None else "lsp", root, **own)
    dialler = Dialler(None if plugins is None else list(filter(None, map(str.strip, plugins.split(",")))), config)
    talk = McpConversation() if server is None else LspConversation()
    was_blocking, mode = os.get_blocking(_STDOUT), os.fstat(_STDOUT).st_mode
    if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):  # A terminal is shared with the shell: leave it alone.
        os.set_blocking(_STDOUT, False)
    try:
        _Forwarder(dialler, hello, talk, LineFraming if server is None else HeaderFraming).run()
    finally:
        os.set_blocking(_STDOUT, was_blocking)
    return int(isinstance(talk, LspConversation) and talk.is_over and not talk.has_shut_down)
