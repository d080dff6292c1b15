"""The folders and files under a root as they were last seen, and the walk that brings them up to date.

Generated code is often imported, so ignored files are kept too. But once an ignored folder proves large, only what git
tracks in it is kept.
"""

import enum
import itertools
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

from gateway.runtime import files
from gateway.runtime.ignore import ignores_itself, is_cache, is_foreign
from gateway.runtime.project_files import Checkout, Verdicts
from gateway.runtime.watchers import Watcher

MAX_DEPTH: Final = 100
MAX_IGNORED_ENTRIES: Final = 1000
"""The most entries that are kept of one ignored folder, counting all under it."""
_MAX_ALL_IGNORED_ENTRIES: Final = 10_000


class Change(enum.IntEnum):
    """The kind of change to a file. The values are those of LSP's `FileChangeType`."""

    CREATED = 1
    CHANGED = 2
    DELETED = 3


Changes = dict[Path, Change]


class Findings:
    """The changes that have been found since listeners were last told."""

    def __init__(self) -> None:
        self.files: Changes = {}
        self.folders: Changes = {}
        self.rejudged: set[str] = set()
        """Files that may have joined or left the project with no write."""


class _Cause(enum.Enum):
    """Why an entry is visited."""

    EVENT = enum.auto()  # The entry was written, whatever its stamp says.
    SCAN = enum.auto()  # The entry may have been written.
    RULES = enum.auto()  # Only whether it is ignored is in question. A write to a known file would come as an event.


class _Folder:
    __slots__ = ("files", "folders", "ignored_top", "verdicts")

    def __init__(self, verdicts: Verdicts) -> None:
        self.verdicts = verdicts
        self.ignored_top = ""
        """The outermost ignored folder that holds this one, if any."""
        self.files: dict[str, int] = {}
        self.folders: set[str] = set()


