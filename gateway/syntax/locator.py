"""Finds the files on the disk that an import may mean, so that they can be watched wherever they lie."""

import abc
import os
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Final

_KEPT_FOLDERS: Final = 400


class Locator(abc.ABC):
    """Resolves imports for one project and one client's environment. It lasts for one walk, and runs in a thread.

    It need not choose as the compiler does: a file too many costs a watch, and one too few a stale answer.
    """

    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self.root, self.env = root, env
        self._names: dict[str, frozenset[str]] = {}

    @classmethod
    def identity(cls, env: Mapping[str, str]) -> Hashable:
        """A value that is equal for all environments in which imports mean the same."""
        return None

    @classmethod
    @abc.abstractmethod
    def imports(cls, name: str, data: bytes) -> Iterable[str]:
        """What a file of that name imports, each as `locate` takes it. It runs for every file, so it must be quick."""

    @abc.abstractmethod
    def locate(self, folder: str, written: str) -> Iterable[str]:
        """The files that an import in a folder's file may mean. If there is none, the paths at which one may appear."""

    def names(self, folder: str) -> frozenset[str]:
        """The entries of a folder; none if it is no folder."""
        if (names := self._names.get(folder)) is None:
            try:
                names = frozenset(os.listdir(folder or "/"))
            except (OSError, ValueError):
                names = frozenset()
            if len(self._names) >= _KEPT_FOLDERS:
                self._names.clear()
            self._names[folder] = names
        return names

    def exists(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return name in self.names(folder)

    def text(self, path: str) -> str:
        """A file's text; empty if the file cannot be read."""
        try:
            return Path(path).read_text("utf-8-sig", "replace") if self.exists(path) else ""
        except OSError:
            return ""

    @staticmethod
    def above(folder: str) -> list[str]:
        """A folder and the folders above it, the nearest first."""
        parts = folder.split("/")
        return ["/".join(parts[:end]) for end in range(len(parts), 1, -1)]
