"""Worker processes. Each runs one version of one tool file and is never used for another, so no old code lingers.

A spare is started ahead of need, which takes the interpreter's start out of the way from a save to its result.
"""

import contextlib
import itertools
import os
import shutil
import sys
from pathlib import Path
from typing import Any, Final

import msgspec
import trio

from gateway.api import MCP, Child, Disconnected, GatewayError, Host, LineFraming, Message, Peer, Pipes, spawn
from gateway_reloader.config import Config
from gateway_reloader.file_digests import Sources

_PROGRAMS: Final = Path(__file__).with_name("programs")
_STOP_SECONDS: Final = 1.0
_DEFERRED_SECONDS: Final = 0.02  # Starting or ending a process takes the processor from the call that follows a save.
_OWN_DESCRIPTORS: Final = 5

Command = tuple[str, ...]


class Worker:
    def __init__(self, host: Host, command: Command) -> None:
        self.sources = Sources()
        self.usable = True
        """False once it has ended or is about to."""
        self.gone = trio.Event()
        self._host = host
        self._peer: Peer | None = None
        self._pid: int | None = None
        self._started = trio.Event()
        self._life = trio.CancelScope()
        self._ending = "was stopped"
        self._calls = 0
        self._keys = itertools.count()
        self._stopping: set[trio.Event] = set()
        host.start_soon(self._run, command)

    async def request(self, method: str, params: object) -> Any:
        await self._started.wait()
        with contextlib.suppress(Disconnected):
            if self._peer:
                return await self._peer.request(method, params)
        await self.gone.wait()
        raise Disconnected(self._ending)

    async def call(self, name: str, arguments: dict[str, Any]) -> Any:
        key = next(self._keys)
        self._calls += 1
        try:
            return await self.request("call", {"name": name, "arguments": arguments, "key": key})
        except trio.Cancelled:
            self._stopping.add(decided := trio.Event())
            self._host.start_soon(self._stop, key, decided)
            raise
        finally:
            self._calls -= 1
            if not self.usable:
                self.retire()

    @property
    def is_idle(self) -> bool:
        return self.usable and not self._calls

    async def recovered(self) -> None:
        """Wait until it is known whether the calls that were cancelled have left it `usable`."""
        while self._stopping:
            await next(iter(self._stopping)).wait()

    def retire(self) -> bool:
        """End the process once its calls have ended. Tells whether a successor should wait until it is `gone`."""
        self.usable = False
        if self._calls:
            return False
        at_once = self._may_hold_something()
        self._life.deadline = min(self._life.deadline, trio.current_time() + (0 if at_once else _DEFERRED_SECONDS))
        return at_once

    def _may_hold_something(self) -> bool:
        """Whether the process may hold a port or a lock, which the next version will want."""
        try:
            return len(os.listdir(f"/proc/{self._pid}/fd")) > _OWN_DESCRIPTORS
        except OSError:
            return True

    async def _stop(self, key: int, decided: trio.Event) -> None:
        """Interrupt a call. One that goes on all the same costs the process its life."""
        with trio.move_on_after(_STOP_SECONDS) as patience, contextlib.suppress(GatewayError):
            await self.request("stop", {"key": key})
        if patience.cancelled_caught:
            self.retire()
        self._stopping.remove(decided)
        decided.set()

    async def _run(self, command: Command) -> None:
        try:
            async with spawn(command, cwd=self._host.root, echo_stderr=True) as child:
                # Not around `spawn`: a cancellation that passes through it leaves cycles, 38 KB for each save.
                with self._life:
                    await self._talk(child)
                    self.usable = False
                    with trio.CancelScope(shield=True):
                        self._ending = await child.ending()
        except GatewayError as error:
            self._ending = f"did not start: {error}"
        finally:
            self.usable, self._peer = False, None
            self._started.set()
            self.gone.set()

    async def _talk(self, child: Child) -> None:
        self._pid = child.pid
        self._peer = Peer(Pipes(child.stdout, child.stdin, LineFraming()), MCP, lambda request: None, self._heard)
        async with trio.open_nursery() as nursery:

            async def until_exit() -> None:  # A process that it forked may keep the pipe open.
                await child.wait()
                nursery.cancel_scope.cancel()

            nursery.start_soon(until_exit)
            self._started.set()
            await self._peer.run()
            nursery.cancel_scope.cancel()

    def _heard(self, message: Message) -> None:
        self.sources.add(**msgspec.json.decode(message.params))


class Spares:
    """One idle worker for each language in use."""

    def __init__(self, host: Host, config: Config) -> None:
        self._host, self._config = host, config
        self._spares: dict[bool, tuple[Command, Worker]] = {}

    def take(self, path: Path) -> Worker:
        is_python = path.suffix.lower() == ".py"
        command = self._command(is_python)
        if spare := self._spares.pop(is_python, None):
            if spare[0] == command and spare[1].usable:
                return spare[1]
            spare[1].retire()
        return Worker(self._host, command)

    async def refill(self, path: Path) -> None:
        await trio.sleep(_DEFERRED_SECONDS)
        if (is_python := path.suffix.lower() == ".py") not in self._spares:
            command = self._command(is_python)
            self._spares[is_python] = command, Worker(self._host, command)

    def _command(self, is_python: bool) -> Command:
        if is_python:
            return os.path.expanduser(self._config.python) or _python(self._host.root), str(_PROGRAMS / "worker.py")
        return os.path.expanduser(self._config.node), str(_PROGRAMS / "worker.mjs")


def _python(root: Path) -> str:
    """The project's environment, in the root or above it within the repository; else the one that is activated."""
    above = [root, *root.parents]
    top = next((index for index, folder in enumerate(above) if os.path.exists(f"{folder}/.git")), 0)
    environments = [f"{folder}/{name}" for folder in above[: top + 1] for name in (".venv", "venv")]
    environments += filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    programs = (f"{environment}/bin/python" for environment in environments)
    return next(filter(os.path.exists, programs), None) or shutil.which("python3") or sys.executable
