"""A function's uses as its grammar reads them: its signatures, its calls, and what may call it unseen."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final, Literal

import msgspec

from gateway.api import Facts, GatewayError, Invocation, Language, Signature, Signatures, Workspace
from gateway_lsp_bridge.symbols.overrides import Hierarchy, Name, unless_refused
from gateway_lsp_bridge.symbols.sheets import Sheet, Sheets
from gateway_lsp_bridge.symbols.subjects import name_at
from gateway_lsp_bridge.symbols.targets import DEFINITION, Target
from gateway_lsp_bridge.symbols.unnamed_uses import all_uses, places_of_code
from gateway_lsp_bridge.symbols.uses import Uses, uses_by_name
from gateway_lsp_bridge.symbols.verdicts import Place

_WORD: Final = re.compile(r"[\w$]++")
_CALLEE: Final = re.compile(r"[\w$]++\s*+(?:<[^()]*>\s*+)?(?=\()")


class Site(msgspec.Struct, frozen=True):
    """One call."""

    name: Name
    call: Invocation
    facts: Facts
    """The facts of the code in which the call's offsets count."""
    start: int = 0
    """The offset of that code in the file."""
    doubt: str = ""
    passes_receiver: bool = False


class Invocations:
    """Collects the signatures and calls of one function, with its overloads and overrides.

    A place that does not parse becomes a doubt.
    """

    def __init__(self, workspace: Workspace, sheets: Sheets, language: Language) -> None:
        self._workspace, self._sheets, self._language = workspace, sheets, language
        self._readers: dict[Path, Signatures | None] = {}
        self.has_receiver = True
        """Whether the function has a receiver, such as `self`. If not, calls need not be examined for one."""
        self.signatures: dict[Name, Signature] = {}
        self.sites: list[Site] = []
        self.doubts: dict[Name, str] = {}
        """The other places through which the function may be called, each with the reason."""
        self.files: set[Path] = set()
        self.prose: list[Place] = []
        """The calls in comments and documents."""

    def reader(self, path: Path) -> Signatures | None:
        if path not in self._readers:
            self._readers[path], sheet = None, self._sheets[path]
            if (kind := sheet.language.signatures_type) and not sheet.extract:
                with unless_refused():
                    self._readers[path] = kind(sheet.facts, sheet.language.read)
        return self._readers[path]

    async def of_function(self, target: Target) -> Uses:
        uses = await all_uses(self._workspace, target, whole_family=True)
        for name, doubt in self._names(uses):
            await self._take(name, doubt, "it is used as a value")
        self._doubt_interfaces(uses)
        return uses

    async def of_constructor(self, own: Name) -> None:
        """Collect the signatures and calls of a class's constructor.

        A subclass without a constructor of its own counts as the class.
        """
        homes, classes = [(own[0], at) for at in self._reader_of(own).constructors(own[1])], [own]
        inner: list[Name] = []
        is_overridden = False
        for home in homes:
            await self._take(home, "", "its parameters cannot be read")
        for path, at in classes:
            inner += ((path, each) for each in self._reader_of((path, at)).inner_calls(at, "own"))
            for name, doubt in self._names(await all_uses(self._workspace, self._target((path, at)))):
                sheet, reader = self._sheets[name[0]], self.reader(name[0])
                heir = next((it for it in sheet.around(name[1])[-1:] if name[1] in it.bases and it.names), None)
                if heir is None:
                    if not (sheet.defined_at(name[1]) and sheet.around(name[1])[-1].is_type):
                        await self._take(name, doubt, "the class is used as a value", is_construction=True)
                elif doubt or not reader or heir.bases[0] != name[1]:
                    self.doubts[name] = doubt or "another base may call its constructor"
                elif reader.constructors(at_heir := heir.names[0][0]):
                    is_overridden = True
                    for each in reader.inner_calls(at_heir, "parent"):
                        await self._take((name[0], each), "", "", is_construction=True)
                elif (name[0], at_heir) not in classes:
                    classes.append((name[0], at_heir))
        for name in inner:
            await self._take(name, "it may call a subclass's constructor" * is_overridden, "", is_construction=True)
        for path, at in sorted(await Hierarchy(self._workspace, self._sheets).ancestry(own) - {own}):
            calls = reader.inner_calls(at, "own") if (reader := self.reader(path)) else ()
            self.doubts |= {(path, each): "a base class may call its constructor" for each in calls}
        await self._by_its_own_name(homes, [self._word(each) for each in classes])

    async def _by_its_own_name(self, homes: list[Name], classes: list[str]) -> None:
        """Collect the calls that name a constructor itself.

        Calls of a subclass's constructor are among its uses, but are left out.
        """
        sheet = self._sheets[homes[0][0]]
        if not any(sheet.holds(word, homes[0][1]) for word in self._language.constructors):
            return
        uses = await uses_by_name(self._workspace, self._target(homes[0]))
        for name, doubt in self._names(uses):
            there = self._sheets[name[0]]
            line = there.text.line(there.text.position(name[1])["line"])
            if there.defined_at(name[1]) or (
                there.mark(name[1]) == Facts.STRING and not any(it in line for it in classes)
            ):
                continue
            if doubt or set(homes).intersection(await self._leads(name)):
                await self._take(name, doubt, "it is used as a value")

    async def only_wraps(self, decorator: Name) -> bool:
        """Whether the decorator whose name stands at a place leaves a function's calls as they are."""
        leads = await self._leads(decorator)
        return bool(leads) and all((reader := self.reader(path)) and reader.only_wraps(at) for path, at in leads)

    def _reader_of(self, name: Name) -> Signatures:
        if (reader := self.reader(name[0])) is None:
            raise GatewayError(f"nothing was written: {self._workspace.name(name[0])} cannot be parsed")
        return reader

    def _target(self, name: Name) -> Target:
        text = self._sheets[name[0]].text
        return Target(name[0], text, text.position(name[1]))

    def _names(self, uses: Uses) -> Iterator[tuple[Name, str]]:
        """Each place of some uses, with its doubt. Of the places in comments and strings, only calls are kept."""
        calls = [each for each in uses.prose if self._is_before_a_bracket(each, uses.word)]
        self.prose += calls if uses.word not in self._language.constructors else []
        for (path, spot), doubt in places_of_code(self._sheets, msgspec.structs.replace(uses, prose=calls)).items():
            self.files.add(path)
            if (at := self._sheets[path].offset(spot)) is not None:
                yield (path, at), doubt

    def _is_before_a_bracket(self, place: Place, word: str) -> bool:
        text = self._workspace.text(place[0])
        return text.string.startswith(f"{word}(", text.offset({"line": place[1][0], "character": place[1][1]}))

    async def _take(self, name: Name, doubt: str, as_value: str, *, is_construction: bool = False) -> None:
        sheet, at = self._sheets[name[0]], name[1]
        found, facts, start = self._read(sheet, at)
        if isinstance(found, Signature) and not doubt:
            self.signatures[name] = found
        elif isinstance(found, Invocation):
            is_unbound = self.has_receiver and not is_construction and await self._is_through_class(name[0], found)
            self.sites.append(Site(name, found, facts, start, doubt, is_unbound))
        elif found != "mention":
            self.doubts[name] = doubt or ("its code cannot be rewritten" if sheet.extract else as_value)

    def _read(self, sheet: Sheet, at: int) -> tuple[Signature | Invocation | Literal["mention", "value"], Facts, int]:
        """What the name at an offset is, with the facts and the start of the code that was read.

        In a file without a grammar, such as a component, the call is cut out and read with the function's grammar.
        """
        if reader := self.reader(sheet.file):
            return reader.at(at), reader.facts, 0
        if sheet.is_in_import(at):
            return "mention", sheet.facts, 0
        kind, mask, depth = self._language.signatures_type, sheet.facts.mask, 0
        callee = _CALLEE.match(mask, at) if kind and sheet.language.is_markup else None
        for bracket in re.compile(r"[()]").finditer(mask, callee.end()) if callee else ():
            if kind and not (depth := depth + (1 if bracket[0] == "(" else -1)):
                facts = self._language.read(sheet.text.string[at : bracket.end()])
                return kind(facts, self._language.read).at(0), facts, at
        return "value", sheet.facts, 0

    async def _is_through_class(self, path: Path, call: Invocation) -> bool:
        if isinstance(call.through, str):
            return call.through == "class"
        leads = await self._leads((path, call.through))
        return any(each.is_type for file, at in leads for each in self._sheets[file].defined_at(at)[-1:])

    def _word(self, name: Name) -> str:
        found = _WORD.match(self._sheets[name[0]].text.string, name[1])
        return found[0] if found else ""

    async def _leads(self, name: Name) -> list[Name]:
        with unless_refused():
            sheet = self._sheets[name[0]]
            server = await self._workspace.server(sheet.path, DEFINITION)
            async with sheet.shown_to(server):
                found = await server.definitions(sheet.params(name[1]))
            return list(filter(None, (name_at(self._sheets, each, self._word(name), sheet) for each in found)))
        return []

    def _doubt_interfaces(self, uses: Uses) -> None:
        """Add a doubt for each interface that a method's type may fit without naming it.

        The method may be called through that.
        """
        members = [each for name, each in self.signatures.items() if self._sheets[name[0]].has_member(name[1])]
        sizes = {len(each.parameters) for each in members}
        is_interface = any(each.is_structural for each in members)
        for path in uses.named if members else ():
            if self._workspace.language(path).signatures != self._language.signatures:
                continue
            for at in self._sheets[path].definitions_of(uses.word):
                reader = self.reader(path) if (path, at) not in self.signatures else None
                other = reader and self._sheets[path].has_member(at) and reader.at(at)
                is_alike = isinstance(other, Signature) and len(other.parameters) in sizes
                if is_alike and isinstance(other, Signature) and (other.is_structural or is_interface):
                    self.doubts[path, at] = "one of the two types may stand for the other"
