"""A symbol's uses, with every place where its name stands accounted for, so never less than grep finds.

The server lists the uses that it knows. Each other place where the word stands is judged by itself, so a file that the
server leaves out costs time, but hides no use. Those verdicts are kept until a file changes.
"""

import bisect
import itertools
import re
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Final

import msgspec

from gateway.api import GatewayError, Language, Location, RpcError, Server, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Spot
from gateway_lsp_bridge.symbols import examples
from gateway_lsp_bridge.symbols.outline import OUTLINE, order, outline
from gateway_lsp_bridge.symbols.overrides import Name, unless_refused
from gateway_lsp_bridge.symbols.places import Places, admit_what_is_unread, places_of
from gateway_lsp_bridge.symbols.references import REFERENCES, covered
from gateway_lsp_bridge.symbols.sheets import Sheet, Sheets
from gateway_lsp_bridge.symbols.subjects import Kinship, Subject, module_words, name_at, subject_of
from gateway_lsp_bridge.symbols.targets import DEFINITION, Target
from gateway_lsp_bridge.symbols.verdicts import NO_TIME, Judge, Place, Verdict

_KEPT: Final = 16
_BEFORE_AN_ALIAS: Final = re.compile(r"\bas\s++\w*+\Z")


class Uses(msgspec.Struct, frozen=True):
    word: str
    sure: Places
    """The sure uses, with the definition among them. Not all of them need hold the word."""
    possible: dict[Place, str] = {}
    """The possible uses, each with its reason."""
    prose: list[Place] = []
    named: Places = {}
    """Every place where the word stands."""
    kin: list[Place] = []
    """The other definitions that count as the symbol: its overrides, what it overrides, and its second definitions."""
    confirmed: list[Place] = []
    """Those of the possible uses that stand in examples and surely mean it. Only a rename can change such a place."""
    wrapped: list[Place] = []
    """The uses of a variable of the same name that is made from the symbol. A rename leaves them as they are."""

    def with_confirmed_as_sure(self) -> "Uses":
        if not (moved := set(self.confirmed)):
            return self
        sure = {path: list(spots) for path, spots in self.sure.items()}
        for path, spot in moved:
            sure.setdefault(path, []).append(spot)
        possible = {place: why for place, why in self.possible.items() if place not in moved}
        return msgspec.structs.replace(self, sure=in_order(sure), possible=possible, confirmed=[])


class _Judged(msgspec.Struct):
    """Some uses that were worked out, with the state for which they hold."""

    listed: Places
    places: Places
    epochs: list[tuple[Path, Hashable]]
    """The epoch of each server that was asked, with one of that server's files."""
    texts: dict[Path, int]
    """The hash of each file that was judged. No server may be watching such a file."""
    runs_examples: bool | None
    """Whether the project's tests ran examples; None if the word stands in none."""
    uses: Uses

    async def holds(self, workspace: Workspace, target: Target, listed: Places, places: Places) -> bool:
        if self.runs_examples is not None and self.runs_examples != await _runs_examples(workspace, target):
            return False
        is_same = (self.listed, self.places) == (listed, places) and self.texts == _hashes(workspace, self.texts)
        return is_same and self.epochs == await _epochs(workspace, (path for path, _ in self.epochs))


_judged: dict[tuple[Path, Spot, bool], _Judged] = {}


