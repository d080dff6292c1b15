"""The files of one project, and the barrier.

Once `settle` returns, every listener has heard of every write that ended before it was called. Ignored folders are
never entered. An ignored file in a watched folder is reported all the same, since generated code is often imported.
"""

import contextlib
import enum
import os
import stat
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Final

import trio

from gateway.runtime import files, watchers
from gateway.runtime.ignore import RULE_FILES, IgnoreRules
from gateway.runtime.tasks import Signal, plain_nursery

_INLINE_PATHS: Final = 64


class Change(enum.IntEnum):
    """With the values of LSP's `FileChangeType`."""

    CREATED = 1
    CHANGED = 2
    DELETED = 3


Changes = dict[Path, Change]


class _Folder:
    __slots__ = ("files", "folders")

    def __init__(self) -> None:
        self.files: dict[str, int] = {}
        self.folders: set[str] = set()


class Tree:
    """The files under `root`."""

    def __init__(self, root: Path, watcher: watchers.Watcher) -> None:
        self.root = root
        self._root = str(root)
        self._watcher = watcher
        self._rules = IgnoreRules(self._root)
        self._folders: dict[str, _Folder] = {}
        self._links: set[str] = set()  # A write to the target of a linked file raises no event for the link.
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
        await self._idle.until(lambda: not self._busy)
        self._busy = True
        try:
            with trio.CancelScope(shield=True):  # Events that were read must reach the listeners.
                changes = await self._collect()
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

    def ignores(self, path: Path) -> bool:
        return not self.watches(path) or self._rules.ignores(str(path))

    def watches(self, path: Path) -> bool:
        return os.path.dirname(path) in self._folders

    def _start(self) -> None:
        self._scan(self._root, None)

    async def _collect(self) -> Changes:
        dirty = await self._watcher.dirty()
        if self._root not in self._folders or any(os.path.basename(path) in RULE_FILES for path in dirty or ()):
            dirty = None
        changes: Changes = {}
        if dirty is None:
            self._rules = IgnoreRules(self._root)
            await trio.to_thread.run_sync(self._scan, self._root, changes)
            return changes
        for link in self._links:
            folder, name = os.path.split(link)
            if not files.unchanged(link, self._folders[folder].files.get(name)):
                dirty.add(link)
        if len(dirty) > _INLINE_PATHS or any(map(os.path.isdir, dirty)):
            await trio.to_thread.run_sync(self._visit_all, dirty, changes)
        else:
            self._visit_all(dirty, changes)
        return changes

    def _visit_all(self, paths: set[str], changes: Changes) -> None:
        for path in sorted(paths):
            if path == self._root:
                self._scan(path, changes)
            elif os.path.dirname(path) in self._folders:
                self._visit(path, changes, touched=True)

    def _scan(self, path: str, changes: Changes | None) -> None:
        self._watcher.add(path)  # Before the listing, so that nothing falls between the two.
        folder = self._folders.setdefault(path, _Folder())
        try:
            names = os.listdir(path)
        except OSError:
            self._drop(path, changes)
            return
        for name in {*names, *folder.files, *folder.folders}:
            self._visit(f"{path}/{name}", changes, touched=False)

    def _visit(self, path: str, changes: Changes | None, *, touched: bool) -> None:
        """Bring one entry up to date. `touched` says that an event named it, which counts for more than its stamp."""
        parent, _, name = path.rpartition("/")
        folder = self._folders[parent]
        status, is_link = _status(path)
        mode = status.st_mode if status else 0
        if stat.S_ISDIR(mode) and not self._rules.skips_folder(path) and not (is_link and _leads_back(path)):
            if changes is not None and name not in folder.folders:
                self._folder_changes[Path(path)] = Change.CREATED
            folder.folders.add(name)
            self._scan(path, changes)
        elif name in folder.folders:
            folder.folders.discard(name)
            self._drop(path, changes)
        if is_link and not stat.S_ISDIR(mode):
            self._links.add(path)
        else:
            self._links.discard(path)
        known = folder.files.pop(name, None)
        if status and stat.S_ISREG(mode):
            folder.files[name] = files.stamp_of(status)
            if changes is not None and (touched or known == files.UNSURE or known != folder.files[name]):
                changes.setdefault(Path(path), Change.CREATED if known is None else Change.CHANGED)
        elif changes is not None and known is not None:
            changes[Path(path)] = Change.DELETED

    def _drop(self, path: str, changes: Changes | None) -> None:
        self._watcher.remove(path)
        folder = self._folders.pop(path, _Folder())
        self._links = {link for link in self._links if os.path.dirname(link) != path}
        for name in folder.folders:
            self._drop(f"{path}/{name}", changes)
        if changes is not None:
            self._folder_changes[Path(path)] = Change.DELETED
            changes.update({Path(path, name): Change.DELETED for name in folder.files})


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
    watcher = watchers.choose(kind, root)
    tree = Tree(root, watcher)

    async def follow() -> None:
        await nursery.start(watcher.run)
        await trio.to_thread.run_sync(tree._start)
        tree._busy = False
        tree._idle.fire()
        while True:
            await watcher.wait()
            await tree.settle()

    async with plain_nursery() as nursery:
        nursery.start_soon(follow)
        yield tree
        nursery.cancel_scope.cancel()
