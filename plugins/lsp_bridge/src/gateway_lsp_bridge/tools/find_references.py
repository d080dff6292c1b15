"""find_references: every use of a symbol."""

from gateway.api import Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Limit, Offset
from gateway_lsp_bridge.symbols.references import references
from gateway_lsp_bridge.symbols.targets import resolve


async def find_references(
    workspace: Workspace,
    symbol: str = "",
    file_path: str = "",
    line: int | None = None,
    column: int | None = None,
    limit: Limit = None,
    offset: Offset = 0,
) -> str:
    """Every use of a symbol, with its line of code. Better than grep: no comments, strings or namesakes.
    TARGET is symbol (a name, or Class.method), narrowed by file_path and line if need be; or file_path, line and
    column, from 1.
    """
    files = answers.by_file(await references(workspace, await resolve(workspace, symbol, file_path, line, column)))
    lines, total = answers.listing(workspace, files, limit, offset)
    summary = f"{answers.count(total, 'reference')} in {answers.count(len(files), 'file')}"
    return answers.answer(workspace, *lines, summary)
