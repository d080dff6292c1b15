"""get_completions: what can be written at a position."""

import re
from typing import Any

from gateway.api import Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Limit, Offset
from gateway_lsp_bridge.symbols.targets import Target, resolve


async def completions(workspace: Workspace, target: Target) -> tuple[list[dict[str, Any]], bool]:
    """The items, and whether the server would offer others after more letters."""
    server = await workspace.server(target.path, "textDocument/completion")
    result = await server.request("textDocument/completion", await target.params(server))
    return (result["items"], bool(result.get("isIncomplete"))) if isinstance(result, dict) else (result or [], False)


async def get_completions(
    workspace: Workspace,
    file_path: str,
    line: int,
    column: int,
    language_id: str = "",
    limit: Limit = None,
    offset: Offset = 0,
) -> str:
    """What can be written at a position, such as the members after a dot."""
    target = await resolve(workspace, "", file_path, line, column)
    items, more = await completions(workspace, target)
    typed = re.split(r"[^\w$]", workspace.text(target.path).line(line - 1)[: column - 1])[-1].lower()
    items = [item for item in items if typed in (item.get("filterText") or item["label"]).lower()]
    items.sort(key=lambda item: (not item["label"].lower().startswith(typed), item.get("sortText") or item["label"]))

    def show(item: dict[str, Any]) -> str:
        detail = " ".join((item.get("detail") or "").split())[:100]
        return f"{item['label'].strip()}: {detail}" if detail else str(item["label"].strip())

    return answers.answer(
        workspace,
        *answers.page(items, show, limit, offset),
        answers.count(len(items), "completion") + ("; more letters may bring others" if more else ""),
    )
