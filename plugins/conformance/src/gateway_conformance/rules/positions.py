"""Rules about positions and ranges. A server's are held against a text only if it surely worked on that text."""

from collections.abc import Iterator
from typing import Any, Final

from gateway.api import Position, Range
from gateway_conformance.engine.mirror import Mirror, place, point
from gateway_conformance.engine.session import Message, dig, subject
from gateway_conformance.rule import Fault, Faults, contains, error, overlapping, results, warning
from gateway_conformance.rules.edits import document_edits
from gateway_conformance.spec.shapes import is_whole

_OWN_RANGES: Final = {
    "Hover": ("range",),
    "DocumentHighlight": ("range",),
    "DocumentSymbol": ("range", "selectionRange"),
    "DocumentLink": ("range",),
    "ColorInformation": ("range",),
    "SelectionRange": ("range",),
    "LocationLink": ("originSelectionRange",),
    "InsertReplaceEdit": ("insert", "replace"),
    "TextEdit": ("range",),
}
"""The ranges of a result that lie in the document that was asked about."""
_PLACED: Final = ("Position", "Location", "InlayHint", "WorkspaceEdit", *_OWN_RANGES)
_ENCLOSING: Final = {
    "DocumentSymbol": ("range", "selectionRange"),
    "CallHierarchyItem": ("range", "selectionRange"),
    "TypeHierarchyItem": ("range", "selectionRange"),
    "LocationLink": ("targetRange", "targetSelectionRange"),
}


def _spans(m: Message) -> list[tuple[Mirror, Position, Position]]:
    """Each range, or position twice over, whose text we have."""
    if m.spans is None:
        m.spans = [*(_asked(m) if m.sender == "client" else _told(m))] if m.sound and m.spec else []
    return m.spans


def _asked(m: Message) -> Iterator[tuple[Mirror, Position, Position]]:
    if m.kind == "request" and (document := m.document):
        for position in (m.params.get("position"), *_list(m.params.get("positions"))):
            if _is_position(position):
                yield document, position, position
        for span in (m.params.get("range"), *_list(m.params.get("ranges"))):
            if _is_position(dig(span, "start")) and _is_position(dig(span, "end")):
                yield document, span["start"], span["end"]


def _is_position(value: Any) -> bool:
    return all(is_whole(number := dig(value, key)) and number >= 0 for key in ("line", "character"))


def _list(value: Any) -> list[Any]:
    return value if type(value) is list else []


def _told(m: Message) -> Iterator[tuple[Mirror, Position, Position]]:
    if m.request and (asked := m.document) and _is_position(at := m.params.get("position")) and asked.splits(at):
        return  # The answer may only repeat the client's mistake.
    for document, span in _ranges(m):
        if document:
            yield document, span["start"], span["end"]
    if asked := m.settled(m.document):
        for hint in m.each("InlayHint"):
            yield asked, hint["position"], hint["position"]


def _ranges(m: Message) -> Iterator[tuple[Mirror | None, Range]]:
    if m.method == "textDocument/publishDiagnostics":
        # Servers publish old ranges under a new version, so only a text that never changed is safe.
        # Without a version they may be about the file on disk, and have crossed `didOpen`.
        document = m.session.document(m.params["uri"])
        if document and not document.edited and m.params.get("version") == document.version:
            yield from ((document, diagnostic["range"]) for diagnostic in m.params["diagnostics"])
        return
    asked = m.settled(m.document)
    if workspace_edits := m.each("WorkspaceEdit"):
        for uri, edits in (pair for edit in workspace_edits for pair in document_edits(edit)):
            # The fixes of a code action are as old as the diagnostics that they came with.
            document = m.settled(m.session.document(uri))
            if document and not (document.edited and "odeAction" in m.method):
                yield from ((document, edit["range"]) for edit in edits)
        return
    for location in m.each("Location") if m.method.startswith("textDocument/") else ():
        if (document := m.settled(m.session.document(location["uri"]))) and not document.edited:
            yield document, location["range"]
    for name in _OWN_RANGES.keys() & m.structures.keys() if asked else ():
        yield from ((asked, value[key]) for value in m.structures[name] for key in _OWN_RANGES[name] if key in value)


@error("textDocuments", *_PLACED)
def position_inside_character(m: Message) -> Faults:
    """A position lies inside a character.

    A position is between two characters. This one is between the halves of a surrogate pair or the bytes of a UTF-8
    sequence, so its sender counts in another encoding than was agreed. In a change, it corrupts the server's text.
    """
    split = [applied.split for applied in m.applied if applied.split]
    split += [position for document, *span in _spans(m) for position in span if document.splits(position)]
    for position in split:
        yield Fault(f"{place(position)} is inside a character in {m.session.encoding}", position, "character")


