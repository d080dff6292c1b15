"""The head of a definition: the comments, template parameters and decorators that stand before it and are its own."""

import enum
import re
from typing import Final

import msgspec

COMMENT: Final = "\x01"
STRING: Final = "\x02"
DECORATOR: Final = "\x03"
TEMPLATE: Final = "\x04"
DIRECTIVE: Final = "\x05"
"""The mark for a comment that works as a decorator."""


class Heads(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Patterns for what may stand before a definition.

    `decorator` and `template` serve where no grammar does. They see code in which every character between a pair of
    brackets is `_`, and every character of a comment is `\\x01`.
    """

    decorator: str = ""
    template: str = ""
    """A pattern for a template head. If there is one, `<` and `>` count as brackets."""
    detached: str = ""
    """A pattern for the start of a comment that is about the file or a region, and not about the definition below."""
    boundary: str = ""
    """A pattern for a line after which a definition can begin.

    Right below any other line, a definition may begin further up than it seems.
    """


class Kind(enum.IntEnum):
    """The kinds of part in a head, in the order in which they are written."""

    COMMENT = 1
    TEMPLATE = 2
    DECORATOR = 3


Part = tuple[Kind, str]
"""One part of a head: its kind, and its text with the white space after it."""

_PART: Final = re.compile(
    rf"(?P<gap>\s*+)(?:(?P<comment>[{COMMENT}{DIRECTIVE}]++)|(?P<template>{TEMPLATE}++)|(?P<decorator>{DECORATOR}++))"
)
_CODE: Final = re.compile(r"\s*+([^\r\n]*+)")
_INDENT: Final = re.compile(r"[ \t]*+")
_DOCUMENTATION: Final = re.compile(r"/(?:/[/!]|\*[*!])")
_DETACHED_IN_ANY_LANGUAGE: Final = (
    r"#!|[-/*#!\s]*+(?:(?:(?<=#)region|endregion)\b|region:|MARK:|</?editor-fold|SPDX-|Copyright (?:\(|©|\d))"
)


class Head(msgspec.Struct, frozen=True):
    start: int
    parts: list[Part]
    body: int
    """The offset at which the definition itself begins."""
    indent: str
    """The indentation of the line that holds `body`."""
    follows: str
    """The last character of the code above."""
    is_sure: bool
    """False if the code above may be a part of the definition, or the preprocessor chooses between heads."""

    def under(self, new: "Head") -> list[Part]:
        """The parts of the head `new`, together with this head's parts of each kind that `new` lacks."""
        brought = {kind for kind, _ in new.parts}
        kept = [part for part in self.parts if part[0] not in brought]
        return sorted(kept + new.parts, key=lambda part: part[0]) if kept and new.parts else kept + new.parts


def head_of(code: str, marked: str, heads: Heads, start: int, floor: int, end: int) -> Head:
    """The head of the definition that a server begins at `start`, which may be anywhere from its comments to its name.

    `marked` is `code` with its comments, strings, decorators and templates masked. It is read from `floor` to `end`.
    """
    run, above, body = _run_before(marked, start, floor, end)
    indent = _indent_at(marked, body)
    detached = re.compile("|".join(filter(None, [_DETACHED_IN_ANY_LANGUAGE, heads.detached])))

    def is_own(comment: re.Match[str], following: int) -> bool:
        at, (*breaks, own_indent) = comment.start("comment"), f"{comment['gap']}.".splitlines()
        is_apart = at < start and _has_blank_line(code[comment.end() : following])
        # A comment that is indented deeper than the definition continues the code above.
        is_deeper = breaks and len(own_indent[:-1].expandtabs()) > len(indent.expandtabs())
        return not (is_apart or is_deeper or detached.match(code, at, comment.end()))

    starts = [*(each.end("gap") for each in run), body]
    first = decorated = next((index for index, each in enumerate(run) if not each["comment"]), len(run))
    while first and is_own(run[first - 1], starts[first]):
        first -= 1
    parts: list[Part] = []
    for index in range(first, len(run)):
        text, kind = code[starts[index] : starts[index + 1]], Kind[(run[index].lastgroup or "").upper()]
        if marked[starts[index]] == DIRECTIVE:
            kind = Kind.DECORATOR
        elif kind is Kind.COMMENT and index > decorated and not _DOCUMENTATION.match(text):
            kind = parts[-1][0]  # A comment below a decorator or a template head is about that part.
        parts.append((kind, text))
    is_sure = not heads.boundary or _is_bounded(marked, heads.boundary, above, starts[first], end)
    return Head(starts[first], parts, body, indent, marked[:above][-1:], is_sure)


def code_end(mask: str) -> int:
    """The offset in a mask after which there are only comments and white space."""
    return len(mask.rstrip(f"{COMMENT}{DIRECTIVE} \t\r\n"))


def _run_before(marked: str, start: int, floor: int, end: int) -> tuple[list[re.Match[str]], int, int]:
    """The run of comments and decorators before the first code past `start`.

    Also returns the offset at which the code above ends, and the offset at which that first code begins.
    """
    run: list[re.Match[str]] = []
    at = _line_start(marked, floor)
    above = code_end(marked[:at])
    while True:
        while found := _PART.match(marked, at, end):
            run.append(found)
            at = found.end()
        line = _CODE.match(marked, at, end)
        assert line is not None
        last = line.start(1) + code_end(line[1])
        if last > start or line.end() == end:
            return run, above, line.start(1)
        run, above, at = [], last, line.end()


def _is_bounded(marked: str, boundary: str, above: int, start: int, end: int) -> bool:
    """Whether a definition surely begins at `start`.

    A boundary or a blank line must lie before it, and no boundary between it and the line of `end`.
    """
    line_above = marked[_line_start(marked, above) : above]
    if line_above.strip() and not re.search(boundary, line_above) and not _has_blank_line(marked[above:start]):
        return False
    within = marked[start : _line_start(marked, end)].splitlines()
    return "{" in marked[start:end] or not any(re.search(boundary, line[: code_end(line)]) for line in within)


def _has_blank_line(gap: str) -> bool:
    return any(not line.strip() for line in f".{gap}.".splitlines())


def _line_start(text: str, offset: int) -> int:
    newline = text.rfind("\n", 0, offset)
    return max(newline, text.rfind("\r", max(newline, 0), offset)) + 1


def _indent_at(text: str, offset: int) -> str:
    found = _INDENT.match(text, _line_start(text, offset))
    return found[0] if found else ""
