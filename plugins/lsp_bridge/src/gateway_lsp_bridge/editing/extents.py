"""Where a definition begins and ends. Servers differ on whether decorators, comments and even keywords belong to it.

The language's grammar says so where it is sure. Elsewhere it is the server's range, widened by what the lexer finds
between the definition and its neighbours in the outline.
"""

import re
from collections.abc import Sequence
from typing import Final

import msgspec

from gateway.api import Definition, Facts, Head, Language, Position, Text, Workspace
from gateway_lsp_bridge.editing import short_ranges
from gateway_lsp_bridge.symbols import neighbours
from gateway_lsp_bridge.symbols.outline import Symbol, order
from gateway_lsp_bridge.symbols.targets import Target

_PARSED_WHOLE: Final = 256 << 10
_PARAGRAPH_LINES: Final = 200
_KEYWORDS: Final = re.compile(r"(?>[a-z]++(?:\(\w++\))?\s++)*+")
_TAIL: Final = re.compile(rf"[ \t{Facts.COMMENT}]*+(?P<mark>[;,])|")
_LINE_END: Final = re.compile(rf"[ \t{Facts.COMMENT}]*+(?![^\r\n])")
_COMMENT_LINE: Final = re.compile(rf"(?:\r\n?|\n)(?P<indent>[ \t]*+){Facts.COMMENT}{_LINE_END.pattern}")
_COMMA_NEXT: Final = re.compile(rf"[\s{Facts.COMMENT}]*+,")
_PATTERN: Final = re.compile(r"[({\[]")


class Surroundings(msgspec.Struct, frozen=True):
    """A piece of a file that starts and ends in no comment or string."""

    facts: Facts
    offset: int
    """Where the piece starts in the file."""


class Extent(msgspec.Struct, frozen=True):
    first: int
    """The index of its first line, with comments and decorators."""
    end: int
    """One past the last line, with a comment that starts beside it."""
    head: Head
    around: Surroundings
    is_one_line: bool
    """It fits on one line, apart from its comments and decorators."""
    shares_line: bool
    """Other code stands on its first or last line, or its statement goes on beyond them."""
    has_comma: bool
    """It is an item of a list, such as a method in an object literal, and a comma follows it."""
    comma_due: Position | None
    """It is the last item, and a comma goes here if another follows."""
    definition: Definition | None = None
    """As the grammar has it, in `around`."""
    may_go_on: bool = False
    """Its server's range is too short, and where it ends cannot be told."""
    holds_more: bool = False
    """Its statement does more than define it, as a loop or an assignment to a pattern does."""
    declared_with: list[str] = []


def written_in(workspace: Workspace, target: Target) -> tuple[Language, tuple[int, int]]:
    """The language of a definition, and the part of its file that is in that: all, or a script of a component."""
    assert target.symbol is not None
    language, at = workspace.language(target.path), target.text.offset(target.symbol.range["start"])
    for start, end in language.read(target.text.string).with_role("script") if language.scripts_in else ():
        if start <= at < end:
            return workspace.languages(workspace.root_of(target.path))[language.scripts_in], (start, end)
    return language, (0, len(target.text.string))


def extent_of(target: Target, language: Language, part: tuple[int, int], symbols: Sequence[Symbol]) -> Extent:
    """A definition's extent. Without `symbols`, its file's outline, the result is a guess that is only fit to show."""
    text, symbol = target.text, target.symbol
    assert symbol is not None
    start, end = text.offset(symbol.range["start"]), text.offset(symbol.range["end"])
    end = start + len(text.string[start:end].rstrip())
    floor, ceiling = neighbours.bounds(symbol, symbols, text) if symbols else _paragraph(text, language, start, end)
    floor, ceiling = max(floor, part[0]), min(ceiling, part[1])
    if around := _parsed(target, language, part, symbols):
        at, facts = around.offset, around.facts
        definition = _definition_at(facts, text.offset(target.position) - at, start - at)
        if definition and facts.is_sure(*definition.span):
            return _from_grammar(target, around, definition)
        if not definition and facts.is_sure(start - at, end - at):
            extent = _extent(target, around, start - at, end - at, max(floor - at, 0), is_item=False)
            return msgspec.structs.replace(extent, holds_more=True)
    return _from_lexer(target, language, symbols, (start, end), (floor, ceiling))


def source(workspace: Workspace, target: Target) -> str:
    extent = extent_of(target, *written_in(workspace, target), ())
    return "\n".join(target.text.line(index) for index in range(extent.first, extent.end))


def _parsed(
    target: Target, language: Language, part: tuple[int, int], symbols: Sequence[Symbol]
) -> Surroundings | None:
    """The parsed code around a target: all of `part`, or if that is long, only its top-level definition."""
    assert target.symbol is not None
    string, (start, end) = target.text.string, part
    if symbols and end - start > _PARSED_WHOLE:
        start, end = neighbours.top_level_bounds(target.symbol, symbols, target.text)
    is_short = end - start <= 4 * _PARSED_WHOLE
    return Surroundings(language.read(string[start:end]), start) if language.grammar and is_short else None


