"""Which files a change can break. Too many is safe and too few is not, so what cannot be narrowed is all."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Final

import trio

from gateway.api import Language, Languages, Workspace, gather
from gateway_lsp_bridge.impact import git_changes, settings_and_locks
from gateway_lsp_bridge.impact.import_graph import Graph, Imports, declares_globals, read_imports

_MAX_OLD_TEXTS: Final = 200


async def affected(workspace: Workspace, changed: Sequence[Path]) -> list[Path]:
    """The changed files that exist, then those that depend on any changed file, the nearest first."""
    found = [path for path in changed if path.is_file()]
    by_root: defaultdict[Path, list[Path]] = defaultdict(list)
    for path in dict.fromkeys(changed):
        by_root[workspace.root_of(path)].append(path)
    for root, own in by_root.items():
        found += await _dependents(workspace, root, own)
    return list(dict.fromkeys(found))


async def affected_since(workspace: Workspace, root: Path, since: str) -> list[Path]:
    """As `affected`, for all that differs from a git revision or is unsaved."""
    if (changed := await git_changes.changed_files(workspace, root, since)) is None:
        return await workspace.files(root)
    changed = list(dict.fromkeys(changed + [path for path in workspace.unsaved() if workspace.root_of(path) == root]))
    return list(dict.fromkeys([*filter(Path.is_file, changed), *await _dependents(workspace, root, changed, since)]))


async def _dependents(workspace: Workspace, root: Path, changed: list[Path], since: str | None = None) -> list[Path]:
    languages = workspace.languages(root)
    outside = await git_changes.changed_outside(workspace, root, since) if since else []
    whole = await settings_and_locks.wholly_affected(workspace, root, changed, outside)
    whole += await _users_of_old_globals(workspace, root, changed, since) if since else []
    began = min(_times([*changed, *outside]).values(), default=None) if since else None
    reached = _reached(languages, [*whole, *(languages.of(path) for path in changed)])
    ignored: Imports = {}
    for language in await _of_ignored_code(workspace, root) if began else reached:
        ignored |= await read_imports(workspace, root, language, ignored=True)
    rewritten = await _written_after(workspace, root, ignored, began, since) if began and since else []
    own: Imports = {}
    for language in _reached(languages, [*reached, *(languages.of(path) for path in rewritten)]):
        own |= await read_imports(workspace, root, language, ignored=False)
    follow = Graph(root, languages, own, ignored).follow
    found = await trio.to_thread.run_sync(follow, changed, rewritten, whole, abandon_on_cancel=True)
    found += await settings_and_locks.embedders(workspace, root, changed)
    if data := [language for language in whole if language.kind == "data"]:
        found += (path for path in await workspace.files(root) if languages.of(path) in data)
    return [path for path in found if path not in ignored]  # Imports lead through those, but they are not the user's.


def _reached(languages: Languages, start: Iterable[Language]) -> list[Language]:
    """The languages whose code can depend on files of these, directly or not."""
    found = list(dict.fromkeys(start))
    for language in found:
        found += (user for user in languages.users(language) if user not in found)
    return [language for language in found if language.kind != "data"]


async def _of_ignored_code(workspace: Workspace, root: Path) -> set[Language]:
    """The languages in which there is ignored code."""
    languages = workspace.languages(root)
    paths = await workspace.search(
        root, "code", lambda name: languages.of(name).kind != "data", lambda data: True, ignored=True
    )
    return {languages.of(path) for path in paths}


async def _written_after(
    workspace: Workspace, root: Path, paths: Iterable[Path], began: float, since: str
) -> list[Path]:
    """An ignored file counts as changed if it is newer than `since` and the oldest change."""
    times = {path: time for path, time in _times(paths).items() if time >= began}
    committed = await git_changes.time_of(workspace, root, since) if times else 0
    return [path for path, time in times.items() if time >= committed]


def _times(paths: Iterable[Path]) -> dict[Path, float]:
    times = {}
    for path in paths:
        with contextlib.suppress(OSError):
            times[path] = path.stat().st_mtime
    return times


async def _users_of_old_globals(workspace: Workspace, root: Path, changed: list[Path], since: str) -> list[Language]:
    """The languages that can use a changed file which declared globals at the revision."""
    languages = workspace.languages(root)
    sources = {path: language for path in changed if (language := languages.of(path)).may_have_globals}
    if 0 < len(sources) <= _MAX_OLD_TEXTS and (commit := await git_changes.commit_of(workspace, root, since)):
        texts = await gather(lambda path: git_changes.text_at(workspace, path, commit), sources, width=4)
        old = zip(sources.items(), texts, strict=True)
        sources = {path: language for (path, language), text in old if text and declares_globals(language, text.string)}
    return [user for language in set(sources.values()) for user in languages.users(language)]
