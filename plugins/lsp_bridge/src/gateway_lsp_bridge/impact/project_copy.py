"""A copy of a project as it was at a baseline, in a temporary folder, for a second server to check.

Nothing in it may lead back to the project, or that server would judge by today's text and call a new problem old. So a
link or a path that names the project, as an editable install's does, is made to name the copy. What we do not watch,
such as a library, is only linked to.
"""

import contextlib
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Final

from gateway_lsp_bridge.impact import versions

_SMALL: Final = 64 << 10
"""The size up to which a library's file is searched for the project's path.

Files that link a library to a project are small.
"""


class ProjectCopy:
    """A temporary copy of a project. It is deleted when nobody holds this object any more."""

    def __init__(self, top: Path) -> None:
        """`top` is the folder of the repository, or else of the project."""
        self.folder = os.path.realpath(tempfile.mkdtemp(prefix="gateway-baseline-"))
        """The copy's folder. A file's path in the copy is this, followed by the whole path of the original."""
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        self._top = str(top)
        self._mention = re.compile(re.escape(os.fsencode(top)) + rb"(?![\w.-])")
        self._copied: set[str] = set()
        self._entered: set[str] = set()
        self.env: dict[str, str] = {}
        """The environment for its servers."""

    def of(self, path: Path) -> Path:
        return Path(f"{self.folder}{path}")

    def fill(
        self, files: Iterable[str], old: Mapping[Path, bytes | None], marks: Collection[Path], env: Mapping[str, str]
    ) -> None:
        """Copy the watched `files`, with their `old` contents. `marks` are those of the toolchains. This blocks."""
        ways_back = [path for mark in marks for path in self._ways_back(str(mark))]
        self._copied = {*files, *ways_back}
        self._entered = _folders_above([*self._copied, *map(str, old)])
        # An environment outside the project is named by a variable.
        moved = {it for it in env.values() if it in self._entered and not f"{self._top}/".startswith(f"{it}/")}
        self.env = {key: self.folder + value if value in moved else value for key, value in env.items()}
        for folder in [self._top, *(each for each in moved if not self._is_inside(each))]:
            self._mirror(folder)
        if os.path.exists(f"{self._top}/.git"):  # An empty `.git` marks how far up a project looks for its environment.
            os.mkdir(f"{self.folder}{self._top}/.git")
        for path, data in old.items():
            self._put(self.of(path), data)

    def _mirror(self, folder: str) -> None:
        os.makedirs(self.folder + folder, exist_ok=True)
        for entry in _entries(folder):
            path, twin = entry.path, self.folder + entry.path
            if entry.name == ".git" or os.access(f"{path}/CACHEDIR.TAG", os.F_OK) or os.path.lexists(twin):
                continue  # A server may write to a cache, and must not write to the project's.
            if entry.is_symlink():
                target = os.path.realpath(path)
                os.symlink(self.folder + target if self._is_inside(target) else target, twin)
            elif entry.is_dir() and (path in self._entered or self._links_back(path)):
                self._mirror(path)
            elif path in self._copied and (data := versions.read(Path(path))) is not None:
                Path(twin).write_bytes(self._redirected(data))
                shutil.copymode(path, twin)  # Keep the mode, since a build may run the file.
            else:
                os.symlink(path, twin)

    def _put(self, twin: Path, data: bytes | None) -> None:
        """Write a file of the copy, but never through a link that leads out of the copy."""
        if not f"{os.path.realpath(twin.parent)}/".startswith(f"{self.folder}/"):
            return
        twin = Path(os.path.realpath(twin.parent), twin.name)
        shutil.rmtree(twin) if twin.is_dir() and not twin.is_symlink() else twin.unlink(missing_ok=True)
        if data is not None:
            twin.parent.mkdir(parents=True, exist_ok=True)
            twin.write_bytes(self._redirected(data))
        else:
            with contextlib.suppress(OSError):  # An empty folder is a package to some languages.
                os.removedirs(twin.parent)

    def _redirected(self, data: bytes) -> bytes:
        return self._mention.sub(lambda found: os.fsencode(self.folder) + found[0], data)

    def _ways_back(self, mark: str) -> list[str]:
        """The files that name the project's path: `mark` itself, or the small files in it if it is a folder."""
        small = [each.path for each in _entries(mark) if each.is_file() and each.stat().st_size <= _SMALL]
        return [path for path in (mark, *small) if self._mention.search(versions.read(Path(path)) or b"")]

    def _links_back(self, folder: str, depth: int = 2) -> bool:
        """Whether a link near the top of a folder leads to one of the project's, as in a workspace of packages."""
        return any(
            os.path.realpath(entry.path) in self._entered and self._is_inside(os.path.realpath(entry.path))
            if entry.is_symlink()
            else depth > 1 and entry.is_dir() and self._links_back(entry.path, depth - 1)
            for entry in _entries(folder)
        )

    def _is_inside(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self._top}/")


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def _folders_above(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return found