class Walk:
    """The known folders and files under a root. Only `update` changes them, and only one update runs at a time."""

    def __init__(self, root: str, watcher: Watcher) -> None:
        self._root, self._watcher = root, watcher
        self.folders: dict[str, _Folder] = {}
        self.checkouts: dict[str, Checkout] = {}
        self.links: dict[str, int | None] = {}  # What happens to a link's target raises no event for the link.
        self.found: Findings | None = None  # None during the first walk, which nobody is told of.
        # An upper bound for each ignored folder. Deletions are subtracted only once it reaches the limit.
        self._ignored_entries: dict[str, int] = {}
        # The ignored folders that proved too large, with their stamps of that time.
        self._too_large: dict[str, int | None] = {}
        # Deleted entries, whose verdicts are kept until the listeners have asked.
        self._gone: list[tuple[_Folder, str]] = []

    def ignores(self, path: str) -> bool:
        parent, _, name = path.rpartition("/")
        if (folder := self.folders.get(parent)) is None:
            return True
        return name not in folder.verdicts.tracked and (bool(folder.ignored_top) or folder.verdicts.match(name))

    def watches(self, path: str) -> bool:
        parent, _, name = path.rpartition("/")
        return (folder := self.folders.get(parent)) is not None and self._keeps(folder, name)

    def stamps_in(self, folder: str) -> list[tuple[str, int]]:
        """The files of a folder with their last known stamps. A file that was too new for a stamp then gets one now."""
        known = self.folders[folder].files if folder in self.folders else {}
        for name in [name for name, stamp in known.items() if stamp == files.UNSURE and not self._watcher.is_deaf]:
            known[name] = files.stamp(f"{folder}/{name}") or files.UNSURE
        return [(f"{folder}/{name}", stamp) for name, stamp in known.items() if stamp != files.UNSURE]

    def is_slow(self, path: str) -> bool:
        """Whether a visit to this path may list a folder or run git."""
        parent, _, name = path.rpartition("/")
        folder = self.folders.get(parent)
        needs_git = folder is not None and not folder.ignored_top and folder.verdicts.needs_git(name)
        return os.access(path, os.F_OK) if needs_git else os.path.isdir(path)

    def update(self, written: set[str], new_rules: Iterable[str] = (), outdated: Iterable[Checkout] = ()) -> None:
        """Bring the walk up to date.

        It visits the paths that events named, the folders whose ignore files changed, and those that git now judges
        differently.
        """
        for folder, name in self._gone:
            if name not in folder.files and name not in folder.folders:
                folder.verdicts.forget(name)
        self._gone.clear()
        try:
            in_question = set(new_rules).union(*(checkout.refresh() for checkout in outdated))
            for paths, cause in ((in_question, _Cause.RULES), (written, _Cause.EVENT)):
                for path in sorted(paths):
                    if path == self._root:
                        self._scan(path, cause, self._checkout_at(path))
                    elif os.path.dirname(path) in self.folders:
                        self._visit(path, cause)
            if self.found:
                self.found.rejudged |= in_question
        finally:
            for checkout in self.checkouts.values():
                checkout.rest()

    def _scan(self, path: str, cause: _Cause, checkout: Checkout, top: str = "", anew: bool = False) -> None:
        """Visit a folder's entries.

        `top` is the ignored folder that holds it. `anew` says that ignore rules above it have changed.
        """
        self._watcher.add(path)  # Watch before reading, so that no write falls between the two.
        folder = self.folders.get(path)
        if folder is None or anew or not folder.verdicts.is_current(checkout):
            outer = self.folders.get(os.path.dirname(path))
            verdicts, anew = Verdicts(path, checkout, outer.verdicts if outer else None), True
            folder = self.folders.setdefault(path, _Folder(verdicts))
            folder.verdicts = verdicts
        if not top and path != self._root and folder.verdicts.has_rule_file and ignores_itself(path):
            top = path
        if self.found and (anew or top != folder.ignored_top):
            self.found.rejudged.update(f"{path}/{name}" for name in folder.files)
        if top != path:
            self._too_large.pop(path, None)
            self._ignored_entries.pop(path, None)
        elif folder.ignored_top != top and not self._may_try(top):
            self._too_large[top] = files.stamp(top)
        folder.ignored_top = top
        try:
            names = self._list(path, folder)
        except OSError:
            self._drop(path)
            return
        cause = _Cause.SCAN if cause is _Cause.EVENT else cause
        for name in {*names, *folder.files, *folder.folders}:
            if path in self.folders:
                self._visit(f"{path}/{name}", cause, anew)
        if path == checkout.path:
            checkout.rest()

    def _list(self, path: str, folder: _Folder) -> Iterable[str]:
        """The names that are worth a visit."""
        if (top := folder.ignored_top) not in self._too_large:
            with os.scandir(path) as listing:
                entries = list(itertools.islice(listing, MAX_IGNORED_ENTRIES + 1 if top else None))
            if not top:
                folder.verdicts.learn(entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in entries)
            if not top or len(entries) <= MAX_IGNORED_ENTRIES:
                return [entry.name for entry in entries]
            self._give_up(top)
        return [name.rstrip("/") for name in folder.verdicts.tracked]

    def _visit(self, path: str, cause: _Cause, anew: bool = False) -> None:
        """Bring one entry up to date."""
        parent, _, name = path.rpartition("/")
        folder = self.folders[parent]
        if top := folder.ignored_top:
            is_new = name not in folder.files and name not in folder.folders
            if is_new and top not in self._too_large and os.access(path, os.F_OK) and not self._has_room(top):
                self._give_up(top)
            if not self._keeps(folder, name):
                self._let_go(folder, path)
                return
        if cause is _Cause.RULES and name in folder.files:
            if not top:
                folder.verdicts.learn([name])
            return
        status, is_link = _status(path)
        mode = status.st_mode if status else 0
        if path in self._too_large and not files.unchanged(path, self._too_large[path]):
            del self._too_large[path]
        if not status and (name in folder.files or name in folder.folders):
            self._gone.append((folder, name))
        if stat.S_ISDIR(mode) and (place := self._place_of(path, folder, is_link)):
            if self.found and name not in folder.folders:
                self.found.folders[Path(path)] = Change.CREATED
            folder.folders.add(name)
            self._scan(path, cause, *place, anew)
        elif name in folder.folders:
            folder.folders.discard(name)
            self._drop(path, is_gone=path not in self._too_large)
        if is_link:
            self.links[path] = status and files.stamp_of(status)
        else:
            self.links.pop(path, None)
        known = folder.files.get(name)
        if status and stat.S_ISREG(mode):
            if not top and folder.verdicts.needs_git(name):
                folder.verdicts.learn([name])
            # The name is interned, since the checkout holds the same string.
            stamp = folder.files[sys.intern(name)] = files.stamp_of(status)
            if self.found and known is None:
                self.found.files[Path(path)] = Change.CREATED
            elif self.found and (cause is _Cause.EVENT or known == files.UNSURE or known != stamp):
                self.found.files.setdefault(Path(path), Change.CHANGED)
        elif known is not None:
            del folder.files[name]
            if self.found:
                self.found.files[Path(path)] = Change.DELETED

    def _place_of(self, path: str, parent: _Folder, is_link: bool) -> tuple[Checkout, str] | None:
        """The checkout of a subfolder, and the ignored folder that holds it. None if it is not to be entered."""
        name, verdicts = os.path.basename(path), parent.verdicts
        holds_tracked = path in verdicts.checkout.tracked
        if path.count("/") - self._root.count("/") > MAX_DEPTH or is_foreign(path) or (is_link and _leads_back(path)):
            return None
        if not holds_tracked and is_cache(path):
            return None
        stands_alone = is_link or (not holds_tracked and os.access(f"{path}/.git", os.F_OK))
        if stands_alone and name in verdicts.tracked:  # A submodule or a tracked link, which no rule can hide.
            return self._checkout_at(path), ""
        top = parent.ignored_top or (path if verdicts.match_folder(name, is_link=is_link) else "")
        if stands_alone and not top:
            return self._checkout_at(path), ""
        self._close_checkout(path)
        is_left_alone = top in self._too_large or (top == path and top not in self.folders and not self._may_try(top))
        return None if is_left_alone and not holds_tracked else (verdicts.checkout, top)

    def _checkout_at(self, path: str) -> Checkout:
        if path not in self.checkouts or self.checkouts[path].real_path != os.path.realpath(path):
            self._close_checkout(path)
            self.checkouts[path] = Checkout(path, self._watcher)
        return self.checkouts[path]

    def _close_checkout(self, path: str) -> None:
        if checkout := self.checkouts.pop(path, None):
            checkout.close()

    def _keeps(self, folder: _Folder, name: str) -> bool:
        return folder.ignored_top not in self._too_large or not folder.verdicts.tracked.isdisjoint((name, f"{name}/"))

    def _may_try(self, top: str) -> bool:
        """Whether there is room for an ignored folder that has not been entered."""
        spent = sum(self._ignored_entries.values()) + len(self._too_large) * (MAX_IGNORED_ENTRIES + 1)
        return top not in self._too_large and spent <= _MAX_ALL_IGNORED_ENTRIES

    def _has_room(self, top: str) -> bool:
        """Count one more entry in an ignored folder, and return whether the folder is still within the limit."""
        if (entries := self._ignored_entries.get(top, 0)) >= MAX_IGNORED_ENTRIES:
            entries = sum(os.path.lexists(path) for _, path in self._under(top))
        self._ignored_entries[top] = entries + 1
        return entries < MAX_IGNORED_ENTRIES

    def _under(self, path: str) -> Iterator[tuple[_Folder, str]]:
        if folder := self.folders.get(path):
            yield from ((folder, f"{path}/{name}") for name in (*folder.files, *folder.folders))
            for name in folder.folders:
                yield from self._under(f"{path}/{name}")

    def _give_up(self, top: str) -> None:
        """Keep only the tracked files of an ignored folder, until a visit finds the folder changed."""
        self._too_large[top] = files.stamp(top)
        self._ignored_entries.pop(top, None)
        for folder, path in list(self._under(top)):
            if not self._keeps(folder, os.path.basename(path)):
                self._let_go(folder, path)
        # A folder that ignores itself stays watched, so that a change to its `.gitignore` is seen.
        if not self.folders[top].verdicts.tracked and not ignores_itself(top):
            self._let_go(self.folders[os.path.dirname(top)], top)

    def _let_go(self, parent: _Folder, path: str) -> None:
        """Stop watching an entry that is still there."""
        name = os.path.basename(path)
        self.links.pop(path, None)
        if parent.files.pop(name, None) is not None and self.found:
            self.found.rejudged.add(path)
            _withdraw_creation(self.found.files, path)
        if name in parent.folders:
            parent.folders.discard(name)
            self._drop(path, is_gone=False)

    def _drop(self, path: str, *, is_gone: bool = True) -> None:
        self._watcher.remove(path)
        self._close_checkout(path)
        self._ignored_entries.pop(path, None)
        for stamps in (self.links, self._too_large):
            for entry in [entry for entry in stamps if entry.rpartition("/")[0] == path]:
                del stamps[entry]
        if (folder := self.folders.pop(path, None)) is None:
            return
        for name in folder.folders:
            self._drop(f"{path}/{name}", is_gone=is_gone)
        if self.found and is_gone:
            self.found.folders[Path(path)] = Change.DELETED
            self.found.files.update({Path(path, name): Change.DELETED for name in folder.files})
        elif self.found:
            _withdraw_creation(self.found.folders, path)
            for name in list(folder.files):
                self._let_go(folder, f"{path}/{name}")


def _withdraw_creation(changes: Changes, path: str) -> None:
    if changes.get(Path(path)) is Change.CREATED:
        del changes[Path(path)]


def _status(path: str) -> tuple[os.stat_result | None, bool]:
    """What a path leads to, and whether it is a symlink."""
    is_link = False
    try:
        status = os.lstat(path)
        is_link = stat.S_ISLNK(status.st_mode)
        return os.stat(path) if is_link else status, is_link
    except OSError:
        return None, is_link


def _leads_back(link: str) -> bool:
    target = Path(link).resolve()
    return any(files.inside(parent.resolve(), target) for parent in Path(link).parents)
