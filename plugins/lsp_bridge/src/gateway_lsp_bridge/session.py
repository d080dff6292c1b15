"""The tools about the bridge itself: its root, its servers, open documents and the log level."""

import weakref
from collections.abc import Callable
from pathlib import Path

from gateway.api import Call, Client, GatewayError, Host, LogLevel, UnreadableFile, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.languages import by_server

on_open_or_close: weakref.WeakKeyDictionary[Client, set[Callable[[], None]]] = weakref.WeakKeyDictionary()
"""For subscriptions to all of a client's open documents."""


class Documents:
    def __init__(self, host: Host) -> None:
        self._host = host

    async def open_document(self, workspace: Workspace, file_path: str, language_id: str = "") -> str:
        """Keep a file in every get_diagnostics. No other tool needs this."""
        try:
            await self.keep(workspace, workspace.path(file_path), language_id)
        except UnreadableFile as error:
            raise GatewayError(f"Failed to open document: {error}") from None
        return f"File successfully opened: {file_path}"

    async def close_document(self, workspace: Workspace, file_path: str) -> str:
        """Undo open_document."""
        if (path := workspace.path(file_path)) in workspace.opened:
            workspace.let_go(path)
            self._announce(workspace.client)
        return f"File successfully closed: {file_path}"

    async def keep(self, workspace: Workspace, path: Path, language_id: str) -> None:
        workspace.text(path)
        is_new = path not in workspace.opened
        await workspace.keep_open(path, language_id)
        if is_new:
            self._announce(workspace.client)

    def _announce(self, client: Client) -> None:
        self._host.announce("resources")
        for wake in on_open_or_close.get(client, ()):
            wake()


async def start_lsp(workspace: Workspace, root_dir: str) -> str:
    """Set the project root. Servers start by themselves."""
    workspace.move_root(workspace.path(root_dir))
    for name in workspace.client.use:
        await workspace.named_server(name)
    return f"LSP server successfully started with root directory: {root_dir}"


async def restart_lsp_server(workspace: Workspace, root_dir: str = "") -> str:
    """Restart the project's language servers. Changed files and crashes need no restart."""
    workspace.restart()
    if not root_dir:
        return "LSP server successfully restarted"
    await start_lsp(workspace, root_dir)
    return f"LSP server successfully restarted and initialized with root directory: {root_dir}"


async def set_log_level(call: Call, level: LogLevel) -> str:
    """Set the level of the log messages that you get."""
    call.client.log_level = level
    return f"Log level set to: {level}"


async def get_status(workspace: Workspace) -> str:
    """The root, its language servers and their readiness, and what is not installed."""
    lines = [
        f"root: {workspace.root}" if workspace.has_root else "root: none; it is found from each absolute file_path"
    ]
    running = workspace.status()
    for each in running:
        detail = f" ({each.detail})" if each.detail else ""
        editors = f", shared with {answers.count(each.editors, 'editor')}" if each.editors else ""
        lines.append(f"{each.name}: {each.state}{detail} in {each.root}{editors}")
    if workspace.has_root:
        groups, unserved = by_server(workspace, await workspace.files(workspace.root))
        started = {each.name for each in running if each.root == str(workspace.root)}
        needed = {name: None for group in groups for name in workspace.server_names(group[0]) if name not in started}
        lines += [f"{name}: installed; starts when it is first needed" for name in needed]
        lines += [f"missing: {reason}" for reason in unserved]
    return answers.answer(workspace, *lines)
