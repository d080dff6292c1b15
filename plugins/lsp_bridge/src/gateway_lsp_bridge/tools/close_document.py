"""close_document: lsp-mcp's tool that lets an open file go."""

from collections.abc import Awaitable, Callable

from gateway.api import Host, Workspace
from gateway_lsp_bridge.lsp_mcp.open_files import announce


def closer(host: Host) -> Callable[..., Awaitable[str]]:
    async def close_document(workspace: Workspace, file_path: str) -> str:
        """Undo open_document."""
        if (path := workspace.path(file_path)) in workspace.opened:
            workspace.let_go(path)
            announce(host, workspace.client)
        return f"File successfully closed: {file_path}"

    return close_document
