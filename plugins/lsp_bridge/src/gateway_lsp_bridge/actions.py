"""The tools that let a server decide the edit: code actions, formatting and commands."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Final

import msgspec

from gateway.api import GatewayError, Plan, Range, Server, Text, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Limit, Offset
from gateway_lsp_bridge.editing import apply, placeholders
from gateway_lsp_bridge.languages import by_server, is_code
from gateway_lsp_bridge.symbols.outline import order
from gateway_lsp_bridge.symbols.targets import Target

Json = dict[str, Any]

_ACTIONS: Final = "textDocument/codeAction"
_FORMAT: Final = "textDocument/formatting"
_COMMAND: Final = "workspace/executeCommand"


def span(text: Text, start_line: int, start_column: int, end_line: int | None, end_column: int | None) -> Range:
    """By default to the end of the line."""
    end_line = start_line if end_line is None else end_line
    end = text.at(end_line, len(text.line(end_line - 1)) + 1 if end_column is None else end_column)
    if order(end) < order(start := text.at(start_line, start_column)):
        raise GatewayError("the range ends before it starts")
    return {"start": start, "end": end}


async def _offered_by(server: Server, path: Path, where: Range) -> list[Json]:
    document = await server.open(path)
    # Many servers offer a fix only for a diagnostic that is handed back to them.
    near = [
        item
        for item in await server.diagnostics(path)
        if order(item["range"]["start"]) <= order(where["end"]) and order(where["start"]) <= order(item["range"]["end"])
    ]
    actions = (
        await server.request(_ACTIONS, document.params() | {"range": where, "context": {"diagnostics": near}}) or []
    )
    for item in near[:10]:  # TypeScript offers a fix only if the range is the diagnostic's own.
        if item["range"] != where:
            context = {"diagnostics": [item], "only": ["quickfix"]}
            more = await server.request(_ACTIONS, document.params() | {"range": item["range"], "context": context})
            actions += [action for action in more or () if all(action["title"] != each["title"] for each in actions)]
    return [action for action in actions if not action.get("disabled")]


async def code_actions(workspace: Workspace, path: Path, where: Range) -> list[tuple[Server, Json]]:
    servers = [server for server in await workspace.servers(path) if server.options(_ACTIONS) is not None]
    servers = servers or [await workspace.server(path, _ACTIONS)]
    return [(server, action) for server in servers for action in await _offered_by(server, path, where)]


def _titled(actions: list[tuple[Server, Json]]) -> dict[str, tuple[Server, Json]]:
    """Actions with one title are numbered, so that each can be chosen."""
    total, seen, titled = Counter(action["title"] for _, action in actions), Counter[str](), {}
    for server, action in actions:
        seen[title := action["title"]] += 1
        titled[f"{title} #{seen[title]}" if total[title] > 1 else title] = server, action
    return titled


async def get_code_actions(
    workspace: Workspace,
    file_path: str,
    start_line: int,
    start_column: int = 1,
    end_line: int | None = None,
    end_column: int | None = None,
    language_id: str = "",
    limit: Limit = None,
    offset: Offset = 0,
) -> str:
    """The titles of the quick fixes and refactorings for a line or range, for apply_code_action."""
    path = workspace.path(file_path)
    where = span(workspace.text(path), start_line, start_column, end_line, end_column)
    titles = list(_titled(await code_actions(workspace, path, where)))
    return answers.answer(workspace, *answers.page(titles, str, limit, offset), answers.count(len(titles), "action"))


async def apply_code_action(
    workspace: Workspace,
    file_path: str,
    start_line: int,
    title: str,
    start_column: int = 1,
    end_line: int | None = None,
    end_column: int | None = None,
    dry_run: bool = False,
) -> str:
    """Apply the action with this title from get_code_actions."""
    path = workspace.path(file_path)
    where = span(text := workspace.text(path), start_line, start_column, end_line, end_column)

    async def chosen() -> tuple[Server, Json]:
        await Target(path, text, where["start"]).document((await workspace.servers(path))[0])
        if title not in (titled := _titled(await code_actions(workspace, path, where))):
            listed = answers.first_few(list(titled), str, answers.BUDGET)
            raise GatewayError(
                "\n".join([f"no action here has the title {title!r}; there are {len(titled)}:", *listed])
            )
        server, action = titled[title]
        if (
            "edit" not in action
            and not isinstance(action.get("command"), str)
            and server.options("codeAction/resolve") is not None
        ):
            action = await server.request("codeAction/resolve", action)
        return server, action

    async def edit_of_action() -> Any:
        return (await chosen())[1].get("edit")

    with apply.whole_or_refused(workspace):
        server, action = await chosen()
        command = action if isinstance(action.get("command"), str) else action.get("command")
        if action.get("edit") or not command:
            plan = await server.plan(edit_of_action)
        else:
            plan = await _planned_command(workspace, server, command["command"], command.get("arguments") or [], [])
    follows = f" (without its follow-up command {command['command']})" if action.get("edit") and command else ""
    return await apply.conclude(workspace, plan, f"applied {title!r}{follows}", dry_run)


async def _planned_command(
    workspace: Workspace, server: Server, command: str, arguments: list[Any], results: list[Any]
) -> Plan:
    if command not in (server.options(_COMMAND) or {}).get("commands", ()):
        raise GatewayError(f"nothing was written: {command} is for an editor to carry out, not for {server.name}")

    async def run() -> Json:
        result, edit = await placeholders.execute(workspace, server, command, arguments)
        results.append(result)
        return edit

    return await server.plan(run, repeatable=False)


async def format_file(workspace: Workspace, file_path: str, dry_run: bool = False) -> str:
    """Format a file with the project's formatter."""
    path = workspace.path(file_path)
    workspace.text(path)
    with apply.whole_or_refused(workspace):
        server = await workspace.server(path, _FORMAT)

        async def formatted() -> Json:
            document = await server.open(path)
            edits = await server.request(_FORMAT, document.params() | {"options": _indentation(document.text)})
            return {"changes": {document.uri: edits or []}}

        await server.open(path)
        plan = await server.plan(formatted)
    if not plan.files:
        return answers.answer(workspace, f"{server.name} has no changes to {workspace.name(path)}; nothing was written")
    return await apply.conclude(workspace, plan, f"formatted with {server.name}", dry_run, at_risk=[])


