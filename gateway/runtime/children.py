"""Child processes that cannot outlive us.

Each child joins a process group led by a tiny shell, which reads a pipe from us and kills its group at EOF. That is
the one way down, whether we close the pipe or are killed. (`PR_SET_PDEATHSIG` spares grandchildren, and fires when the
spawning thread ends.)
"""

import contextlib
import glob
import os
import re
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import Final

import trio

from gateway.protocol.errors import GatewayError
from gateway.runtime.tasks import plain_nursery
from gateway.runtime.transports import read_some

_GUARD: Final = ("/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0")
_STDERR_KEPT: Final = 4096
_NODE_FRAME: Final = re.compile(r"\s+at .*\bnode:internal/")
_GRACE: Final = 0.5
_AT_WORK: Final = (b"R", b"D", b"U")


class Child:
    """A running program. `stdin` and `stdout` are our non-blocking ends of its pipes."""

    def __init__(self, process: trio.Process, stdin: int, stdout: int) -> None:
        self.pid = process.pid
        self.stdin, self.stdout = stdin, stdout
        self._process = process
        self._stderr = b""
        self._stderr_ended = trio.Event()

    @property
    def stderr(self) -> str:
        """The last few KiB that the child has written to stderr."""
        return self._stderr.decode(errors="replace")

    async def wait(self) -> int:
        """Wait for the child to end, and return its exit status.

        If a signal ended it, that is the signal's negated number.
        """
        return await self._process.wait()

    async def ending(self) -> str:
        """A message that says how a child ended, with its last lines of stderr.

        Call it once the child's output has closed.
        """
        with trio.move_on_after(_GRACE):
            await self.wait()
            await self._stderr_ended.wait()
        status = self._process.returncode
        if status is None:
            how = "stopped talking"
        else:
            how = f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
        said = self.stderr.splitlines()
        # Node prints an error first, and then ten frames of its own loader.
        lines = [line for line in said if line.strip() and not _NODE_FRAME.match(line)][-20:]
        return "\n  ".join([f"{how}; its stderr ended with:", *lines]) if lines else how

    async def _read_stderr(self, descriptor: int, echo: bool) -> None:
        while data := await read_some(descriptor):
            self._stderr = (self._stderr + data)[-_STDERR_KEPT:]
            if echo:
                with contextlib.suppress(OSError):
                    os.write(2, data)
        self._stderr_ended.set()


@contextlib.asynccontextmanager
async def spawn(
    command: Sequence[str],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    echo_stderr: bool = False,
    merge_stderr: bool = False,
) -> AsyncIterator[Child]:
    """Run a program, without a shell, for the length of the block. It and all that it started are ended after it.

    With `echo_stderr` its stderr is copied to ours; with `merge_stderr` it comes on `stdout`, in order.
    """
    async with contextlib.AsyncExitStack() as stack:
        with contextlib.ExitStack() as their_ends:

            def pipe(*, we_write: bool) -> tuple[int, int]:
                theirs, ours = os.pipe() if we_write else reversed(os.pipe())
                their_ends.callback(os.close, theirs)
                stack.callback(os.close, ours)
                os.set_blocking(ours, False)
                return theirs, ours

            try:
                stdin, stdout, stderr = pipe(we_write=True), pipe(we_write=False), pipe(we_write=False)
                with trio.CancelScope(shield=True):
                    guard = await trio.lowlevel.open_process(
                        _GUARD, stdin=pipe(we_write=True)[0], stdout=subprocess.DEVNULL, cwd="/", process_group=0
                    )
                    stack.push_async_callback(_end_group, guard, signal.SIGKILL, guard)
                    process = await trio.lowlevel.open_process(
                        command,
                        stdin=stdin[0],
                        stdout=stdout[0],
                        stderr=stdout[0] if merge_stderr else stderr[0],
                        cwd=cwd,
                        env=env,
                        process_group=guard.pid,
                    )
                    stack.push_async_callback(_end_group, guard, signal.SIGTERM, process)
            except (OSError, ValueError) as error:
                raise GatewayError(f"cannot run {command[0]}: {error}") from None
        child = Child(process, stdin[1], stdout[1])
        async with plain_nursery() as nursery:
            nursery.start_soon(child._read_stderr, stderr[1], echo_stderr)
            yield child
            nursery.cancel_scope.cancel()


async def _end_group(guard: trio.Process, how: signal.Signals, awaited: trio.Process) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(guard.pid, how)
    with trio.CancelScope(shield=True):
        with trio.move_on_after(_GRACE):
            await awaited.wait()
        awaited.kill()
        await awaited.wait()


async def is_at_work(pid: int) -> bool:
    """Whether a thread in a process's group is running, or waits for the disk."""
    with contextlib.suppress(OSError, GatewayError):
        group = b"%d" % os.getpgid(pid)
        if sys.platform == "linux":  # Many containers have no `ps`.
            return await trio.to_thread.run_sync(_is_at_work_in_proc, group)
        rows = map(bytes.split, (await run(["ps", "-A", "-o", "pgid=,stat="])).splitlines())
        return any(row[0] == group and row[1].startswith(_AT_WORK) for row in rows)
    return False


def _is_at_work_in_proc(group: bytes) -> bool:
    def fields(folder: str) -> list[bytes]:
        """The state, the parent and the group of a process or thread; empty if it has ended."""
        with contextlib.suppress(OSError), open(f"{folder}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].split()[:3]
        return []

    members = (folder for folder in glob.iglob("/proc/[0-9]*") if fields(folder)[2:] == [group])
    threads = (fields(thread) for folder in members for thread in glob.iglob(f"{folder}/task/*"))
    return any(each and each[0] in _AT_WORK for each in threads)


async def run(
    command: Sequence[str], *, cwd: Path | None = None, env: Mapping[str, str] | None = None, stdin: bytes = b""
) -> bytes:
    """What a program prints when it is given `stdin`. A status other than 0 is a `GatewayError`."""
    async with spawn(command, cwd=cwd, env=env) as child, plain_nursery() as nursery:
        nursery.start_soon(_feed, child.stdin, stdin)
        output = bytearray()
        while data := await read_some(child.stdout):
            output += data
        if await child.wait():
            raise GatewayError(f"{command[0]} {await child.ending()}")
    return bytes(output)


async def _feed(descriptor: int, data: bytes) -> None:
    """Write `data` to a pipe, and signal its end.

    The descriptor's number stays in use, since its owner will close it.
    """
    unsent = memoryview(data)
    with contextlib.suppress(BrokenPipeError):
        while unsent:
            await trio.lowlevel.wait_writable(descriptor)
            unsent = unsent[os.write(descriptor, unsent) :]
    with open(os.devnull, "wb") as nothing:
        os.dup2(nothing.fileno(), descriptor, inheritable=False)
