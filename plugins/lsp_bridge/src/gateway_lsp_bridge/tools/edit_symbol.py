"""edit_symbol: replacing, deleting and writing beside a whole definition."""

import re
import textwrap
from pathlib import Path
from typing import Any, Final, Literal

from gateway.api import GatewayError, Language, Position, Server, Text, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Spot
from gateway_lsp_bridge.editing import apply, drafts, leftovers
from gateway_lsp_bridge.editing.extents import Extent, extent_of
from gateway_lsp_bridge.editing.indentation import indent_of
from gateway_lsp_bridge.symbols.outline import OUTLINE, holds, outline
from gateway_lsp_bridge.symbols.targets import DEFINITION, Target, resolve
from gateway_lsp_bridge.symbols.unnamed_uses import all_uses
from gateway_lsp_bridge.symbols.uses import declarations, listing

Action = Literal["replace", "insert_before", "insert_after", "delete"]

_USES_SHOWN: Final = 30
_LEFTOVERS_SHOWN: Final = 10


async def edit_symbol(
    workspace: Workspace,
    action: Action,
    symbol: str = "",
    file_path: str = "",
    line: int | None = None,
    column: int | None = None,
    text: str = "",
    dry_run: bool = False,
) -> str:
    """Edit the whole definition of a TARGET, without quoting the old code. text is indented to fit. replace keeps
    decorators and comments above unless text has its own; delete is refused while there are users.
    """
    if (action == "delete") == bool(text.strip()):
        raise GatewayError("delete takes no text" if action == "delete" else f"{action} needs text")
    with apply.whole_or_refused(workspace):
        named = await resolve(workspace, symbol, file_path, line, column)
        target = await _definition(workspace, named, action, line is None)
        server = await workspace.server(target.path, OUTLINE)
        document = await target.document(server)
        extent = extent_of(target, language := workspace.language(target.path), await outline(server, document))
        assert target.symbol is not None
        name = ".".join(target.symbol.names)
        if target.path != named.path and _means_an_import(
            workspace.language(named.path), named, action, text, line is not None
        ):
            raise GatewayError(
                f"nothing was written: this would edit the definition of {name}, not the import. Edit an import as "
                f"text; for the definition, name its file: {answers.place(workspace, target.path, target.position)}"
            )
        _refuse_if_entangled(extent, name, action, text)
        if action == "delete":
            await _refuse_if_used(workspace, target, extent, name)
        edits = _edits(document.text, language, extent, action, text)
        plan = workspace.plan({"changes": {document.uri: edits}}, {target.path: document.text})
    notes = [] if language.has_syntax else [f"note: the lines are those that {server.name} gives, without comments"]
    if dry_run:
        return "\n".join([*notes, apply.preview(workspace, plan)])
    done = {"replace": "replaced", "delete": "deleted"}.get(action) or action.replace("insert_", "inserted ")
    lines = await apply.carry_out(workspace, plan, f"{done} {name}")
    if action == "delete" and not target.symbol.is_local:
        lines += await _leftovers(workspace, server, target.symbol.names[-1])
    return answers.answer(workspace, *notes, *lines)


async def _leftovers(workspace: Workspace, server: Server, word: str) -> list[str]:
    """A server sees no use that the build leaves out. A name that stands in many places has namesakes: count those."""
    *places, count = await leftovers.of_name(workspace, server, word)
    return [*places, count] if len(places) <= _LEFTOVERS_SHOWN else [count]


def _refuse_if_entangled(extent: Extent, name: str, action: Action, code: str) -> None:
    removes = action in ("replace", "delete")
    # The text for `typedef struct node {...} Node` defines both names again.
    lost = [each for each in extent.declared_with if not re.search(rf"\b{re.escape(each)}\s*+\{{", code)]
    if removes and lost:
        reason = f"is declared together with {answers.some(lost)}"
    elif extent.shares_line or (removes and extent.holds_more):
        reason = "shares a line or a statement with other code"
    elif not extent.head.is_sure and action != "insert_after":
        reason = "may begin further up than its server says"
    else:
        return
    raise GatewayError(f"nothing was written: {name} {reason}; edit it as text")


def _means_an_import(language: Language, use: Target, action: Action, code: str, by_line: bool) -> bool:
    """A use stands for its definition, but whoever writes an import, or inserts at one, means the place of the use."""
    new = language.read(textwrap.dedent(code))
    rest = new.mask
    for start, end in new.import_statements:
        rest = rest[:start] + " " * (end - start) + rest[end:]
    if new.import_statements and not re.search(r"\w", rest):
        return True
    at, statements = use.text.offset(use.position), language.read(use.text.string).import_statements
    return by_line and action.startswith("insert") and any(start <= at < end for start, end in statements)


