"""The files of one project, and the barrier.

Once `settle` returns, every listener has heard of every write that ended before it was called. Generated code is often
imported, so ignored files are reported all the same; but an ignored folder is left alone once it proves large.
"""

import contextlib
import enum
import itertools
import logging
import os
import stat
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Final

import trio

from gateway.runtime import files, watchers
from gateway.runtime.ignore import MARKERS, RULE_FILES, IgnoreRules, is_foreign
from gateway.runtime.tasks import Signal, plain_nursery

log = logging.getLogger(__name__)

MAX_DEPTH: Final = 100
MAX_IGNORED_ENTRIES: Final = 1000
"""In one ignored folder, with all under it."""
_MAX_ALL_IGNORED_ENTRIES: Final = 10_000
_INLINE_PATHS: Final = 64
_POLL_SECONDS: Final = 2.0
"""How soon listeners hear, though nobody asks, of a change that raises no event."""


class Change(enum.IntEnum):
    """With the values of LSP's `FileChangeType`."""

    CREATED = 1
    CHANGED = 2
    DELETED = 3


Changes = dict[Path, Change]


class _Folder:
    __slots__ = ("files", "folders", "ignored_top")

    def __init__(self, ignored_top: str) -> None:
        self.ignored_top = ignored_top
        """The outermost ignored folder that holds this one, if any."""
        self.files: dict[str, int] = {}
        self.folders: set[str] = set()


