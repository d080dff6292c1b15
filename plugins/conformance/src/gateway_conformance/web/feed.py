"""The newest entries of a trace, with their findings, for readers who each go at their own pace.

Adding never waits for a reader, and may happen in any thread. A reader who falls behind what is kept skips ahead.
"""

import contextlib
import json
import threading
from collections.abc import Callable, Sequence
from typing import Final

import msgspec
import trio

from gateway_conformance.engine.findings import ENDINGS, Entry, Finding

LIVE_BYTES: Final = 64 << 20
FILE_BYTES: Final = 256 << 20
MOST_ENTRIES: Final = 300_000
PACE: Final = 0.03
"""Seconds that a reader who has caught up rests, so that busy traffic travels in batches."""
_BATCH_BYTES: Final = 256 << 10


class Batch(msgspec.Struct, frozen=True):
    first: int
    """How many entries came before."""
    records: Sequence[bytes]
    """Each is two lines of JSON: `[line, seconds, findings]`, and the entry's line of the trace."""

    @property
    def end(self) -> int:
        return self.first + len(self.records)


class Feed:
    def __init__(self, left_out: frozenset[str] = frozenset(), *, is_live: bool = True) -> None:
        self.is_live = is_live
        self.end = 0
        """How many entries there have been."""
        self._left_out = left_out
        self._records: dict[int, bytes] = {}
        self._size = 0
        self._latest = self._offset = 0.0
        self._offsets: dict[str, float] = {}
        self._lock = threading.Lock()
        self._wakers: set[Callable[[], None]] = set()

    def add(self, entry: Entry, line: bytes, findings: list[Finding]) -> None:
        """A recorder's listener. A connection whose clock starts anew, as in another file, follows the last entry."""
        t = max(0, entry.t)
        if (offset := self._offsets.get(entry.connection)) is None:
            offset = self._offset = self._offsets[entry.connection] = max(self._offset, self._latest - t)
        if entry.event in ENDINGS:
            del self._offsets[entry.connection]
        self._latest = t + offset
        found = [msgspec.structs.asdict(finding) for finding in findings if finding.rule not in self._left_out]
        head = b"[%d,%.6f,%b]\n" % (entry.line, self._latest, json.dumps(found).encode() if found else b"[]")
        self.extend(Batch(self.end, [head + line]))

    def extend(self, batch: Batch) -> None:
        most = LIVE_BYTES if self.is_live else FILE_BYTES
        with self._lock:
            if batch.first != self.end:
                self._records, self._size, self.end = {}, 0, batch.first
            for record in batch.records:
                self._records[self.end] = record
                self._size += len(record)
                self.end += 1
            while len(self._records) > MOST_ENTRIES or (self._size > most and len(self._records) > 1):
                self._drop_oldest()
            while self._wakers:
                self._wakers.pop()()

    def forget(self, before: int) -> None:
        with self._lock:
            while self.end - len(self._records) < before:
                self._drop_oldest()

    def _drop_oldest(self) -> None:
        self._size -= len(self._records.pop(self.end - len(self._records)))

    async def after(self, count: int) -> Batch:
        """The next entries for a reader who has had `count`. Waits until there is one."""
        loop, news = trio.lowlevel.current_trio_token(), trio.Event()

        def wake() -> None:
            with contextlib.suppress(trio.RunFinishedError):
                loop.run_sync_soon(news.set)

        with self._lock:
            if count < self.end:
                news.set()
            else:
                self._wakers.add(wake)
        try:
            await news.wait()
        finally:
            with self._lock:
                self._wakers.discard(wake)
        with self._lock:
            first, size = max(count, self.end - len(self._records)), 0
            records: list[bytes] = []
            while size < _BATCH_BYTES and (record := self._records.get(first + len(records))):
                records.append(record)
                size += len(record)
        return Batch(first, records)
