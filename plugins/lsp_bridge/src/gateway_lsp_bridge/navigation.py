"""The tools that follow a name: its definition, its uses, its hierarchy and its type."""

import re
from typing import Annotated, Any, Final, Literal

import msgspec

from gateway.api import Document, GatewayError, Location, Server, Workspace, uri_to_path
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Limit, Offset
from gateway_lsp_bridge.symbols.outline import order
from gateway_lsp_bridge.symbols.targets import Target, resolve, word_at

REFERENCES: Final = "textDocument/references"
HOVER: Final = "textDocument/hover"

_MAX_NODES: Final = 2000
_ESCAPE: Final = re.compile(r"(?P<code>(`++).*?(?:\2|\Z))|\\(?P<escaped>[][\\`*_~<>#(){}.!|+-])|&nbsp;", re.S)
_DIRECTIONS: Final = {
    "callers": ("textDocument/prepareCallHierarchy", "callHierarchy/incomingCalls", "from"),
    "callees": ("textDocument/prepareCallHierarchy", "callHierarchy/outgoingCalls", "to"),
    "supertypes": ("textDocument/prepareTypeHierarchy", "typeHierarchy/supertypes", None),
    "subtypes": ("textDocument/prepareTypeHierarchy", "typeHierarchy/subtypes", None),
}


async def _covered(workspace: Workspace, target: Target, method: str) -> tuple[Server, dict[str, Any]]:
    """The server and params for a question whose answer may lie anywhere in the project."""
    server = await workspace.server(target.path, method)
    document = await target.document(server)
    if not (word := word_at(document, target.position)):
        raise GatewayError(f"there is no name at {answers.place(workspace, target.path, target.position)}")
    await cover(workspace, server, document, word)
    return server, await target.params(server)


async def cover(workspace: Workspace, server: Server, document: Document, word: str) -> None:
    if foreign := await server.cover(document, word):
        names = answers.some([workspace.name(path) for path in foreign])
        workspace.caveats.append(f"`{word}` also stands in {names}, which is not UTF-8")


async def references(workspace: Workspace, target: Target) -> list[Location]:
    """All of them, the definition included; or fewer, and a caveat."""
    server, params = await _covered(workspace, target, REFERENCES)
    found = await server.locations(REFERENCES, params | {"context": {"includeDeclaration": True}})
    if not found:
        workspace.caveats.append(f"{server.name} found nothing, not even the definition: is this a name in code?")
    return found


async def find_references(
    workspace: Workspace,
    symbol: str = "",
    file_path: str = "",
    line: int | None = None,
    column: int | None = None,
    limit: Limit = None,
    offset: Offset = 0,
) -> str:
    """Every use of a symbol, with its line of code. Better than grep: no comments, strings or namesakes.
    TARGET is symbol (a name, or Class.method), narrowed by file_path and line if need be; or file_path, line and
    column, from 1.
    """
    files = answers.by_file(await references(workspace, await resolve(workspace, symbol, file_path, line, column)))
    lines, total = answers.listing(workspace, files, limit, offset)
    summary = f"{answers.count(total, 'reference')} in {answers.count(len(files), 'file')}"
    return answers.answer(workspace, *lines, summary)


async def find_definition(
    workspace: Workspace,
    symbol: str = "",
    file_path: str = "",
    line: int | None = None,
    column: int | None = None,
    kind: Literal["definition", "type", "declaration", "implementation"] = "definition",
    limit: Limit = None,
    offset: Offset = 0,
) -> str:
    """Where a TARGET (as in find_references) is defined, through imports and into libraries."""
    target = await resolve(workspace, symbol, file_path, line, column)
    method = f"textDocument/{'typeDefinition' if kind == 'type' else kind}"
    if kind == "implementation":
        server, params = await _covered(workspace, target, method)
    else:
        server = await workspace.server(target.path, method)
        params = await target.params(server)
    found = await server.locations(method, params)
    if kind == "definition" and target.symbol and _is_whole_definition(target, found):
        found = [Location(target.path, {"start": target.position, "end": target.position})]
    lines, total = answers.listing(workspace, answers.by_file(found), limit, offset)
    return answers.answer(workspace, *lines, answers.count(total, "type definition" if kind == "type" else kind))


