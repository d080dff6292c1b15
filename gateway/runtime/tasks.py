"""Two things that trio leaves to its users: waiting for a condition, and running calls side by side."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import TypeVar

import trio

T = TypeVar("T")
R = TypeVar("R")


class Signal:
    """Wakes those who wait for some state to change."""

    def __init__(self) -> None:
        self._waiting = trio.lowlevel.ParkingLot()

    def fire(self) -> None:
        self._waiting.unpark_all()

    async def until(self, holds: Callable[[], object]) -> None:
        """Return once `holds()` is true; if it is already, without yielding to other tasks."""
        while not holds():
            await self._waiting.park()


@contextlib.asynccontextmanager
async def plain_nursery() -> AsyncIterator[trio.Nursery]:
    """A nursery that raises its first failure as itself, not in a group."""
    try:
        async with trio.open_nursery() as nursery:
            yield nursery
    except BaseExceptionGroup as group:
        error: BaseException = group.split(trio.Cancelled)[1] or group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
    else:
        return
    # Raise outside `except`. There the group would be the error's context, and that cycle keeps all their frames alive.
    try:
        raise error from error.__cause__
    finally:
        del error


async def gather(function: Callable[[T], Awaitable[R]], items: Iterable[T], width: int = 8) -> list[R]:
    """The results of `function` on each item, in order, with at most `width` calls at a time."""
    work = list(items)
    if len(work) <= 1:
        return [await function(item) for item in work]
    results: dict[int, R] = {}
    queue = iter(enumerate(work))

    async def worker() -> None:
        for index, item in queue:
            results[index] = await function(item)

    async with plain_nursery() as nursery:
        for _ in range(min(width, len(work))):
            nursery.start_soon(worker)
    return [results[index] for index in range(len(work))]
