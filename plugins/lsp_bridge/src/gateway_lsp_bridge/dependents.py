"""Which files a change can break. Too many is safe and too few is not, so what cannot be narrowed is all.

Imports are followed by name, through any number of files. That also finds the users of a name, or a file, that is gone.
"""

import os
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import trio

from gateway.api import Workspace
from gateway_lsp_bridge.imports import BARE, EVERYONE, FAMILIES, Family
from gateway_lsp_bridge.languages import is_code


async def affected(workspace: Workspace, changed: Sequence[Path]) -> list[Path]:
    """The changed files that exist, then those that depend on any changed file, the nearest first."""
    found = dict.fromkeys(path for path in changed if path.is_file())
    by_root: defaultdict[Path, list[Path]] = defaultdict(list)
    for path in dict.fromkeys(changed):
        by_root[workspace.root_of(path)].append(path)
    for root, own in by_root.items():
        whole = _wholly_affected(workspace, root, own)
        for family in FAMILIES:
            if seeds := [path for path in own if path.suffix.lower() in family.suffixes + family.data]:
                imports = await _imports(workspace, root, family)
                importers = await trio.to_thread.run_sync(_follow, root, family, imports, seeds, abandon_on_cancel=True)
                found |= dict.fromkeys(importers or ())
                whole |= set(family.suffixes) if importers is None else set()
        if whole:
            found |= dict.fromkeys(path for path in await workspace.files(root) if path.suffix.lower() in whole)
    return list(found)


def _wholly_affected(workspace: Workspace, root: Path, changed: list[Path]) -> set[str]:
    """The extensions all of whose files may be affected: by a settings file, or in a language that we cannot follow."""
    followed = {suffix for family in FAMILIES for suffix in family.suffixes}
    unfollowed = {path.name for path in changed if is_code(path) and path.suffix.lower() not in followed}
    names = {path.name for path in changed}
    return {
        suffix
        for server in workspace.descriptions(root)
        if any(map(server.language_of, unfollowed)) or any(map(server.reads_settings_from, names))
        for suffix in server.languages
    }


async def _imports(workspace: Workspace, root: Path, family: Family) -> dict[Path, str]:
    """For each file of a family, one entry a line. A string, since sets of them would fill a large project's memory."""
    return await workspace.search(
        root,
        family.suffixes,
        lambda name: name.lower().endswith(family.suffixes),
        lambda data: "\n".join(set(family.read(data))) + "\n",
    )


def _follow(root: Path, family: Family, imports: Mapping[Path, str], seeds: list[Path]) -> list[Path] | None:
    """None if every file of the family may depend on the seeds."""
    if any(family.spreads(path) and not path.exists() for path in seeds):
        return None
    folders = _folders(root, [*imports, *seeds])
    entries = (str(each).rpartition("/")[2] for each in (*folders, *imports, *seeds))
    modules = {name.partition(".")[0].removesuffix("-stubs") for name in entries}
    links: defaultdict[Path, list[Path]] = defaultdict(list)
    for link in map(Path, filter(os.path.islink, (*folders, *map(str, imports)))):
        links[link.resolve()].append(link)
    importers: defaultdict[str, list[Path]] = defaultdict(list)
    for path, found in imports.items():
        for entry in filter(None, found.split("\n")):
            for key in family.sought(entry, str(path), modules):
                importers[key].append(path)
    declare_globals = set(importers.pop(EVERYONE, ()))
    aliases = [key for key in importers if key[:1] == BARE and not _is_library(root, key[1:])]
    queue, seen = deque(seeds), dict.fromkeys(seeds)
    while queue:
        if (path := queue.popleft()) in declare_globals:
            return None
        above = (path, *path.parents) if links else ()
        names = [path, *(link / path.relative_to(real) for real in above for link in links.get(real, ()))]
        for key in [*(key for name in names for key in family.known_as(name)), *aliases]:
            fresh = dict.fromkeys(other for other in importers.pop(key, ()) if other not in seen)
            seen |= fresh
            queue += fresh
        aliases = []
    return list(seen)[len(seeds) :]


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
