"""get_status: the root, and the state of its servers."""

from gateway.api import Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.served import by_server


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
