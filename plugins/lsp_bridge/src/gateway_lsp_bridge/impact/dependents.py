"""Which files a change can break. Too many is safe and too few is not, so what cannot be narrowed is all.

Imports are followed by name, through any number of files. That also finds the users of a name, or a file, that is gone.
"""

import contextlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Final

import trio

from gateway.api import Workspace, gather
from gateway_lsp_bridge.impact import git_changes, settings_and_locks
from gateway_lsp_bridge.impact.symlinks import Links
from gateway_lsp_bridge.imports import BARE, EVERYONE, FAMILIES, Family
from gateway_lsp_bridge.languages import import_word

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
    outside = await git_changes.changed_outside(workspace, root, since) if since else []
    whole = await settings_and_locks.wholly_affected(workspace, root, changed, outside)
    began = min(_times([*changed, *outside]).values(), default=None) if since else None
    found: list[Path] = []
    ignored_ones: set[Path] = set()
    for family in FAMILIES:
        seeds = [path for path in changed if path.suffix.lower() in family.suffixes + family.data]
        if not (seeds or began or whole.intersection(family.suffixes)):
            continue
        ignored = await _imports(workspace, root, family, ignored=True)
        ignored_ones.update(ignored)
        if since and await _declared_globals(workspace, root, family, seeds, since):
            whole.update(family.suffixes)
        rewritten = await _written_after(workspace, root, ignored, began, since) if began and since else []
        if seeds or rewritten:
            imports = await _imports(workspace, root, family, ignored=False)
            arguments = root, family, imports, ignored, seeds, rewritten
            importers = await trio.to_thread.run_sync(_follow, *arguments, abandon_on_cancel=True)
            found += importers or ()
            whole.update(family.suffixes if importers is None else ())
    found += await settings_and_locks.embedders(workspace, root, changed)
    if whole:
        found += (path for path in (*await workspace.files(root), *ignored_ones) if path.suffix.lower() in whole)
    if not ignored_ones.isdisjoint(found):  # Imports lead through all of them, but only tracked ones are the user's.
        ignored_ones -= await git_changes.tracked(workspace, root)
    return [path for path in found if path not in ignored_ones]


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


async def _declared_globals(workspace: Workspace, root: Path, family: Family, seeds: list[Path], since: str) -> bool:
    """Whether one of these files did so at the revision."""
    sources = [path for path in seeds if family.has_globals and path.suffix.lower() in family.suffixes]
    if not sources or len(sources) > _MAX_OLD_TEXTS:
        return bool(sources)
    if (commit := await git_changes.commit_of(workspace, root, since)) is None:
        return True
    texts = await gather(lambda path: git_changes.text_at(workspace, path, commit), sources, width=4)
    return any(text and EVERYONE in family.read(text.string.encode()) for text in texts)


async def _imports(workspace: Workspace, root: Path, family: Family, *, ignored: bool) -> dict[Path, str]:
    """For each file of a family, one entry a line. A string, since sets of them would fill a large project's memory."""
    return await workspace.search(
        root,
        family.suffixes,
        lambda name: name.lower().endswith(family.suffixes),
        lambda data: "\n".join(set(family.read(data))) + "\n",
        ignored=ignored,
    )


def _follow(
    root: Path,
    family: Family,
    own: Mapping[Path, str],
    ignored: Mapping[Path, str],
    seeds: list[Path],
    rewritten: list[Path],
) -> list[Path] | None:
    """None if every file of the family may depend on the seeds.

    `rewritten` are ignored files. One with a source's name is taken for its build output, and adds nothing to it.
    """
    if any(family.spreads(path) and not path.exists() for path in seeds):
        return None
    imports = {**own, **ignored}
    compiled = _namesakes([path for path in ignored if path.name.endswith(family.compiled)], own, _stem)
    outputs = compiled | _namesakes(rewritten, own, import_word)
    generated = [path for path in rewritten if path not in outputs]
    folders = _folders(root, [*imports, *seeds])
    entries = (str(each).rpartition("/")[2] for each in (*folders, *imports, *seeds))
    modules = {name.partition(".")[0].removesuffix("-stubs") for name in entries}
    links = Links((*folders, *imports))
    importers: defaultdict[str, list[Path]] = defaultdict(list)
    for path, found in imports.items():
        for entry in filter(None, found.split("\n")):
            for key in family.sought(entry, str(path), modules):
                importers[key].append(path)
    declare_globals = {path for path in importers.pop(EVERYONE, ()) if path in own or path in seeds}
    aliases = [key for key in importers if seeds and key[:1] == BARE and not _is_library(root, key[1:])]
    queue = deque(seen := dict.fromkeys(seeds + generated))
    while queue:
        if (path := queue.popleft()) in declare_globals:
            return None
        names = [path, *links.other_names(path)]
        for key in [*(key for name in names for key in family.known_as(name)), *aliases]:
            fresh = dict.fromkeys(other for other in importers.pop(key, ()) if other not in seen)
            seen |= fresh
            queue += (other for other in fresh if other not in compiled)
        aliases = []
    return list(seen)[len(seeds) :]


def _namesakes(paths: Sequence[Path], others: Iterable[Path], name: Callable[[Path], str]) -> set[Path]:
    taken = set(map(name, others)) if paths else ()
    return {path for path in paths if name(path) in taken}


def _stem(path: Path) -> str:
    return path.name.partition(".")[0]


def _folders(root: Path, paths: Iterable[Path]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        folder = str(path)
        while len(folder := folder.rpartition("/")[0]) > len(str(root)) and folder not in found:
            found.add(folder)
    return found


def _is_library(root: Path, package: str) -> bool:
    folder = root / "node_modules" / package
    return folder.is_dir() and "node_modules" in folder.resolve().parts
