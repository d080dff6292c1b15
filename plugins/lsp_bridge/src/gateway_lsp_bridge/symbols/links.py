"""The definitions that one place means at once, so that a rename must change all of them or none.

They are the members of a union's types, or a key and the parameter that it fills when its value is spread into a call.
"""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from gateway.api import Workspace, gather
from gateway_lsp_bridge.answers import Spot
from gateway_lsp_bridge.symbols import lookups
from gateway_lsp_bridge.symbols.overrides import Name, unless_refused
from gateway_lsp_bridge.symbols.sheets import Sheets
from gateway_lsp_bridge.symbols.subjects import Subject, name_at
from gateway_lsp_bridge.symbols.targets import DEFINITION


async def of_member(
    workspace: Workspace,
    sheets: Sheets,
    subject: Subject,
    unlisted: Mapping[Name, list[Name]],
    listed: Mapping[Path, Collection[Spot]],
) -> list[set[Name]]:
    """The sets of definitions that must be renamed together with a member.

    `unlisted` has the definitions that each place leads to, for the places that the server did not list.
    """
    home = subject.homes[0][0]

    def members(names: Iterable[Name]) -> set[Name]:
        return {
            each for each in names if not workspace.is_dependency(each[0], home) and sheets[each[0]].has_member(each[1])
        }

    found = [leads for name, leads in unlisted.items() if name not in leads]
    if others := members(unlisted):  # Only if there are such members can a listed use mean another member too.
        for path, spots in listed.items():
            found += await _leads(workspace, sheets, subject.word, path, spots)
    spreads = await lookups.spread(workspace, sheets, subject.word, others.union(subject.homes))
    return [*(members(leads) for leads in found if len(leads) > 1), *spreads]


async def _leads(
    workspace: Workspace, sheets: Sheets, word: str, path: Path, spots: Collection[Spot]
) -> list[list[Name]]:
    with unless_refused():
        sheet = sheets[path]
        uses = [at for at in map(sheet.offset, spots) if at is not None and sheet.holds(word, at)]
        server = await workspace.server(sheet.path, DEFINITION)
        async with sheet.shown_to(server):
            answers = await gather(lambda at: server.definitions(sheet.params(at)), uses, width=8)
        return [list(filter(None, (name_at(sheets, each, word, sheet) for each in found))) for found in answers]
    return []