class Tree:
    """The files under `root`."""

    def __init__(self, root: Path, kind: watchers.WatcherKind) -> None:
        self.root, self.kind = root, kind
        self._root = str(root)
        self._identity = _identity(self._root)
        self._watcher = watchers.choose(kind, root)
        self._ignored_entries: dict[str, int] = {}  # At most; deletions are counted only at the limit.
        self._too_large: dict[str, int | None] = {}  # With their stamps of that time.
        self._lost_track = False
        self._rules = IgnoreRules(self._root)
        self._folders: dict[str, _Folder] = {}
        self._links: dict[str, int | None] = {}  # What happens to a link's target raises no event for the link.
        self._listeners: list[tuple[Callable[[Changes], None], bool]] = []
        self._folder_changes: Changes = {}
        self._busy = True
        self._idle = Signal()

    @contextlib.contextmanager
    def listen(self, listener: Callable[[Changes], None], *, folders: bool = False) -> Iterator[None]:
        """Call `listener` with each batch of changed files, and if wanted `folders`, at a barrier or as they come."""
        self._listeners.append((listener, folders))
        try:
            yield
        finally:
            self._listeners.remove((listener, folders))

    async def settle(self) -> None:
        """The barrier."""
        if self._is_settled():
            return
        await self._idle.until(lambda: not self._busy)
        self._busy = True
        try:
            lost_track, self._lost_track = self._lost_track, True
            changes, self._lost_track = await self._collect(lost_track), False
        finally:
            self._busy = False
            self._idle.fire()
        if changes or self._folder_changes:
            both, self._folder_changes = self._folder_changes | changes, {}
            for listener, folders in list(self._listeners):
                if folders or changes:
                    listener(both if folders else changes)

    async def paths(self, wanted: Callable[[str], object]) -> list[str]:
        """The files whose name is `wanted`, ignored ones among them, after a barrier."""
        await self.settle()
        return [f"{path}/{name}" for path, folder in self._folders.items() for name in folder.files if wanted(name)]

    def ignores(self, path: Path | str) -> bool:
        folder = self._folders.get(os.path.dirname(path))
        return folder is None or bool(folder.ignored_top) or self._rules.ignores(str(path))

    def watches(self, path: Path) -> bool:
        return str(path).rpartition("/")[0] in self._folders

    def _is_settled(self) -> bool:
        """Whether a barrier would find nothing to do, as most do."""
        if self._busy or self._lost_track or self._root not in self._folders or not self._watcher.is_quiet():
            return False
        return self._identity == _identity(self._root) and not (self._links and self._changed_links())

    def _changed_links(self) -> list[str]:
        return [link for link, stamp in self._links.items() if not files.unchanged(link, stamp)]

    async def _follow(self, nursery: trio.Nursery) -> None:
        """Take up changes as they come. A failure here fails the next barrier, not whoever owns the tree."""
        await nursery.start(self._watcher.run)
        with _logged(self.root):
            self._lost_track = True
            await trio.to_thread.run_sync(self._scan, self._root, None)
            self._lost_track = False
        self._busy = False
        self._idle.fire()
        while True:
            with trio.move_on_after(_POLL_SECONDS):
                await self._watcher.wait()
            with _logged(self.root):
                await self.settle()

    async def _collect(self, lost_track: bool) -> Changes:
        # No event tells of a parent that moved, nor of a root's deletion while it is some process's working directory.
        if (identity := _identity(self._root)) != self._identity:
            self._identity, lost_track = identity, True
            if identity:
                self._watcher.renew()
                self._folder_changes[self.root] = Change.CREATED
        dirty = await self._watcher.dirty()
        if lost_track or self._root not in self._folders or any(path.endswith(RULE_FILES) for path in dirty or ()):
            dirty = None
        changes: Changes = {}
        if dirty is None:
            self._rules = IgnoreRules(self._root)
            await _to_the_end(self._scan, self._root, changes)
            return changes
        dirty.update([path.rpartition("/")[0] for path in dirty if path.endswith(MARKERS)], self._changed_links())
        if len(dirty) > _INLINE_PATHS or any(map(os.path.isdir, dirty)):
            await _to_the_end(self._visit_all, dirty, changes)
        else:
            self._visit_all(dirty, changes)
        return changes

    def _visit_all(self, paths: set[str], changes: Changes) -> None:
        for path in sorted(paths):
            if path == self._root:
                self._scan(path, changes)
            elif os.path.dirname(path) in self._folders:
                self._visit(path, changes, touched=True)

    def _scan(self, path: str, changes: Changes | None, ignored_top: str = "") -> None:
        self._watcher.add(path)  # Before the listing, so that nothing falls between the two.
        folder = self._folders.setdefault(path, _Folder(ignored_top))
        folder.ignored_top = ignored_top
        try:
            with os.scandir(path) as entries:
                names = [
                    entry.name for entry in itertools.islice(entries, MAX_IGNORED_ENTRIES + 1 if ignored_top else None)
                ]
        except OSError:
            self._drop(path, changes)
            return
        if len(names) > MAX_IGNORED_ENTRIES and ignored_top:
            self._forget(ignored_top, changes)
        for name in {*names, *folder.files, *folder.folders}:
            if path in self._folders:
                self._visit(f"{path}/{name}", changes, touched=False)

    def _visit(self, path: str, changes: Changes | None, *, touched: bool) -> None:
        """Bring one entry up to date. `touched` says that an event named it, which counts for more than its stamp."""
        parent, _, name = path.rpartition("/")
        folder = self._folders[parent]
        status, is_link = _status(path)
        mode = status.st_mode if status else 0
        is_new = status and name not in folder.files and name not in folder.folders
        if (top := folder.ignored_top) and is_new and not self._has_room(top):
            self._forget(top, changes)
            return
        if path in self._too_large and not files.unchanged(path, self._too_large[path]):
            del self._too_large[path]
        if stat.S_ISDIR(mode):
            top = top or (path if self._rules.ignores(path, "/") else "")
        if stat.S_ISDIR(mode) and self._may_enter(path, top) and not (is_link and _leads_back(path)):
            if changes is not None and name not in folder.folders:
                self._folder_changes[Path(path)] = Change.CREATED
            folder.folders.add(name)
            self._scan(path, changes, top)
        elif name in folder.folders:
            folder.folders.discard(name)
            self._drop(path, changes)
        if is_link:
            self._links[path] = status and files.stamp_of(status)
        else:
            self._links.pop(path, None)
        known = folder.files.pop(name, None)
        if status and stat.S_ISREG(mode):
            folder.files[name] = files.stamp_of(status)
            if changes is not None and (touched or known == files.UNSURE or known != folder.files[name]):
                changes.setdefault(Path(path), Change.CREATED if known is None else Change.CHANGED)
        elif changes is not None and known is not None:
            changes[Path(path)] = Change.DELETED

    def _may_enter(self, path: str, ignored_top: str) -> bool:
        if ignored_top and ignored_top not in self._folders:
            spent = sum(self._ignored_entries.values()) + len(self._too_large) * (MAX_IGNORED_ENTRIES + 1)
            if ignored_top in self._too_large or spent > _MAX_ALL_IGNORED_ENTRIES:
                return False
        return path.count("/") - self._root.count("/") <= MAX_DEPTH and not is_foreign(path)

    def _has_room(self, top: str) -> bool:
        """Count one more entry in an ignored folder."""
        if (entries := self._ignored_entries.get(top, 0)) >= MAX_IGNORED_ENTRIES:
            entries = sum(map(os.path.lexists, self._under(top)))
        self._ignored_entries[top] = entries + 1
        return entries < MAX_IGNORED_ENTRIES

    def _under(self, path: str) -> Iterator[str]:
        folder = self._folders.get(path, _Folder(""))
        yield from (f"{path}/{name}" for name in (*folder.files, *folder.folders))
        for name in folder.folders:
            yield from self._under(f"{path}/{name}")

    def _forget(self, top: str, changes: Changes | None) -> None:
        """Stop watching a folder that is still there, until a visit finds it changed."""
        self._too_large[top] = files.stamp(top)
        self._folders[os.path.dirname(top)].folders.discard(os.path.basename(top))
        self._drop(top, None)
        for found in (changes or {}, self._folder_changes):
            for path in [path for path in found if found[path] is Change.CREATED and files.inside(path, Path(top))]:
                del found[path]

    def _drop(self, path: str, changes: Changes | None) -> None:
        self._watcher.remove(path)
        folder = self._folders.pop(path, _Folder(""))
        self._ignored_entries.pop(path, None)
        for stamps in (self._links, self._too_large):
            for entry in [entry for entry in stamps if entry.rpartition("/")[0] == path]:
                del stamps[entry]
        for name in folder.folders:
            self._drop(f"{path}/{name}", changes)
        if changes is not None:
            self._folder_changes[Path(path)] = Change.DELETED
            changes.update({Path(path, name): Change.DELETED for name in folder.files})


async def _to_the_end(function: Callable[..., None], *arguments: object) -> None:
    """In a thread, and past any cancellation: events that were read must reach the listeners."""
    with trio.CancelScope(shield=True):
        await trio.to_thread.run_sync(function, *arguments)


@contextlib.contextmanager
def _logged(root: Path) -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("cannot follow the changes in %s", root)


def _identity(folder: str) -> tuple[int, int] | None:
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return status.st_dev, status.st_ino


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


@contextlib.asynccontextmanager
async def watch(root: Path, kind: watchers.WatcherKind = "auto") -> AsyncIterator[Tree]:
    """Watch a folder for the length of the block. The first barrier waits for the first walk."""
    tree = Tree(root, kind)
    async with plain_nursery() as nursery:
        nursery.start_soon(tree._follow, nursery)
        yield tree
        nursery.cancel_scope.cancel()
