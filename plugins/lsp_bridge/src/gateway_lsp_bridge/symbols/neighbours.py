"""What the rest of an outline tells about one of its symbols."""

from collections.abc import Sequence
from typing import Final

from gateway.api import Position, Text
from gateway_lsp_bridge.symbols.outline import CALLABLE, Symbol, order

_TAGGED: Final = ("struct", "class", "enum")


def bounds(symbol: Symbol, symbols: Sequence[Symbol], text: Text) -> tuple[int, int]:
    """The nearest offsets before and after a symbol that are known to lie in no string or comment."""
    start, end = order(symbol.range["start"]), order(symbol.range["end"])
    earlier = (each.range for each in symbols if order(each.range["start"]) < start)
    before: list[Position] = [span["end" if order(span["end"]) <= start else "start"] for span in earlier]
    after = [at for each in symbols for at in (each.position, each.range["end"]) if at["line"] > end[0]]
    return (
        text.offset(max(before, key=order)) if before else 0,
        text.offset(min(after, key=order)) if after else len(text.string),
    )


def top_level_bounds(symbol: Symbol, symbols: Sequence[Symbol], text: Text) -> tuple[int, int]:
    """The span of the whole lines that hold a symbol's top-level definition, and that definition's two neighbours."""
    tops = [each.range for each in symbols if not each.depth]
    own = max((at for at, span in enumerate(tops) if order(span["start"]) <= order(symbol.position)), default=0)
    first = tops[own - 1]["start"]["line"] if own else 0
    end = tops[own + 2]["start"]["line"] if own + 2 < len(tops) else text.line_count
    return text.offset({"line": first, "character": 0}), text.offset({"line": end, "character": 0})


def declared_with(symbol: Symbol, symbols: Sequence[Symbol], text: Text) -> list[Symbol]:
    """The other symbols that a symbol's declaration declares, as in `int x, y` or `struct Options {...} options`."""
    start, end = order(symbol.range["start"]), order(symbol.range["end"])

    def is_joined(other: Symbol) -> bool:
        other_start, other_end = order(other.range["start"]), order(other.range["end"])
        if other_start != start and (other_end <= start or end <= other_start):
            return False
        if (
            other.kind in _TAGGED and other_end < end
        ):  # A server may list a struct that has no name, or is only mentioned.
            return not other.label.startswith("(") and text.string.endswith("}", 0, text.offset(other.range["end"]))
        # A constructor's parameters and assignments are listed beside it, as properties.
        return other_start == start or (symbol if start < other_start else other).kind not in CALLABLE

    siblings = (each for each in symbols if each.depth == symbol.depth and each.names != symbol.names)
    return list(filter(is_joined, siblings))
