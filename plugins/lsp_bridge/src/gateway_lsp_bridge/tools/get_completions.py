"""get_completions: what can be written at a position."""

import re
from typing import Any, Final

from gateway.api import Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Limit, Offset
from gateway_lsp_bridge.symbols.targets import Target, resolve

Json = dict[str, Any]

_SNIPPET_FORMAT: Final = 2
_SNIPPET_KIND: Final = 15


async def completions(workspace: Workspace, target: Target) -> tuple[list[Json], bool]:
    """The items, and whether the server would offer others after more letters."""
    server = await workspace.server(target.path, "textDocument/completion")
    result = await server.request("textDocument/completion", await target.params(server))
    found: Json = result if isinstance(result, dict) else {"items": result or []}
    items = (_plain(item, found.get("itemDefaults") or {}) for item in found["items"])
    return list(filter(None, items)), bool(found.get("isIncomplete"))


def _plain(item: Json, defaults: Json) -> Json | None:
    """An item without the forms that a server uses for an attached editor. None for a template, which has no other."""
    item = defaults | item
    if (span := item.pop("editRange", None)) and not item.get("textEdit"):
        text = item.pop("textEditText", None) or item["label"]
        item["textEdit"] = {"range": span.get("insert", span), "newText": text}
    elif "insert" in (edit := item.get("textEdit") or {}):
        item["textEdit"] = {"range": edit["insert"], "newText": edit["newText"]}
    if item.get("insertTextFormat") == _SNIPPET_FORMAT:
        if item.get("kind") == _SNIPPET_KIND:
            return None
        name = item.get("filterText") or item["label"].strip()  # The rest of the snippet is made-up arguments.
        item |= {"insertTextFormat": 1, "insertText": name}
        if item.get("textEdit"):
            item["textEdit"]["newText"] = name
    item["label"] += (item.pop("labelDetails", None) or {}).get("detail") or ""
    return item


def _rank(item: Json, typed: str) -> tuple[bool, str, str, str]:
    """Labels decide a tie, since a server may send equals in another order each time, and pages would then overlap."""
    label = item["label"]
    return not label.lower().startswith(typed), item.get("sortText") or label, label, item.get("detail") or ""


async def get_completions(
    workspace: Workspace,
    file_path: str,
    line: int,
    column: int,
    language_id: str = "",
    limit: Limit = None,
    offset: Offset = 0,
) -> str:
    """What can be written at a position."""
    target = await resolve(workspace, "", file_path, line, column)
    items, more = await completions(workspace, target)
    typed = re.split(r"[^\w$]", workspace.text(target.path).line(line - 1)[: column - 1])[-1].lower()
    items = [item for item in items if typed in (item.get("filterText") or item["label"]).lower()]
    items.sort(key=lambda item: _rank(item, typed))

    def show(item: Json) -> str:
        detail = " ".join((item.get("detail") or "").split())[:100]
        return f"{item['label'].strip()}: {detail}" if detail else str(item["label"].strip())

    return answers.answer(
        workspace,
        *answers.page(items, show, limit, offset),
        answers.count(len(items), "completion") + ("; more letters may bring others" if more else ""),
    )
