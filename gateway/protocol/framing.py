"""Bytes in, frames out: MCP's lines and LSP's headers. Memory is bounded, and a fault costs only its own frame."""

import json
import re
from collections.abc import Iterator
from typing import Final, Protocol

from gateway.protocol.errors import INVALID_REQUEST, MessageError

MAX_MESSAGE: Final = 64 << 20
_MAX_HEADER: Final = 8192
_KEPT: Final = 512
_PLAIN_MEMBER: Final = rb'\s*"\w+"\s*:\s*(?:"[^"\\]*"|-?\d+)\s*'
_BOM: Final = b"\xef\xbb\xbf"
_HEADER: Final = re.compile(rb"content-length:[ \t]*(\d{1,18})[ \t]*\r?\n(?:[^\r\n]{1,512}\r?\n){0,8}\r?\n", re.I)


class Framing(Protocol):
    def feed(self, data: bytes) -> Iterator[bytes | MessageError]:
        """The frames that `data` completes. Empty data is the end of the stream."""

    def wrap(self, frame: bytes) -> bytes: ...


class TooLarge(MessageError):
    """A frame was over the limit, and was skipped. Its `id` is known if it stood near the frame's start or end."""


class _Skipped:
    """The two ends of a frame that is over the limit."""

    def __init__(self) -> None:
        self._head = self._tail = b""

    def add(self, data: bytes | bytearray) -> "_Skipped":
        self._head += data[: _KEPT - len(self._head)]
        self._tail = (self._tail + data[-_KEPT:])[-_KEPT:]
        return self

    def error(self, limit: int) -> TooLarge:
        members = dict(_leading_members(self._head))
        if members and (tail := re.search(rb"(?:,%b)+(?=\}\s*\Z)" % _PLAIN_MEMBER, self._tail)):
            members |= _leading_members(b"{%b}" % tail[0][1:])
        try:
            id = json.loads(members[b'"id"'])
        except (KeyError, ValueError):
            id = None
        reason = f"the message is over the limit of {limit / (1 << 20):g} MiB: send less"
        is_response = b'"result"' in members or b'"error"' in members
        return TooLarge(INVALID_REQUEST, reason, id if type(id) in (int, str) else None, is_response=is_response)


def _leading_members(start: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The keys of an object whose text is cut off, each with the first token of its value."""
    tokens, depth = re.findall(rb'"(?:[^"\\]|\\.)*"?|[][{}:]|-?\d+(?!\Z|\d)', start), 0
    for before, token, after in zip([b"", *tokens], tokens, [*tokens[1:], b""], strict=False):
        depth += (token in b"[{") - (token in b"]}")
        if depth == 1 and token == b":":
            yield before, after


class LineFraming:
    """MCP's framing: one message a line. Blank lines, CRLF, a BOM and a missing last newline make no difference."""

    def __init__(self, limit: int = MAX_MESSAGE) -> None:
        self._limit = limit
        self._partial = bytearray()
        self._skipped: _Skipped | None = None

    def feed(self, data: bytes) -> Iterator[bytes | MessageError]:
        *lines, rest = (data or b"\n").split(b"\n")
        for line in lines:
            if self._partial:
                self._partial += line
                line, self._partial = bytes(self._partial), bytearray()
            if skipped := self._skipped:
                self._skipped = None
                yield skipped.add(line).error(self._limit)
            elif len(line := line.removeprefix(_BOM).strip()) > self._limit:
                yield _Skipped().add(line).error(self._limit)
            elif line:
                yield line
        if self._skipped:
            self._skipped.add(rest)
        else:
            self._partial += rest
            if len(self._partial) > self._limit + len(_BOM + b"\r"):
                self._partial, self._skipped = bytearray(), _Skipped().add(self._partial)

    def wrap(self, frame: bytes) -> bytes:
        # A relayed payload may be indented. In JSON a raw line end is only ever white space.
        return frame.replace(b"\n", b" ").replace(b"\r", b" ") + b"\n"


class HeaderFraming:
    """LSP's framing: `Content-Length` and a body. Any text before a header, such as a banner, is skipped."""

    def __init__(self, limit: int = MAX_MESSAGE) -> None:
        self._limit = limit
        self._buffer = bytearray()
        self._length: int | None = None
        self._to_skip = 0
        self._skipped = _Skipped()

    def feed(self, data: bytes) -> Iterator[bytes | MessageError]:
        buffer = self._buffer
        buffer += data
        while buffer or self._length == 0:
            if self._to_skip:
                skipped = min(self._to_skip, len(buffer))
                self._skipped.add(buffer[:skipped])
                del buffer[:skipped]
                self._to_skip -= skipped
                if not self._to_skip:
                    yield self._skipped.error(self._limit)
            elif self._length is None:
                header = _HEADER.search(buffer)
                if header is None:
                    del buffer[:-_MAX_HEADER]
                    return
                length = int(header[1])
                del buffer[: header.end()]
                if length > self._limit:
                    self._to_skip, self._skipped = length, _Skipped()
                else:
                    self._length = length
            elif len(buffer) >= self._length:
                frame = bytes(memoryview(buffer)[: self._length])
                del buffer[: self._length]
                self._length = None
                yield frame
            else:
                return

    def wrap(self, frame: bytes) -> bytes:
        return b"Content-Length: %d\r\n\r\n%b" % (len(frame), frame)