def _is_whole_definition(target: Target, found: list[Location]) -> bool:
    """Asked at a definition, some servers give nothing, and clangd gives the prototype."""
    assert target.symbol is not None
    spans_lines = target.symbol.range["end"]["line"] > target.position["line"]
    return not found or (spans_lines and all(each.path != target.path for each in found))


async def get_hierarchy(
    workspace: Workspace,
    direction: Literal["callers", "callees", "supertypes", "subtypes"],
    symbol: str = "",
    file_path: str = "",
    line: int | None = None,
    column: int | None = None,
    depth: Annotated[int, msgspec.Meta(ge=1, le=10)] = 1,
    limit: Limit = None,
    offset: Offset = 0,
) -> str:
    """The call or type hierarchy of a TARGET, as a tree."""
    prepare, step, member = _DIRECTIONS[direction]
    target = await resolve(workspace, symbol, file_path, line, column)
    if direction == "subtypes" and all(each.options(prepare) is None for each in await workspace.servers(target.path)):
        raise GatewayError("this file's server has no type hierarchy: try find_definition with kind=implementation")
    server, params = await _covered(workspace, target, prepare)
    if not (starts := await server.request(prepare, params)):
        where = answers.place(workspace, target.path, target.position)
        raise GatewayError(f"{server.name} sees no {'function' if member else 'type'} at {where}")
    rows: list[str] = []
    levels: dict[object, int] = {}

    async def walk(item: dict[str, Any], level: int) -> None:
        if level >= levels.get(key := (item["uri"], order(item["selectionRange"]["start"])), depth):
            return
        levels[key] = level
        if level and (path := uri_to_path(item["uri"])) and direction in ("callers", "subtypes"):
            await cover(workspace, server, await server.open(path), item["name"])
        for edge in await server.request(step, {"item": item}) or ():
            other = edge[member] if member else edge
            if len(rows) >= _MAX_NODES:
                workspace.caveats.append(f"the tree is cut at {_MAX_NODES} entries: lower depth")
            elif path := uri_to_path(other["uri"]):
                calls = edge["fromRanges"] if direction == "callers" else ()
                for span in calls or [other["selectionRange"]]:
                    inside = f" [in {other['name']}]" if calls else ""
                    rows.append(f"{'  ' * level}{answers.place(workspace, path, span['start'])}{inside}")
                await walk(other, level + 1)

    for start in starts:
        await walk(start, 0)
    return answers.answer(workspace, *answers.page(rows, str, limit, offset), answers.count(len(rows), direction[:-1]))


async def hover(workspace: Workspace, target: Target, *, unescaped: bool = False) -> str:
    """What all of a file's servers say about a position."""
    servers = [each for each in await workspace.servers(target.path) if each.options(HOVER) is not None]
    texts: list[str] = []
    for server in servers or [await workspace.server(target.path, HOVER)]:
        result = await server.request(HOVER, await target.params(server))
        contents = result and result["contents"]
        if unescaped and isinstance(contents, dict) and contents.get("kind") == "markdown":
            contents = _unescaped(contents["value"])
        texts += map(_markup, filter(None, contents if isinstance(contents, list) else [contents]))
    return "\n\n".join(filter(None, texts))


def _unescaped(markdown: str) -> str:
    """An agent reads Markdown as text, where a name with a backslash in it is another name."""
    if "\\" not in markdown and "&nbsp;" not in markdown:
        return markdown
    return _ESCAPE.sub(lambda found: found["code"] or found["escaped"] or " ", markdown)


def _markup(part: str | dict[str, str]) -> str:
    if isinstance(part, str):
        return part
    return f"```{part['language']}\n{part['value']}\n```" if "language" in part else part["value"]


async def get_info_on_location(
    workspace: Workspace,
    symbol: str = "",
    file_path: str = "",
    line: int | None = None,
    column: int | None = None,
    language_id: str = "",
) -> str:
    """The inferred type, signature and documentation of a TARGET."""
    target = await resolve(workspace, symbol, file_path, line, column)
    text = answers.clipped(
        (await hover(workspace, target, unescaped=True)).strip(), "find_definition leads to the source"
    )
    return answers.answer(
        workspace, text or f"no information at {answers.place(workspace, target.path, target.position)}"
    )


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
