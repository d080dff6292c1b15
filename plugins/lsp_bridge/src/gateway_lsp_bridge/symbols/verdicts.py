"""Classifies each place that a server did not list: as a use, a namesake, prose, or a possible use with its reason.

A server is asked about a place only if its text does not decide. A place is a possible use whenever nothing else is
known.
"""

import contextlib
import enum
import functools
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Final

import trio

from gateway.api import Facts, GatewayError, Incomplete, NoServer, Server, UnreadableFile, Workspace, gather
from gateway_lsp_bridge.answers import Spot
from gateway_lsp_bridge.served import lines_with_errors
from gateway_lsp_bridge.symbols import examples, links, lookups, prose
from gateway_lsp_bridge.symbols.example_names import ExampleNames
from gateway_lsp_bridge.symbols.injected import Injected, has_another_provider
from gateway_lsp_bridge.symbols.overrides import Name
from gateway_lsp_bridge.symbols.sheets import Sheet, Sheets
from gateway_lsp_bridge.symbols.subjects import Kinship, Scope, Subject, name_at
from gateway_lsp_bridge.symbols.targets import DEFINITION


class Verdict(enum.Enum):
    USE = enum.auto()
    NAMESAKE = enum.auto()
    PROSE = enum.auto()
    EXAMPLE = enum.auto()
    """Prose, unless the project's tests run its examples."""
    USE_IN_EXAMPLE = enum.auto()
    """In an example that the tests run, where a server has led to the subject."""


Place = tuple[Path, Spot]
Verdicts = dict[Place, Verdict | str]
"""The verdict on each place. A string is the reason why the place is a possible use."""

NO_TIME: Final = "there was no time to ask"
_SHARE_OF_TIME: Final = 0.6
_FILES_AT_ONCE: Final = 16
_RECEIVER: Final = re.compile(r"([\w$]++(?:\(\)|\[\])?)\s*+[?!]?(?:\.|->)\s*+\Z")
_QUALIFIER: Final = re.compile(r"(?<![\w.])(?<!\.\s)(\w++)\.\Z")
_ASSIGNED: Final = re.compile(r"\s*+(?::[^=\n]++)?=(?![=>])")
_RENAMED_TO: Final = re.compile(r"\bas\s++\Z")


