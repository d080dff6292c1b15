"""Following imports from changed files to all that depend on them, through any number of files and languages.

Imports are followed by name, which also finds the users of a file that is gone. One that cannot be read or resolved
depends on every file that its language can use.
"""

import threading
import zlib
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final

from gateway.api import ANYTHING, Facts, Language, Languages, Modules, Workspace
from gateway_lsp_bridge.impact.importers import Importers
from gateway_lsp_bridge.impact.symlinks import Links
from gateway_lsp_bridge.impact.versions import read

_ANYTHING: Final = "\0anything"
_RAW: Final = -9
"""zlib's `wbits` for data with no header and a small window."""
_GLOBALS: Final = "\0globals"

Imports = dict[Path, bytes]
"""The imports of each file, one a line, compressed. Sets of strings would fill a large project's memory."""


async def read_imports(workspace: Workspace, root: Path, language: Language, *, ignored: bool) -> Imports:
    """The imports of all files of a language: of the project's, or of the `ignored` ones."""
    languages = workspace.languages(root)
    return await workspace.search(
        root,
        ("imports", language.name),
        lambda name: languages.of(name) is language,
        lambda data: zlib.compress("\n".join(sorted(_entries(language, data))).encode(errors="replace"), 1, _RAW),
        ignored=ignored,
    )


def declares_globals(language: Language, data: bytes) -> bool:
    return _GLOBALS in _entries(language, data)


def _entries(language: Language, data: bytes) -> set[str]:
    read_so_far: list[Facts] = []

    def read() -> Facts:
        read_so_far[:] = read_so_far or [language.read(data.decode("utf-8-sig", "replace"))]
        return read_so_far[0]

    entries = {_ANYTHING if each is ANYTHING else each for each in language.modules_type.imports(data, read)}
    return entries | {_GLOBALS for facts in read_so_far if facts.declares_globals}


