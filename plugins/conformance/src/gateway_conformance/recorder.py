"""Turns live bytes into a trace and its findings, and tells whoever listens. It does no I/O of its own."""

import time
from collections.abc import Callable
from typing import Any

from gateway_conformance import frames, traces
from gateway_conformance.engine import Checker
from gateway_conformance.findings import ENDINGS, Entry, Finding, Side
from gateway_conformance.model import Model

Listener = Callable[[Entry, bytes, list[Finding]], object]
"""Gets each entry, its line of the trace, and its findings. The trace's first line is always `traces.START`."""


class Recorder:
    """One connection."""

    def __init__(self, model: Model | None = None, connection: str = "") -> None:
        self.checker = Checker(model)
        self.listeners: list[Listener] = []
        self._connection = connection
        self._splitters: dict[Side, frames.Splitter] = {"client": frames.Splitter(), "server": frames.Splitter()}
        self._began = time.monotonic()
        self._line = 1

    def feed(self, sender: Side, data: bytes) -> list[Any]:
        """Take bytes of a stream. Returns the messages that they complete, as far as those can be read."""
        return [self.frame(sender, piece) for piece in self._splitters[sender].feed(data)]

    def frame(self, sender: Side, piece: bytes, at: float | None = None) -> Any:
        """Take one frame, with its header, seen `at` a time of `time.monotonic`. Returns its message, or UNSET."""
        frame, entry = frames.parse(piece), self._entry(at)
        entry.sender, entry.message = sender, frame.value
        if not frame.is_plain and self.checker.is_faulty(sender, frame):
            entry.raw = piece
        self._take(entry, frame.body)
        return frame.value

    def flush(self) -> None:
        """Take what has come of unfinished frames, for no more will."""
        for sender, splitter in self._splitters.items():
            if rest := splitter.rest():
                self.frame(sender, rest)

    def event(self, name: str, **details: Any) -> None:
        if name in ENDINGS:
            self.flush()
        entry = self._entry(None)
        entry.event, entry.details = name, details
        self._take(entry, None)

    def _entry(self, at: float | None) -> Entry:
        self._line += 1
        return Entry(self._line, max(0, (at or time.monotonic()) - self._began), connection=self._connection)

    def _take(self, entry: Entry, body: bytes | None) -> None:
        findings, line = self.checker.take(entry), traces.dumped(entry, body)
        for listener in self.listeners:
            listener(entry, line, findings)