def _indentation(text: Text) -> Json:
    """The file's own, for formatters that have no settings."""
    indents = Counter(re.findall(r"(?m)^(?:\t|  +)(?=[^\s*])", text.string))
    tabs = indents.pop("\t", 0)
    return {"insertSpaces": tabs <= indents.total(), "tabSize": min(map(len, indents), default=4)}


async def execute_command(
    workspace: Workspace,
    command: str,
    arguments: Annotated[str, "A JSON array"] = "",
    file_path: Annotated[str, "Chooses the server"] = "",
    dry_run: bool = False,
) -> str:
    """Run one of a language server's own commands, and apply the edit that it asks for."""
    try:
        values = msgspec.json.decode(arguments or "[]")
    except (msgspec.DecodeError, RecursionError) as error:
        raise GatewayError(f'arguments must be JSON text, such as [1, "a"]: {error}') from None
    results: list[Any] = []
    with apply.whole_or_refused(workspace):
        server = await _server_with(workspace, command, file_path)
        listed = values if isinstance(values, list) else [values]
        plan = await _planned_command(workspace, server, command, listed, results)
    result = answers.clipped(msgspec.json.encode(results[0]).decode(), "the rest cannot be shown")
    if not plan.files:
        return answers.answer(workspace, result)
    outcome = await apply.conclude(workspace, plan, f"ran {command}", dry_run)
    return outcome if results[0] is None or dry_run else f"{outcome}\nresult: {result[:1000]}"


async def _server_with(workspace: Workspace, command: str, file_path: str) -> Server:
    if file_path:
        workspace.text(path := workspace.path(file_path))
        samples = [path]
    else:
        samples = [
            group[0] for group in by_server(workspace, filter(is_code, await workspace.files(workspace.root)))[0]
        ]
    known: list[str] = []
    for sample in samples:
        for server in await workspace.servers(sample):
            known += (server.options(_COMMAND) or {}).get("commands", ())
            if command in known:
                await server.open(sample)
                return server
    raise GatewayError(f"no server here has the command {command}; they have: {answers.some(known, 60) or 'none'}")
