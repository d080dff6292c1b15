"""get_outline: what a file defines."""

from typing import Annotated

import msgspec

from gateway.api import Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Limit, Offset
from gateway_lsp_bridge.symbols.outline import OUTLINE, Symbol, outline


async def get_outline(
    workspace: Workspace,
    file_path: str,
    depth: Annotated[int, msgspec.Meta(ge=1)] = 2,
    limit: Limit = None,
    offset: Offset = 0,
) -> str:
    """A file's classes, functions and members, with their lines. Far smaller than reading the file."""
    path = workspace.path(file_path)
    workspace.text(path)
    server = await workspace.server(path, OUTLINE)
    everything = await outline(server, await server.open(path))
    symbols = [s for s in everything if s.depth < depth and not (s.is_local and s.kind in ("variable", "constant"))]

    def show(symbol: Symbol) -> str:
        where, _, code = answers.place(workspace, path, symbol.position).partition(": ")
        last = symbol.range["end"]["line"] + 1
        extent = f", to line {last}" if last > symbol.position["line"] + 1 else ""
        return f"{where}: {'  ' * symbol.depth}{code} [{symbol.kind}{extent}]"

    return answers.answer(workspace, *answers.page(symbols, show, limit, offset), answers.count(len(symbols), "symbol"))
