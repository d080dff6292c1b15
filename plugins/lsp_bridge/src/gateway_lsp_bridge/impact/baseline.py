"""A baseline: one project's files as they were at a commit or at a moment, and how they differ from that now.

Git is asked what differs only once. From then on the files that are written are compared, so it costs nothing to learn
that none was. Nothing is ever written to the repository.
"""

import contextlib
import json
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import BinaryIO, Final

import msgspec
import trio

from gateway.api import GatewayError, Language, Workspace, Writes
from gateway_lsp_bridge.impact import git_changes, settings_and_locks, versions
from gateway_lsp_bridge.impact.dependents import Changed
from gateway_lsp_bridge.impact.import_graph import declares_globals
from gateway_lsp_bridge.impact.versions import Kept, Stamp, Store, Version

_MAX_IGNORED_BYTES: Final = 32 << 20
_MAX_OWN_BYTES: Final = 1 << 30
_MAX_PARSED: Final = 200
_INLINE_FILES: Final = 16


class _Saved(msgspec.Struct):
    """The first line of a saved baseline, as JSON. The contents of the `kept` files follow it."""

    commit: str
    began: float
    installed: float
    kept: dict[str, Kept]
    stamps: dict[str, Stamp | None]


class Baseline:
    """A project's earlier state.

    Make one with `of_commit` or `of_tree`. Made directly, it is the empty project, in which everything is new.
    """

    def __init__(self, root: Path, commit: str = "") -> None:
        self.root, self.commit = root, commit
        self.changed = Changed()
        """The files that differ from the baseline, as of the last `update`."""
        self.is_opaque = False
        """Whether git cannot list what differs, so that any file may.

        That happens when a symlink leads to another folder.
        """
        self._store = Store()
        self._old: dict[Path, Version] = {}
        """The baseline's version of some files. For any other file, git is asked."""
        self._began = self._seen = time.time()
        """A file that git does not hold counts as changed if it was written after this time."""
        self._installed = self._began
        """A library's file counts as changed if it was written after this time."""
        self._is_surveyed = False
        self._unwatched: dict[Path, object] = {}
        """The state of the files whose changes raise no event here: unsaved files, and those beside the root."""
        self._had_globals: dict[Path, bool] = {}

    @classmethod
    async def of_commit(cls, workspace: Workspace, root: Path, commit: str) -> "Baseline":
        """The baseline at a commit. Files that git does not hold are taken as they were when the work began.

        The work began when the client connected or the gateway began to watch, whichever was first, but not before the
        commit. An earlier change shows that it began earlier: any file's change for generated code, and a lock file's
        for libraries.
        """
        self, committed = cls(root, commit), await git_changes.time_of(workspace, root, commit)
        witnessed = max(committed, min(workspace.client.arrived, (await workspace.written(root, 0)).began))
        changed = await git_changes.changed_files(workspace, root, commit) or []
        locks = [path for path in changed if settings_and_locks.is_lock(workspace, root, path.name)]
        self._installed = committed if await git_changes.blobs(workspace, root, commit, locks) else witnessed
        self._began = max(committed, min([witnessed, *map(_written_at, changed)]))
        written = await workspace.written(root, self._began)
        ignored = await self._ignored_inputs(workspace)
        later = {*written.paths, *(path for path in ignored if _written_at(path) > self._began)}
        await self._keep([path for path in ignored if path not in later], _MAX_IGNORED_BYTES)
        self._old |= {path: None if path in written.born else Stamp() for path in later.intersection(ignored)}
        return self

    @classmethod
    async def of_tree(cls, workspace: Workspace, root: Path) -> "Baseline":
        """The baseline of the files as they are now, with uncommitted and ignored files, and editors' unsaved texts."""
        self = cls(root)
        self._began = self._installed = (await workspace.written(root, self._began)).until
        own = None
        with contextlib.suppress(GatewayError):
            commit = await git_changes.commit_of(workspace, root, "HEAD")
            await git_changes.time_of(workspace, root, commit)
            if (own := await git_changes.changed_files(workspace, root, commit)) is not None:
                own += await git_changes.changed_outside(workspace, root, commit)
                self.commit = commit
        await self._keep(own or [] if self.commit else map(Path, await workspace.listing(root)), _MAX_OWN_BYTES)
        await self._keep(await self._ignored_inputs(workspace), _MAX_IGNORED_BYTES)
        self._old |= {path: self._store.keep(data) for path, data in self._unsaved(workspace).items()}
        return self

    @classmethod
    async def of_saved(cls, workspace: Workspace, root: Path, file: BinaryIO) -> "Baseline":
        """The baseline that `save` wrote. Raises `ValueError` if the file is damaged, `GatewayError` if git lost it."""
        saved = msgspec.convert(json.loads(file.readline()), _Saved)
        self = cls(root, saved.commit)
        self._began, self._installed = saved.began, saved.installed
        self._old = {Path(path): version for each in (saved.kept, saved.stamps) for path, version in each.items()}
        length = await trio.to_thread.run_sync(self._store.load, file)
        if any(each.offset + each.length > length for each in saved.kept.values()):
            raise ValueError("it is cut short")
        if self.commit:
            await git_changes.time_of(workspace, root, self.commit)
        # Neither git nor a watcher can tell of the ignored files that have appeared since.
        later = (path for path in await self._ignored_inputs(workspace) if _written_at(path) > self._began)
        self._old = dict.fromkeys(later) | self._old
        return self

    def save(self, file: BinaryIO) -> None:
        """Write a baseline that has had no `update` yet, for another process to go on with. It blocks."""
        kept = {str(path): each for path, each in self._old.items() if isinstance(each, Kept)}
        stamps = {str(path): each for path, each in self._old.items() if isinstance(each, Stamp | None)}
        saved = _Saved(self.commit, self._began, self._installed, kept, stamps)
        file.write(json.dumps(msgspec.to_builtins(saved)).encode() + b"\n")  # msgspec refuses a name that is not UTF-8.
        self._store.save(file)

    def was_absent(self, path: Path) -> bool:
        """Whether a changed file did not exist at the baseline."""
        return self._old[path] is None

    def lost(self) -> list[Path]:
        """The changed files whose old content nobody has."""
        return [path for path in self.changed.paths() if not versions.is_available(self._old[path])]

    async def contents(self, workspace: Workspace, paths: Iterable[Path]) -> dict[Path, bytes | None]:
        """The old contents of some changed files, unless they are lost. A file that did not exist has None."""
        return await self._store.contents(workspace, {path: self._old[path] for path in paths})

    async def is_current(self, workspace: Workspace) -> bool:
        """Whether nothing that matters has been written since the last `update`."""
        written = await workspace.written(self.root, self._seen)
        return written.began <= self._seen and not await self._sorted(workspace, written.paths)

    async def update(self, workspace: Workspace) -> Changed | None:
        """Bring `changed` up to date. Returns what was written since the last update; None if anything may have been.

        If an update is cancelled or fails, the next one does all of its work.
        """
        written = await workspace.written(self.root, self._seen)
        unsaved = self._unsaved(workspace)
        beside = await git_changes.changed_outside(workspace, self.root, self.commit) if self.commit else []
        unwatched: dict[Path, object] = {path: versions.stamp(path) for path in beside} | dict(unsaved)
        paths = written.paths + [path for path, _ in unwatched.items() ^ self._unwatched.items()]
        fresh, is_opaque = await self._sorted(workspace, paths), self.is_opaque
        if is_survey := not self._is_surveyed or written.began > self._seen or (is_opaque and bool(fresh)):
            written = await workspace.written(self.root, self._began)
            own = await self._listed(workspace)
            is_opaque = own is None
            libraries = [path for path in await workspace.imported(self.root) if _written_at(path) > self._installed]
            paths = [*(own or ()), *self._old, *unwatched, *written.paths, *libraries]
            fresh = await self._sorted(workspace, paths, own or ())
        if fresh or is_survey:
            self.changed = await self._compared(workspace, fresh, written, unsaved)
        self._seen, self._unwatched, self._is_surveyed, self.is_opaque = written.until, unwatched, True, is_opaque
        fresh.had_globals = self.changed.only(fresh.own).had_globals
        return None if is_survey else fresh

    async def _listed(self, workspace: Workspace) -> list[Path] | None:
        """The project's files that may differ from the commit; all of them if there is no commit."""
        if self.commit:
            return await git_changes.changed_files(workspace, self.root, self.commit)
        return list(map(Path, await workspace.listing(self.root)))

    async def _compared(
        self, workspace: Workspace, fresh: Changed, written: Writes, unsaved: Mapping[Path, bytes]
    ) -> Changed:
        """A new value for `changed`, in which each `fresh` file has been compared again."""
        paths = fresh.paths()
        unknown = [path for path in paths if path not in self._old]
        blobs = await git_changes.blobs(workspace, self.root, self.commit, unknown) if self.commit else {}
        own, born = set(fresh.own), written.born.difference(fresh.foreign)
        for path in unknown:
            self._old[path] = blobs.get(path) or (None if path in own or path in born else Stamp())

        def differing() -> list[Path]:
            return [path for path in paths if not versions.is_same(self._old[path], path, unsaved.get(path))]

        found = differing() if len(paths) <= _INLINE_FILES else await trio.to_thread.run_sync(differing)
        before, now = self.changed.only(set(self.changed.paths()).difference(paths)), fresh.only(found)
        changed = Changed(sorted(before.own + now.own), before.ignored + now.ignored, before.foreign + now.foreign)
        changed.had_globals = await self._with_globals(workspace, changed.own)
        return changed

    async def _with_globals(self, workspace: Workspace, paths: list[Path]) -> list[Path]:
        """Those of `paths` that declared globals at the baseline. If finding out would take long, they all count."""
        languages = workspace.languages(self.root)
        able = [path for path in paths if languages.of(path).may_have_globals and self._old[path] is not None]
        if len(unknown := [path for path in able if path not in self._had_globals]) <= _MAX_PARSED:
            for path, data in (await self.contents(workspace, unknown)).items():
                self._had_globals[path] = declares_globals(languages.of(path), data or b"")
        return [path for path in able if self._had_globals.get(path, True)]

    async def _sorted(self, workspace: Workspace, paths: Iterable[Path], own: Iterable[Path] = ()) -> Changed:
        """Sort files into a `Changed`, dropping the ignored ones that no code can use.

        `own` are known to be the project's.
        """
        found, paths, languages = Changed(), list(dict.fromkeys(paths)), workspace.languages(self.root)
        outside = {path for path in paths if not str(path).startswith(f"{self.root}/")}
        ignored = await workspace.ignored(path for path in paths if path not in outside) - {*own, *self.changed.own}
        # Git is not asked about a file in a folder that is gone.
        gone = [path for path in ignored if path not in self._old and not path.parent.is_dir()]
        ignored -= (await git_changes.blobs(workspace, self.root, self.commit, gone) if self.commit else {}).keys()
        imported = set(await workspace.imported(self.root) if ignored or outside else ())
        for path in paths:
            if path not in ignored and path not in outside:
                found.own.append(path)
            elif path in imported or (path in outside and _may_serve_unseen(languages.of(path), path)):
                found.foreign.append(path)
            elif languages.users(languages.of(path)) or settings_and_locks.is_setting(workspace, self.root, path.name):
                found.ignored.append(path)
        return found

    async def _ignored_inputs(self, workspace: Workspace) -> list[Path]:
        paths = map(Path, await workspace.listing(self.root, ignored=True))
        return (await self._sorted(workspace, paths)).ignored

    async def _keep(self, paths: Iterable[Path], budget: int) -> None:
        self._old |= await trio.to_thread.run_sync(self._store.keep_files, paths, budget)

    def _holds(self, workspace: Workspace, path: Path) -> bool:
        """Whether a file is in this project.

        The client's own root may lie within it, but another worktree is no part of it.
        """
        return path.is_relative_to(self.root) and workspace.root_of(path) in (self.root, *workspace.roots)

    def _unsaved(self, workspace: Workspace) -> dict[Path, bytes]:
        own = (path for path in workspace.unsaved() if self._holds(workspace, path))
        return {path: workspace.text(path).string.encode(errors="replace") for path in own}


def _may_serve_unseen(language: Language, outside: Path) -> bool:
    """Whether a file outside the root may matter to the project though the walk of its imports does not come to it."""
    is_followed = language.modules_type.locator and not language.may_have_globals and outside.exists()
    return language.kind != "data" and not is_followed


def _written_at(path: Path) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return float("inf")