class Judge:
    """Gives the verdicts on places, for one subject and one call."""

    def __init__(self, workspace: Workspace, sheets: Sheets, subject: Subject, kinship: Kinship) -> None:
        self._workspace, self._sheets, self._subject, self._kinship = workspace, sheets, subject, kinship
        languages = workspace.languages(workspace.root_of(subject.homes[0][0]))
        self._users = {each.name for each in languages.users(subject.language)} | {subject.language.name}
        self.verdicts: Verdicts = {}
        self.servers: dict[Server, Path] = {}
        """The servers that were asked, each with one of its files."""
        self.met_examples = False
        self._leads: dict[Place, tuple[Name, list[Name]]] = {}
        """For each place that was asked about: its own name, and the definitions to which it leads."""
        self._exported: list[Place] = []
        self._resolved_examples: set[Place] = set()

    async def judge(self, unlisted: Mapping[Path, list[Spot]], listed: Mapping[Path, Collection[Spot]]) -> None:
        self.verdicts = {(path, spot): NO_TIME for path, spots in unlisted.items() for spot in spots}
        home, at = self._subject.homes[0]
        self._subject.is_sealed |= await prose.is_out_of_sight(self._workspace, self._sheets[home], at)
        linked: list[set[Name]] = []
        now = trio.current_time()
        with trio.move_on_at(now + _SHARE_OF_TIME * (self._workspace.deadline - now)):
            for batch in _batches(unlisted):
                await self._ask_about({path: unlisted[path] for path in batch})
            await self._ask_in_other_words()
            await self._ask_about_examples()
            if self._kinship.whole_family and self._subject.scope is Scope.MEMBER:
                asked = dict(self._leads.values())
                linked = await links.of_member(self._workspace, self._sheets, self._subject, asked, listed)
        definitions = {each for _, leads in self._leads.values() for each in leads}.union(*linked)
        spots = {path: set(each) for path, each in listed.items()}
        own = {name for name in definitions if self._declares_it(name, spots)}
        await self._kinship.gather(candidates := set(filter(self._holds_word, definitions)), linked)
        doubts = await self._kinship.doubtful(candidates - own)
        for place, (name, leads) in self._leads.items():
            ours = [each in own or each in self._kinship.kin for each in leads]
            doubt = next(filter(None, map(doubts.get, leads)), "")
            if place in self._resolved_examples:
                self.verdicts[place] = Verdict.EXAMPLE if doubt else self._of_example(name, leads, ours)
            else:
                self.verdicts[place] = Verdict.USE if any(ours) else doubt or self._of_another(name, leads)
        self._judge_exports(listed)

    def wrapped(self, sure: Mapping[Path, Collection[Spot]]) -> list[Place]:
        """The uses of a namesake that is a variable made from a function, as by `run = deprecated(cli.run)`."""

        @functools.cache
        def wraps(name: Name) -> bool:
            sheet, at = self._sheets[name[0]], name[1]
            if not (self._holds_word(name) and _ASSIGNED.match(sheet.text.string, at + len(self._subject.word))):
                return False
            end = next((each.span[1] for each in sheet.defined_at(at)[-1:]), at)
            inner = (each for each in map(sheet.offset, sure[name[0]]) if each and at < each < end)
            return not all(sheet.is_call(each, self._subject.word) for each in inner)

        namesakes = (it for it in self._leads if self._subject.is_callable and self.verdicts[it] is Verdict.NAMESAKE)
        leads = ((place, lead) for place in namesakes for lead in self._leads[place][1] if lead[0] in sure)
        return [place for place, lead in leads if lead != self._leads[place][0] and wraps(lead)]

    async def _ask_in_other_words(self) -> None:
        """Resolve places that a server could not: members of provided values and of `self`, and keys."""
        workspace, sheets, word = self._workspace, self._sheets, self._subject.word
        places = {name: place for place, (name, _) in self._leads.items()}
        unknown = [name for name, leads in self._leads.values() if not leads]
        found = await Injected(workspace, sheets, word).leads(unknown)
        found |= {name: own for name in unknown if (own := _of_own_type(sheets[name[0]], name[1], word))}
        unpacked = [name for name in places if sheets[name[0]].role(name[1]) == "unpacked"]
        if self._subject.is_keyed:
            found |= await lookups.of_keys(workspace, sheets, word, [*unknown, *unpacked])
        elif self._subject.scope is Scope.MODULE:  # An unpacked name is also a variable, which may be the subject.
            for name, members in (await lookups.of_keys(workspace, sheets, word, unpacked)).items():
                found[name] = [*self._leads[places[name]][1], *members]
        self._leads |= {places[name]: (name, leads) for name, leads in found.items()}

    async def _ask_about_examples(self) -> None:
        workspace, subject = self._workspace, self._subject
        places = [place for place, verdict in self.verdicts.items() if verdict is Verdict.EXAMPLE]
        if not (places and await examples.are_run(workspace, subject.language, workspace.root_of(subject.homes[0][0]))):
            return
        self.verdicts |= dict.fromkeys(places, NO_TIME)
        by_file, names = dict[Path, dict[int, Place]](), ExampleNames(workspace, self._sheets, subject)
        for path, spot in places:
            by_file.setdefault(path, {})[self._sheets[path].offset(spot) or 0] = path, spot
        for batch in _batches(by_file):
            for (path, at), leads in (await names.leads({path: list(by_file[path]) for path in batch})).items():
                self._resolved_examples.add(place := by_file[path][at])
                self._leads[place] = (path, at), leads
            self.verdicts |= {place: Verdict.EXAMPLE for path in batch for place in by_file[path].values()}
            self.servers |= names.servers

    def _declares_it(self, name: Name, listed: Mapping[Path, Collection[Spot]]) -> bool:
        """Whether a definition is on the server's list of uses.

        A member's list also has the variables that unpack it, which do not count.
        """
        sheet, at = self._sheets[name[0]], name[1]
        if sheet.spot(at) not in listed.get(sheet.file, ()):
            return False
        is_member = self._subject.scope is Scope.MEMBER and sheet.facts.is_parsed
        return not is_member or (bool(sheet.defined_at(at)) and sheet.role(at) != "unpacked")

    async def _ask_about(self, files: Mapping[Path, list[Spot]]) -> None:
        """The files are opened first and asked about together, since some servers start over after each that opens."""
        questions: list[tuple[Server, Sheet, Spot, int]] = []
        async with contextlib.AsyncExitStack() as stack:
            for path, spots in files.items():
                left = dict.fromkeys(spots, 0)
                try:
                    if left := self._by_text(sheet := self._sheets[path], spots):
                        server = await self._workspace.server(sheet.path, DEFINITION)
                        await stack.enter_async_context(sheet.shown_to(server))
                        self.servers.setdefault(server, sheet.path)
                        questions += ((server, sheet, *each) for each in left.items())
                except GatewayError as error:
                    self.verdicts |= {(path, spot): self._unasked(path, spot, error) for spot in left}
            await gather(lambda each: self._ask(*each), questions, width=8)
            await self._doubt_overloads(questions)

    async def _doubt_overloads(self, questions: list[tuple[Server, Sheet, Spot, int]]) -> None:
        """For a call that does not compile, a server leads to the overload that comes nearest, or to the first."""
        homes, picked = set(self._subject.homes), dict[tuple[Server, Path], list[Place]]()
        files = {file for file, _ in homes} if self._subject.language.overloads and self._subject.is_callable else ()
        for server, sheet, spot, _ in questions:
            name, leads = self._leads.get((sheet.file, spot), (None, []))
            if homes.isdisjoint(leads) and any(each != name and each[0] in files for each in leads):
                picked.setdefault((server, sheet.path), []).append((sheet.file, spot))
        for (server, path), places in picked.items():
            errors = await lines_with_errors(self._workspace, server, path)
            for place in places:
                if errors is None or place[1][0] in errors:
                    del self._leads[place]
                    self.verdicts[place] = "its server cannot tell which overload is meant"

    def _by_text(self, sheet: Sheet, spots: list[Spot]) -> dict[Spot, int]:
        """Judge the places that the text alone decides. Returns the rest, with their offsets."""
        subject, left = self._subject, dict[Spot, int]()
        is_user = sheet.language.name in self._users
        for spot in spots:
            place = sheet.file, spot
            if (at := sheet.offset(spot)) is None:
                self.verdicts[place] = Verdict.PROSE
            elif not is_user:
                otherwise = self._of_prose(sheet, at) if sheet.language.kind == "data" else Verdict.NAMESAKE
                self.verdicts[place] = prose.in_other_file(sheet, at, subject) or otherwise
            elif sheet.mark(at) in (Facts.COMMENT, Facts.STRING) and sheet.facts.near(at).is_sure(at, at):
                reason = prose.in_code_file(self._workspace, sheet, at, subject)
                self.verdicts[place] = reason or self._of_prose(sheet, at)
                left |= {spot: at} if reason == prose.IS_THE_NAME and subject.is_keyed else {}
                self._exported += [place] if reason and sheet.role(at) == "exported" else []
            elif subject.scope is Scope.LOCAL and not self._may_be_the_local(sheet, at):
                self.verdicts[place] = Verdict.NAMESAKE
            else:
                left[spot] = at
        return left

    def _of_prose(self, sheet: Sheet, at: int) -> Verdict:
        is_in_example = prose.is_in_example(sheet, at, self._subject)
        self.met_examples |= is_in_example
        return Verdict.EXAMPLE if is_in_example else Verdict.PROSE

    def _may_be_the_local(self, sheet: Sheet, at: int) -> bool:
        """Whether a place may mean a subject that is local.

        Outside its function, only a keyword argument can name a parameter.
        """
        if sheet.role(at) == "label":
            return True
        return sheet.file == self._subject.homes[0][0] and not sheet.is_member(at)

    async def _ask(self, server: Server, sheet: Sheet, spot: Spot, at: int) -> None:
        try:
            found = await server.definitions(sheet.params(at))
        except Incomplete:
            raise
        except GatewayError as error:
            self.verdicts[sheet.file, spot] = self._unasked(sheet.file, spot, error)
        else:
            if found.is_built_in:
                self.verdicts[sheet.file, spot] = Verdict.NAMESAKE
                return
            names = (name_at(self._sheets, each, self._subject.word, sheet) for each in found)
            leads = list(filter(None, names))
            if _is_text(sheet, at):
                leads = [each for each in leads if each != (sheet.file, at) and lookups.is_keyed(self._sheets, each)]
            self._leads[sheet.file, spot] = (sheet.file, at), leads

    def _unasked(self, path: Path, spot: Spot, error: GatewayError) -> Verdict | str:
        """The verdict on a place whose server is missing, or will not answer about its file."""
        if isinstance(error, UnreadableFile):
            return "the file cannot be read as UTF-8"
        sheet = self._sheets[path]
        if self._is_another_modules(sheet, sheet.offset(spot) or 0):
            return Verdict.NAMESAKE
        if isinstance(error, NoServer):
            return f"no server for {sheet.language.name}"
        return f"its server cannot say: {str(error).rpartition('error: ')[2].replace(f'file://{path}', path.name)[:80]}"

    def _is_another_modules(self, sheet: Sheet, at: int) -> bool:
        found, home = _QUALIFIER.search(sheet.masked(at, 80, 0)), self._subject.homes[0][0]
        modules = sheet.language.modules_type(self._workspace.root_of(home))
        return found is not None and modules.is_foreign(sheet.facts, found[1], home)

    def _of_example(self, name: Name, leads: list[Name], ours: list[bool]) -> Verdict:
        """Only a member can be ruled out. What runs the examples may give any other name a meaning of its own."""
        if all(ours):
            return Verdict.USE_IN_EXAMPLE
        is_member = self._sheets[name[0]].text.string.endswith((".", "::"), 0, name[1])
        is_another = is_member and not any(ours) and self._of_another(name, leads) is Verdict.NAMESAKE
        return Verdict.NAMESAKE if is_another else Verdict.EXAMPLE

    def _of_another(self, name: Name, leads: list[Name]) -> Verdict | str:
        """The verdict on a place that does not lead to the subject."""
        (sheet, at), subject = (self._sheets[name[0]], name[1]), self._subject
        role, others = sheet.role(at), [each for each in leads if each != name]
        if not leads and sheet.mark(at) == Facts.COMMENT:  # The grammar was not sure, but the server agrees.
            return Verdict.PROSE
        if not leads and _is_text(sheet, at):
            return prose.IS_THE_NAME
        if subject.is_provider and (
            given := [each for each in leads or [name] if self._sheets[each[0]].role(each[1]) == "injected"]
        ):
            is_shadowed = all(has_another_provider(self._sheets[file], at, subject) for file, at in given)
            return Verdict.NAMESAKE if is_shadowed else "a parameter that may be given it"
        if any(map(self._is_unresolved_import, leads)):
            return "the import cannot be resolved"
        if role == "unpacked" and subject.scope is not Scope.LOCAL and not any(map(self._is_not_a_variable, others)):
            return "the type of what is unpacked is unknown"
        if others:
            return Verdict.NAMESAKE
        if self._may_be_a_property(sheet, at):
            return "a key that may be a property of the component"
        if sheet.is_member(at) or role == "member":
            receiver = _RECEIVER.search(sheet.text.string[max(at - 80, 0) : at])
            is_own = leads and sheet.type_of_member(at)
            return (
                Verdict.NAMESAKE
                if is_own
                else f"the type of {f'`{receiver[1]}`' if receiver else 'the value'} is unknown"
            )
        if leads or sheet.defined_at(at) or (sheet.has_trait(at, "keyword") and sheet.facts.near(at).is_sure(at, at)):
            return Verdict.NAMESAKE
        if sheet.has_trait(at - 1, "placeholder"):
            return Verdict.NAMESAKE
        if role == "label":
            return Verdict.NAMESAKE if subject.is_callable else "an argument of an unknown function"
        return "the import cannot be resolved" if sheet.is_in_import(at) else "its server cannot resolve it"

    def _may_be_a_property(self, sheet: Sheet, at: int) -> bool:
        """Whether a key may name a component's property.

        A test's `mount` takes properties as an object, whose keys no server ties to them.
        """
        language, home = self._subject.language, self._subject.homes[0][0]
        is_key = language.is_markup and sheet.masked(at + len(self._subject.word), 0, 1) == ":"
        return is_key and sheet.file != home and any(home.name in (it.written or "") for it in sheet.facts.imports)

    def _is_unresolved_import(self, name: Name) -> bool:
        """Whether a definition is an import that the server cannot follow.

        A server leads to an import only then, or if the import itself gives the name.
        """
        sheet, at = self._sheets[name[0]], name[1]
        if not self._holds_word(name) or self._subject.scope is not Scope.MODULE or not sheet.is_in_import(at):
            return False
        return not (_RENAMED_TO.search(sheet.text.string[max(at - 20, 0) : at]) or sheet.language.package_is_folder)

    def _is_not_a_variable(self, name: Name) -> bool:
        sheet = self._sheets[name[0]]
        around = sheet.defined_at(name[1])
        return len(around) == 1 or any(each.is_item for each in around[-1:]) or sheet.has_member(name[1])

    def _holds_word(self, name: Name) -> bool:
        return self._sheets[name[0]].holds(self._subject.word, name[1])

    def _judge_exports(self, listed: Mapping[Path, Collection[Spot]]) -> None:
        """Judge the names in export lists such as `__all__`. Each means what that name means in its file.

        If the file does not bind the name, it has it through a wildcard import. The name then means the subject, unless
        some module has another of that name.
        """
        if not self._exported:
            return
        places = [*((path, spot) for path, spots in listed.items() for spot in spots), *self._leads]
        bindings = [
            it
            for it in places
            if (at := self._sheets[it[0]].offset(it[1])) is not None and _binds(self._sheets[it[0]], at)
        ]
        is_ours = {place: self.verdicts.get(place, Verdict.USE) is Verdict.USE for place in bindings}
        for place in self._exported:
            own = [ours for (path, _), ours in is_ours.items() if path == place[0]]
            if self._subject.scope is not Scope.MODULE or (own and not any(own)):
                self.verdicts[place] = Verdict.NAMESAKE
            elif own or all(is_ours.values()):
                self.verdicts[place] = Verdict.USE


def _batches(files: Iterable[Path]) -> list[list[Path]]:
    paths = sorted(files, key=str)
    return [paths[start : start + _FILES_AT_ONCE] for start in range(0, len(paths), _FILES_AT_ONCE)]


def _of_own_type(sheet: Sheet, at: int, word: str) -> list[Name]:
    """For `self.word`: the members of that name in the type around it. A server may have narrowed `self` to nothing."""
    receiver = _QUALIFIER.search(sheet.masked(at, 80, 0))
    if not receiver or receiver[1] != sheet.language.receiver:
        return []
    types = [each for each in sheet.around(at) if each.is_type][-1:]
    return [(sheet.file, it) for it in sheet.definitions_of(word) if it != at and sheet.type_of_member(it) in types]


def _is_text(sheet: Sheet, at: int) -> bool:
    """Whether a place surely lies in a string."""
    return sheet.mark(at) == Facts.STRING and sheet.facts.near(at).is_sure(at, at)


def _binds(sheet: Sheet, at: int) -> bool:
    """Whether a place gives its file a name at the top level."""
    return len(sheet.defined_at(at)) == 1 or (sheet.is_in_import(at) and not sheet.around(at))
