"""The files that a project's code imports, directly or not, and that its tree does not watch.

They lie in libraries, in large ignored folders, or outside the root. Their changes go to the tree's listeners, at a
barrier only: an install that writes ten thousand files is taken up once.
"""

import contextlib
import logging
import os
import time
from collections.abc import AsyncIterator, Hashable, Iterable, Mapping
from pathlib import Path
from typing import Final

import trio

from gateway.runtime import files, watchers
from gateway.runtime.tasks import Signal, plain_nursery
from gateway.runtime.tree import Change, Changes, Tree
from gateway.syntax.languages import Languages
from gateway.syntax.locator import Locator

log = logging.getLogger(__name__)

_INLINE_FILES: Final = 8
_CLOCK_SLACK_NS: Final = 20_000_000


class Imported:
    def __init__(self, tree: Tree, languages: Languages, watcher: watchers.Watcher) -> None:
        self._tree, self._languages, self._watcher = tree, languages, watcher
        self._kinds = {kind for each in languages.values() if (kind := each.modules_type.locator)}
        self._envs: dict[tuple[type[Locator], Hashable], Mapping[str, str]] = {}
        self._stamps: dict[str, int | None] = {}
        """The stamp of each imported file; None for a path at which one may appear."""
        self._deleted: set[str] = set()
        self._folders: set[str] = set()
        """The folders above the imported files, which are watched."""
        self._written: set[str] = set()
        """The tree's files whose imports may have changed."""
        self._imports: dict[str, int] = {}
        """A hash of the imports of each of the tree's files that has been written."""
        self._walks_all = self._is_busy = False
        self._walked_at = time.time_ns()
        self._asked = self._answered = 0
        self._news = Signal()

    def follow(self, env: Mapping[str, str]) -> None:
        """From now on, follow imports as they resolve in a client's environment. The work starts at once."""
        if new := {key: env for kind in self._kinds if (key := (kind, kind.identity(env))) not in self._envs}:
            self._envs |= new
            self._walks_all = True
            self._asked += 1
            self._news.fire()

    def paths(self) -> list[Path]:
        """The imported files, with those that have been deleted since."""
        return [Path(path) for path, stamp in list(self._stamps.items()) if stamp is not None or path in self._deleted]

    def is_settled(self) -> bool:
        """Whether a barrier would find nothing to do."""
        is_idle = not (self._is_busy or self._walks_all or self._written)
        return is_idle and (not self._stamps or self._watcher.is_quiet())

    async def settle(self) -> None:
        """Wait until the listeners know of every write to an imported file. The tree must have settled first."""
        if not self.is_settled():
            self._asked = turn = self._asked + 1
            self._news.fire()
            await self._news.until(lambda: self._answered >= turn)

    def _note(self, changes: Changes) -> None:
        if self._envs:
            self._written.update(str(path) for path in changes if self._kind_of(path.name) and self._tree.watches(path))

    def _note_verdicts(self, paths: set[str]) -> None:
        """Plan a new walk if code has left the tree with no write, as when an ignored folder has grown large."""
        self._walks_all |= bool(self._envs) and not all(
            self._tree.watches(path) for path in paths if self._kind_of(path)
        )

    async def _run(self) -> None:
        """Catch up whenever a barrier asks. This is a task of its own, so a call that gives up loses no work."""
        while True:
            await self._news.until(lambda: self._asked > self._answered)
            asked, self._is_busy = self._asked, True
            try:
                await self._catch_up()
            except Exception:  # A plugin's locator must not end the pool.
                log.exception("cannot follow the imports in %s", self._tree.root)
            self._answered, self._is_busy = asked, False
            self._news.fire()

    async def _catch_up(self) -> None:
        changes = self._restamp(await self._watcher.dirty())
        written, self._written = self._written, set()
        since, self._walked_at = self._walked_at - _CLOCK_SLACK_NS, time.time_ns()
        walks_all, self._walks_all = self._walks_all or any(it is not Change.CHANGED for it in changes.values()), False
        if walks_all:
            start = await self._tree.paths(self._kind_of)
        else:
            start = [*(written if len(written) > _INLINE_FILES else filter(self._has_new_imports, written))]
        if start := start + [str(path) for path in changes]:
            found = await trio.to_thread.run_sync(self._walk, start, abandon_on_cancel=True)
            # A server may have read such a file, or missed it, before it was written.
            changes = {Path(path): Change.CREATED for path in found if _changed_at(path) > since} | changes
        if changes := {path: change for path, change in changes.items() if not os.path.isdir(path)}:
            self._tree.relay(changes)

    def _restamp(self, dirty: set[str] | None) -> Changes:
        if dirty is None or not dirty.isdisjoint(self._folders):  # A folder may be another one now.
            for folder in self._folders if not self._watcher.is_deaf else ():
                self._watcher.add(folder)
            suspects: Iterable[str] = list(self._stamps)
        else:
            suspects = dirty & self._stamps.keys()
        changes: Changes = {}
        for path in suspects:
            if not files.unchanged(path, before := self._stamps[path]):
                stamp = self._stamps[path] = files.stamp(path)
                self._deleted.update([path] if stamp is None else ())
                if before is None and (self._tree.watches(path) or os.path.isdir(path)):
                    del self._stamps[path]
                    self._walks_all |= os.path.isdir(path)
                elif before != files.UNSURE or stamp is None or _changed_at(path) > self._walked_at - _CLOCK_SLACK_NS:
                    changes[Path(path)] = (
                        Change.DELETED if stamp is None else Change.CHANGED if before else Change.CREATED
                    )
        return changes

    def _has_new_imports(self, path: str) -> bool:
        before, self._imports[path] = self._imports.get(path), hash(frozenset(self._imports_of(path)))
        return before != self._imports[path]

    def _walk(self, start: list[str]) -> list[str]:
        """Follow the imports of some files. Returns the files that were taken up."""
        locators = [kind(self._tree.root, env) for (kind, _), env in list(self._envs.items())]
        queue, seen, found = sorted(start), set[str](), []
        asked: set[str] = set()
        for index, importer in enumerate(queue):
            folder, kind = os.path.dirname(importer), self._kind_of(importer)
            if not index or folder != os.path.dirname(queue[index - 1]):
                asked = set()
            asked.update(new := set(self._imports_of(importer)) - asked)
            located = {path for it in locators if type(it) is kind for each in new for path in it.locate(folder, each)}
            for path in sorted(filter(self._is_ours, located - seen)):
                seen.add(path)
                if path not in self._stamps and self._take_up(path):
                    found.append(path)
                queue += [path] if self._stamps.get(path) is not None else []
        return found

    def _is_ours(self, path: str) -> bool:
        """Whether to watch a path here: the tree does not, or it is a missing folder, which may grow too large."""
        if "\0" in path:
            return False
        return not self._tree.watches(path) or not ("." in path.rpartition("/")[2] or os.path.exists(path))

    def _take_up(self, path: str) -> bool:
        """Watch a path and the folders above it. Returns whether there is such a file."""
        folder = path
        while (folder := folder.rpartition("/")[0]) and folder not in self._folders:
            self._folders.add(folder)
            self._watcher.add(folder)
            if folder == str(self._tree.root):  # What happens above that is the tree's affair.
                break
        if os.path.isdir(path):
            return False
        self._stamps[path] = files.stamp(path)
        return self._stamps[path] is not None

    def _imports_of(self, path: str) -> Iterable[str]:
        with contextlib.suppress(files.UnreadableFile):
            if kind := self._kind_of(path):
                return kind.imports(path, files.read_bytes(path)[0])
        return ()

    def _kind_of(self, path: str) -> type[Locator] | None:
        return self._languages.of(path.rpartition("/")[2]).modules_type.locator


def _changed_at(path: str) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0


@contextlib.asynccontextmanager
async def open_imported(tree: Tree, languages: Languages) -> AsyncIterator[Imported]:
    watcher = watchers.for_scattered_folders(tree.kind)
    imported = Imported(tree, languages, watcher)
    tree._listen_to_verdicts(imported._note_verdicts)
    async with plain_nursery() as nursery:
        await nursery.start(watcher.run)
        nursery.start_soon(imported._run)
        with tree.listen(imported._note):
            yield imported
        nursery.cancel_scope.cancel()
