"""Cuts a stream into frames without mending any, so that a faulty one can be judged and recorded as it was."""

import json
import re
from collections.abc import Iterator
from typing import Any, Final, NamedTuple

import msgspec

MAX_FRAME: Final = 64 << 20

_USUAL: Final = re.compile(rb"Content-Length: (\d{1,10})\r\n\r\n")
_START: Final = re.compile(rb"content-(?:length|type)[ \t]*:", re.I)
_FIELD: Final = re.compile(rb"[\w-]+[ \t]*:")
_BLANK: Final = re.compile(rb"\r?\n\r?\n")
_LENGTH: Final = re.compile(rb"^content-length[ \t]*:[ \t]*(\d{1,18})[ \t]*\r?$", re.I | re.M)
_OTHER_FIELDS: Final = re.compile(rb"(?:[\w-]+: [^\r\n]*\r\n)+")
_MAX_HEADER: Final = 8192


class TooLarge(NamedTuple):
    """Stands for a frame whose body is over `MAX_FRAME`, which is legal. It is passed over, not kept."""

    length: int


class Splitter:
    """Joined, the pieces are the stream. Each is a frame, or what lay between two."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._needed = 0
        self._searched = 0
        self._to_skip = 0

    def feed(self, data: bytes) -> Iterator[bytes | TooLarge]:
        self._buffer += data
        while self._buffer:
            if self._to_skip:
                self._to_skip -= len(self._take(self._to_skip))
                continue
            size, length = (self._needed, 0) if self._needed else self._next_piece()
            if length > MAX_FRAME:
                self._to_skip = size
                yield TooLarge(length)
            elif 0 < size <= len(self._buffer):
                yield self._take(size)
            else:
                self._needed = size
                return

    def rest(self) -> bytes:
        """What is left when no more will come."""
        return self._take(len(self._buffer))

    def _take(self, size: int) -> bytes:
        piece = bytes(self._buffer[:size])
        del self._buffer[:size]
        self._needed = self._searched = 0
        return piece

    def _next_piece(self) -> tuple[int, int]:
        """The next piece's size, which is 0 while it cannot be told; and its `Content-Length`, or 0."""
        buffer = self._buffer
        if usual := _USUAL.match(buffer):
            return usual.end() + int(usual[1]), int(usual[1])
        start = _START.search(buffer, self._searched)
        if not self._searched and start:
            if start.start() and not _OTHER_FIELDS.fullmatch(buffer, 0, start.start()):
                return start.start(), 0
            if not (blank := _BLANK.search(buffer, start.end(), start.end() + _MAX_HEADER)):
                most = start.end() + _MAX_HEADER
                return most if len(buffer) >= most else 0, 0
            if length := _LENGTH.search(buffer, 0, blank.start()):
                return blank.end() + int(length[1]), int(length[1])
            self._searched = blank.end()  # With no usable length, the body runs to the next header.
            start = _START.search(buffer, self._searched)
        if start:
            return start.start(), 0
        if len(buffer) > 2 * _MAX_HEADER:
            self._searched = max(self._searched, len(buffer) - _MAX_HEADER)
        return len(buffer) if len(buffer) > MAX_FRAME else 0, 0


class Frame(msgspec.Struct):
    """A piece of a stream, taken apart."""

    header: bytes | None
    """The header with its blank line; None if the piece has none."""
    body: bytes
    length: int | None
    """What its header says."""
    value: Any = msgspec.UNSET
    problem: Exception | None = None
    """Why the body has no value, or has one only for a lenient reader."""

    @property
    def lines(self) -> list[bytes]:
        return (self.header or b"").rstrip(b"\r\n").splitlines()

    def values(self, name: bytes) -> list[bytes]:
        fields = (line.partition(b":") for line in self.lines)
        return [value.strip() for key, _, value in fields if key.strip().lower() == name]

    @property
    def is_whole(self) -> bool:
        return self.length == len(self.body)

    @property
    def is_plain(self) -> bool:
        """Whether it is what nearly all frames are, and so beyond every rule of framing."""
        return self.problem is None and self.is_whole and _USUAL.fullmatch(self.header or b"") is not None


def wrapped(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def parse(piece: bytes) -> Frame:
    if usual := _USUAL.match(piece):
        frame = Frame(usual[0], piece[usual.end() :], int(usual[1]))
    elif _FIELD.match(piece) and (blank := _BLANK.search(piece)) and _START.search(piece, 0, blank.start()):
        length = _LENGTH.search(piece, 0, blank.start())
        frame = Frame(piece[: blank.end()], piece[blank.end() :], int(length[1]) if length else None)
    else:
        return Frame(None, piece, None)
    try:
        frame.value = msgspec.json.decode(frame.body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as strict:
        try:
            frame.value, frame.problem = leniently(frame.body), strict
        except (ValueError, RecursionError) as error:
            frame.problem = error
    return frame


def leniently(data: bytes) -> Any:
    """JSON with what msgspec refuses and the grammar allows: lone surrogates and huge numbers."""
    return json.loads(data.decode(), parse_constant=_refuse)


def stops_short(problem: Exception | None) -> bool:
    """Whether `leniently` failed on an object only because its end is missing."""
    if isinstance(problem, UnicodeDecodeError):
        return problem.end == len(problem.object)
    if not isinstance(problem, json.JSONDecodeError) or problem.msg == "Extra data":
        return False
    text = problem.doc.rstrip()
    return problem.pos >= len(text) or problem.msg.startswith("Unterminated") or not text.endswith("}")


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def looks_like_header(piece: bytes) -> bool:
    return _START.match(piece) is not None or b"content-length:".startswith(piece.lower())
