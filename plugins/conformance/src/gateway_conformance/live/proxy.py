"""`proxy`: every byte is passed on as it came, and only then looked at."""

import math
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Final

import trio

from gateway.api import Child, Pipes, spawn
from gateway_conformance.engine.findings import Side
from gateway_conformance.live.outlive_editor import Editor, exit_status
from gateway_conformance.live.output import say
from gateway_conformance.live.pipes import Unframed, hang_up, left_in
from gateway_conformance.traces.recorder import Recorder

_SILENCE_AFTER_EOF: Final = 10
"""Seconds after which a server that neither ends nor speaks is ended, once the editor has closed the pipe."""
_EXIT_AFTER_EOF: Final = 2
_LULL: Final = 0.005
_LONGEST_DELAY: Final = 0.1


async def relay(editor: Editor, command: Sequence[str], recorder: Recorder, finish: Callable[[], None]) -> int:
    """Returns the server's exit status. `finish` is called once the trace is whole, before the server is ended."""
    async with spawn(command, echo_stderr=True) as child:
        status = await _Relay(editor, child, recorder).run()
        finish()
    return status


class _Relay:
    def __init__(self, editor: Editor, child: Child, recorder: Recorder) -> None:
        self._editor, self._child, self._recorder = editor, child, recorder
        self._sources: dict[Side, int] = {"client": editor.incoming, "server": child.stdout}
        self._pipes: dict[Side, Pipes] = {
            "client": Pipes(editor.incoming, child.stdin, Unframed()),
            "server": Pipes(child.stdout, editor.outgoing, Unframed()),
        }
        self._reading = trio.CancelScope()
        self._ending = ""
        self._code: int | None = None
        self._unchecked: list[tuple[Side, bytes, float]] = []
        self._traffic = trio.Event()
        self._is_watching = True

    async def run(self) -> int:
        async with trio.open_nursery() as writing:
            writing.start_soon(self._await_signal, writing.cancel_scope)
            writing.start_soon(self._check_in_lulls)
            for pipes in self._pipes.values():
                writing.start_soon(pipes.pump)
            with self._reading:
                async with trio.open_nursery() as reading:
                    for side in self._pipes:
                        reading.start_soon(self._copy, side)
                    self._code = await self._child.wait()
                    self._ending = self._ending or "server-exit"
                    self._reading.cancel()
            self._pass_what_is_left()
            await self._pipes["server"].flush()
            writing.cancel_scope.cancel()
        self._pass_what_is_left()  # A signal cuts the block above short.
        self._check()
        self._recorder.event(self._ending, code=self._code)
        if self._code is None:
            return 1
        return exit_status(-self._code if self._ending == "signal" else self._code)

    async def _await_signal(self, everything: trio.CancelScope) -> None:
        number = await self._editor.signal()
        if self._ending != "server-exit" and self._code is None:
            self._ending, self._code = "signal", number
        everything.cancel()

    async def _copy(self, side: Side) -> None:
        pipes = self._pipes[side]
        while isinstance(data := await pipes.receive(), bytes):
            self._pass(side, data)
            await pipes.flush()
            if side == "server" and self._reading.deadline < math.inf:
                self._reading.relative_deadline = _SILENCE_AFTER_EOF
        self._ending = self._ending or ("client-eof" if side == "client" else "server-exit")
        if side == "client":
            hang_up(self._child.stdin)
        patience = _SILENCE_AFTER_EOF if side == "client" else _EXIT_AFTER_EOF
        self._reading.deadline = min(self._reading.deadline, trio.current_time() + patience)

    def _pass(self, side: Side, data: bytes) -> None:
        self._pipes[side].send(data)
        self._unchecked.append((side, data, time.monotonic()))
        self._traffic.set()

    def _pass_what_is_left(self) -> None:
        for side, source in self._sources.items():
            for data in left_in(source):
                self._pass(side, data)

    async def _check_in_lulls(self) -> None:
        """Checking at once would hold up the response that is about to come."""
        while True:
            await self._traffic.wait()
            with trio.move_on_after(_LONGEST_DELAY):
                while self._traffic.is_set():
                    self._traffic = trio.Event()
                    await trio.sleep(_LULL)
            self._check()

    def _check(self) -> None:
        unchecked, self._unchecked = self._unchecked, []
        try:
            for side, data, at in unchecked if self._is_watching else ():
                self._recorder.feed(side, data, at)
        except Exception:  # The editor's session matters more than our findings.
            self._is_watching = False
            say(f"gateway: the proxy goes on relaying, but no longer checks:\n{traceback.format_exc()}")
            self._recorder.event("gap")
