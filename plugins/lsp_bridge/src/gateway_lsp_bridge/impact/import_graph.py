"""Following imports from changed files to all that depend on them, through any number of files and languages.

Imports are followed by name, which also finds the users of a file that is gone. One that cannot be read or resolved
depends on every file that its language can use.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final

from gateway.api import ANYTHING, Facts, Language, Languages, Modules, Workspace
from gateway_lsp_bridge.impact.symlinks import Links

_ANYTHING: Final = "\0anything"
_GLOBALS: Final = "\0globals"

Imports = dict[Path, str]
"""For each file, one entry a line. A string, since sets of them would fill a large project's memory."""


async def read_imports(workspace: Workspace, root: Path, language: Language, *, ignored: bool) -> Imports:
    """The imports of all files of a language: of the project's, or of the `ignored` ones."""
    languages = workspace.languages(root)
    return await workspace.search(
        root,
        ("imports", language.name),
        lambda name: languages.of(name) is language,
        lambda data: "\n".join(_entries(language, data)) + "\n",
        ignored=ignored,
    )


def declares_globals(language: Language, code: str) -> bool:
    return _GLOBALS in _entries(language, code.encode())


def _entries(language: Language, data: bytes) -> set[str]:
    read_so_far: list[Facts] = []

    def read() -> Facts:
        read_so_far[:] = read_so_far or [language.read(data.decode("utf-8-sig", "replace"))]
        return read_so_far[0]

    entries = {_ANYTHING if each is ANYTHING else each for each in language.modules_type.imports(data, read)}
    return entries | {_GLOBALS for facts in read_so_far if facts.declares_globals}


class Graph:
    """The importers of each file of one project. It is used up by `follow`."""

    def __init__(self, root: Path, languages: Languages, own: Imports, ignored: Imports) -> None:
        self._root, self._languages, self._own, self._ignored = root, languages, own, ignored
        self._modules: dict[object, Modules] = {}
        self._importers: defaultdict[tuple[str, str], list[Path]] = defaultdict(list)
        """By the importers' language, and a key."""
        self._files: defaultdict[str, list[Path]] = defaultdict(list)
        self._with_globals: set[Path] = set()

    def follow(self, seeds: Sequence[Path], rewritten: Sequence[Path], whole: Iterable[Language]) -> list[Path]:
        """The files that depend on the seeds or are of a `whole` language, the nearest first.

        `rewritten` are ignored files that count as changed. One with a source's name is taken for its build output,
        and adds nothing to it.
        """
        imports = {**self._own, **self._ignored}
        for path, entries in imports.items():
            self._add(path, entries)
        built = [path for path in self._ignored if self._modules_of(path).may_be_built(path)]
        compiled = _namesakes(built, self._own, lambda path: path.name.partition(".")[0])
        outputs = compiled | _namesakes(rewritten, self._own, lambda path: self._language(path).import_word(path))
        links = Links((*_folders(self._root, [*imports, *seeds]), *imports))
        changed = dict.fromkeys(seeds)
        seen = changed | dict.fromkeys(path for path in rewritten if path not in outputs)
        seen |= dict.fromkeys(path for language in whole for path in self._files.pop(language.name, ()))
        queue = deque(seen)
        while queue:
            path = queue.popleft()
            is_gone = path in changed and not path.exists()
            has_globals = path in self._with_globals and (path in changed or path in self._own)
            reaches_all = has_globals or (is_gone and self._modules_of(path).reaches_all(path))
            for other in self._users(path, [path, *links.other_names(path)], reaches_all):
                if other not in seen:
                    seen[other] = None
                    queue += [] if other in compiled else [other]
        return list(seen)[len(changed) :]

    def _add(self, path: Path, entries: str) -> None:
        language, modules = self._language(path).name, self._modules_of(path)
        self._files[language].append(path)
        for entry in filter(None, entries.split("\n")):
            if entry == _GLOBALS:
                self._with_globals.add(path)
                continue
            keys = ANYTHING if entry == _ANYTHING else modules.keys_sought(path, entry)
            for key in [_ANYTHING] if keys is ANYTHING else keys:
                self._importers[language, key].append(path)

    def _users(self, path: Path, names: list[Path], reaches_all: bool) -> Iterator[Path]:
        keys: dict[Modules, list[str]] = {}
        for user in self._languages.users(self._language(path)):
            if (modules := self._modules_for(user)) not in keys:
                keys[modules] = [key for name in names for key in modules.keys_of(name)]
            for key in (*keys[modules], _ANYTHING):
                yield from self._importers.pop((user.name, key), ())
            yield from self._files.pop(user.name, ()) if reaches_all else ()

    def _language(self, path: Path) -> Language:
        return self._languages.of(path)

    def _modules_of(self, path: Path) -> Modules:
        return self._modules_for(self._language(path))

    def _modules_for(self, language: Language) -> Modules:
        if language.modules not in self._modules:
            self._modules[language.modules] = language.modules_type(self._root)
        return self._modules[language.modules]


def _namesakes(paths: Sequence[Path], others: Mapping[Path, str], name: Callable[[Path], str]) -> set[Path]:
    taken = set(map(name, others)) if paths else ()
    return {path for path in paths if name(path) in taken}


def _folders(root: Path, paths: Iterable[Path]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        folder = str(path)
        while len(folder := folder.rpartition("/")[0]) > len(str(root)) and folder not in found:
            found.add(folder)
    return found
