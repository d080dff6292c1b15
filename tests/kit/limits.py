"""For trying a limit from both sides: a cap on memory, and time that passes only when a test says so."""

import contextlib
import re
import resource
import time
from pathlib import Path

import pytest
import trio
import trio.testing

both_sides = pytest.mark.parametrize("over", [False, True], ids=["under", "over"])


@contextlib.contextmanager
def memory_cap(more=1 << 30):
    """No process, this one or one that it starts, gets more than that beyond what this one has. Only Linux can."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    if (status := Path("/proc/self/status")).exists():
        used = int(re.search(r"VmData:\s*(\d+)", status.read_text())[1]) << 10
        resource.setrlimit(resource.RLIMIT_DATA, (used + more, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


async def until(condition):
    """Also while trio's clock stands still."""
    while not condition():
        await trio.to_thread.run_sync(time.sleep, 0.01)


async def elapse(clock, seconds):
    """Let all who can start their timers, move the mock clock, and let all react."""
    await trio.testing.wait_all_tasks_blocked()
    clock.jump(seconds)
    await trio.testing.wait_all_tasks_blocked()


@contextlib.asynccontextmanager
async def meanwhile(function, *arguments):
    """Runs a call beside the block, which ends when the call has. The list then holds its result."""
    results = []

    async def run():
        results.append(await function(*arguments))

    async with trio.open_nursery() as nursery:
        nursery.start_soon(run)
        yield results
