"""The uses that do not hold the name: those of an alias, the calls of a constructor's class, and operators."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final

import msgspec

from gateway.api import Language, Text, Workspace
from gateway_lsp_bridge.answers import Spot
from gateway_lsp_bridge.symbols import prose
from gateway_lsp_bridge.symbols.overrides import TYPE_DEFINITION, Hierarchy, Name, unless_refused
from gateway_lsp_bridge.symbols.sheets import CALL, Sheet, Sheets
from gateway_lsp_bridge.symbols.subjects import name_at
from gateway_lsp_bridge.symbols.targets import Target
from gateway_lsp_bridge.symbols.uses import Uses, in_order, subject_at, uses_by_name
from gateway_lsp_bridge.symbols.verdicts import Place

_ALIAS: Final = re.compile(r"\s++as\s++([\w$]++)")
_BLANK_LINE: Final = re.compile(r"\n\r?\n(?=\S)")
_NAME: Final = re.compile(r"[\w$]++")
_OPERAND: Final = r"(?<![\w.])(?:\w++\.)*(?P<operand>\w++)(?P<call>\([^()]*+\))?"


async def all_uses(workspace: Workspace, target: Target, *, whole_family: bool = False) -> Uses:
    """All uses of a target: those of `uses_by_name`, and those that do not hold the name."""
    uses = await uses_by_name(workspace, target, whole_family=whole_family)
    language, more = workspace.language(target.path), list[Uses]()
    for alias in _aliases(workspace, uses):
        found = await uses_by_name(workspace, alias)
        if prose.IS_THE_NAME in found.possible.values() and _is_no_member(workspace, alias, found.word):
            doubts = {place: why for place, why in found.possible.items() if why != prose.IS_THE_NAME}
            found = msgspec.structs.replace(found, possible=doubts)
        more.append(found)
    if uses.word in language.constructors or _operators(language, uses.word):
        more.append(await _through_class(workspace, target, uses.word))
    if uses.wrapped:
        more.append(Uses(uses.word, {}, dict.fromkeys(uses.wrapped, "through a variable that is made from it")))
    if not more:
        return uses
    sure = {path: list(spots) for path, spots in uses.sure.items()}
    for path, spots in (item for each in more for item in each.sure.items()):
        sure.setdefault(path, []).extend(spots)
    possible = uses.possible | {place: why for each in more for place, why in each.possible.items()}
    ordered = sorted(
        (each for each in possible if each[1] not in sure.get(each[0], ())), key=lambda it: (str(it[0]), it[1])
    )
    possible = {place: possible[place] for place in ordered}
    confirmed = [place for each in (uses, *more) for place in each.confirmed if place in possible]
    return msgspec.structs.replace(uses, sure=in_order(sure), possible=possible, confirmed=confirmed)


def places_of_code(sheets: Sheets, uses: Uses) -> dict[Place, str]:
    """The sure uses; and, each with its reason, the possible ones and the strings in which the name looks like code."""
    quoted = (it for it in uses.prose if prose.may_be_run(sheets[it[0]], sheets[it[0]].offset(it[1]) or 0, uses.word))
    sure = {(path, spot): "" for path, spots in uses.sure.items() for spot in spots}
    return sure | uses.possible | dict.fromkeys(quoted, "a string that may be run as code")


def is_implicit(language: Language, word: str) -> bool:
    """Whether the language itself may call a definition of this name."""
    return bool(language.implicit) and re.fullmatch(language.implicit, word) is not None


def _aliases(workspace: Workspace, uses: Uses) -> Iterator[Target]:
    """The other names that imports give a symbol."""
    for path in uses.sure.keys() & uses.named.keys():
        text = workspace.text(path)
        for line, character in (spot for spot in uses.sure[path] if " as " in text.line(spot[0])):
            at = text.offset({"line": line, "character": character})
            alias = _ALIAS.match(text.string, at + len(uses.word)) if text.string.startswith(uses.word, at) else None
            if alias and alias[1] != uses.word and _is_import(workspace.language(path), text, at):
                yield Target(path, text, text.position(alias.start(1)))


def _is_no_member(workspace: Workspace, alias: Target, word: str) -> bool:
    """Whether an alias is only a variable of its file, so that no string can look it up."""
    sheet = Sheet(workspace, alias.path)
    if (kind := sheet.language.namespace_type) and kind.chooses_exports:
        with unless_refused():
            namespace = kind(sheet.facts, alias.path, sheet.language.modules_type(workspace.root_of(alias.path)))
            return not any(word in names for each in namespace.statements for names in each.exports)
    return False


@functools.lru_cache(64)
def _is_import(language: Language, text: Text, at: int) -> bool:
    """Whether an offset lies in an import. Only the start of the file is read, as far as the next blank line."""
    end = _BLANK_LINE.search(text.string, at)
    statements = language.read(text.string[: end.start() if end else None]).import_statements
    return not language.modules_type.extracts and any(start <= at < stop for start, stop in statements)


def _operators(language: Language, word: str) -> list[re.Pattern[str]]:
    found = (code for names, code in language.operators.items() if re.fullmatch(names, word))
    return [re.compile(code.replace("OPERAND", _OPERAND)) for code in found]


async def _through_class(workspace: Workspace, target: Target, word: str) -> Uses:
    """The uses of a constructor or an operator's method: the calls of its class, or the operator.

    Operators are sought only in the files that name the class. Classes that inherit the method count too.
    """
    sheets = Sheets(workspace)
    subject, hierarchy = await subject_at(workspace, sheets, target, word), Hierarchy(workspace, sheets)
    classes = list(filter(None, [hierarchy.type_of(subject.homes[0])]))
    found, files = Uses(word, {}, {}), dict[Path, None]()
    for file, offset in classes:
        sheet = sheets[file]
        uses = await all_uses(workspace, Target(file, sheet.text, sheet.text.position(offset)))
        places = {(path, spot): "" for path, spots in uses.sure.items() for spot in spots} | uses.possible
        for (path, spot), doubt in places.items():
            files[path], sheet = None, sheets[path]
            if (
                (at := sheet.offset(spot)) is None
                or sheet.defined_at(at)
                or not (name := _NAME.match(sheet.text.string, at))
            ):
                continue
            heirs = [
                (path, each.names[0][0]) for each in sheet.around(at)[-1:] if at in each.bases and sheet.path == path
            ]
            classes += (each for each in heirs if each not in classes and not hierarchy.members_named(each, word))
            if word in subject.language.constructors and not heirs and CALL.match(sheet.facts.mask, name.end()):
                if doubt:
                    found.possible[path, spot] = doubt
                else:
                    found.sure.setdefault(path, []).append(spot)
    for path in files:
        if spots := await _operands(workspace, sheets, sheets[path], _operators(subject.language, word), classes):
            found.sure.setdefault(path, []).extend(spots)
    return found


async def _operands(
    workspace: Workspace, sheets: Sheets, sheet: Sheet, operators: list[re.Pattern[str]], classes: list[Name]
) -> list[Spot]:
    """The operands of some operators whose type is one of the classes."""
    names = {name[0] for file, at in classes if (name := _NAME.match(sheets[file].text.string, at))}
    matches = (each for pattern in operators for each in pattern.finditer(sheet.facts.mask))
    operands = [
        each.start("operand") for each in matches if each["operand"] not in names or each.groupdict().get("call")
    ]
    found: list[Spot] = []
    with unless_refused():
        server = await workspace.server(sheet.path, TYPE_DEFINITION)
        async with sheet.shown_to(server):
            for at in operands:
                types = await server.locations(TYPE_DEFINITION, sheet.params(at))
                if any(name_at(sheets, each, name, sheet) in classes for each in types for name in names):
                    found.append(sheet.spot(at))
    return found