def _definition_at(facts: Facts, name: int, start: int) -> Definition | None:
    """The innermost definition that has the name, or that starts where the server says, as a default export does."""
    around = [each for each in facts.definitions if each.span[0] <= name < each.span[1]]
    for each in around[-1:]:
        own = [facts.mask[first:end] for first, end in each.names if first <= name < end]
        if (own and not _PATTERN.search(own[0])) or (start == each.span[0] and len(each.names) < 2):
            return each
    return None


def _from_grammar(target: Target, around: Surroundings, definition: Definition) -> Extent:
    facts, (start, end) = around.facts, definition.span
    name = target.text.offset(target.position) - around.offset
    floor = max((each.span[1] - 1 for each in facts.definitions if each.span[1] <= start), default=0)
    extent = _extent(target, around, start, facts.code_end(start, end), floor, is_item=definition.is_item)
    others = [facts.code[first:last] for first, last in definition.names if not first <= name < last]
    return msgspec.structs.replace(
        extent,
        shares_line=extent.shares_line or extent.head.body < start,
        definition=definition,
        declared_with=others if len(definition.names) > 1 else [],
    )


def _from_lexer(
    target: Target, language: Language, symbols: Sequence[Symbol], span: tuple[int, int], bounds: tuple[int, int]
) -> Extent:
    text, symbol, (floor, ceiling) = target.text, target.symbol, bounds
    assert symbol is not None
    if (true_end := short_ranges.true_end(target, language, *span)) != span[1]:
        span, ceiling = (span[0], true_end or span[1]), _paragraph(text, language, span[1], true_end or span[1])[1]
    piece = text.string[floor:ceiling]
    if floor and text.string[floor - 1] not in "\r\n":
        piece, floor = f"{text.string[floor - 1]}{piece}" if text.string[floor - 1] in ";{}" else f"_{piece}", floor - 1
    around = Surroundings(language.read(piece, parse=False), floor)
    follows = around.facts.head(span[0] - floor, span[0] - floor).follows
    is_item = follows == "," or symbol.kind == "member" or (language.comma_separated and follows in ("{", "["))
    extent = _extent(target, around, span[0] - floor, span[1] - floor, 0, is_item=is_item)
    others = neighbours.declared_with(symbol, symbols, text)
    goes_on = any(order(each.range["end"]) > order(symbol.range["end"]) for each in others)
    return msgspec.structs.replace(
        extent,
        may_go_on=true_end is None,
        shares_line=extent.shares_line or goes_on,
        declared_with=[each.names[-1] for each in others],
    )


def _extent(target: Target, around: Surroundings, start: int, end: int, floor: int, *, is_item: bool) -> Extent:
    """The extent of the code between two offsets of `around`. Its comments are sought from `floor` on."""
    text, facts = target.text, around.facts

    def position(offset: int) -> Position:
        return text.position(around.offset + offset)

    head = facts.head(start, text.offset(target.position) - around.offset, floor)
    mark, last = _tail(facts.mask, end, head.indent)
    first = position(head.start)
    begins_line = not text.line(first["line"])[: text.line_and_column(first)[1] - 1].strip()
    is_alone = begins_line and _KEYWORDS.fullmatch(facts.code[head.body : start]) and last is not None
    # Such as the last name of a declaration over several lines, or one before a line that starts with a comma.
    is_part = (head.follows == "," and mark == ";") or (not mark and _COMMA_NEXT.match(facts.mask, end))
    return Extent(
        first["line"],
        position(last or end)["line"] + 1,
        head,
        around,
        is_one_line=position(head.body)["line"] == position(end)["line"],
        shares_line=not is_alone or bool(is_part and not (facts.is_parsed and mark)),
        has_comma=mark == ",",
        comma_due=position(end) if is_item and not mark and facts.code[end - 1 : end] != ";" else None,
    )


def _tail(mask: str, end: int, indent: str) -> tuple[str, int | None]:
    """The `;` or `,` after a definition, and where its last comment ends: nowhere, if code follows on the line."""
    tail = _TAIL.match(mask, end)
    assert tail is not None
    if not (found := _LINE_END.match(mask, tail.end())):
        return tail["mark"] or "", None
    while (more := _COMMENT_LINE.match(mask, found.end())) and (
        len(more["indent"].expandtabs()) > len(indent.expandtabs())
    ):
        found = more
    return tail["mark"] or "", found.end()


def _paragraph(text: Text, language: Language, start: int, end: int) -> tuple[int, int]:
    """The blank lines around two offsets, or further up the start of a comment that holds the upper one."""
    above = first = text.position(start)["line"]
    below = last = text.position(end)["line"] + 1
    while first - above < _PARAGRAPH_LINES and text.line(above - 1).strip():
        above -= 1
    while below - last < _PARAGRAPH_LINES and text.line(below).strip():
        below += 1
    floor, ceiling = (text.offset({"line": line, "character": 0}) for line in (above, below))
    for opener, closer in language.comments.block:
        if (closed := text.string.find(closer, floor, start)) >= 0 and (
            at := text.string.rfind(opener, 0, closed)
        ) >= 0:
            floor = min(floor, text.offset({"line": text.position(at)["line"], "character": 0}))
    return floor, ceiling
