"""The one converter among offsets, LSP positions, and the lines and columns that people count.

Only LF, CRLF and CR end a line. LSP counts from 0, in units of an encoding; people count from 1, in characters.
"""

import re
from array import array
from bisect import bisect_right
from functools import cached_property
from itertools import chain, pairwise
from typing import Final, Literal, TypedDict

from gateway.protocol.errors import GatewayError

Encoding = Literal["utf-8", "utf-16", "utf-32"]

_CODECS: Final = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_LINE: Final = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_ENDING, _NEWLINE = re.compile(r"\r\n?|\n"), re.compile("\n")
_OTHER_BREAKS: Final = "\v\f\x1c\x1d\x1e\x85\u2028\u2029"


class Position(TypedDict):
    line: int
    character: int


class Range(TypedDict):
    start: Position
    end: Position


def units(text: str, encoding: Encoding = "utf-16") -> int:
    """The length of a text in code units."""
    if text.isascii():
        return len(text)
    codec, width = _CODECS[encoding]
    return len(text.encode(codec, "surrogatepass")) // width


def characters(line: str, count: int, encoding: Encoding = "utf-16") -> int:
    """How many whole characters the first `count` code units of a line hold."""
    if line.isascii():
        return min(count, len(line))
    codec, width = _CODECS[encoding]
    return len(line.encode(codec, "replace")[: count * width].decode(codec, "ignore"))


class Text:
    """An immutable text and its lines."""

    def __init__(self, string: str) -> None:
        self.string = string

    @cached_property
    def lines(self) -> list[str]:
        """Each line with its ending. After a final line end comes one empty line, as in LSP."""
        string = self.string
        unusual = any(character in string for character in _OTHER_BREAKS)
        lines = _LINE.findall(string) if unusual else string.splitlines(keepends=True)
        if not string or string[-1] in "\r\n":
            lines.append("")
        return lines

    @cached_property
    def _starts(self) -> "array[int]":
        """The offset at which each line starts, and then the text's end.

        This takes a tenth of the memory of `lines`, which only some callers need.
        """
        ends = (_ENDING if "\r" in self.string else _NEWLINE).finditer(self.string)
        return array("q", chain([0], map(re.Match.end, ends), [len(self.string)]))

    @property
    def line_count(self) -> int:
        """The number of lines, found without splitting the text."""
        return len(self._starts) - 1

    def line(self, index: int) -> str:
        """The line at an index from 0, without its ending; empty past the last."""
        starts = self._starts
        return self.string[starts[index] : starts[index + 1]].rstrip("\r\n") if 0 <= index < len(starts) - 1 else ""

    def offset(self, position: Position, encoding: Encoding = "utf-16") -> int:
        """The string index of a position. A position past the end of its line, or of the text, means that end."""
        line = position["line"]
        if line >= len(self._starts) - 1:
            return len(self.string)
        return self._starts[line] + characters(self.line(line), position["character"], encoding)

    def position(self, offset: int, encoding: Encoding = "utf-16") -> Position:
        line = self._line_at(offset)
        return {"line": line, "character": units(self.line(line)[: offset - self._starts[line]], encoding)}

    def line_and_column(self, position: Position) -> tuple[int, int]:
        """A server's position as people count it."""
        return position["line"] + 1, characters(self.line(position["line"]), position["character"]) + 1

    def at(self, line: int, column: int) -> Position:
        """The server's position for a line and column as people count them. They must lie in the text."""
        if line < 1 or column < 1:
            raise GatewayError(f"lines and columns count from 1, so there is no {line}:{column}")
        if line >= len(self._starts):
            count = len(self._starts) - 1 - (self._starts[-2] == len(self.string))
            raise GatewayError(f"line {line} is past the end: the file has {count} lines")
        content = self.line(line - 1)
        if column > len(content) + 1:
            raise GatewayError(f"column {column} is past the end: line {line} has {len(content)} characters")
        return {"line": line - 1, "character": units(content[: column - 1])}

    def _line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset, hi=len(self._starts) - 1) - 1

    def _between(self, first: int, end: int) -> list[str]:
        """The lines from `first` up to `end`, with their endings. The empty line after a final ending is left out."""
        return [self.string[start:stop] for start, stop in pairwise(self._starts[first : end + 1]) if start < stop]