async def _definition(workspace: Workspace, target: Target, action: Action, by_name: bool) -> Target:
    """The entry in an outline that a target is, or leads to."""
    found = await _entries_at(workspace, target)
    if not found:
        server = await workspace.server(target.path, DEFINITION)
        for each in await server.locations(DEFINITION, await target.params(server)):
            found += await _entries_at(workspace, Target(each.path, workspace.text(each.path), each.range["start"]))
    if not found:
        raise GatewayError(f"no definition to edit at {answers.place(workspace, target.path, target.position)}")
    first = found[0]
    assert first.symbol is not None
    if by_name:  # Overloads, or a getter and its setter, are one symbol but several definitions.
        server = await workspace.server(first.path, OUTLINE)
        symbols = await outline(server, await first.document(server))
        found = [
            Target(first.path, first.text, s.position, s)
            for s in symbols
            if s.is_named and s.names == first.symbol.names
        ]
    if len(found) > 1 and not (by_name and action.startswith("insert")):
        places = [answers.place(workspace, each.path, each.position) for each in found]
        raise GatewayError(
            "\n".join([f"{first.symbol.names[-1]} has {len(found)} definitions; add the line of one:", *places])
        )
    return found[-1 if action == "insert_after" else 0]


async def _entries_at(workspace: Workspace, target: Target) -> list[Target]:
    server = await workspace.server(target.path, OUTLINE)
    return [
        Target(target.path, target.text, each.position, each)
        for each in await outline(server, await target.document(server))
        if each.is_named
        and holds({"start": each.position, "end": _after(each.position, each.names[-1])}, target.position)
    ]


def _after(position: Position, name: str) -> Position:
    return {"line": position["line"], "character": position["character"] + len(name)}


async def _refuse_if_used(workspace: Workspace, target: Target, extent: Extent, name: str) -> None:
    uses = await all_uses(workspace, target)
    no_users = await declarations(workspace, target)

    def is_user(path: Path, spot: Spot) -> bool:
        return (path, spot) not in no_users and not (path == target.path and extent.first <= spot[0] < extent.end)

    sure = {path: found for path, spots in uses.sure.items() if (found := [it for it in spots if is_user(path, it)])}
    possible = {place: reason for place, reason in uses.possible.items() if is_user(*place)}
    if total := sum(map(len, sure.values())) + len(possible):
        head = f"nothing was written: {name} {'still has' if sure else 'may have'} {answers.count(total, 'use')}:"
        raise GatewayError("\n".join([head, *listing(workspace, sure, possible, _USES_SHOWN)]))


def _edits(text: Text, language: Language, extent: Extent, action: Action, code: str) -> list[dict[str, Any]]:
    if action == "delete":
        return [_deletion(text, language, extent)]
    new = drafts.draft(code, text, extent, language)
    if extent.has_comma or (extent.comma_due and action == "insert_before"):
        new = drafts.placed(new.with_comma(), text, extent, language)
    if action == "replace":
        return [_lines_edit(text, extent.first, extent.end, drafts.with_old_head(new, text, extent))]
    lines, apart = new.lines, 1 if extent.head.indent else language.blank_lines
    gap = [""] * (0 if len(lines) == 1 and extent.is_one_line else apart)
    if action == "insert_before":
        return [_lines_edit(text, extent.first, extent.first, lines + gap)]
    comma = (
        [{"range": {"start": extent.comma_due, "end": extent.comma_due}, "newText": ","}] if extent.comma_due else []
    )
    return [*comma, _lines_edit(text, extent.end, extent.end, gap + lines)]


def _deletion(text: Text, language: Language, extent: Extent) -> dict[str, Any]:
    """With the blank lines on one side of it, so that its neighbours stay as far apart as each was from it."""
    start, end, last, indent = extent.first, extent.end, text.line_count, extent.head.indent
    above = next((index for index in range(start - 1, -1, -1) if text.line(index).strip()), -1)
    below = next((index for index in range(end, last) if text.line(index).strip()), last)
    ends_block = below == last or len(indent_of(text.line(below))) < len(indent)
    if extent.is_alone and language.empty_block:
        return _lines_edit(text, start, end, [indent + language.empty_block])
    keeps_gap_below = ends_block or (below - end > start - above - 1 > 0)
    return _lines_edit(text, above + 1, end, []) if keeps_gap_below else _lines_edit(text, start, below, [])


def _lines_edit(text: Text, start: int, end: int, lines: list[str]) -> dict[str, Any]:
    """A `TextEdit` that puts whole lines in place of those from `start` up to `end`."""
    lead = "\n" if start >= text.line_count else ""  # After a last line that has no ending.
    span = {"start": {"line": start, "character": 0}, "end": {"line": end, "character": 0}}
    return {"range": span, "newText": lead + "".join(f"{line}\n" for line in lines)}
