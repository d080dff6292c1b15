"""open_document: lsp-mcp's tool that keeps a file open."""

from collections.abc import Awaitable, Callable

from gateway.api import GatewayError, Host, UnreadableFile, Workspace
from gateway_lsp_bridge.lsp_mcp.open_files import keep


def opener(host: Host) -> Callable[..., Awaitable[str]]:
    async def open_document(workspace: Workspace, file_path: str, language_id: str = "") -> str:
        """Keep a file in every get_diagnostics. No other tool needs this."""
        try:
            await keep(host, workspace, workspace.path(file_path), language_id)
        except UnreadableFile as error:
            raise GatewayError(f"Failed to open document: {error}") from None
        return f"File successfully opened: {file_path}"

    return open_document
