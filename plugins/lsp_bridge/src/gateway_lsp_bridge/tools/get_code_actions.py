"""get_code_actions: the fixes and refactorings that a file's servers offer for a range, or for all of it."""

from collections import Counter
from pathlib import Path
from typing import Any, Final

from gateway.api import GatewayError, Range, Server, Text, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Limit, Offset
from gateway_lsp_bridge.symbols.outline import order
from gateway_lsp_bridge.symbols.overrides import unless_refused
from gateway_lsp_bridge.symbols.targets import Target

Json = dict[str, Any]

_ACTIONS: Final = "textDocument/codeAction"


def span(text: Text, start_line: int, start_column: int, end_line: int | None, end_column: int | None) -> Range:
    """The range between two places that count from 1. By default it ends with the line."""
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


async def code_actions(workspace: Workspace, path: Path, where: Range | None) -> list[tuple[Server, Json]]:
    """The actions of a file's servers for a range; without one, those for the file as a whole."""
    servers = [server for server in await workspace.servers(path, _ACTIONS) if server.options(_ACTIONS) is not None]
    servers = servers or [await workspace.server(path, _ACTIONS)]
    return [
        (server, action)
        for server in servers
        for action in await (_offered_by(server, path, where) if where else _for_the_file(server, path))
    ]


async def _for_the_file(server: Server, path: Path) -> list[Json]:
    """A server's source actions, such as organizing imports. It offers them only when asked for their kinds."""
    document, declared = await server.open(path), (server.options(_ACTIONS) or {}).get("codeActionKinds") or ()
    kinds = [kind for kind in declared if kind.startswith("source")] or ["source"]
    whole = {"start": document.text.position(0), "end": document.text.position(len(document.text.string))}
    context = {"diagnostics": await server.diagnostics(path), "only": kinds}
    actions = await server.request(_ACTIONS, document.params() | {"range": whole, "context": context}) or []
    return [each for each in actions if each.get("kind", "").startswith("source") and not each.get("disabled")]


async def left_to_the_server(workspace: Workspace, target: Target, what: str) -> GatewayError:
    """The refusal of a refactoring that the gateway lacks for a language. It lists those that the server offers."""
    offered, line = {}, target.position["line"] + 1
    with unless_refused():
        offered = titled(await code_actions(workspace, target.path, span(target.text, line, 1, None, None)))
    titles = [
        title
        for title, each in offered.items()
        if each[1].get("kind", "").startswith("refactor") and not needs_editor(*each)
    ]
    reason = f"nothing was written: the gateway cannot {what} in {workspace.language(target.path).name}"
    if not titles:
        return GatewayError(f"{reason}, and its server offers no refactoring there; edit it as text")
    call = f"apply_code_action file_path={workspace.name(target.path)} start_line={line}"
    return GatewayError("\n".join([f"{reason}; its server offers these, for {call}:", *titles[:20]]))


def titled(actions: list[tuple[Server, Json]]) -> dict[str, tuple[Server, Json]]:
    """The actions by title. Those that share one are numbered, so that each can be chosen."""
    total, seen, by_title = Counter(action["title"] for _, action in actions), Counter[str](), {}
    for server, action in actions:
        seen[title := action["title"]] += 1
        by_title[f"{title} #{seen[title]}" if total[title] > 1 else title] = server, action
    return by_title


def needs_editor(server: Server, action: Json) -> bool:
    """Whether an action is only a command that the server has left to an editor."""
    command = action if isinstance(action.get("command"), str) else action.get("command")
    if not command or action.get("edit") or "data" in action:
        return False
    return command["command"] not in (server.options("workspace/executeCommand") or {}).get("commands", ())


async def get_code_actions(
    workspace: Workspace,
    file_path: str,
    start_line: int | None = None,
    start_column: int = 1,
    end_line: int | None = None,
    end_column: int | None = None,
    language_id: str = "",
    limit: Limit = None,
    offset: Offset = 0,
) -> str:
    """Fixes and refactorings for a line, or for the file."""
    text = workspace.text(path := workspace.path(file_path))
    where = None if start_line is None else span(text, start_line, start_column, end_line, end_column)
    offered = titled(await code_actions(workspace, path, where))
    titles = [title for title, (server, action) in offered.items() if not needs_editor(server, action)]
    return answers.answer(workspace, *answers.page(titles, str, limit, offset), answers.count(len(titles), "action"))
