"""Finds the files that a change can break. Too many is safe and too few is not, so in doubt all files count."""

import weakref
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
import trio

from gateway.api import Language, Languages, NoServer, Workspace
from gateway_lsp_bridge.impact import settings_and_locks
from gateway_lsp_bridge.impact.import_graph import Graph, read_imports
from gateway_lsp_bridge.impact.surroundings import around
from gateway_lsp_bridge.impact.symlinks import Links


class Changed(msgspec.Struct):
    """Files that were created, written or deleted, grouped by how their users are found."""

    own: list[Path] = []
    ignored: list[Path] = []
    """Files that git ignores, and files outside the root that nothing is known to import."""
    foreign: list[Path] = []
    """Files outside the watched tree, where we follow no imports: a library's, or in the rest of the repository."""
    had_globals: list[Path] = []
    """The files that declared globals before the change."""

    def __bool__(self) -> bool:
        return bool(self.own or self.ignored or self.foreign)

    def paths(self) -> list[Path]:
        return [*self.own, *self.ignored, *self.foreign]

    def only(self, paths: Iterable[Path]) -> "Changed":
        wanted = set(paths)
        return Changed(*([path for path in each if path in wanted] for each in msgspec.structs.astuple(self)))


class Dependents:
    """Finds the dependents of files in one project. Its graph of imports is kept for as long as someone holds it."""

    _held: "weakref.WeakValueDictionary[Path, Dependents]" = weakref.WeakValueDictionary()

    def __init__(self, root: Path) -> None:
        self._root, self._seen = root, 0.0
        self._graph: Graph | None = None

    @classmethod
    def in_project(cls, root: Path) -> "Dependents":
        return cls._held.setdefault(root, cls(root))

    async def of(self, workspace: Workspace, changed: Changed) -> list[Path]:
        """The project's changed files that exist, then those that depend on any changed file, the nearest first."""
        if not changed:
            return []
        root, languages = self._root, workspace.languages(self._root)
        named = [*changed.own, *changed.ignored]
        whole = await settings_and_locks.wholly_affected(workspace, root, named, changed.foreign)
        whole += (user for path in changed.had_globals for user in languages.users(languages.of(path)))
        whole = list(dict.fromkeys(whole))
        graph = await self._current_graph(workspace)
        includers = [each for each in languages.values() if each.modules_type.imports_any_file]
        imports = {
            (language.name, ignored): await read_imports(workspace, root, language, ignored=ignored)
            for language in _reached(languages, [*whole, *map(languages.of, named), *includers])
            for ignored in (False, True)
        }
        arguments = imports, Links(await workspace.links(root)), changed.own, changed.ignored, whole
        found = await trio.to_thread.run_sync(graph.follow, *arguments, abandon_on_cancel=True)
        ignored = {path for (_, is_ignored), files in imports.items() if is_ignored for path in files}
        found = [path for path in found if path not in ignored or _is_checked_though_ignored(workspace, root, path)]
        found += await settings_and_locks.embedders(workspace, root, named)
        if data := [language for language in whole if language.kind == "data"]:
            found += (path for path in await workspace.files(root) if languages.of(path) in data)
        return list(dict.fromkeys([*filter(Path.is_file, changed.own), *found]))

    async def prepare(self, workspace: Workspace) -> None:
        """Read the imports of all code, which the first call would otherwise wait for."""
        languages = workspace.languages(self._root)
        samples = {languages.of(path): path for path in await workspace.files(self._root)}
        await self.of(workspace, Changed([path for language, path in samples.items() if language.kind == "code"]))

    async def _current_graph(self, workspace: Workspace) -> Graph:
        """The graph of imports.

        It is made anew after a change to settings or dependencies, which can give an import another meaning.
        """
        written = await workspace.written(self._root, seen := self._seen)
        self._seen = written.until
        if (
            self._graph is None
            or written.began > seen
            or any(settings_and_locks.is_setting(workspace, self._root, path.name) for path in written.paths)
        ):
            self._graph = Graph(self._root, workspace.languages(self._root))
        return self._graph


async def affected(workspace: Workspace, changed: Sequence[Path]) -> list[Path]:
    """The changed files that exist, then those that depend on any changed file, the nearest first."""
    found = [path for path in changed if path.is_file()]
    by_root: defaultdict[Path, list[Path]] = defaultdict(list)
    for path in dict.fromkeys(changed):
        by_root[await around(workspace, workspace.root_of(path))].append(path)
    for root, own in by_root.items():
        found += await Dependents.in_project(root).of(workspace, Changed(own))
    return list(dict.fromkeys(found))


def _is_checked_though_ignored(workspace: Workspace, root: Path, path: Path) -> bool:
    """Whether the project's checkers report the errors of a file that git ignores. pyright's does, and ty's not."""
    try:
        names = workspace.server_names(path)
    except NoServer:
        return False
    return any(not each.obeys_gitignore for each in workspace.descriptions(root) if each.name in names)


def _reached(languages: Languages, start: Iterable[Language]) -> list[Language]:
    """The languages whose code can depend on files of these, directly or not."""
    found = list(dict.fromkeys(start))
    for language in found:
        found += (user for user in languages.users(language) if user not in found)
    return [language for language in found if language.kind != "data"]
