"""The folders above a file that may begin a project, and knowing by `stat` when what they hold has changed."""

import os
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Final

import msgspec

from gateway.lsp.calls.roots import outside_dependencies
from gateway.lsp.process.launch import PROGRAM_FOLDERS
from gateway.protocol.globs import glob_matches
from gateway.protocol.uris import as_path
from gateway.runtime import files

_MAX_FOLDERS: Final = 20_000
_HOLDING_PROGRAMS: Final = {path.partition("/")[0]: path for path in PROGRAM_FOLDERS}


class Site(msgspec.Struct, frozen=True):
    """Where a file lies. Files with equal sites and names of one kind have the same servers."""

    folders: tuple[Path, ...]
    """The folders above the file that hold a settings file or installed programs, the nearest first.

    The root is always among them.
    """
    markers: tuple[Sequence[str], ...]
    """For each of `folders`, the names of those files and programs."""
    state: tuple[Hashable, ...]
    """A value that changes when one of the markers does."""


class _Listing(msgspec.Struct, frozen=True):
    stamp: int | None
    markers: list[str]
    watched: list[str]
    subfolders: int


class Layout:
    """Finds sites, for one pattern of markers' names. It lasts from call to call."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._listings: dict[str, _Listing] = {}

    def site(self, folder: Path, root: Path, known: dict[tuple[str, Path], Site]) -> Site:
        """The site of a folder.

        Anything outside the root has the root's site. `known` spares a call a second look at a folder.
        """
        inner = outside_dependencies(folder, root) if files.inside(folder, root) else str(root)
        return self._site(inner, root, known)

    def _site(self, folder: str, root: Path, known: dict[tuple[str, Path], Site]) -> Site:
        if site := known.get((folder, root)):
            return site
        is_root = folder == str(root)
        has_more = len(folder) > len(str(root)) or _is_below_a_repositorys_top(folder)
        site = self._site(folder.rpartition("/")[0] or "/", root, known) if has_more else Site((), (), ())
        if (listing := self._listing(folder)).watched or is_root:
            stamps = tuple(map(files.stamp, listing.watched))
            state = object() if files.UNSURE in stamps else (stamps, listing.subfolders)
            site = Site((as_path(folder), *site.folders), (listing.markers, *site.markers), (state, *site.state))
        known[folder, root] = site
        return site

    def _listing(self, folder: str) -> _Listing:
        if (listing := self._listings.get(folder)) and files.unchanged(folder, listing.stamp):
            return listing
        stamp = files.stamp(folder)
        try:
            with os.scandir(folder) as found:
                entries = {entry.name: entry.is_dir() for entry in found}
        except OSError:
            entries = {}
        markers = sorted(name for name in entries if glob_matches(self._pattern, name))
        installed = [path for name, below in _HOLDING_PROGRAMS.items() if name in entries for path in (name, below)]
        if len(self._listings) >= _MAX_FOLDERS:
            self._listings.clear()
        subfolders = hash(frozenset(name for name, is_folder in entries.items() if is_folder))
        listing = _Listing(stamp, markers, [f"{folder}/{name}" for name in (*markers, *installed)], subfolders)
        self._listings[folder] = listing
        return listing


def _is_below_a_repositorys_top(folder: str) -> bool:
    if os.access(f"{folder}/.git", os.F_OK):
        return False
    while folder := folder.rpartition("/")[0]:
        if os.access(f"{folder}/.git", os.F_OK):
            return True
    return False
