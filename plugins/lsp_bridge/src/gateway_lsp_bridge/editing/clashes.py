"""Refusing a new name that is taken. A clash often compiles, and then silently changes what the code means."""

import re
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Final

from gateway.api import Server, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Spot
from gateway_lsp_bridge.editing.name_edits import NameEdits
from gateway_lsp_bridge.editing.refactoring import refusal
from gateway_lsp_bridge.symbols import examples
from gateway_lsp_bridge.symbols.outline import OUTLINE, order, outline, word_pattern
from gateway_lsp_bridge.symbols.overrides import Hierarchy, unless_refused
from gateway_lsp_bridge.symbols.places import Places
from gateway_lsp_bridge.symbols.sheets import Sheets
from gateway_lsp_bridge.symbols.subjects import Scope, Subject
from gateway_lsp_bridge.symbols.targets import DEFINITION, Target
from gateway_lsp_bridge.symbols.uses import Uses
from gateway_lsp_bridge.symbols.verdicts import Place

_ANOTHER: Final = "choose another name"
_WILDCARD: Final = re.compile(r"\bimport\s*+\*")


async def refuse_a_sibling(server: Server, target: Target, new_name: str) -> None:
    if server.options(OUTLINE) is None:
        return
    symbols = await outline(server, await target.document(server))
    for own in [each for each in symbols if each.position == target.position]:
        if twin := next((each for each in symbols if each.names == (*own.names[:-1], new_name)), None):
            raise refusal(f"{'.'.join(twin.names)} exists, on line {twin.position['line'] + 1}", advice=_ANOTHER)


async def refuse_an_override(
    workspace: Workspace, sheets: Sheets, subject: Subject, new_name: str, places: Mapping[Path, list[Spot]]
) -> None:
    """Refuse a name under which a member would override another, or be overridden. `places` hold that name."""
    hierarchy = Hierarchy(workspace, sheets)
    if not subject.language.has_bases or (own := hierarchy.type_of(subject.homes[0])) is None:
        return
    found = await hierarchy.inherited(subject.homes[0], new_name)
    for path in [path for path in places if workspace.language(path).has_bases]:
        for member in ((path, at) for at in sheets[path].definitions_of(new_name)):
            if (holder := hierarchy.type_of(member)) and own in await hierarchy.ancestry(holder):
                found.append(member)
    if found:
        listed = [answers.places(workspace, path, [sheets[path].spot(at)])[0] for path, at in found]
        raise refusal(f"a type in the same hierarchy has a member {new_name}", listed, _ANOTHER)


async def refuse_a_name_of_examples(
    workspace: Workspace, sheets: Sheets, subject: Subject, uses: Uses, new_name: str, taken: Places
) -> None:
    """Refuse a module's name that an example has already, where the two would meet. No server would see that clash."""
    language, found = subject.language, list[str]()
    for path in taken if subject.scope is Scope.MODULE and language.examples else ():
        if examples.may_hold(language, workspace.language(path)):
            code, offsets = sheets[path].text.string, {spot: sheets[path].offset(spot) or 0 for spot in taken[path]}
            own = [spot for spot, at in offsets.items() if examples.around(language, code, at) and code[at - 1] != "."]
            if own and (path in uses.sure or _WILDCARD.search(code)):
                found += answers.places(workspace, path, own)
    if found and await examples.are_run(workspace, language, workspace.root_of(subject.homes[0][0])):
        raise refusal(f"{new_name} stands {examples.IN_AN_EXAMPLE} already", found[:10], _ANOTHER)


def against_capture(
    workspace: Workspace,
    sheets: Sheets,
    subject: Subject,
    edits: NameEdits,
    new_name: str,
    holding: Mapping[Path, object],
) -> Callable[[], Awaitable[None]]:
    """A check for when the servers have the new code: no old place of the new name leads where a renamed one does.

    `holding` are the files in which that name stands already.
    """

    async def verify() -> None:
        renamed: set[Place] = set()
        others: dict[Place, set[Place]] = {}
        home = subject.homes[0][0]
        users = workspace.languages(workspace.root_of(home)).users(subject.language)
        # A module's name also reaches files without an edit: through a wildcard import, or within its package.
        reached = [path for path in holding if subject.scope is Scope.MODULE and workspace.language(path) in users]
        edited = [path for path in holding if edits.by_file.get(path)]
        rivals = [path for path in dict.fromkeys([*edited, *reached]) if _has_in_code(sheets, path, new_name)]
        for path in filter(Path.exists, dict.fromkeys([home, *rivals] if rivals else ())):
            own = edits.new_spots(path)
            with unless_refused():
                server = await workspace.server(path, DEFINITION)
                with server.briefly(path):
                    document = await server.open(path)
                    mask = workspace.language(path).read(document.text.string).mask
                    for at in (each.start() for each in word_pattern(new_name).finditer(mask)):
                        if not own and mask[at - 1 : at] == ".":
                            continue
                        found = await server.locations(DEFINITION, document.params(document.text.position(at)))
                        leads = {(each.path, order(each.range["start"])) for each in found}
                        if (spot := order(document.text.position(at))) in own:
                            renamed |= leads
                        else:
                            others[path, spot] = leads or {(path, spot)}
        if captured := [place for place, leads in others.items() if leads & renamed]:
            listed = [f"{workspace.name(path)}:{spot[0] + 1}" for path, spot in captured]
            raise refusal(f"{new_name} means something else already, in {answers.some(listed, 10)}", advice=_ANOTHER)

    return verify


def _has_in_code(sheets: Sheets, path: Path, word: str) -> bool:
    return path.exists() and word_pattern(word).search(sheets[path].facts.mask) is not None
