"""Outliving SIGKILL, with which Helix and lsp-mode end their servers.

The process that the editor started only waits. The work is done by its child, in a session of its own, which learns
of a signal or of its parent's death through a pipe, and then finishes the trace and the report.
"""

import contextlib
import os
import signal
import traceback
from collections.abc import Awaitable, Callable
from typing import Final

import trio

from gateway.api import GatewayError, private_stdio
from gateway_conformance.live.output import say

_PASSED_ON: Final = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


class Editor:
    """The descriptors on which the editor speaks and listens."""

    def __init__(self, incoming: int, outgoing: int, lifeline: int) -> None:
        self.incoming, self.outgoing, self._lifeline = incoming, outgoing, lifeline

    async def signal(self) -> int:
        """Wait for the editor to signal the process that it started."""
        await trio.lowlevel.wait_readable(self._lifeline)
        return next(iter(os.read(self._lifeline, 1)), int(signal.SIGKILL))


def survive(work: Callable[[Editor], Awaitable[int]]) -> int:
    """Run `work` in a child process, and return its exit status. No event loop or thread may be running yet."""
    lifeline, held = os.pipe()
    signal.pthread_sigmask(signal.SIG_BLOCK, _PASSED_ON)
    if worker := os.fork():
        os.close(lifeline)
        return _wait(worker, held)
    status = 1
    try:
        os.close(held)
        os.setsid()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _PASSED_ON)
        with private_stdio() as (incoming, outgoing):
            status = trio.run(work, Editor(incoming, outgoing, lifeline))
    except GatewayError as error:
        say(f"gateway: {error}")
    except BaseException:
        say(traceback.format_exc())
    finally:
        os._exit(status)


def _wait(worker: int, held: int) -> int:
    def pass_on(number: int, frame: object) -> None:
        with contextlib.suppress(OSError):
            os.write(held, bytes([number]))

    for number in _PASSED_ON:
        signal.signal(number, pass_on)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _PASSED_ON)
    return exit_status(os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]))


def exit_status(code: int) -> int:
    """An exit status as a shell gives it, which for a signal is 128 plus its number."""
    return code if code >= 0 else 128 - code
