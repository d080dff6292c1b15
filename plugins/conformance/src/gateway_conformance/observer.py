"""The daemon's own traffic, judged in the observers' thread. Repeats are counted, not kept, so memory is bounded."""

import contextlib
import json
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated, Final, Literal

import msgspec
import trio

from gateway.api import Call, LspFrame
from gateway_conformance import reports
from gateway_conformance.engine.findings import Entry, Finding
from gateway_conformance.options import ignored
from gateway_conformance.rules import RULES
from gateway_conformance.traces import frames
from gateway_conformance.traces.recorder import Listener, Recorder

MOST_KINDS: Final = 1000
_MOST_TEXT: Final = 9000


class Observer:
    def __init__(self, left_out: frozenset[str], caught_up: Callable[[], Awaitable[None]]) -> None:
        self.listeners: list[Listener] = [self._keep]
        """Called in the observers' thread, for the entries of every connection."""
        self._left_out, self._caught_up = left_out, caught_up
        self._recorders: dict[str, Recorder] = {}
        self._lock = threading.Lock()
        self._kinds: dict[object, tuple[Finding, int]] = {}
        """The latest of each kind of finding, and how many there were. The most recent kind comes last."""
        self._messages = self._forgotten = self._gaps = 0
        self._wakers: set[Callable[[], object]] = set()

    def observe(self, frame: LspFrame) -> None:
        if (recorder := self._recorders.get(frame.connection)) is None:
            recorder = self._recorders[frame.connection] = Recorder(connection=frame.connection, began=frame.time)
            recorder.listeners = self.listeners
        if frame.after_gap:
            self._gaps += 1
            recorder.event("gap")
        if frame.data is None:
            del self._recorders[frame.connection]
            recorder.event("closed")
        else:
            recorder.frame(frame.sender, frames.wrapped(frame.data), frame.time)

    def _keep(self, entry: Entry, line: bytes, findings: list[Finding]) -> None:
        self._messages += entry.sender is not None
        for finding in findings:
            if finding.rule in self._left_out:
                continue
            with self._lock:
                kind = reports.likeness(finding)
                self._kinds[kind] = finding, self._kinds.pop(kind, (finding, 0))[1] + 1
                if len(self._kinds) > MOST_KINDS:
                    del self._kinds[next(iter(self._kinds))]
                    self._forgotten += 1
                for wake in self._wakers:
                    wake()

    def _latest(self) -> list[tuple[Finding, int]]:
        """Errors first, and then the newest."""
        with self._lock:
            newest = [*reversed(self._kinds.values())]
        return sorted(newest, key=lambda kind: kind[0].severity)

    async def get_conformance_findings(
        self,
        severity: Annotated[Literal["error", "warning"], "The least to show."] = "warning",
        rule: Annotated[str, "Only this rule, with its explanation."] = "",
        connection: Annotated[str, "Only connections whose name holds this, such as a server's name."] = "",
        limit: Annotated[int, msgspec.Meta(ge=1)] | None = None,
        offset: Annotated[int, msgspec.Meta(ge=0)] = 0,
    ) -> str:
        """Where the language servers and editors on this gateway have broken the LSP specification."""
        named = ignored([rule] if rule else None)
        await self._caught_up()
        kinds = [
            (finding, count)
            for finding, count in self._latest()
            if finding.severity in (severity, "error") and connection in finding.connection
            if not named or finding.rule in named
        ]
        lines: list[str] = []
        size = 0
        for finding, count in kinds[offset : offset + limit if limit else None]:
            line = reports.described(msgspec.structs.replace(finding, connection=""), finding.connection)
            if (size := size + len(line.encode()) + 20) > _MOST_TEXT and lines and not limit:
                break
            lines.append(line + f" ({count} times)" * (count > 1))
        if (shown := offset + len(lines)) < len(kinds):
            lines.append(f"{len(kinds) - shown} more: call again with offset={shown}")
        lines += [f"{id}: {RULES[id].summary} {RULES[id].explanation} {RULES[id].spec}" for id in sorted(named)]
        total = reports.summary(finding for finding, _ in kinds)
        return "\n".join([*self._caveats(), *lines, f"{total} in {reports.counted(self._messages, 'message')}"])

    def _caveats(self) -> list[str]:
        reasons = ["traffic came faster than it could be checked, and some was missed"] * bool(self._gaps)
        reasons += [f"the {self._forgotten} oldest kinds of finding are forgotten"] * bool(self._forgotten)
        return [f"incomplete: {'; '.join(reasons)}"] if reasons else []

    async def read(self) -> str:
        await self._caught_up()
        return json.dumps([reports.fields(finding) | {"count": count} for finding, count in self._latest()])

    @contextlib.asynccontextmanager
    async def watch(self, call: Call, changed: Callable[[], None]) -> AsyncIterator[None]:
        loop = trio.lowlevel.current_trio_token()

        def tell() -> None:
            if wake in self._wakers:
                changed()

        def wake() -> None:
            loop.run_sync_soon(tell, idempotent=True)

        with self._lock:
            self._wakers.add(wake)
        try:
            yield
        finally:
            with self._lock:
                self._wakers.remove(wake)
