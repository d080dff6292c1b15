"""One connection to a daemon, and telling when that daemon is frozen.

A daemon says something every second. Its silence is counted in short slices, and only while this process runs: when a
whole container is paused and goes on, no time has passed.
"""

import contextlib
import json
import math
import os
import select
import signal
import socket
import time
from collections.abc import Callable
from typing import Final, TypeVar

import gateway
from gateway.cli.forwarding.envelopes import Json
from gateway.protocol.errors import GatewayError, UsageError
from gateway.runtime import home, sockets

T = TypeVar("T")

SLICE_SECONDS: Final = 0.5
_CHUNK: Final = 1 << 16
_DEATH_SECONDS: Final = 5


class Frozen(GatewayError):
    def __init__(self, line: "Line") -> None:
        super().__init__(f"the daemon was silent for {line.patience:g} s")
        self.line = line


class Line:
    def __init__(self, connection: socket.socket, identity: int, patience: float) -> None:
        self.connection, self.patience = connection, patience
        self.answer: Json = {}
        """The daemon's answer to our hello."""
        self.is_frozen = False
        self._identity = identity
        self._silence, self._counted_at = 0.0, time.monotonic()

    @classmethod
    def to(cls, name: str, patience: float) -> "Line | None":
        """A line to the daemon on the socket of that name; None if there is no daemon."""
        identity = sockets.identity(name)
        connection = sockets.connect(name, SLICE_SECONDS)
        return cls(connection, identity, patience) if connection else None

    def is_to(self, name: str) -> bool:
        """Whether the daemon still has that name."""
        return sockets.identity(name) == self._identity

    def close(self) -> None:
        self.connection.close()

    def greet(self, hello: Json) -> bool:
        """Say hello and read the answer; False if the daemon hangs up. If it says `ending`, wait for its end."""
        about_us = {"version": gateway.__version__, "installation": os.path.dirname(gateway.__file__)}
        with contextlib.ExitStack() as stack:
            stack.callback(self.close)
            text = b""
            try:
                with contextlib.suppress(ConnectionError):  # A daemon that refuses us does not wait for the hello.
                    self.send(json.dumps(hello | about_us).encode() + b"\n")
                while not text.endswith(b"\n"):  # What follows the line stays in the socket.
                    if not (more := self.receive(socket.MSG_PEEK)):
                        return False
                    text += self.connection.recv(more.find(b"\n") + 1 or len(more))
                self.answer = json.loads(text)
                if self.answer.get("ending"):
                    self.receive()
            except ConnectionError:
                return False
            except Frozen:
                stack.pop_all()  # For `end_daemon`.
                raise
            if "error" in self.answer:
                raise (UsageError if self.answer.get("usage") else GatewayError)(self.answer["error"])
            stack.pop_all()
        self.patience = self.answer.get("patience", math.inf)
        return True

    def send(self, data: bytes) -> None:
        unsent = memoryview(data)
        while unsent:
            unsent = unsent[self._patiently(self.connection.send, unsent) :]

    def receive(self, flags: int = 0) -> bytes:
        return self._patiently(self.connection.recv, _CHUNK, flags)

    def _patiently(self, action: Callable[..., T], *arguments: object) -> T:
        self.count_silence(is_broken=True)
        while not self.is_frozen:
            with contextlib.suppress(TimeoutError):
                return action(*arguments)
            self.count_silence(is_broken=False)
        raise Frozen(self)

    def count_silence(self, is_broken: bool) -> None:
        """Add a wait of at most a slice to the daemon's silence; or start again from 0 if that `is_broken`."""
        now = time.monotonic()
        self._silence = 0 if is_broken else self._silence + min(now - self._counted_at, 2 * SLICE_SECONDS)
        self._counted_at, self.is_frozen = now, self._silence >= self.patience

    def end_daemon(self) -> int | None:
        """Hang up and kill the daemon, which might wake and finish a write that we gave up. Returns the pid killed."""
        pid = sockets.claimant(self._identity)
        with self.connection:
            if select.select([self.connection], [], [], 0)[0]:  # Another was quicker: that pid may be the next one's.
                return None
        if pid is None:
            raise GatewayError(f"{Frozen(self)}: if it stays so, kill it; {home.path()}/log has its pid")
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGKILL)
            with open(f"{home.path()}/log", "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
                print(f"warning: {Frozen(self)}, so pid {os.getpid()} has killed pid {pid}", file=log)
        end = time.monotonic() + _DEATH_SECONDS
        while not self._is_alone() and time.monotonic() < end:
            time.sleep(0.01)
        return pid

    def _is_alone(self) -> bool:
        """Whether nobody listens on the daemon's socket any more."""
        for name in filter(self.is_to, sockets.names()):
            if connection := sockets.connect(name, SLICE_SECONDS):
                connection.close()
                return False
        return True
