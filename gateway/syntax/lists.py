"""Rewriting a list between brackets, such as a call's arguments. Its layout and its comments stay."""

import re
from collections.abc import Sequence
from typing import Final

import msgspec

from gateway.syntax.head import COMMENT

_COMMENT: Final = re.compile(f"{COMMENT}++")
_BREAK: Final = re.compile(r"[\r\n]")
_INDENT: Final = re.compile(r"[\r\n]([ \t]*+)[^\r\n]*+\Z")


class _Remarks(msgspec.Struct):
    """The comments of one item, each with the white space between it and the item."""

    above: list[str] = []
    before: str = ""
    after: str = ""


def relisted(
    code: str,
    mask: str,
    brackets: tuple[int, int],
    old: Sequence[tuple[int, int]],
    new: Sequence[tuple[int | None, str]],
) -> str:
    """See `Facts.relisted`."""
    start, end = brackets
    texts = [text for _, text in new]
    if start == end or (old and old[0][0] == start):  # The language lets the brackets be left out.
        return f"({', '.join(texts)})"
    edges = [start + 1, *(edge for span in old for edge in span), end - 1]
    gaps = list(zip(edges[::2], edges[1::2], strict=True))
    if any(COMMENT in mask[first:last] for first, last in gaps):
        return code[start] + _with_comments(code, mask, gaps, new) + code[end - 1]
    if not (old and new):
        return code[start] + ", ".join(texts) + code[end - 1]
    lead, *between, trail = (code[first:last] for first, last in gaps)
    usual = between[-1] if between else f",{lead}" if _BREAK.search(lead) and "," in trail else ", "
    between += [usual] * len(texts)
    joined = "".join(text + gap for text, gap in zip(texts[:-1], between, strict=False)) + texts[-1]
    return code[start] + lead + joined + trail + code[end - 1]


def _with_comments(code: str, mask: str, gaps: list[tuple[int, int]], new: Sequence[tuple[int | None, str]]) -> str:
    """The text of a new list with the old one's comments.

    A comment goes with the item on its line, or else with the item below it.
    """
    # The first and the last entry hold the comments of the brackets themselves.
    remarks = [_Remarks() for _ in range(len(gaps) + 1)]
    for index, (first, last) in enumerate(gaps):
        for found in _COMMENT.finditer(mask, first, last):
            text, before, after = code[slice(*found.span())], mask[first : found.start()], mask[found.end() : last]
            if _BREAK.search(before) is None and (_BREAK.search(after) or "," in after or index == len(gaps) - 1):
                remarks[index].after += f"{re.sub(r'[^ ]', '', before)[-2:] or ' '}{text}"
            elif _BREAK.search(after) or index == len(gaps) - 1:
                remarks[index + 1].above.append(text)
            else:
                remarks[index + 1].before += f"{text} "
    items = [(_Remarks() if index is None else remarks[index + 1], text) for index, text in new]
    indents = [it[1] for first, last in gaps if (it := _INDENT.search(mask, first, last))]
    if not indents:
        return remarks[0].after.lstrip() + ", ".join(own.before + text + own.after for own, text in items)
    outer = re.match(r"[ \t]*+", code[code.rfind("\n", 0, gaps[0][0]) + 1 :][:200])
    assert outer
    indent = max(indents, key=len) if max(map(len, indents)) > len(outer[0]) else f"{outer[0]}    "
    has_comma = "," in mask[slice(*gaps[-1])]
    lines = []
    for number, (own, text) in enumerate(items, 1):
        lines += [*own.above, f"{own.before}{text}{',' * (has_comma or number < len(items))}{own.after}"]
    return remarks[0].after + "".join(f"\n{indent}{line}" for line in [*lines, *remarks[-1].above]) + f"\n{outer[0]}"
