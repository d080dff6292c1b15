"""The files of one project, and the barrier that makes sure that every write to them has been seen.

Once `settle` returns, every listener has heard of every write that ended before it was called, and `ignores` agrees
with git. Ignored files are reported too, unless they lie in a large ignored folder.
"""

import contextlib
import logging
import os
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Final

import trio

from gateway.runtime import files, watchers
from gateway.runtime.ignore import MARKERS, NEVER_SOURCE, RULE_FILES
from gateway.runtime.tasks import Signal, plain_nursery
from gateway.runtime.walk import Change, Changes, Findings, Walk

__all__ = ["Change", "Changes", "Tree", "watch"]

log = logging.getLogger(__name__)

_INLINE_PATHS: Final = 64
_POLL_SECONDS: Final = 2.0
"""How often to look for changes that raise no event, while nobody calls `settle`."""
_AUDITED: Final = 200
_LATE_EVENT_SECONDS: Final = 0.5


class Tree:
    """The files under `root`."""

    def __init__(self, root: Path, kind: watchers.WatcherKind) -> None:
        self.root, self.kind = root, kind
        self._root = str(root)
        self._identity = _identity(self._root)
        self._watcher = watchers.choose(kind, root)
        self._walk = Walk(self._root, self._watcher)
        self._lost_track = False
        self._listeners: list[tuple[Callable[[Changes], None], bool]] = []
        self._verdict_listeners: list[Callable[[set[str]], None]] = []
        self._unaudited: list[str] = []
        self._busy = True
        self._idle = Signal()

    @contextlib.contextmanager
    def listen(self, listener: Callable[[Changes], None], *, folders: bool = False) -> Iterator[None]:
        """Call `listener` with each batch of changed files, and of changed folders if `folders` is set.

        Batches come at a barrier, or as the events do.
        """
        self._listeners.append((listener, folders))
        try:
            yield
        finally:
            self._listeners.remove((listener, folders))

    async def settle(self) -> None:
        """The barrier: return once every listener has heard of every write so far."""
        if self._is_settled():
            return
        await self._idle.until(lambda: not self._busy)
        self._busy = True
        try:
            lost_track, self._lost_track = self._lost_track, True
            await self._collect(lost_track)
            self._lost_track = False
        finally:
            self._busy = False
            self._idle.fire()
        found, self._walk.found = self._walk.found or Findings(), Findings()
        if found.rejudged:
            for verdict_listener in self._verdict_listeners:
                verdict_listener(found.rejudged)
        if both := found.folders | found.files:
            for listener, folders in list(self._listeners):
                if folders or found.files:
                    listener(both if folders else found.files)

    def relay(self, changes: Changes) -> None:
        """Tell the listeners of changes to files that someone else watches."""
        for listener, _ in list(self._listeners):
            listener(changes)

    async def paths(self, wanted: Callable[[str], object]) -> list[str]:
        """The files whose name passes `wanted`, including ignored ones. It passes a barrier first."""
        await self.settle()
        folders = self._walk.folders
        return [f"{path}/{name}" for path, folder in folders.items() for name in folder.files if wanted(name)]

    async def missing(self, wanted: Callable[[str], object]) -> list[str]:
        """The tracked files that a sparse checkout leaves off the disk, if their name passes `wanted`.

        It passes a barrier first.
        """
        await self.settle()
        skipped = (path for checkout in self._walk.checkouts.values() for path in checkout.skipped)
        return [
            path
            for path in skipped
            if wanted(path.rpartition("/")[2])
            and NEVER_SOURCE.isdisjoint(path[len(self._root) :].split("/"))
            and not (self._walk.watches(path) and os.path.lexists(path))
        ]

    async def links(self) -> list[Path]:
        """The symlinks under the root, after a barrier."""
        await self.settle()
        return sorted(map(Path, self._walk.links))

    async def doubts(self) -> list[str]:
        """Why files may be left out, after a barrier: a sentence for each repository where git does not answer."""
        await self.settle()
        return [checkout.doubt for checkout in self._walk.checkouts.values() if checkout.doubt]

    def ignores(self, path: Path | str) -> bool:
        """Whether a file is not one of the project's, as of the last barrier.

        While a listener hears of a deletion, the deleted file keeps its old verdict. Git is not asked about any other
        file that does not exist: such a file counts as ignored if its folder is.
        """
        return self._walk.ignores(str(path))

    def watches(self, path: Path | str) -> bool:
        """Whether listeners hear of a write to this file."""
        return self._walk.watches(str(path))

    def _listen_to_verdicts(self, listener: Callable[[set[str]], None]) -> None:
        """From now on, call `listener` with the paths for which `ignores` may have changed though nobody wrote them."""
        self._verdict_listeners.append(listener)

    def _is_settled(self) -> bool:
        """Whether a barrier would find nothing to do, as most do."""
        if self._busy or self._lost_track or self._root not in self._walk.folders or not self._watcher.is_quiet():
            return False
        return self._identity == _identity(self._root) and not (self._walk.links and self._changed_links())

    def _changed_links(self) -> list[str]:
        return [link for link, stamp in self._walk.links.items() if not files.unchanged(link, stamp)]

    async def _follow(self, nursery: trio.Nursery) -> None:
        """Take up changes as they come. A failure here fails the next barrier, not whoever owns the tree."""
        await nursery.start(self._watcher.run)
        with _logged(self.root):
            self._lost_track = True
            await trio.to_thread.run_sync(self._walk.update, {self._root})
            self._lost_track = False
        self._walk.found = Findings()
        self._busy = False
        self._idle.fire()
        while True:
            with trio.move_on_after(_POLL_SECONDS) as silence:
                await self._watcher.wait()
            with _logged(self.root):
                await self.settle()
                if silence.cancelled_caught and not self._watcher.is_deaf:
                    await self._audit()

    async def _audit(self) -> None:
        """Compare the next few files with their stamps.

        If one has changed and no event comes, the watcher cannot be trusted.
        """
        if self._busy:
            return
        self._unaudited = self._unaudited or list(self._walk.folders)
        stamps: list[tuple[str, int]] = []
        while self._unaudited and len(stamps) < _AUDITED:
            stamps += self._walk.stamps_in(self._unaudited.pop())
        if changed := [(path, stamp) for path, stamp in stamps if not files.unchanged(path, stamp)]:
            await trio.sleep(_LATE_EVENT_SECONDS)
            await self.settle()
            for path, stamp in changed:
                if (path, stamp) in self._walk.stamps_in(os.path.dirname(path)):
                    self._watcher.distrust(f"{path} has changed with no event")
                    return

    async def _collect(self, lost_track: bool) -> None:
        walk = self._walk
        assert walk.found is not None
        # No event tells of a parent that moved, nor of a root's deletion while it is some process's working directory.
        if (identity := _identity(self._root)) != self._identity:
            self._identity, lost_track = identity, True
            if identity:
                self._watcher.renew()
                walk.found.folders[self.root] = Change.CREATED
        dirty = await self._watcher.dirty()
        suspect = self._watcher.guards_stirred() or lost_track
        outdated = [checkout for checkout in walk.checkouts.values() if checkout.is_outdated(suspect)]
        if dirty is None or lost_track or self._root not in walk.folders:
            dirty = {self._root}
        new_rules = {os.path.dirname(path) for path in dirty if path.endswith(RULE_FILES)}
        dirty.update([os.path.dirname(path) for path in dirty if path.endswith(MARKERS)], self._changed_links())
        if outdated or new_rules or len(dirty) > _INLINE_PATHS or any(map(walk.is_slow, dirty)):
            await _to_the_end(walk.update, dirty, new_rules, outdated)
        else:
            walk.update(dirty)


async def _to_the_end(function: Callable[..., None], *arguments: object) -> None:
    """Run `function` in a thread, shielded from cancellation. Events that were read must reach the listeners."""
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


@contextlib.asynccontextmanager
async def watch(root: Path, kind: watchers.WatcherKind = "auto") -> AsyncIterator[Tree]:
    """Watch a folder for the length of the block. The first barrier waits for the first walk."""
    tree = Tree(root, kind)
    async with plain_nursery() as nursery:
        nursery.start_soon(tree._follow, nursery)
        yield tree
        nursery.cancel_scope.cancel()
