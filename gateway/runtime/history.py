"""A record of when each file of a project was last written. With it, a caller need only look at what is new."""

import math
import time
from pathlib import Path
from typing import Final

import msgspec

from gateway.runtime.tree import Change, Changes

_MAX_FILES: Final = 50_000


class Writes(msgspec.Struct, frozen=True):
    """The files that were created, changed or deleted in a span of time."""

    paths: list[Path]
    born: set[Path]
    """The paths that surely did not exist when the span began."""
    began: float
    """The start of the span. It is later than the time that was asked for if the record does not reach back so far."""
    until: float
    """The end of the span, and so the time from which to ask next."""


class History:
    """The record of one project's writes. Its times are those of `time.time`, except that they never go back."""

    def __init__(self) -> None:
        self._began = self._now = time.time()
        self._files: dict[Path, tuple[float, float]] = {}
        """For each file, when it was last written and when it was first created. The latest write comes last."""

    def note(self, changes: Changes) -> None:
        if len(self._files) > _MAX_FILES:
            self._files, self._began = {}, self._tick()
        now = self._tick()
        for path, change in changes.items():
            _, born = self._files.pop(path, (now, now if change is Change.CREATED else 0))
            self._files[path] = now, born

    def since(self, start: float) -> Writes:
        paths, new = [], set()
        for path, (written, born) in reversed(self._files.items()):
            if written <= start:
                break
            paths.append(path)
            if born > start:
                new.add(path)
        return Writes(paths[::-1], new, max(start, self._began), self._tick())

    def _tick(self) -> float:
        self._now = max(time.time(), math.nextafter(self._now, math.inf))
        return self._now
