"""Where a definition begins and ends. Servers differ on whether decorators, comments and even keywords belong to it."""

import ast
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Final

import msgspec

from gateway.api import Position, Text
from gateway_lsp_bridge import python_syntax
from gateway_lsp_bridge.heads import Head, head_of
from gateway_lsp_bridge.masking import COMMENT, family_of, masked
from gateway_lsp_bridge.symbols import neighbours
from gateway_lsp_bridge.symbols.outline import Symbol, order
from gateway_lsp_bridge.symbols.targets import Target

_PARAGRAPH_LINES: Final = 200
_KEYWORDS: Final = re.compile(r"(?:[a-z]++(?:\(\w++\))?\s++)*+")
_TAIL: Final = re.compile(rf"[ \t{COMMENT}]*+(?P<mark>[;,])|")
_LINE_END: Final = re.compile(rf"[ \t{COMMENT}]*+(?![^\r\n])")
_COMMENT_LINE: Final = re.compile(rf"(?:\r\n?|\n)(?P<indent>[ \t]*+){COMMENT}{_LINE_END.pattern}")
_COMMA_NEXT: Final = re.compile(rf"[\s{COMMENT}]*+,")
_CLASS_VALUE: Final = re.compile(
    r"[^{};]{0,500}?[=:]\s*+\(?class\b"
)  # The outline has only the variable that holds it.
_NAME: Final = re.compile(r"[\w$]+")
_PYTHON_DEFINITION: Final = r"\s*(?:async\s+)?(?:def|class|type)\s"
_PYTHON_ASSIGNMENT: Final = r"\s*[\w.]+\s*[:=]"


class Extent(msgspec.Struct, frozen=True):
    first: int
    """The index of its first line, with comments and decorators."""
    end: int
    """One past the last line, with a comment that starts beside it."""
    head: Head
    is_one_line: bool
    """Apart from those."""
    shares_line: bool
    """Other code stands on its first or last line, or its statement goes on beyond them."""
    has_comma: bool
    """It is an item of a list, such as a method in an object literal."""
    comma_due: Position | None = None
    """It is the last item, and a comma goes here if another follows."""
    needs_pass: bool = False
    """It is all that a Python block holds."""
    holds_more: bool = False
    """The Python statement does more than define it: a loop, or an assignment to several names."""
    declared_with: list[str] = []


def extent_of(target: Target, symbols: Sequence[Symbol]) -> Extent:
    """`symbols` is the outline of its file. Without one, the first and last lines are a guess that is good to show."""
    text, symbol, family = target.text, target.symbol, family_of(target.path)
    assert symbol is not None
    start, end = text.offset(symbol.range["start"]), text.offset(symbol.range["end"])
    end = start + len(text.string[start:end].rstrip())
    bounds = neighbours.bounds(symbol, symbols, text) if symbols else _paragraph(text, start, end)
    if family == "python":
        return _python(target, start, end, bounds)
    extent = _extent(target, start, end, bounds)
    parent, others = neighbours.parent(symbol, symbols), neighbours.declared_with(symbol, symbols, text)
    goes_on = any(order(each.range["end"]) > order(symbol.range["end"]) for each in others)
    is_last = not extent.has_comma and text.string[end - 1 : end] != ";" and _is_item(target, parent, extent.head)
    return msgspec.structs.replace(
        extent,
        shares_line=extent.shares_line
        or goes_on
        or (family == "script" and _is_one_of_several(target, parent, extent)),
        comma_due=text.position(end) if is_last else None,
        declared_with=[each.names[-1] for each in others],
    )


def source(target: Target) -> str:
    extent = extent_of(target, ())
    return "\n".join(target.text.line(index) for index in range(extent.first, extent.end))


def leading(lines: list[str], path: Path) -> Head:
    """The head of a definition that is yet to be written."""
    return head_of("\n".join(lines), family_of(path))


def _extent(target: Target, start: int, end: int, bounds: tuple[int, int]) -> Extent:
    """Around the offsets that a server or a syntax tree gives. Only what lies within `bounds` is read."""
    text, family, floor = target.text, family_of(target.path), bounds[0]
    before = text.string[floor : max(start, text.offset(target.position))]
    if floor and text.string[floor - 1] not in "\r\n":
        before, floor = f"_{before}", floor - 1  # For the code with which that line begins.
    head = head_of(before, family, start - floor)
    after = masked(text.string[end : bounds[1]], family)
    mark, length = _tail(after, head.indent)
    first = text.position(floor + head.start)
    begins_line = not text.line(first["line"])[: text.line_and_column(first)[1] - 1].strip()
    is_alone = begins_line and _KEYWORDS.fullmatch(before[head.body : start - floor]) and length is not None
    # Such as the last name of a declaration over several lines, or one before a line that starts with a comma.
    is_part = (head.follows == "," and mark == ";") or (not mark and _COMMA_NEXT.match(after))
    return Extent(
        first["line"],
        text.position(end + (length or 0))["line"] + 1,
        head,
        is_one_line=text.position(floor + head.body)["line"] == text.position(end)["line"],
        shares_line=not is_alone or bool(is_part),
        has_comma=mark == ",",
    )


