"""The symbol that a question is about, and whether a definition of the same name is that symbol too."""

import enum
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from gateway.api import Language, Location, UnreadableFile, Workspace
from gateway_lsp_bridge.symbols.outline import CALLABLE, Symbol, holds, word_pattern
from gateway_lsp_bridge.symbols.overrides import Hierarchy, Name
from gateway_lsp_bridge.symbols.sheets import Sheet, Sheets


class Scope(enum.Enum):
    LOCAL = enum.auto()
    MEMBER = enum.auto()
    MODULE = enum.auto()


class Subject(msgspec.Struct):
    word: str
    language: Language
    homes: list[Name]
    """The places where the symbol is defined."""
    scope: Scope
    is_callable: bool
    """Whether it is a function, a method or a type. No keyword argument can then mean it."""
    is_provider: bool
    """Whether a framework passes it to the parameters of its name, as pytest does a fixture."""
    qualifiers: set[str]
    """The words that can stand before it in a dotted path."""
    is_keyed: bool
    """Whether it is a member that a key can name."""
    is_sealed: bool
    """Whether the program cannot look it up by its name. A string that only equals the name is then no use."""
    is_shown: bool
    """Whether the program prints its name without being told it, as a `repr` or an error does a class's."""
    called_as: str = ""
    """For a parameter that an argument can name, the word by which its function is called."""
    holder: str = ""
    """The name of the definition around it, by its server's outline."""


def name_at(sheets: Sheets, location: Location, word: str, asked: Sheet | None = None) -> Name | None:
    """The place of a word within a server's range, or else the range's start. None in a file that cannot be read."""
    try:
        sheet = asked if asked and location.path == asked.path else sheets[location.path]
    except UnreadableFile:
        return None
    start, end = (sheet.text.offset(location.range[side]) for side in ("start", "end"))
    found = word_pattern(word).search(sheet.text.string, start, end + 1)
    return sheet.file, found.start() if found and found.start() < end else start


def subject_of(sheet: Sheet, word: str, homes: list[Name], symbols: Sequence[Symbol]) -> Subject:
    """Describe the symbol that is defined at `homes`. `sheet` and `symbols` are those of the first home."""
    at = homes[0][1]
    position, defined = sheet.text.position(at), sheet.defined_at(at)
    own = next((each for each in symbols if each.position == position), None)
    holders = [each for each in symbols if each is not own and holds(each.range, position)]
    is_held = bool(sheet.type_of_member(at) or (defined and (defined[-1].is_item or defined[-1].owner)))
    if is_held or sheet.is_member(at):
        scope = Scope.MEMBER
    elif own is None or own.is_local:
        scope = Scope.LOCAL if holders and holders[-1].kind in CALLABLE else Scope.MEMBER if holders else Scope.MODULE
    else:
        scope = Scope.MEMBER if len(own.names) > 1 else Scope.MODULE
    return Subject(
        word,
        sheet.language,
        homes,
        scope,
        is_callable=own is not None and own.kind in (*CALLABLE, "class"),
        is_provider=sheet.role(at) == "provider",
        qualifiers={*(own.names[:-1] if own else ()), *module_words(sheet.language, sheet.file)},
        is_keyed=sheet.has_trait(at, "keyed"),
        is_sealed=sheet.has_trait(at, "sealed"),
        is_shown=sheet.has_trait(at, "shown"),
        called_as=_called_as(sheet, holders[-1], at) if scope is Scope.LOCAL else "",
        holder=own.names[-2] if own and len(own.names) > 1 else "",
    )


def _called_as(sheet: Sheet, function: Symbol, at: int) -> str:
    """The word by which a parameter's function is called.

    Empty unless the offset lies in the first brackets after the function's name.
    """
    marks = re.findall(r"[()]", sheet.masked(at, at - sheet.text.offset(function.position), 0))
    depths = list(itertools.accumulate(1 if mark == "(" else -1 for mark in marks))
    if not (sheet.language.named_arguments and depths and min(depths) > 0):
        return ""
    return function.names[-2:][0 if function.names[-1] in sheet.language.constructors else -1]


