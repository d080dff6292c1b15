"""get_hierarchy: callers, callees, supertypes and subtypes, as a tree."""

from typing import Annotated, Any, Final, Literal

import msgspec

from gateway.api import GatewayError, Workspace, uri_to_path
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Limit, Offset
from gateway_lsp_bridge.symbols.outline import order
from gateway_lsp_bridge.symbols.references import cover, covered
from gateway_lsp_bridge.symbols.targets import resolve

_MAX_NODES: Final = 2000
_DIRECTIONS: Final = {
    "callers": ("textDocument/prepareCallHierarchy", "callHierarchy/incomingCalls", "from"),
    "callees": ("textDocument/prepareCallHierarchy", "callHierarchy/outgoingCalls", "to"),
    "supertypes": ("textDocument/prepareTypeHierarchy", "typeHierarchy/supertypes", None),
    "subtypes": ("textDocument/prepareTypeHierarchy", "typeHierarchy/subtypes", None),
}


async def get_hierarchy(
    workspace: Workspace,
    direction: Literal["callers", "callees", "supertypes", "subtypes"],
    symbol: str = "",
    file_path: str = "",
    line: int | None = None,
    column: int | None = None,
    depth: Annotated[int, msgspec.Meta(ge=1, le=10)] = 1,
    limit: Limit = None,
    offset: Offset = 0,
) -> str:
    """The call or type hierarchy of a TARGET, as a tree."""
    prepare, step, member = _DIRECTIONS[direction]
    target = await resolve(workspace, symbol, file_path, line, column)
    if direction == "subtypes" and all(each.options(prepare) is None for each in await workspace.servers(target.path)):
        raise GatewayError("this file's server has no type hierarchy: try find_definition with kind=implementation")
    server, params = await covered(workspace, target, prepare)
    if not (starts := await server.request(prepare, params)):
        where = answers.place(workspace, target.path, target.position)
        raise GatewayError(f"{server.name} sees no {'function' if member else 'type'} at {where}")
    rows: list[str] = []
    levels: dict[object, int] = {}

    async def walk(item: dict[str, Any], level: int) -> None:
        if level >= levels.get(key := (item["uri"], order(item["selectionRange"]["start"])), depth):
            return
        levels[key] = level
        if level and (path := uri_to_path(item["uri"])) and direction in ("callers", "subtypes"):
            await cover(workspace, server, await server.open(path), item["name"])
        for edge in await server.request(step, {"item": item}) or ():
            other = edge[member] if member else edge
            if len(rows) >= _MAX_NODES:
                workspace.caveats.append(f"the tree is cut at {_MAX_NODES} entries: lower depth")
            elif path := uri_to_path(other["uri"]):
                calls = edge["fromRanges"] if direction == "callers" else ()
                for span in calls or [other["selectionRange"]]:
                    inside = f" [in {other['name']}]" if calls else ""
                    rows.append(f"{'  ' * level}{answers.place(workspace, path, span['start'])}{inside}")
                await walk(other, level + 1)

    for start in starts:
        await walk(start, 0)
    return answers.answer(workspace, *answers.page(rows, str, limit, offset), answers.count(len(rows), direction[:-1]))
