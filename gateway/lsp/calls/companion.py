"""A leased server that runs beside a file's main one. It may fail or be slow, and must hide nothing of the other."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

import trio

from gateway.lsp.adapter import Report
from gateway.lsp.calls.server import Server
from gateway.lsp.calls.state import CallState
from gateway.lsp.process.instance import Instance
from gateway.protocol.errors import GatewayError, Incomplete
from gateway.protocol.jsonrpc import Json
from gateway.runtime.files import UnreadableFile


class Companion(Server):
    """The lease of a companion.

    The call waits for it for at most half of its time, and does not ask it again after a failure.
    """

    def __init__(self, call: CallState, instance: Instance) -> None:
        super().__init__(call, instance)
        self._allowed = (call.deadline - trio.current_time()) / 2
        self._spent = self._since = 0.0
        self._waiters = 0
        self._failure: GatewayError | None = None

    async def refresh(self) -> None:
        with self._waiting("has not started"):
            await super().refresh()

    async def diagnostics(self, path: Path) -> list[Json]:
        return (await self.report(path)).items

    async def report(self, path: Path, *, thorough: bool = False, patience: float = math.inf) -> Report:
        try:
            if self._failure is None:
                with self._waiting(f"has not reported on {self._call.name(path)}", patience):
                    return await super().report(path, thorough=thorough)
        except UnreadableFile:
            raise
        except GatewayError as error:
            self._failure = self._failure or error
        self._call.caveats += (
            [] if (gap := f"{self.name} has not checked all: {self._failure}") in self._call.caveats else [gap]
        )
        return Report([], gap)

    @contextlib.contextmanager
    def _waiting(self, what: str, patience: float = math.inf) -> Iterator[None]:
        """Bound a wait for the companion, and count its time. Waits that overlap count once."""
        self._since = self._since if self._waiters else trio.current_time()
        self._waiters += 1
        try:
            with trio.move_on_at(self._since + min(self._allowed, patience) - self._spent) as scope:
                yield
        finally:
            self._waiters -= 1
            self._spent += 0 if self._waiters else trio.current_time() - self._since
        if scope.cancelled_caught:
            raise Incomplete(f"{self.name} {what} in time; call again")
