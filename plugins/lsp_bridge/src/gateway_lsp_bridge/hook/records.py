"""What is kept of each session on the disk, so that it outlasts an upgrade, a change of settings or a crash.

A session has a folder, with a folder in it for each project. A project's holds `root`, `baseline`, `origin` and `told`.
A file that cannot be written or read costs only its content: without `baseline`, the session's start counts as missed.
"""

import contextlib
import hashlib
import json
import logging
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, Final, TypeVar

import msgspec

log = logging.getLogger(__name__)

T = TypeVar("T")

MOST_KEPT: Final = 64
KEPT_SECONDS: Final = 24 * 3600


class ProjectRecord:
    """The files of one session about one project."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._written: dict[str, bytes] = {}

    def read(self, name: str, shape: type[T]) -> T | None:
        try:
            return msgspec.convert(json.loads((self.folder / name).read_bytes()), shape)
        except (OSError, ValueError):
            return None

    def write(self, name: str, value: object) -> None:
        """Write a value as JSON, unless it is the one that was written last."""
        if (data := json.dumps(msgspec.to_builtins(value)).encode()) != self._written.get(name):
            self.replace(name, lambda file: file.write(data))
            self._written[name] = data

    def replace(self, name: str, fill: Callable[[BinaryIO], object]) -> None:
        """Write a file whole or not at all. A failure is only logged."""
        draft = self.folder / f"{name}.{os.getpid()}"
        try:
            with open(draft, "wb") as file:
                fill(file)
            draft.replace(self.folder / name)
        except OSError as error:
            log.warning("a hook's session will not outlast this daemon: %s", error)
            with contextlib.suppress(OSError):
                draft.unlink()


class SessionRecord:
    """The folder of one session, within the folder of `all_sessions`."""

    def __init__(self, all_sessions: Path, name: str) -> None:
        self._folder = all_sessions / hashlib.sha256(name.encode()).hexdigest()[:24]

    def projects(self) -> dict[Path, ProjectRecord]:
        """The records that an earlier process has left, by their projects' roots."""
        records = map(ProjectRecord, sorted(self._folder.glob("*")))
        return {Path(root): record for record in records if (root := record.read("root", str))}

    def add(self, root: Path) -> ProjectRecord:
        """A record for one more project. Its name is new, so a check of a deleted record cannot write into it."""
        record = ProjectRecord(self._folder / os.urandom(8).hex())
        with contextlib.suppress(OSError):  # The write that follows reports any failure.
            record.folder.mkdir(parents=True)
        record.write("root", str(root))
        return record

    def note_event(self) -> None:
        with contextlib.suppress(OSError):
            os.utime(self._folder)

    def delete(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def delete_old(all_sessions: Path) -> None:
    """Keep only the records of the sessions that have had an event lately."""
    with contextlib.suppress(OSError):
        latest_first = sorted(((each.stat().st_mtime, each) for each in all_sessions.iterdir()), reverse=True)
        for place, (last_event, folder) in enumerate(latest_first):
            if place >= MOST_KEPT or last_event < time.time() - KEPT_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
