"""The processes that the benchmark starts: none escapes it, none outlives it, and none can hang it. Linux only."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple

_PR_SET_CHILD_SUBREAPER = 36


class Process(NamedTuple):
    parent: int
    megabytes: float
    """Resident memory."""
    command: list[str]


def below(pid: int) -> dict[int, Process]:
    """A process's descendants, by their ids."""
    with subprocess.Popen(["ps", "-axww", "-o", "pid=,ppid=,rss=,args="], stdout=subprocess.PIPE) as ps:
        rows = map(str.split, os.fsdecode(ps.communicate()[0]).splitlines())
    known = {int(id): Process(int(parent), int(size) / 1024, command) for id, parent, size, *command in rows}
    del known[ps.pid]
    found: dict[int, Process] = {}
    parents = {pid}
    while children := {id: each for id, each in known.items() if each.parent in parents}:
        found |= children
        parents = set(children)
    return found


def end(pid: int) -> None:
    """End a child of ours with its descendants."""
    family = [pid, *below(pid)]
    for id in family:
        with contextlib.suppress(ProcessLookupError):
            os.kill(id, signal.SIGKILL)
    for id in family:
        with contextlib.suppress(ChildProcessError):
            os.waitpid(id, 0)


def _children() -> set[int]:
    return {id for id, each in below(os.getpid()).items() if each.parent == os.getpid()}


@contextlib.contextmanager
def contained() -> Iterator[None]:
    """On leaving, every new descendant is ended. A daemon that detaches becomes our child, and so stays one of them."""
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot adopt the daemons that the contestants start")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    older = _children()
    try:
        yield
    finally:
        while children := _children() - older:
            for id in children:
                end(id)


@contextlib.contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raises TimeoutError in a read that still blocks after that long."""

    def expire(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
