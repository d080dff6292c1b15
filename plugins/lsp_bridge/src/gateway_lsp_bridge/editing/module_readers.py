"""What other files may do with one module of a move that no server shows, such as patch it or take a name from it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Final

from gateway.api import Facts, Namespace, UnreadableFile
from gateway_lsp_bridge.editing.relocation import Relocation
from gateway_lsp_bridge.symbols import examples
from gateway_lsp_bridge.symbols.outline import order, word_pattern
from gateway_lsp_bridge.symbols.prose import IN_A_PROGRAM, IS_EXPECTED, IS_THE_NAME
from gateway_lsp_bridge.symbols.verdicts import Place

_DOTTED_BEFORE: Final = re.compile(r"(?<![\w.])(\w++(?:\.\w++)*?)[.:]\Z")
_SECOND_ARGUMENT: Final = re.compile(r"""\(\s*+[\w.]++,\s*+["']\Z""")
_MEMBER: Final = re.compile(r"\.(?!__)\w")
_REACH: Final = 300


class Readers:
    """The files that may read a module: by default the old file of the move."""

    def __init__(self, move: Relocation, paths: Iterable[Path], module: Path | None = None) -> None:
        self._move, self._files, self._module = move, move.files, module or move.source
        self.paths = dict.fromkeys(path for path in paths if path != self._module)
        self.word = move.files.language.import_word(self._module)
        """The word by which the module is imported."""

    def code(self, path: Path) -> str:
        try:
            return self._files.text(path).string
        except UnreadableFile:
            return ""

    def path_before(self, place: Place) -> re.Match[str] | None:
        """The module's name before a name, as in `shop.cart.total` or `shop.cart:total`."""
        return self._before(place, _DOTTED_BEFORE)

    def is_qualified(self, place: Place) -> bool:
        """Whether a name ends a dotted path through the old file."""
        return (dotted := self.path_before(place)) is not None and dotted[1].rpartition(".")[2] == self.word

    def concerned(self, possible: Mapping[Place, str]) -> dict[Place, str]:
        """Those of the definition's possible uses that may take it from the old file.

        Where that keeps the name, only those count that may replace it: a path to it, or a string as second argument.
        """
        holders, found = set(filter(self._may_hold_the_module, {path for path, _ in possible})), dict[Place, str]()
        for place, reason in possible.items():
            if reason == IS_EXPECTED:  # A `repr` has the module before the name, and a pattern for it escapes the dot.
                is_after_it = self._before(place, re.compile(rf"\b{re.escape(self.word)}\\?\.\S*\Z"))
                found |= {place: reason} if is_after_it else {}
            elif reason == IN_A_PROGRAM:
                found |= {place: reason} if place[0] in self.paths and not self._move.stays_bound else {}
            elif reason == examples.IN_AN_EXAMPLE:
                found |= {place: reason} if self._example_may_import_it(place[0]) else {}
            elif place[0] in holders and "string" in reason and self.path_before(place):
                found |= {place: reason} if self.is_qualified(place) else {}
            elif place[0] in holders and reason == IS_THE_NAME and self._only_takes_members(place[0]):
                continue
            elif place[0] in holders and (not self._move.stays_bound or self._before(place, _SECOND_ARGUMENT)):
                found[place] = reason
        return found

    def replacements(self) -> dict[Place, str]:
        """Where code may put something else in the place of the old file, of the definition, or of what that uses."""
        move, source, found = self._move, self._files.before(self._move.source), {}
        names = "|".join(re.escape(name) for name in (move.name, *move.needs) if source and source.binds(name))
        mocked = re.compile(rf"""(?i:mock)[\w.]*+\(\s*+["'][^"'\n]*/({re.escape(self.word)})(?:\.\w++)?["']""")
        for path in self.paths:
            places = {each.start(1): "the old file" for each in mocked.finditer(self.code(path))}
            named = (each for each in self._through_module(path, names) if self._replaces(path, each))
            for at, what in (places | {it.start("name"): f"{it['name']} in the old file" for it in named}).items():
                found[path, order(self._files.text(path).position(at))] = f"it may replace {what}"
        return found

    def take(self, name: str) -> bool:
        """Whether one of the files may get a name from the module, though that only imports it."""
        for path in (each for each in self.paths if name in self.code(each)):
            file = self._files.after(path)
            own = (each for each in file.namespace.imports if each.module == self._module) if file else ()
            is_imported = any(it.member == name or (it.member == "*" and file and not file.binds(name)) for it in own)
            if is_imported or any(self._through_module(path, re.escape(name))):
                return True
        return False

    def _before(self, place: Place, pattern: re.Pattern[str]) -> re.Match[str] | None:
        text = self._files.text(place[0])
        at = text.offset({"line": place[1][0], "character": place[1][1]})
        return pattern.search(text.string, max(at - _REACH, 0), at)

    def _example_may_import_it(self, path: Path) -> bool:
        """Whether a file's examples may take the name from the old file, which loses it.

        Those of the old file itself have its names without an import; `refuse_broken_examples` checks that.
        """
        if self._move.stays_bound:
            return False
        if path != self._move.source:
            return path in self.paths
        code, word = self.code(path), word_pattern(self.word)
        return any(word.search(code, *span) for span in examples.spans(self._files.language, code))

    def _may_hold_the_module(self, path: Path) -> bool:
        """Whether a file may have the old one as a value: by an import of all of it, or by its word in other code."""
        is_source = path == self._move.source
        if not (is_source or path in self.paths) or (file := self._files.before(path)) is None:
            return path in self.paths
        if is_source:
            return any(map(file.mentions_of, file.namespace.own_names))
        is_imported = any(it.module == self._module and not it.member for it in file.namespace.imports)
        return is_imported or any(self._ends_of_its_name(file.namespace))

    def _only_takes_members(self, path: Path) -> bool:
        """Whether a file names the old one only as in `old.member`, so that no string there can be looked up in it."""
        if path == self._module or (file := self._files.before(path)) is None:
            return False
        whole = (it for it in file.namespace.imports if it.module == self._module and not it.member)
        if any(it.local.rpartition(".")[2] != self.word for it in whole):
            return False
        return all(_MEMBER.match(file.namespace.facts.code, end) for end in self._ends_of_its_name(file.namespace))

    def _ends_of_its_name(self, reader: Namespace) -> Iterator[int]:
        """The end of each word that may name the module, outside comments, docstrings and import statements."""
        facts, harmless = reader.facts, [*reader.facts.import_statements, *reader.facts.docstrings]
        is_bound = any(it.module == self._module and it.local == self.word for it in reader.imports)
        is_in_a_package = len(reader.loaded_with(self._module)) > 1
        for each in re.finditer(rf"\b{re.escape(self.word)}\b", facts.code):
            at, before = each.start(), facts.code[each.start() - 1]
            if facts.mask[at] == Facts.STRING:  # A path to the module, or all of its name.
                may_name_it = before in "./" or (reader.loads_packages and not is_in_a_package)
            else:  # A package has its modules as members.
                may_name_it = facts.mask[at] != Facts.COMMENT and (reader.loads_packages or is_bound)
            if may_name_it and not any(start <= at < end for start, end in harmless):
                yield each.end()

    def _through_module(self, path: Path, names: str) -> Iterator[re.Match[str]]:
        """Where one of some names follows a word for the old file: after a dot, or as the next argument's string."""
        code = self.code(path)
        has_alias = re.search(rf"\b{re.escape(self.word)} as\b|(?:\bas|require)\b.*\b{re.escape(self.word)}\b", code)
        file = self._files.before(path) if has_alias and re.search(names, code) else None
        whole = (it for it in file.namespace.imports if it.module == self._module and not it.member) if file else ()
        module = "|".join(map(re.escape, sorted({self.word, *(each.local for each in whole if each.local)})))
        link, end = r"""(?:\.|["']?\s*+,\s*+["'])""", r"""\s*+(?P<end>["']|=(?!=)|)"""
        return re.finditer(rf"\b(?:{module}){link}(?P<name>{names})\b{end}", code)

    def _replaces(self, path: Path, found: re.Match[str]) -> bool:
        """Whether a match may replace the name: it is assigned to, or is a whole string, as for `mock.patch`."""
        if not found["end"] or (file := self._files.before(path)) is None:
            return False
        code, mask, at = file.namespace.facts.code, file.namespace.facts.mask, found.start("name")
        if mask[at] != Facts.STRING:
            before = mask[mask.rfind("\n", 0, at) + 1 : at]
            return found["end"] == "=" and re.fullmatch(r"[\s\w.$]*", before) is not None
        start = len(mask[:at].rstrip(Facts.STRING))
        return found["end"] != "=" and re.fullmatch(r"""\w?["'][\w.]*""", code[start:at]) is not None