async def uses_by_name(workspace: Workspace, target: Target, *, whole_family: bool = False) -> Uses:
    """The uses that the server lists or that hold the name. `whole_family` adds the overrides of what it overrides."""
    server, params, word = await covered(workspace, target, await _references_if_offered(workspace, target))
    languages = workspace.languages(root := workspace.root_of(target.path))
    found = await _listed(workspace, server, target, params)
    listed = {path: spots for path, spots in answers.by_file(found) if not languages.of(path).modules_type.extracts}
    places = await places_of(workspace, root, word)
    await admit_what_is_unread(
        workspace, root, word, lambda path: languages.of(path) in languages.users(languages.of(target.path))
    )
    if listed == places or not (unlisted := _unlisted(places, listed, found)):
        return Uses(word, listed, named=places)
    if unlisted == places and _is_about_another(languages.of(target.path), target, found, places):
        advice = "so it may mean another symbol: try restart_lsp_server"
        workspace.caveats.append(f"{server.name} lists places without `{word}` and none with it, {advice}")
    key = target.path, order(target.position), whole_family
    if (known := _judged.get(key)) and await known.holds(workspace, target, listed, places):
        return known.uses
    texts = _hashes(workspace, unlisted)
    uses, asked, runs = await _judge(workspace, target, Uses(word, listed, named=places), unlisted, whole_family)
    _judged.pop(key, None)
    if NO_TIME not in uses.possible.values():
        _judged[key] = _Judged(listed, places, await _epochs(workspace, asked), texts, runs, uses)
    if len(_judged) > _KEPT:
        del _judged[next(iter(_judged))]
    return uses


async def _runs_examples(workspace: Workspace, target: Target) -> bool:
    return await examples.are_run(workspace, workspace.language(target.path), workspace.root_of(target.path))


async def declarations(workspace: Workspace, target: Target) -> set[Place]:
    """The places that only declare a symbol, such as a prototype or an overload.

    They are references, but do not use it.
    """
    server, params, _ = await covered(workspace, target, await _references_if_offered(workspace, target))
    both = [
        await _locations(server, REFERENCES, params | {"context": {"includeDeclaration": it}}) for it in (True, False)
    ]
    with_them, without = ({(each.path, order(each.range["start"])) for each in found or ()} for found in both)
    # Some servers take an import for a declaration, though it fails without the definition.
    return {(path, spot) for path, spot in with_them - without if not _is_a_use(Sheet(workspace, path), spot)}


def _is_a_use(sheet: Sheet, spot: Spot) -> bool:
    return (at := sheet.offset(spot)) is None or (sheet.facts.is_parsed and not sheet.defined_at(at))


async def subject_at(workspace: Workspace, sheets: Sheets, target: Target, word: str) -> Subject:
    """The subject that a target means, found from its definition."""
    homes: list[Name] = []
    here = target.path, target.text.offset(target.position)
    for server in await workspace.servers(target.path, DEFINITION):
        if server.options(DEFINITION) is not None and not homes:
            found = await _locations(server, DEFINITION, await target.params(server))
            homes = list(filter(None, (name_at(sheets, each, word) for each in found or ())))
    if target.symbol or not homes:  # Asked at a definition, a server may lead to a prototype, or nowhere.
        start = target.text.string.rfind(word, 0, here[1] + len(word))
        homes = list(dict.fromkeys([(target.path, start if start > here[1] - len(word) - 1 else here[1]), *homes]))
    sheet, symbols = sheets[homes[0][0]], []
    # Without an outline the symbol counts as a module's name, which rules out the fewest places.
    with unless_refused():
        server = await workspace.server(sheet.path, OUTLINE)
        symbols = await outline(server, await server.open(sheet.path))
    return subject_of(sheet, word, homes, symbols)


async def _references_if_offered(workspace: Workspace, target: Target) -> str:
    """The method for references, if a server offers it. Where none does, every place is judged by itself."""
    with unless_refused():
        await workspace.server(target.path, REFERENCES)
        return REFERENCES
    return ""


async def _listed(workspace: Workspace, server: Server, target: Target, params: dict[str, object]) -> list[Location]:
    found = await _locations(server, REFERENCES, params | {"context": {"includeDeclaration": True}})
    if found == []:
        workspace.caveats.append(f"{server.name} found nothing, not even the definition: is this a name in code?")
    return [Location(target.path, {"start": target.position, "end": target.position})] if found is None else found


async def _locations(server: Server, method: str, params: object) -> list[Location] | None:
    """The locations in a server's answer; None if it refuses the file, as when a build tag leaves that out."""
    if server.options(method) is None:
        return None
    try:
        return await server.locations(method, params)
    except GatewayError as error:
        if isinstance(error.__cause__, RpcError):
            return None
        raise