@warning("position", *_PLACED)
def position_past_last_line(m: Message) -> Faults:
    """A position, or the start of a range, is beyond the document's last line.

    Only a character past the end of its line has a defined meaning. The line just after the last passes, and so does
    the end of a range, which is a common way to say "all the rest".
    """
    starts = [(applied.change["range"]["start"], applied.lines) for applied in m.applied]
    starts += [(start, len(document.lines)) for document, start, _ in _spans(m)]
    for start, lines in starts:
        if start["line"] > lines:
            yield Fault(f"line {start['line']} is past the end: the document has {lines} lines", start, "line")


@error("range", "Range")
def range_reversed(m: Message) -> Faults:
    """A range ends before it starts.

    It runs from `start` up to `end`, whichever way the user selected. Some receivers swap the two, and some crash.
    """
    for span in m.structures["Range"]:
        start, end = span["start"], span["end"]
        if start["line"] >= end["line"] and point(start) > point(end):
            yield Fault(f"the range runs from {place(start)} back to {place(end)}", span)


@error("textDocument_documentSymbol", *_ENCLOSING)
def selection_outside_range(m: Message) -> Faults:
    """The range of a symbol's name is not inside the range of the whole symbol.

    This holds for document symbols, hierarchy items and location links. VS Code drops the whole result over it.
    """
    for name, (outer, inner) in _ENCLOSING.items():
        for value in m.each(name) if m.sender == "server" else ():
            uri = value.get("targetUri") or value.get("uri") or subject(m)
            if not contains(value[outer], value[inner], m.session.document(uri)):
                yield Fault(f"`{inner}` is not inside `{outer}`", value, inner)


@error("textDocument_selectionRange", *results("selectionRange"))
def selection_range_count(m: Message) -> Faults:
    """The selection ranges are not one for each position.

    The client pairs them by index. Where there is none, the empty range at the position stands in.
    """
    if m.result and len(m.result) != (count := len(m.params["positions"])):
        yield Fault(f"{len(m.result)} selection ranges answer {count} positions", m.result)


@error("textDocument_selectionRange", *results("selectionRange"))
def selection_range_misses_position(m: Message) -> Faults:
    """A selection range does not contain the position that it answers.

    Growing a selection starts from the cursor.
    """
    if (document := m.settled(m.document)) and len(m.result or ()) == len(m.params["positions"]):
        for selection, position in zip(m.result or (), m.params["positions"], strict=True):
            span = selection["range"]
            if not document.index(span["start"]) <= document.index(position) <= document.index(span["end"]):
                yield Fault(f"the range does not contain {place(position)}", span)


@error("textDocument_selectionRange", "SelectionRange")
def selection_range_parent(m: Message) -> Faults:
    """A selection range is not inside its parent.

    Each step outwards contains the one before.
    """
    for selection in m.each("SelectionRange"):
        if "parent" in selection and not contains(selection["parent"]["range"], selection["range"], m.document):
            yield Fault("the parent's range does not contain this one", selection, "range")


@warning("textDocument_foldingRange", "FoldingRange")
def folding_range_invalid(m: Message) -> Faults:
    """A folding range ends before it starts, or after the document.

    Clients are free to ignore it.
    """
    document = m.settled(m.document)
    for fold in m.each("FoldingRange"):
        if fold["endLine"] < fold["startLine"] or (document and fold["endLine"] >= len(document.lines)):
            yield Fault(f"lines {fold['startLine']} to {fold['endLine']} cannot be folded", fold, "endLine")


@warning("textDocument_codeLens", "CodeLens")
def code_lens_multiline(m: Message) -> Faults:
    """A code lens spans several lines.

    It should lie on one. Clients differ in which of the lines they show it on.
    """
    for lens in m.each("CodeLens") if m.method == "textDocument/codeLens" else ():
        if lens["range"]["start"]["line"] != lens["range"]["end"]["line"]:
            yield Fault("the range spans several lines", lens, "range")


@error("textDocument_linkedEditingRange", "LinkedEditingRanges")
def linked_ranges_differ(m: Message) -> Faults:
    """Linked editing ranges do not all hold the same text.

    The client mirrors each keystroke into all of them.
    """
    if (document := m.settled(m.document)) and len({*map(document.between, m.result["ranges"])}) > 1:
        yield Fault("the ranges hold different texts", m.result, "ranges")


@error("textDocument_linkedEditingRange", "LinkedEditingRanges")
def linked_ranges_overlap(m: Message) -> Faults:
    """Linked editing ranges overlap.

    One keystroke would be applied twice to the same text.
    """
    if span := overlapping(m.each("LinkedEditingRanges")[0]["ranges"], m.document):
        yield Fault("the range overlaps another", span)


@error("textDocuments", "comparison event")
def position_encoding_ignored(m: Message) -> Faults:
    """The server counts characters in another encoding than was agreed.

    `test` asks about a name twice, once after ASCII letters and once after emoji. The answers differ by more than
    the width of the emoji, so the server misreads or misreports positions on any line with such characters.
    """
    details = m.entry.details
    if (expected := details.get("expected")) != (found := details.get("found")):
        yield Fault(
            f"{details.get('method')} about a name after emoji gives {found or 'nothing'}, "
            f"where {m.session.encoding} calls for {expected}"
        )
