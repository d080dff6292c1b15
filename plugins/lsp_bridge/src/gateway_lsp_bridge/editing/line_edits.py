"""The `TextEdit`s that replace, delete or write beside the whole lines of a definition."""

from typing import Any, Literal

from gateway.api import Language, Text
from gateway_lsp_bridge.editing import drafts
from gateway_lsp_bridge.editing.drafts import Draft
from gateway_lsp_bridge.editing.extents import Extent
from gateway_lsp_bridge.editing.indentation import indent_of

Action = Literal["replace", "insert_before", "insert_after", "delete"]


def edits_for(text: Text, language: Language, extent: Extent, action: Action, new: Draft) -> list[dict[str, Any]]:
    """The edits of a replacement or an insertion."""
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


def deletion(text: Text, language: Language, extent: Extent) -> dict[str, Any]:
    """The edit that deletes a definition with the blank lines on one side, so its neighbours keep their distance."""
    start, end, last, indent = extent.first, extent.end, text.line_count, extent.head.indent
    above = next((index for index in range(start - 1, -1, -1) if text.line(index).strip()), -1)
    below = next((index for index in range(end, last) if text.line(index).strip()), last)
    ends_block = below == last or len(indent_of(text.line(below))) < len(indent)
    if extent.definition and extent.definition.is_alone and language.empty_block:
        return _lines_edit(text, start, end, [indent + language.empty_block])
    keeps_gap_below = ends_block or (below - end > start - above - 1 > 0)
    return _lines_edit(text, above + 1, end, []) if keeps_gap_below else _lines_edit(text, start, below, [])


def _lines_edit(text: Text, start: int, end: int, lines: list[str]) -> dict[str, Any]:
    """A `TextEdit` that puts whole lines in place of those from `start` up to `end`."""
    lead = "\n" if start >= text.line_count else ""  # After a last line that has no ending.
    span = {"start": {"line": start, "character": 0}, "end": {"line": end, "character": 0}}
    return {"range": span, "newText": lead + "".join(f"{line}\n" for line in lines)}
