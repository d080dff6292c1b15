"""An open document as its server should see it. A change costs the lines that it touches, not the whole text.

proofs/ has the same arithmetic in Lean, with its theorems.
"""

import functools
import re
from collections.abc import Callable
from typing import Any, Final, NamedTuple
from urllib.parse import unquote

from gateway.api import Position, Range, Text

CODECS: Final = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}

_DRIVE: Final = re.compile(r"^file:/[A-Z]:")

Point = tuple[int, int]


def units(text: str, encoding: str) -> int:
    """The length of a text in code units."""
    if text.isascii():
        return len(text)
    codec, width = CODECS[encoding]
    return len(text.encode(codec, "surrogatepass")) // width


@functools.lru_cache(8)
def encoded(line: str, encoding: str) -> bytes:
    """Kept, because a minified file has all its thousands of positions on one line."""
    return line.encode(CODECS[encoding][0], "surrogatepass")


def is_inside(line: str, offset: int, encoding: str) -> bool:
    """Whether an offset in code units lies inside a character."""
    if line.isascii() or encoding == "utf-32":
        return False
    data = encoded(line, encoding)
    if encoding == "utf-8":
        return offset < len(data) and data[offset] & 0xC0 == 0x80
    return 0 < 2 * offset < len(data) and data[2 * offset + 1] & 0xFC == 0xDC and data[2 * offset - 1] & 0xFC == 0xD8


def column(line: str, offset: int, encoding: str) -> tuple[int, bool]:
    """How many whole characters lie before an offset in code units, and whether it is inside the next one."""
    if line.isascii() or encoding == "utf-32":
        return min(offset, len(line)), False
    start, (codec, width) = offset, CODECS[encoding]
    while is_inside(line, start, encoding):
        start -= 1
    return len(encoded(line, encoding)[: start * width].decode(codec, "surrogatepass")), start != offset


def line_end(line: str) -> str:
    """The end of a line, or LF if it has none."""
    return line[len(line.rstrip("\r\n")) :] or "\n"


def point(position: Position) -> Point:
    return position["line"], position["character"]


def ends(span: Range) -> tuple[Point, Point]:
    start, end = span["start"], span["end"]
    return (start["line"], start["character"]), (end["line"], end["character"])


def place(position: Position) -> str:
    """A position for a message, in the protocol's own numbers."""
    return f"{position['line']}:{position['character']}"


@functools.lru_cache(1024)
def identity(uri: str) -> str:
    """What all spellings of one URI have in common."""
    plain = unquote(uri, errors="surrogateescape").replace("file:///", "file:/", 1)
    return _DRIVE.sub(lambda drive: drive[0].lower(), plain)


class Applied(NamedTuple):
    """What was seen while a change with a range was applied."""

    change: dict[str, Any]
    replaced: int
    """How much text the change replaced, in code units."""
    split: Position | None
    """An end of the range that lay inside a character."""
    lines: int
    """How many the document had before."""


class Mirror:
    def __init__(self, uri: str, version: int, text: str, encoding: str, line: int) -> None:
        self.uri, self.version, self.encoding = uri, version, encoding
        self.lines = Text(text).lines
        self.changed_at = line
        """The trace line of the last change."""
        self.edited = False
        """Whether the server may remember another text of it."""
        self.agreed = True
        """False after a change that each server repairs in its own way."""

    @property
    def text(self) -> str:
        return "".join(self.lines)

    def line(self, index: int) -> str:
        return self.lines[int(index)].rstrip("\r\n") if index < len(self.lines) else ""

    def splits(self, position: Position) -> bool:
        """Whether a position lies inside a character."""
        line = int(position["line"])
        return line < len(self.lines) and is_inside(self.lines[line], int(position["character"]), self.encoding)

    def index(self, position: Position) -> Point:
        """The line and character that a position means. Past an end is that end; inside a character is before it."""
        if position["line"] >= len(self.lines):
            return len(self.lines) - 1, len(self.lines[-1])
        line = int(position["line"])
        return line, column(self.line(line), int(position["character"]), self.encoding)[0]

    def between(self, span: Range) -> str:
        (first, start), (last, end) = self.index(span["start"]), self.index(span["end"])
        if first >= last:
            return self.lines[first][start:end] if first == last else ""
        return self.lines[first][start:] + "".join(self.lines[first + 1 : last]) + self.lines[last][:end]

    def apply(self, change: dict[str, Any]) -> Applied | None:
        self.edited = True
        if (span := change.get("range")) is None:
            self.lines, self.agreed = Text(change["text"]).lines, True
            return None
        split = next(filter(self.splits, (span["start"], span["end"])), None)
        applied = Applied(change, units(self.between(span), self.encoding), split, len(self.lines))
        begin, finish = self.index(span["start"]), self.index(span["end"])
        if split or finish < begin:
            self.agreed = False
        (first, start), (last, end) = begin, max(begin, finish)
        joined = self.lines[first][:start] + change["text"] + self.lines[last][end:]
        if first and joined[:1] == "\n":  # It may complete a CR at the end of the line before.
            first -= 1
            joined = self.lines[first] + joined
        lines = Text(joined).lines
        self.lines[first : last + 1] = lines if last == len(self.lines) - 1 else lines[:-1]
        return applied


def ends_in(document: Mirror | None) -> Callable[[Range], tuple[Point, Point]]:
    """`ends`, where a column past the end of its line means that end. Without a text, columns count as they are."""
    if document is None:
        return ends
    last = len(document.lines) - 1

    @functools.cache
    def width(line: int) -> int:
        return units(document.line(line), document.encoding)

    def clamped(line: int, character: int) -> Point:
        return (line, min(character, width(line))) if line <= last else (last, width(last))

    def clamped_ends(span: Range) -> tuple[Point, Point]:
        start, end = ends(span)
        return clamped(*start), clamped(*end)

    return clamped_ends
