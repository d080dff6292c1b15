"""apply_code_action: one of those that get_code_actions lists."""

from typing import Any

from gateway.api import GatewayError, Plan, Range, Server, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.editing import apply
from gateway_lsp_bridge.symbols.targets import Target
from gateway_lsp_bridge.tools.execute_command import planned_command
from gateway_lsp_bridge.tools.get_code_actions import code_actions, needs_editor, span, titled


async def apply_code_action(
    workspace: Workspace,
    file_path: str,
    title: str,
    start_line: int | None = None,
    start_column: int = 1,
    end_line: int | None = None,
    end_column: int | None = None,
    dry_run: bool = False,
) -> str:
    """Apply one of get_code_actions."""
    text = workspace.text(path := workspace.path(file_path))
    where = None if start_line is None else span(text, start_line, start_column, end_line, end_column)
    with apply.whole_or_refused(workspace):
        plan, follows = await planned_action(workspace, Target(path, text, text.position(0)), where, title)
    return await apply.conclude(workspace, plan, f"applied {title!r}{follows}", dry_run)


async def planned_action(workspace: Workspace, file: Target, where: Range | None, title: str) -> tuple[Plan, str]:
    """The plan of the action with that title, and a remark if the plan leaves out its follow-up command."""
    path = file.path

    async def chosen() -> tuple[Server, dict[str, Any]]:
        await file.document(await workspace.server(path))
        if title not in (offered := titled(await code_actions(workspace, path, where))):
            titles = [each for each in offered if not needs_editor(*offered[each])]
            listed = answers.first_few(titles, str, answers.BUDGET)
            raise GatewayError(
                "\n".join([f"no action here has the title {title!r}; there are {len(titles)}:", *listed])
            )
        server, action = offered[title]
        if (
            "edit" not in action
            and not isinstance(action.get("command"), str)
            and server.options("codeAction/resolve") is not None
        ):
            action = await server.request("codeAction/resolve", action)
        return server, action

    async def edit_of_action() -> Any:
        return (await chosen())[1].get("edit")

    server, action = await chosen()
    command = action if isinstance(action.get("command"), str) else action.get("command")
    if action.get("edit") or not command:
        plan = await server.plan(edit_of_action)
    else:
        plan = await planned_command(workspace, server, command["command"], command.get("arguments") or [], [])
    own = (server.options("workspace/executeCommand") or {}).get("commands") or ()  # The others are for an editor.
    later = command["command"] if action.get("edit") and command else None
    return plan, f" (without its follow-up command {later})" if later in own else ""
