"""Tool files take turns to load, so that a large folder does not start all its interpreters at once."""

import contextlib
from collections.abc import AsyncIterator
from typing import Final

import trio

_AT_ONCE: Final = 4
_TURN_SECONDS: Final = 2
"""A file that loads for longer goes on, but no longer keeps the next from its turn."""


class Turns:
    def __init__(self) -> None:
        self._free = trio.Semaphore(_AT_ONCE)
        self._waiting: dict[object, trio.CancelScope] = {}

    def hurry(self, who: object) -> None:
        """Let a file that is waiting go ahead without a turn."""
        if waiting := self._waiting.get(who):
            waiting.cancel()

    @contextlib.asynccontextmanager
    async def take(self, who: object, *, at_once: bool) -> AsyncIterator[None]:
        if at_once or not await self._acquire(who):
            yield
            return
        with contextlib.ExitStack() as turn:
            turn.callback(self._free.release)

            async def run_out() -> None:
                await trio.sleep(_TURN_SECONDS)
                turn.close()

            async with trio.open_nursery() as nursery:
                nursery.start_soon(run_out)
                yield
                nursery.cancel_scope.cancel()

    async def _acquire(self, who: object) -> bool:
        """Wait for a turn. False if `hurry` cut the wait short."""
        self._waiting[who] = waiting = trio.CancelScope()
        try:
            with waiting:
                await self._free.acquire()
        finally:
            if self._waiting.get(who) is waiting:
                del self._waiting[who]
        return not waiting.cancelled_caught
