"""The definitions that a project's modules give away: to other projects, or as members of a module that is a value."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Final

from gateway.api import Facts, Modules, Namespace, Workspace
from gateway_lsp_bridge.served import code_among
from gateway_lsp_bridge.symbols.overrides import Name
from gateway_lsp_bridge.symbols.sheets import Sheet
from gateway_lsp_bridge.usage import words

_LONGEST: Final = 1 << 20
"""A longer file has no syntax tree."""


class Exports:
    """The exports of a project, during one call. `fronts` are the files that may be entries of a package."""

    def __init__(self, workspace: Workspace, root: Path, fronts: Iterable[Path] = ()) -> None:
        self._workspace, self._fronts = workspace, fronts
        self._as_values: dict[Path, Name | None] = {}
        self._root, self._modules = root, dict[object, Modules]()
        self._namespace = functools.cache(self._read)

    async def taking_unseen(self, path: Path, name: str, holders: Sequence[Path] = ()) -> Name | None:
        """A place where a top-level definition's module is a value, from which code may take it without its name."""
        workspace, own = self._workspace, self._namespace(path)
        if name.startswith("_") or (own and not any(it == name for each in own.statements for _, it in each.exports)):
            return None
        word = words.key(workspace.language(path).import_word(path))
        holders = holders or code_among(workspace, self._root, await workspace.mentioning(word, self._root))
        return self.use_as_a_value(path, holders)

    def has(self, path: Path, name: str) -> bool:
        """Whether other projects can import a name of a file. A default export counts, since a tool may load it."""
        if (own := self._namespace(path)) is None:  # What cannot be read may be offered.
            return self._workspace.language(path).namespace is not None
        for given in (it for each in own.statements for it, local in each.exports if local == name):
            if given == "default" or given in own.published or (path, given) in self._passed_on:
                return True
            if (path, "*") in self._passed_on and own.passes_on(given):
                return True
        return False

    def use_as_a_value(self, path: Path, holders: Iterable[Path]) -> Name | None:
        """A place where code hands on a module itself. `holders` are the files with the word that imports it."""
        if path not in self._as_values:
            word = re.escape(self._workspace.language(path).import_word(path))
            alone = re.compile(
                rf"{word}(?:(?<![\w./'\"-]{word})[ \t]*+(?:[^\w \t.(]|as\b|\Z))|(?:\bas\b|require).*\b{word}\b"
            )
            files = (self._namespace(it) for it in holders if alone.search(self._workspace.text(it).string))
            places = ((each.path, at) for each in files if each for at in _uses_as_a_value(each, path))
            self._as_values[path] = next(places, None)
        return self._as_values[path]

    @functools.cached_property
    def _passed_on(self) -> set[tuple[Path, str]]:
        """Each file with a name that an entry takes from it, directly or not; `*` stands for all."""
        fronts = filter(None, map(self._namespace, self._fronts))
        unread = [(each.path, name) for each in fronts for name in each.published]
        found = set(unread)
        while unread:
            path, name = unread.pop()
            own = self._namespace(path)
            for each in own.imports if own else ():
                is_taken = name in ("*", each.local) and (name != "*" or each.is_export or each.member == "*")
                if isinstance(each.module, Path) and (is_taken or each.member == "*") and not each.is_nested:
                    taken = each.module, name if each.member == "*" else each.member or "*"
                    unread += [] if taken in found else [taken]
                    found.add(taken)
        return found

    def _read(self, path: Path) -> Namespace | None:
        sheet = Sheet(self._workspace, path)
        if not (kind := sheet.language.namespace_type) or sheet.extract or len(sheet.text.string) > _LONGEST:
            return None
        if sheet.language.modules not in self._modules:
            self._modules[sheet.language.modules] = sheet.language.modules_type(self._root)
        return kind(sheet.facts, path, self._modules[sheet.language.modules])


def _uses_as_a_value(importer: Namespace, module: Path) -> Iterator[int]:
    """The offsets at which a file names a module without taking a member from it."""
    names = [it.local.split(".") for it in importer.imports if it.module == module and it.local and not it.member]
    for each in (it for statement in importer.statements if names for it in importer.mentions(statement)):
        if list(each.names) in names and each.when != "never" and importer.facts.mask[each.at] != Facts.STRING:
            yield each.at
