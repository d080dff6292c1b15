"""lsp-mcp's result formats: raw LSP as indented JSON, positions from 0. Nothing is cut; incomplete is an error."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

import msgspec

from gateway.api import GatewayError, Host, Incomplete, Tool, Workspace, path_to_uri
from gateway_lsp_bridge.lsp_mcp.open_files import keep
from gateway_lsp_bridge.symbols.targets import resolve
from gateway_lsp_bridge.tools.get_code_actions import code_actions, span
from gateway_lsp_bridge.tools.get_completions import completions as completion_items
from gateway_lsp_bridge.tools.get_info_on_location import hover as hover_text

_TOP: Final = {"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 0}}


def _json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode()


@contextlib.contextmanager
def _whole(workspace: Workspace) -> Iterator[None]:
    try:
        yield
    except Incomplete as error:
        workspace.caveats.append(str(error))
    if workspace.caveats:
        raise GatewayError(f"incomplete: {'; '.join(workspace.caveats)}")


async def diagnostics(workspace: Workspace, file_path: str = "") -> str:
    async def of(path: Path) -> list[object]:
        """A file's diagnostics.

        A gap, such as a fault in tsconfig.json, becomes one more item, since an error would hide the others for good.
        """
        workspace.text(path)
        items = [item for server in await workspace.servers(path) for item in await server.diagnostics(path)]
        gaps, workspace.caveats[:] = list(workspace.caveats), []
        return [*items, *({"range": _TOP, "severity": 2, "message": f"incomplete: {gap}"} for gap in gaps)]

    path = workspace.path(file_path) if file_path else None
    paths: Sequence[Path] = [each for each in workspace.opened if each.exists()] if path is None else [path]
    with _whole(workspace):
        return _json({path_to_uri(path): await of(path) for path in paths})


async def hover(workspace: Workspace, file_path: str, line: int, column: int, language_id: str = "") -> str:
    with _whole(workspace):
        return await hover_text(workspace, await resolve(workspace, "", file_path, line, column))


async def completions(workspace: Workspace, file_path: str, line: int, column: int, language_id: str = "") -> str:
    with _whole(workspace):
        return _json((await completion_items(workspace, await resolve(workspace, "", file_path, line, column)))[0])


def tools(host: Host) -> list[Tool]:
    """The four tools whose results differ from ours. Those that take a position leave their file open."""

    async def get_diagnostics(workspace: Workspace, file_path: str = "") -> str:
        """The LSP diagnostics of a file, or of all open files, by URI. Always current with the disk."""
        return await diagnostics(workspace, file_path)

    async def get_info_on_location(
        workspace: Workspace,
        file_path: str = "",
        line: int | None = None,
        column: int | None = None,
        language_id: str = "",
        symbol: str = "",
    ) -> str:
        """The type and documentation at a line and column, which count from 1, or of a symbol."""
        with _whole(workspace):
            target = await resolve(workspace, symbol, file_path, line, column)
            await keep(host, workspace, target.path, language_id)
            return await hover_text(workspace, target)

    async def get_completions(
        workspace: Workspace, file_path: str, line: int, column: int, language_id: str = ""
    ) -> str:
        """The LSP completion items at a line and column, which count from 1."""
        with _whole(workspace):
            await keep(host, workspace, workspace.path(file_path), language_id)
        return await completions(workspace, file_path, line, column)

    async def get_code_actions(
        workspace: Workspace,
        file_path: str,
        start_line: int,
        start_column: int = 1,
        end_line: int | None = None,
        end_column: int | None = None,
        language_id: str = "",
    ) -> str:
        """The LSP code actions for a range. Lines and columns count from 1."""
        path = workspace.path(file_path)
        with _whole(workspace):
            await keep(host, workspace, path, language_id)
            where = span(workspace.text(path), start_line, start_column, end_line, end_column)
            return _json([action for _, action in await code_actions(workspace, path, where)])

    return [
        Tool(each, writes=False) for each in (get_diagnostics, get_info_on_location, get_completions, get_code_actions)
    ]
