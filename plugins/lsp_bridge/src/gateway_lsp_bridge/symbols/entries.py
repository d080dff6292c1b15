"""Finds the one definition that an edit is about, as an entry of its file's outline."""

from typing import Final, Literal

import msgspec

from gateway.api import Definition, GatewayError, Position, Range, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.symbols.outline import OUTLINE, Symbol, holds, order, outline
from gateway_lsp_bridge.symbols.sheets import Sheet
from gateway_lsp_bridge.symbols.targets import DEFINITION, Target

_READ_WHOLE: Final = 256 << 10


async def entry_for(
    workspace: Workspace, target: Target, of_several: Literal["first", "last", "that", "only"]
) -> Target:
    """The definition that a target is, or leads to.

    Overloads, or a getter and its setter, are several definitions of one name.
    """
    found = await _entries_at(workspace, target)
    if not found:
        server = await workspace.server(target.path, DEFINITION)
        for each in await server.locations(DEFINITION, await target.params(server)):
            found += await _entries_at(workspace, Target(each.path, workspace.text(each.path), each.range["start"]))
    if not found:
        raise GatewayError(f"no definition to edit at {answers.place(workspace, target.path, target.position)}")
    own = found[0]
    assert own.symbol is not None
    if of_several != "that":
        alike = [
            each for each in await _entries(workspace, own) if each.symbol and each.symbol.names == own.symbol.names
        ]
        found = alike
    if len(found) > 1 and of_several in ("that", "only"):
        places = [answers.place(workspace, each.path, each.position) for each in found]
        head = f"{own.symbol.names[-1]} has {len(found)} definitions; add the line of one:"
        raise GatewayError("\n".join([head, *places]))
    return found[-1 if of_several == "last" else 0]


async def _entries_at(workspace: Workspace, target: Target) -> list[Target]:
    def is_there(symbol: Symbol) -> bool:
        end: Position = {**symbol.position, "character": symbol.position["character"] + len(symbol.names[-1])}
        return holds({"start": symbol.position, "end": end}, target.position)

    return [each for each in await _entries(workspace, target) if each.symbol and is_there(each.symbol)]


async def _entries(workspace: Workspace, target: Target) -> list[Target]:
    """The outline entries of the target's file, including the overloads that the outline folds into one."""
    server = await workspace.server(target.path, OUTLINE)
    symbols = [each for each in await outline(server, await target.document(server)) if each.is_named]
    if len(target.text.string) <= _READ_WHOLE:
        symbols = sorted(
            [*symbols, *_folded(Sheet(workspace, target.path), symbols)], key=lambda it: order(it.position)
        )
    return [Target(target.path, target.text, each.position, each) for each in symbols]


def _folded(sheet: Sheet, symbols: list[Symbol]) -> list[Symbol]:
    """The definitions that an outline does not list, although they stand beside a listed function of their name."""
    listed = {sheet.text.offset(each.position): each for each in symbols}
    runs: dict[object, list[Definition]] = {}
    for each in sheet.facts.definitions:
        if len(each.names) == 1:
            runs.setdefault((each.container, sheet.text.string[slice(*each.names[0])]), []).append(each)
    found = []
    for run in runs.values():
        model = next((listed[each.names[0][0]] for each in run if each.names[0][0] in listed), None)
        for each in run if model and model.kind not in ("variable", "constant", "field") else ():
            if model and each.names[0][0] not in listed:
                span: Range = {"start": sheet.text.position(each.span[0]), "end": sheet.text.position(each.span[1])}
                found.append(msgspec.structs.replace(model, range=span, position=sheet.text.position(each.names[0][0])))
    return found