def _tail(after: str, indent: str) -> tuple[str, int | None]:
    """The `;` or `,` after a definition, and where its last comment ends: nowhere, if code follows on the line."""
    tail = _TAIL.match(after)
    assert tail is not None
    if not (found := _LINE_END.match(after, tail.end())):
        return tail["mark"] or "", None
    while COMMENT in found[0] and (more := _COMMENT_LINE.match(after, found.end())):
        if len(more["indent"].expandtabs()) <= len(indent.expandtabs()):
            break
        found = more
    return tail["mark"] or "", found.end()


def _paragraph(text: Text, start: int, end: int) -> tuple[int, int]:
    """The blank lines around two offsets, or further up the start of a comment that holds the upper one."""
    above = first = text.position(start)["line"]
    below = last = text.position(end)["line"] + 1
    while first - above < _PARAGRAPH_LINES and text.line(above - 1).strip():
        above -= 1
    while below - last < _PARAGRAPH_LINES and text.line(below).strip():
        below += 1
    floor, ceiling = (text.offset({"line": line, "character": 0}) for line in (above, below))
    if (closer := text.string.find("*/", floor, start)) >= 0 and (opener := text.string.rfind("/*", 0, closer)) >= 0:
        floor = min(floor, text.offset({"line": text.position(opener)["line"], "character": 0}))
    return floor, ceiling


def _is_item(target: Target, parent: Symbol | None, head: Head) -> bool:
    """Whether commas part it from its like."""
    assert target.symbol is not None
    family, kind = family_of(target.path), target.symbol.kind
    if family == "script" and parent and parent.kind not in ("class", "interface"):
        if _CLASS_VALUE.match(target.text.string, target.text.offset(parent.position)):
            return False
        return parent.kind == "enum" or (kind in ("property", "method") and head.follows in ("{", ","))
    if family == "lua" or target.path.suffix in (".json", ".jsonc"):
        return head.follows in ("{", "[", ",")
    return head.follows == "," or (family, kind) in (("c", "member"), ("rust", "member"), ("rust", "field"))


def _is_one_of_several(target: Target, parent: Symbol | None, extent: Extent) -> bool:
    """TypeScript's range for a variable leaves out `const` and the others that it declares."""
    symbol = target.symbol
    assert symbol is not None
    if symbol.kind not in ("variable", "constant") or (parent and parent.kind == "enum"):
        return False
    if not _NAME.fullmatch(symbol.label):  # As for `module.exports = ...`, or `new (): T` in an interface.
        return False
    line, column = target.text.line_and_column(symbol.position)
    return extent.has_comma or not target.text.line(line - 1)[: column - 1].strip()


def _python(target: Target, start: int, end: int, bounds: tuple[int, int]) -> Extent:
    """From the syntax tree if it can be, since pyright's range for a variable is its name alone."""
    assert target.symbol is not None
    text, line, name = target.text, target.position["line"] + 1, target.symbol.names[-1]
    tree = python_syntax.around(text, line - 1)
    everything = list(ast.walk(tree)) if tree else []
    statements = [node for node in everything if isinstance(node, ast.stmt)]
    starting = [node for node in statements if node.lineno == line]
    named = [node for node in starting if getattr(node, "name", None) == name]
    assigned = [node for node in starting if len(starting) == 1 and _assigns_only(node, name)]
    if not (nodes := named or assigned):
        opener = _PYTHON_DEFINITION if tree else f"{_PYTHON_DEFINITION}|{_PYTHON_ASSIGNMENT}"
        holds_more = not re.match(opener, text.line(line - 1))
        return msgspec.structs.replace(_extent(target, start, end, bounds), holds_more=holds_more)

    def offset(number: int, utf8_column: int) -> int:
        column = len(text.line(number - 1).encode()[:utf8_column].decode())
        return text.offset({"line": number - 1, "character": 0}) + column

    def end_of(node: ast.stmt) -> tuple[int, int]:
        return node.end_lineno or node.lineno, node.end_col_offset or 0

    floor = offset(*max((end_of(node) for node in statements if end_of(node)[0] < line), default=(1, 0)))
    start, end = offset(line, nodes[0].col_offset), offset(*end_of(nodes[0]))
    extent = _extent(target, start, end, (floor, _paragraph(text, end, end)[1]))
    blocks = [block for node in everything[1:] for _, block in ast.iter_fields(node)]
    return msgspec.structs.replace(extent, needs_pass=nodes[:1] in blocks)


def _assigns_only(node: ast.stmt, name: str) -> bool:
    targets = node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AnnAssign) else []
    return [getattr(each, "id", None) or getattr(each, "attr", None) for each in targets] == [name]
