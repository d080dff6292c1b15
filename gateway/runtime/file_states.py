"""Tells whether any of a few files has changed since a result was computed from them. They may lie anywhere."""

import os

from gateway.runtime import files
from gateway.runtime.watchers import Watcher


class FileStates:
    """Some files' states at the time they were added. A file need not exist. The watcher is told to guard each."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._stamps: dict[str, int | None] = {}
        # The content's hash, for each file that was too new to have a reliable stamp.
        self._contents: dict[str, int | None] = {}
        self._exist: dict[str, bool] = {}

    def add(self, path: str) -> None:
        if path not in self._stamps:
            self._watcher.guard(path)
            self._stamps[path] = files.stamp(path) if os.path.isfile(path) else None
            if self._stamps[path] == files.UNSURE:
                self._contents[path] = _hash_of(path)

    def add_existence(self, path: str) -> bool:
        """Add a file or folder whose content does not matter. Returns whether it exists."""
        if path not in self._exist:
            self._watcher.guard(path)
            self._exist[path] = os.access(path, os.F_OK)
        return self._exist[path]

    def changed(self) -> bool:
        came_or_went = any(os.access(path, os.F_OK) != existed for path, existed in self._exist.items())
        return came_or_went or not all(map(self._is_unchanged, self._stamps))

    def clear(self) -> None:
        for path in (*self._stamps, *self._exist):
            self._watcher.unguard(path)
        self._stamps, self._contents, self._exist = {}, {}, {}

    def _is_unchanged(self, path: str) -> bool:
        if (known := self._stamps[path]) is None:
            return not os.path.isfile(path)
        if known != files.UNSURE:
            return files.unchanged(path, known)
        stamp = files.stamp(path)
        if _hash_of(path) != self._contents[path]:
            return False
        self._stamps[path] = stamp
        return True


def _hash_of(path: str) -> int | None:
    try:
        with open(path, "rb") as file:
            return hash(file.read())
    except OSError:
        return None