class Graph:
    """The importers of each file of one project. It is kept between calls, and only what has changed is done again."""

    def __init__(self, root: Path, languages: Languages) -> None:
        self._root, self._languages = root, languages
        self._imports: dict[tuple[str, bool], Imports] = {}
        """The imports of each language's files, with the ignored files apart."""
        self._present: list[Language] = []
        """The languages in which there are files."""
        self._modules: dict[object, Modules] = {}
        self._importers = Importers()
        """The importers for each pair of their language and a key."""
        self._with_globals: set[Path] = set()
        """The files that declare globals now, or did at an earlier call."""
        self._lock = threading.Lock()  # A thread goes on after its call has been cancelled.

    def follow(
        self,
        imports: Mapping[tuple[str, bool], Imports],
        links: Links,
        seeds: Sequence[Path],
        rewritten: Sequence[Path],
        whole: Iterable[Language],
    ) -> list[Path]:
        """The files that depend on the changed `seeds`, or are of a `whole` language, the nearest first.

        Unused ignored files are left out. `rewritten` are the ignored files that have changed. Such a file is build
        output if it is a copy of a source, or if a compiler may have made it from a source of its name. Build output
        adds no files to those of its source.
        """
        with self._lock:
            for (language, is_ignored), now in imports.items():
                self._update(language, self._imports.get((language, is_ignored), {}), now)
                self._imports[language, is_ignored] = now
            self._present = [self._languages[name] for name in {it[0]: None for it in imports if imports[it]}]
            own = {path: None for (_, is_ignored), files in imports.items() if not is_ignored for path in files}
            ignored = [path for (_, is_ignored), files in imports.items() if is_ignored for path in files]
            built = [path for path in ignored if self._modules_of(path).may_be_built(path)]
            compiled = _namesakes(built, own)
            outputs = compiled | _copies(rewritten, own)
            changed, spent = dict.fromkeys(seeds), set[object]()
            seen = changed | dict.fromkeys(path for path in rewritten if path not in outputs)
            seen |= dict.fromkeys(path for language in whole for path in self._all(language, spent))
            queue = deque(seen)
            while queue:
                path = queue.popleft()
                is_gone = path in changed and not path.exists()
                has_globals = path in self._with_globals and (path in changed or path in own)
                reaches_all = has_globals or (is_gone and self._modules_of(path).reaches_all(path))
                for other in self._users(path, [path, *links.other_names(path)], reaches_all, spent):
                    if other not in seen:
                        seen[other] = None
                        queue += [] if other in compiled else [other]
            found = list(seen)[len(changed) :]
            in_use = self._in_use([path for path in found if path not in own], own)
            return [path for path in found if path in own or path in in_use]

    def _in_use(self, ignored: Sequence[Path], own: Collection[Path]) -> set[Path]:
        """The ignored source files that the project's own code imports, directly or through other ignored ones.

        An import that cannot be read may mean any of them, but not a build's copy of a file of the project.
        """
        sources = [
            path
            for path in ignored
            if path.is_relative_to(self._root) and path.is_file() and not self._modules_of(path).may_be_built(path)
        ]
        copies = {path for path in _namesakes(sources, own) if self._modules_of(path).may_be_copy(path)}
        imported = defaultdict[Path, list[Path]](list)
        found: list[Path] = []
        for path in sources:
            keys = [
                (user.name, key)
                for user in self._languages.users(self._language(path))
                for key in (*self._modules_for(user).keys_of(path), *[_ANYTHING] * (path not in copies))
            ]
            if any(importer in own for key in keys for importer in self._importers.of(key)):
                found.append(path)
            else:
                for importer in {importer for key in keys for importer in self._importers.of(key)}:
                    imported[importer].append(path)
        for path in found:
            found += imported.pop(path, ())
        return set(found)

    def _update(self, language: str, before: Imports, now: Imports) -> None:
        if before != now:
            for path, entries in before.items():
                if now.get(path) != entries:
                    self._importers.remove(path, ((language, key) for key in self._keys(path, entries)))
            for path, entries in now.items():
                if before.get(path) != entries:
                    self._importers.add(path, ((language, key) for key in self._keys(path, entries)))

    def _keys(self, path: Path, entries: bytes) -> set[str]:
        found, modules = set[str](), self._modules_of(path)
        for entry in filter(None, zlib.decompress(entries, _RAW).decode().split("\n")):
            if entry == _GLOBALS:
                self._with_globals.add(path)
            else:
                keys = ANYTHING if entry == _ANYTHING else modules.keys_sought(path, entry)
                found.update([_ANYTHING] if keys is ANYTHING else keys)
        return found

    def _users(self, path: Path, names: list[Path], reaches_all: bool, spent: set[object]) -> Iterator[Path]:
        """The files that may import a file. Those that were yielded before are left out, which `spent` records."""
        users = self._languages.users(self._language(path))
        for user in self._present:
            if user.name in spent or not ((is_user := user in users) or user.modules_type.imports_any_file):
                continue
            modules = self._modules_for(user)
            keys = [(name, key) for name in names for key in modules.keys_of(name)] + [(path, _ANYTHING)] * is_user
            for name, key in keys:
                if (slot := (user.name, key)) not in spent and (importers := self._importers.of(slot)):
                    within = "" if key is _ANYTHING else modules.reach(name, key)
                    spent.update(() if within else [slot])
                    yield from sorted((each for each in importers if str(each).startswith(within)), key=str)
            yield from self._all(user, spent) if reaches_all and is_user else ()

    def _all(self, language: Language, spent: set[object]) -> list[Path]:
        spent.add(language.name)
        return sorted(
            (path for each in (False, True) for path in self._imports.get((language.name, each), ())), key=str
        )

    def _language(self, path: Path) -> Language:
        return self._languages.of(path)

    def _modules_of(self, path: Path) -> Modules:
        return self._modules_for(self._language(path))

    def _modules_for(self, language: Language) -> Modules:
        if language.modules not in self._modules:
            self._modules[language.modules] = language.modules_type(self._root)
        return self._modules[language.modules]


def _namesakes(paths: Sequence[Path], others: Iterable[Path]) -> set[Path]:
    taken = {path.name.partition(".")[0] for path in others} if paths else ()
    return {path for path in paths if path.name.partition(".")[0] in taken}


def _copies(paths: Sequence[Path], others: Iterable[Path]) -> set[Path]:
    """Those of `paths` that have the name and the content of one of `others`."""
    by_name = defaultdict(list)
    for other in others if paths else ():
        by_name[other.name].append(other)
    return {path for path in paths if (data := read(path)) and any(read(it) == data for it in by_name[path.name])}