def module_words(language: Language, path: Path) -> set[str]:
    return {language.import_word(path), path.name.partition(".")[0]}


class Kinship:
    """Tells the subject's own definitions from its namesakes."""

    def __init__(
        self,
        workspace: Workspace,
        sheets: Sheets,
        subject: Subject,
        *,
        whole_family: bool,
        hierarchy: Hierarchy | None = None,
    ) -> None:
        self._workspace, self._sheets, self._subject, self.whole_family = workspace, sheets, subject, whole_family
        self.hierarchy = hierarchy or Hierarchy(workspace, sheets)
        self.kin: set[Name] = set(subject.homes)

    async def gather(self, candidates: set[Name], links: Sequence[set[Name]] = ()) -> None:
        """Add to `kin` the subject's other definitions, those that it overrides, and those that override it.

        The whole family also has the kin of those, such as another override of the same method. Each of `links` holds
        definitions that one place means at once, so that they must keep one name.
        """
        rest, known = candidates - self.kin, list(self._subject.homes)
        for one in known:
            for other in sorted(rest):
                is_twin = any({one, other} <= link for link in links) or self._is_twin(one, other)
                if is_twin or await self._is_related(one, other):
                    rest.remove(other)
                    self.kin.add(other)
                    known += [other] if is_twin or self.whole_family else []

    async def doubtful(self, candidates: set[Name]) -> dict[Name, str]:
        """Those of the other definitions whose calls may run the subject, or the reverse, each with the reason.

        The whole family also has the kin of those.
        """
        subject, hierarchy, found = self._subject, self.hierarchy, dict[Name, str]()
        if not (subject.scope is Scope.MEMBER and subject.is_callable and subject.language.has_bases):
            return found
        kin, rest = (
            [each for each in sorted(names) if not self._workspace.is_dependency(each[0], subject.homes[0][0])]
            for names in (self.kin, candidates - self.kin)
        )
        for one, other in itertools.product(kin, rest):
            for pair in (one, other), (other, one):
                if other not in found and (await hierarchy.stands_for(*pair) or await hierarchy.may_override(*pair)):
                    types = (hierarchy.name_of(each) for each in map(hierarchy.type_of, pair) if each)
                    found[other] = "`{}` may stand for `{}`".format(*types)
        for one, other in itertools.product(list(found) if self.whole_family else (), rest):
            if other not in found and await self._is_related(one, other):
                found[other] = found[one]
        return found

    def _is_twin(self, one: Name, other: Name) -> bool:
        """Whether one name is defined twice: as for two platforms, or in a source and its declarations."""
        own, others = self._sheets[one[0]], self._sheets[other[0]]
        if self._subject.scope is Scope.LOCAL or not own.facts.is_parsed:
            return False
        modules = own.language.modules_type(self._workspace.root_of(own.file))
        if not (modules.is_one_module(own.file, others.file) or modules.is_one_module(others.file, own.file)):
            return False
        if own.file == others.file and (holder := own.type_of_member(one[1])):
            return holder == own.type_of_member(other[1])
        return (qualifier := own.qualifier(one[1])) is not None and qualifier == others.qualifier(other[1])

    async def _is_related(self, one: Name, other: Name) -> bool:
        hierarchy = self.hierarchy
        if self._subject.scope is not Scope.MEMBER or await hierarchy.is_out_of_reach(one, other[0]):
            return False
        if not self._may_be_member(other):
            return False
        overrides = await hierarchy.overrides(one, other) or await hierarchy.overrides(other, one)
        return overrides or await hierarchy.are_mixed(one, other)

    def _may_be_member(self, name: Name) -> bool:
        sheet = self._sheets[name[0]]
        if sheet.language.has_bases:
            return sheet.type_of_member(name[1]) is not None
        return not sheet.facts.is_parsed or bool(sheet.defined_at(name[1]))
