"""Which members override each other. The types' bases say so where a grammar gives them; elsewhere the server does."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Final

from gateway.api import Definition, GatewayError, Incomplete, Workspace
from gateway_lsp_bridge.symbols.outline import word_pattern
from gateway_lsp_bridge.symbols.places import places_of
from gateway_lsp_bridge.symbols.sheets import Sheet, Sheets
from gateway_lsp_bridge.symbols.targets import DEFINITION

DECLARATION: Final = "textDocument/declaration"
IMPLEMENTATION: Final = "textDocument/implementation"
TYPE_DEFINITION: Final = "textDocument/typeDefinition"
_FIRST_OF_A_PATH: Final = re.compile(r"(?<![\w.])(\w++)(?>\.\w++)*+\.\Z")

Name = tuple[Path, int]
"""A file, and the offset of a name in its sheet."""


class Hierarchy:
    """Answers questions about types and overrides, for one call.

    `holders` has the files that hold some words, which spares a search.
    """

    def __init__(self, workspace: Workspace, sheets: Sheets, holders: Mapping[str, Iterable[Path]] = {}) -> None:
        self._workspace, self._sheets, self._holders = workspace, sheets, holders
        self._heirs: dict[Name, list[Name]] = {}
        self._ancestries: dict[Name, set[Name]] = {}
        self._besides: dict[Name, set[Name]] = {}
        self._implementations: dict[Name, set[Name]] = {}
        self.unknown_bases: dict[Name, int] = {}
        """The types with a base that the server cannot find, and the offset of that base."""
        self._computed: set[Name] = set()
        """The types with a base that is a value of unknown type, such as a parameter."""

    async def overrides(self, member: Name, other: Name) -> bool:
        """Whether a call of `other` can run `member` in its place."""
        own, others = self.type_of(member), self.type_of(other)
        if own and others and self._sheets[member[0]].language.has_bases:
            return others in await self.ancestry(own)
        return member in await self._implementations_of(other)

    async def is_out_of_reach(self, member: Name, path: Path) -> bool:
        """Whether a library's file holds no type that is related to a member's. This spares reading it."""
        own = self.type_of(member)
        if not (own and self._sheets[own[0]].language.has_bases and self._workspace.is_dependency(path, own[0])):
            return False
        is_ours = not self._workspace.is_dependency(own[0], own[0])
        return is_ours and all(file != path for file, _ in await self.ancestry(own) | await self._beside(own))

    async def are_mixed(self, member: Name, other: Name) -> bool:
        """Whether some type has both members, from two of its bases."""
        own, others = self.type_of(member), self.type_of(other)
        if not (own and others and self._sheets[member[0]].language.has_bases):
            return False
        return others in await self._beside(own)

    async def stands_for(self, member: Name, other: Name) -> bool:
        """Whether the class of `member` has every method that the type of `other` demands, and so may pass for it."""
        own, others = self.type_of(member), self.type_of(other)
        if not (own and others) or self._demands(own) or not (demands := self._demands(others)):
            return False
        ancestry = await self.ancestry(own)
        return all(any(self.members_named(each, word) for each in ancestry) for word in demands)

    def _demands(self, holder: Name) -> list[str]:
        marked = self._sheets[holder[0]].facts.near(holder[1]).with_trait("demanded")
        return [self.name_of((holder[0], at)) for at in marked if self.type_of((holder[0], at)) == holder]

    def type_of(self, member: Name) -> Name | None:
        holder = self._sheets[member[0]].type_of_member(member[1])
        return (member[0], holder.names[0][0]) if holder else None

    def name_of(self, defined: Name) -> str:
        sheet = self._sheets[defined[0]]
        return sheet.text.string[slice(*sheet.around(defined[1])[-1].names[0])]

    async def ancestry(self, start: Name) -> set[Name]:
        """A type, and all that it derives from: in libraries too."""
        if start not in self._ancestries:
            found = self._ancestries[start] = {start}
            sheet = self._sheets[start[0]]
            for base in (base for each in sheet.defined_at(start[1])[-1:] for base in each.bases):
                # A library's type may have its source as its definition, while its members lead to its stub.
                leads = [*await self.asked(sheet, DEFINITION, base), *await self.asked(sheet, DECLARATION, base)]
                if all(self._sheets[file].is_in_import(at) for file, at in leads):
                    self.unknown_bases[start] = base
                if self._is_a_value(sheet, base, leads):
                    leads = list(filter(self._is_type, await self.asked(sheet, TYPE_DEFINITION, base)))
                    if all(self._workspace.is_dependency(file, start[0]) for file, _ in leads):
                        self._computed.add(start)
                for each in filter(self._is_type, leads):
                    found |= await self.ancestry(each)
        return self._ancestries[start]

    def _is_a_value(self, sheet: Sheet, base: int, leads: list[Name]) -> bool:
        """Whether a base is a value of the project's. It is none if it names a type, or lies in a library."""
        is_dependency, code = self._workspace.is_dependency, sheet.text.string
        if is_dependency(sheet.file, sheet.file) or any(is_dependency(it[0], sheet.file) for it in leads):
            return False
        if not leads and (first := _FIRST_OF_A_PATH.search(code, max(base - 200, 0), base)):
            return not any(word_pattern(first[1]).search(code, *each) for each in sheet.facts.import_statements)
        return not any(self._is_type(it) or self._sheets[it[0]].is_in_import(it[1]) for it in leads)

    async def may_override(self, member: Name, other: Name) -> bool:
        """Whether the class of `member` has a base that is worked out as the program runs, and may be that of `other`.

        Classes that both have such a base are taken for siblings, as the models of a database are.
        """
        own, others = self.type_of(member), self.type_of(other)
        if not (own and others):
            return False
        above, above_other = await self.ancestry(own), await self.ancestry(others)
        return not self._computed.isdisjoint(above) and self._computed.isdisjoint(above_other)

    async def inherited(self, member: Name, word: str) -> list[Name]:
        """The members that `member` overrides."""
        if not self._sheets[member[0]].language.has_bases:  # A server may list the interfaces that a method implements.
            others = await self._implementations_of(member) if self.type_of(member) is None else ()
            return [each for each in others if self.type_of(each)]
        own = self.type_of(member)
        above = sorted((await self.ancestry(own) | await self._beside(own)) - {own}) if own else []
        return [found for each in above for found in self.members_named(each, word)]

    async def fulfilled(self, member: Name) -> set[Name]:
        """The methods that fit a member of an interface, where a type need not name the interfaces that it fits."""
        sheet = self._sheets[member[0]]
        is_implied = not sheet.language.has_bases and (self.type_of(member) or sheet.has_trait(member[1], "abstract"))
        return await self._implementations_of(member) if is_implied else set()

    def members_named(self, holder: Name, word: str) -> list[Name]:
        named = self._sheets[holder[0]].definitions_of(word)
        return [(holder[0], at) for at in named if self.type_of((holder[0], at)) == holder]

    async def relatives(self, start: Name) -> set[Name]:
        """A type's subtypes, and the ancestors of the type and of those subtypes."""
        has_bases = self._sheets[start[0]].language.has_bases
        return {it for heir in await self.heirs(start) for it in await self.ancestry(heir)} if has_bases else set()

    async def heirs(self, start: Name) -> list[Name]:
        """A type, and then the project's types that derive from it."""
        if start not in self._heirs:
            heirs = [start]
            for heir in heirs:
                heirs += [each for each in await self._subtypes(heir) if each not in heirs]
            self._heirs[start] = heirs
        return self._heirs[start]

    async def _beside(self, start: Name) -> set[Name]:
        """The other ancestors of the project's types that derive from this one."""
        if start not in self._besides:
            heirs = await self.heirs(start)
            self._besides[start] = {it for heir in heirs[1:] for it in await self.ancestry(heir)}.difference(heirs)
        return self._besides[start]

    async def _subtypes(self, base: Name) -> list[Name]:
        word, found = self.name_of(base), []
        known = self._holders.get(word)
        for path in (
            await places_of(self._workspace, self._workspace.root_of(base[0]), word) if known is None else known
        ):
            with unless_refused():
                if self._workspace.language(path).has_bases:
                    sheet = self._sheets[path]
                    named = (
                        each for each in sheet.facts.definitions if any(sheet.holds(word, at) for at in each.bases)
                    )
                    found += [(path, each.names[0][0]) for each in named if each.names]
        return [each for each in found if base in await self.ancestry(each)]

    def _is_type(self, name: Name) -> bool:
        defined: list[Definition] = self._sheets[name[0]].defined_at(name[1])
        return bool(defined) and defined[-1].is_type

    async def _implementations_of(self, member: Name) -> set[Name]:
        if member not in self._implementations:
            sheet = self._sheets[member[0]]
            # Asked about a type or an interface, a server lists the types that implement it, which are other names.
            is_type = sheet.facts.is_parsed and self._is_type(member)
            self._implementations[member] = set(() if is_type else await self.asked(sheet, IMPLEMENTATION, member[1]))
        return self._implementations[member]

    async def asked(self, sheet: Sheet, method: str, offset: int) -> list[Name]:
        """The names to which a server leads from an offset; none if it cannot or will not say."""
        found: list[Name] = []
        with unless_refused():
            server = await self._workspace.server(sheet.path, method)
            async with sheet.shown_to(server):
                for each in await server.locations(method, sheet.params(offset)):
                    there = sheet if each.path == sheet.path else self._sheets[each.path]
                    found.append((there.file, there.text.offset(each.range["start"])))
        return found


@contextlib.contextmanager
def unless_refused() -> Iterator[None]:
    """End a block quietly if there is no server for its question, or the server will not answer it."""
    try:
        yield
    except Incomplete:
        raise
    except GatewayError:
        pass
