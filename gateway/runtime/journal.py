"""The record of one edit, from which another process can settle it. Its writer holds a lock on it while alive.

Format 2 is lines of JSON: the `Edit`, before anything is staged; a `Snapshot` of all its files, before the first step;
and the number of each traceless step, before that step. Format 1 is one line, the list of steps.
"""

import os
from typing import BinaryIO, Literal

import msgspec

from gateway.runtime.snapshots import Snapshot, digest_of


class Step(msgspec.Struct, omit_defaults=True):
    """Rename `source` to `target`; without a source, make the folder `target`. Paths are bytes, as on disk."""

    target: bytes
    source: bytes = b""
    digest: bytes = b""
    """The digest of `source`, if that is a file that we staged."""
    backup: bytes = b""
    in_place: bool = False
    """True if the source is copied into the target.

    That is done for a file with hard links, which a rename would cut.
    """
    deletes: bool = False
    old_digest: bytes = b""
    """The digest of the target before the step, which is also that of the backup."""

    @property
    def staged(self) -> list[bytes]:
        """The files that we make for this step."""
        return [path for path in (self.source, self.backup) if path] if self.digest else []

    @property
    def places(self) -> list[bytes]:
        """The paths that this step changes, other than those in `staged`."""
        return [self.target] if self.digest or not self.source else [self.source, self.target]

    @property
    def is_traceless(self) -> bool:
        """Whether the disk cannot show who took this step: doing it by hand leaves the same result as we would."""
        return self.in_place or not (self.digest or self.deletes)


class Edit(msgspec.Struct):
    format: Literal[1, 2]
    root: bytes
    steps: list[Step]
    staging: list[bytes] = []
    """The folders that hold the staged and the deleted files. In format 1 they lay loose."""
    on_trial: bool = False
    """True if the edit has yet to pass a check. Recovery then undoes it even if it is whole."""


class Journal:
    """An open journal, and what it says."""

    def __init__(self, file: BinaryIO, edit: Edit) -> None:
        self._file, self.edit = file, edit
        self.before: Snapshot | None = None
        """The edit's files before its first step. It is None while files are being staged, and in format 1."""
        self.announced = -1
        """The number of the last traceless step that we announced. No later traceless step was begun."""

    @classmethod
    def read(cls, file: BinaryIO) -> "Journal | None":
        """Read a journal from its file; None if the writer did not finish the first line."""
        *lines, _ = file.read().split(b"\n")
        if not lines:
            return None
        first: Edit | list[Step] = msgspec.json.decode(lines[0], type=Edit | list[Step])
        if isinstance(first, list):
            return cls._of_format_1(file, first) if first else None
        journal = cls(file, first)
        if len(lines) > 1:
            journal.before = msgspec.json.decode(lines[1], type=Snapshot)
        if len(lines) > 2:
            journal.announced = msgspec.json.decode(lines[-1], type=int)
        return journal

    @classmethod
    def _of_format_1(cls, file: BinaryIO, steps: list[Step]) -> "Journal":
        for step in steps:
            step.old_digest = digest_of(step.backup) or b""
        root = os.path.commonpath([os.path.dirname(path) for step in steps for path in step.places])
        journal = cls(file, Edit(1, root, steps))
        journal.announced = len(steps)
        return journal

    def begin(self) -> None:
        self._append(self.edit)

    def record(self, before: Snapshot) -> None:
        self._append(before)
        os.fsync(self._file.fileno())
        self.before = before

    def announce(self, number: int) -> None:
        self._append(number)
        self.announced = number

    def touch(self) -> None:
        """Note that we are at work on the edit's files now."""
        os.utime(self._file.fileno())

    def touched_ns(self) -> int:
        return os.fstat(self._file.fileno()).st_mtime_ns

    def _append(self, entry: object) -> None:
        line = msgspec.json.encode(entry) + b"\n"
        while line:  # On a disk that is filling up, a write can take only a part of the line, with no error.
            line = line[self._file.write(line) :]