def _is_about_another(language: Language, target: Target, found: list[Location], places: Places) -> bool:
    """Whether a list that has no place of the word should have had the target's own.

    A server that has lost track of a file's members may answer for their class instead, and lead there from each use.
    """
    if _BEFORE_AN_ALIAS.search(target.text.line(target.position["line"])[: target.position["character"]]):
        return False  # rust-analyzer lists the places of the name that it stands for.
    is_elsewhere = any(each.range["start"] != target.position for each in found)
    return is_elsewhere and target.path in places and not language.modules_type.extracts


def _unlisted(places: Places, listed: Places, found: list[Location]) -> Places:
    """The places that the server did not list.

    A listed range may start before the word, as at a quote or a module's name.
    """
    unlisted = {path: set(spots).difference(listed.get(path, ())) for path, spots in places.items()}
    for each in found:
        if rest := unlisted.get(each.path):
            spots, start, end = places[each.path], order(each.range["start"]), order(each.range["end"])
            if (index := bisect.bisect_left(spots, start)) < len(spots) and spots[index] < min(end, (start[0] + 1, 0)):
                rest.discard(spots[index])
    return {path: sorted(spots) for path, spots in unlisted.items() if spots}


async def _judge(
    workspace: Workspace, target: Target, listed: Uses, unlisted: Places, whole_family: bool
) -> tuple[Uses, list[Path], bool | None]:
    """Judge the unlisted places. Returns all uses, one file for each server that was asked, and `runs_examples`."""
    sheets = Sheets(workspace)
    subject = await subject_at(workspace, sheets, target, listed.word)
    subject.qualifiers.update(word for path in listed.sure for word in module_words(workspace.language(path), path))
    kinship = Kinship(workspace, sheets, subject, whole_family=whole_family)
    judge = Judge(workspace, sheets, subject, kinship)
    await judge.judge(unlisted, listed.sure)
    sure = {path: list(spots) for path, spots in listed.sure.items()}
    possible, prose = {}, []
    runs = await _runs_examples(workspace, target) if judge.met_examples else None
    for place, verdict in sorted(judge.verdicts.items(), key=lambda each: (str(each[0][0]), each[0][1])):
        if verdict is Verdict.USE:
            sure.setdefault(place[0], []).append(place[1])
        elif verdict is Verdict.USE_IN_EXAMPLE or (verdict is Verdict.EXAMPLE and runs):
            possible[place] = examples.IN_AN_EXAMPLE
        elif verdict in (Verdict.PROSE, Verdict.EXAMPLE):
            prose.append(place)
        elif isinstance(verdict, str):
            possible[place] = verdict
    kin = [(path, sheets[path].spot(at)) for path, at in sorted(kinship.kin.difference(subject.homes))]
    confirmed = [place for place in possible if judge.verdicts[place] is Verdict.USE_IN_EXAMPLE]
    uses = Uses(listed.word, in_order(sure), possible, prose, listed.named, kin, confirmed, judge.wrapped(sure))
    return uses, [target.path, *judge.servers.values()], runs


def listing(
    workspace: Workspace, sure: Places, possible: Mapping[Place, str], limit: int | None, offset: int = 0
) -> list[str]:
    """A page of places: the sure ones, and then the possible ones with their reasons."""
    doubtful = [(path, [spot for _, spot in run]) for path, run in itertools.groupby(possible, lambda each: each[0])]
    marks = [f" (possible: {reason})" for reason in possible.values()]
    return answers.listing(workspace, [*sure.items(), *doubtful], limit, offset, marks)[0]


def in_order(places: Places) -> Places:
    return {path: sorted(set(places[path])) for path in sorted(places, key=str)}


def _hashes(workspace: Workspace, paths: Iterable[Path]) -> dict[Path, int]:
    hashes = dict.fromkeys(paths, 0)
    for path in hashes:
        with unless_refused():
            hashes[path] = hash(workspace.text(path).string)
    return hashes


async def _epochs(workspace: Workspace, paths: Iterable[Path]) -> list[tuple[Path, Hashable]]:
    return [(path, tuple(server.epoch for server in await workspace.servers(path, DEFINITION))) for path in paths]
