"""A function's callers: those of its uses that call it, each with the definition that holds it."""

from pathlib import Path
from typing import Final

import msgspec

from gateway.api import Workspace, uri_to_path
from gateway_lsp_bridge.answers import Spot
from gateway_lsp_bridge.symbols.outline import CALLABLE, OUTLINE, holds, order, outline
from gateway_lsp_bridge.symbols.overrides import unless_refused
from gateway_lsp_bridge.symbols.sheets import Sheet, Sheets
from gateway_lsp_bridge.symbols.targets import Target
from gateway_lsp_bridge.symbols.unnamed_uses import all_uses
from gateway_lsp_bridge.symbols.uses import declarations
from gateway_lsp_bridge.symbols.verdicts import Place

PREPARE: Final = "textDocument/prepareCallHierarchy"


class Call(msgspec.Struct, frozen=True):
    path: Path
    spot: Spot
    doubt: str
    """Why the call is only possible; empty if it is sure."""
    caller: Target | None
    """The definition that holds the call. None at the top level of a file, and where no server outlines the file."""


async def calls_of(workspace: Workspace, target: Target) -> tuple[list[Call], int]:
    """A function's calls, each once, the sure ones first; and the number of its other uses, such as values."""
    uses, sheets = await all_uses(workspace, target), Sheets(workspace)
    known, declared = await _servers_calls(workspace, target), await declarations(workspace, target)
    places = {(path, spot): "" for path, spots in uses.sure.items() for spot in spots} | uses.possible
    lines = {(path, spot[0]) for path, spot in places}
    places = dict.fromkeys(sorted(it for it in known or () if (it[0], it[1][0]) not in lines), "") | places
    calls, others = [], 0
    for (path, spot), doubt in sorted(places.items(), key=lambda each: (bool(each[1]), str(each[0][0]), each[0][1])):
        sheet, is_named = sheets[path], spot in uses.named.get(path, ())
        at = sheet.offset(spot) or 0
        is_definition = (path, spot) in declared or (path, spot) in uses.kin or sheet.defined_at(at)
        if (
            is_definition
            or sheet.is_in_import(at)
            or ((path, spot) == (target.path, order(target.position)) and target.symbol)
        ):
            continue
        # Without a grammar or a server to say what a call is, as in a shell script, every use may be one.
        is_unknown = known is None and not sheet.facts.is_parsed
        if sheet.is_call(at, uses.word) or not is_named or is_unknown or (path, spot) in (known or ()):
            calls.append(Call(path, spot, doubt, await _holder(workspace, sheet, at)))
        else:
            others += 1
    return calls, others


async def _servers_calls(workspace: Workspace, target: Target) -> set[Place] | None:
    """The calls in the server's own call hierarchy, which may include some that hold no name.

    None if it has no hierarchy.
    """
    with unless_refused():
        server = await workspace.server(target.path, PREPARE)
        items = await server.request(PREPARE, await target.params(server)) or ()
        edges = [
            edge for item in items for edge in await server.request("callHierarchy/incomingCalls", {"item": item}) or ()
        ]
        return {
            (path, order(span["start"]))
            for edge in edges
            if (path := uri_to_path(edge["from"]["uri"])) and not workspace.language(path).modules_type.extracts
            for span in edge["fromRanges"]
        }
    return None


async def _holder(workspace: Workspace, sheet: Sheet, at: int) -> Target | None:
    """The innermost function around an offset; else the innermost other definition."""
    position = sheet.text.position(at)
    with unless_refused():
        server = await workspace.server(sheet.file, OUTLINE)
        with server.briefly(sheet.file):
            symbols = await outline(server, await server.open(sheet.file))
        around = [each for each in symbols if each.is_named and holds(each.range, position)]
        if holders := [each for each in around if each.kind in CALLABLE] or [
            each for each in around if not each.is_local
        ]:
            return Target(sheet.file, sheet.text, holders[-1].position, holders[-1])
    return None
