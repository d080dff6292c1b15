"""Keeps one server running and current.

All that is meant for the server takes its turn in one queue, and passes the barrier at the head of it. So order is
kept, and nothing reaches a process that was started before a save which came before it.
"""

import contextlib
import logging
import math
import os
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Final, Protocol

import msgspec
import trio

from gateway.api import GatewayError, Host, Message
from gateway_reloader.config import Config, ServerConfig
from gateway_reloader.includes import Includes
from gateway_reloader.wrapping.server import Framing, Server, launch

log = logging.getLogger("gateway.reloader")

_SOURCE_SUFFIXES: Final = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".rb", ".php", ".lua", ".go", ".sh")
_FIRST_BACK_OFF: Final = 0.1
_LONGEST_BACK_OFF: Final = 30.0
_WORTH_WAITING: Final = 2.0  # Through a longer back-off, requests are refused rather than held.
_HEALTHY_SECONDS: Final = 10.0
_SLOW_START_SECONDS: Final = 3.0


class Session(Protocol):
    """What outlives each process, and speaks its protocol."""

    framing: Framing

    async def greet(self, server: Server) -> None:
        """Bring a new process to where the last one was."""

    def heard(self, server: Server, message: Message, frame: bytes) -> None:
        """A request or a notification from it."""

    async def part(self, server: Server) -> None:
        """We are about to end it."""

    def ended(self, failure: str) -> None:
        """Called when the server has ended or has failed to start. `failure` is empty if we ended it."""


class Turn(msgspec.Struct, eq=False):
    action: Callable[[Server | None], None]
    """Gets None while the server is down."""
    retries: bool = True
    """Whether a server that failed to start is worth another attempt for this."""
    restarts: bool = False
    starts: int = 0
    """How many starts there had been when it came."""


class Supervisor:
    def __init__(self, label: str, host: Host, config: Config, settings: ServerConfig, session: Session) -> None:
        self.label = label
        self.failure = ""
        """Why the server is down."""
        self.server: Server | None = None
        self.serving = False
        self.stopped = False
        """Set it, and no further process is started."""
        self.queue: deque[Turn] = deque()
        self.starts = 0
        self._config, self._settings, self._session = config, settings, session
        self._cwd = host.root / os.path.expanduser(settings.cwd)
        scripts = [word for word in settings.command if word.endswith(_SOURCE_SUFFIXES) and not word.startswith("-")]
        self._includes = Includes(host, self._cwd, settings.include or scripts)
        self._wake = trio.Event()
        self._saved = False
        self._starting: tuple[trio.CancelScope, float] | None = None

    def enqueue(self, turn: Turn, *, first: bool = False) -> None:
        turn.starts = self.starts
        self.queue.insert(0 if first else len(self.queue), turn)
        self._wake.set()

    async def settle(self, *, retries: bool = True, restarts: bool = False) -> None:
        """The barrier: wait until the current code runs, or is known not to."""
        reached = trio.Event()
        self.enqueue(Turn(lambda server: reached.set(), retries, restarts))
        await reached.wait()

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            await nursery.start(self._includes.run, self._on_save)
            back_off = 0.0
            while True:
                began = trio.current_time()
                crashed = await self._live()
                if self.stopped:
                    self.failure = f"{self.label} has shut down"
                    await self._serve(None)
                if not self.failure or (crashed and trio.current_time() - began > _HEALTHY_SECONDS):
                    back_off = 0
                if self.failure:
                    log.warning("%s", self.failure)
                    back_off = min(max(2 * back_off, _FIRST_BACK_OFF), _LONGEST_BACK_OFF)
                    await self._rest(back_off, crashed)

    def _on_save(self) -> None:
        self._saved = True
        self._wake.set()
        if self._starting:  # A start that hangs must not outlast the save that mends it.
            self._starting[0].deadline = self._starting[1] + _SLOW_START_SECONDS

    async def _live(self) -> bool:
        """Run one process. Tells whether it started well and then ended by itself."""
        await self._includes.settle()
        if changed := sorted(self._includes.take()):
            log.info("restarting %s: %s changed", self.label, _named(changed, self._cwd))
        self.starts += 1
        self.failure, self._saved = "", False
        server, started, how = None, False, ""
        try:
            env = {**os.environ, **self._settings.env}
            session = self._session
            async with launch(self._settings.command, self._cwd, env, session.framing, session.heard) as server:
                self.server = server
                with server.alive:
                    try:
                        started = await self._greet(server)
                    except GatewayError as error:
                        how = str(error)
                    if started:
                        self.serving = True
                        await self._serve(server)
                        self.serving = False
                        with trio.move_on_after(self._config.drain):
                            await server.drain()
                    server.leaving = True
                    if started:
                        await session.part(server)
                if not server.leaving:
                    how = f"it {await server.child.ending()}"
        except GatewayError as error:
            how = str(error)
        crashed = bool(how and started and server and server.has_answered)
        self.failure = how and f"{self.label} {'crashed' if crashed else 'did not start'}: {how}"
        self.server, self.serving = None, False
        if server:
            server.abandon(self.failure or f"{self.label} was restarted before it answered: ask again")
        self._session.ended(self.failure)
        return crashed

    async def _greet(self, server: Server) -> bool:
        """Shake hands with a new server. False if a save made its start pointless."""
        with trio.CancelScope() as overtaken:
            self._starting = overtaken, trio.current_time()
            try:
                with trio.move_on_after(self._config.start_deadline):
                    await self._session.greet(server)
                    return True
            except GatewayError as error:
                raise GatewayError(f"it refused the handshake: {error}") from None
            finally:
                self._starting = None
            raise GatewayError(f"it did not answer within {self._config.start_deadline:g} s")
        return False

    async def _rest(self, back_off: float, crashed: bool) -> None:
        """Wait for the next start: a while after a crash; after a failed start, until a save or a request."""
        if crashed and back_off < _WORTH_WAITING:
            await trio.sleep(back_off)
            return
        with trio.move_on_after(back_off) if crashed else contextlib.nullcontext():
            await self._serve(None, retry_at=trio.current_time() + max(back_off, _WORTH_WAITING))

    async def _serve(self, server: Server | None, retry_at: float = math.inf) -> None:
        """Give each its turn, until a new process is due."""
        while True:
            while self.queue:
                turn = self.queue[0]
                if turn.starts == self.starts and not self.stopped:
                    await self._includes.settle()
                    if self._includes.changed or turn.restarts or (turn.retries and trio.current_time() >= retry_at):
                        return
                if self.queue and self.queue[0] is turn:  # It may have been cancelled meanwhile.
                    self.queue.popleft().action(server)
            if self._saved and self._includes.changed and not self.stopped:
                return
            self._wake = trio.Event()
            await self._wake.wait()


def _named(paths: list[Path], folder: Path) -> str:
    return str(paths[0]).removeprefix(f"{folder}/") + (f" and {len(paths) - 1} more" if paths[1:] else "")
