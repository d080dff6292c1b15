"""Bytes in, frames out: MCP's lines and LSP's headers. Memory is bounded, and a fault costs only its own frame."""

import re
from collections.abc import Iterator
from typing import Final, Protocol

from gateway.protocol.errors import INVALID_REQUEST, MessageError

MAX_MESSAGE: Final = 64 << 20
_MAX_HEADER: Final = 8192
_BOM: Final = b"\xef\xbb\xbf"
_HEADER: Final = re.compile(rb"content-length:[ \t]*(\d{1,18})[ \t]*\r?\n(?:[^\r\n]{1,512}\r?\n){0,8}\r?\n", re.I)


class Framing(Protocol):
    def feed(self, data: bytes) -> Iterator[bytes | MessageError]:
        """The frames that `data` completes. Empty data is the end of the stream."""

    def wrap(self, frame: bytes) -> bytes: ...


class TooLarge(MessageError):
    """A frame was skipped unread."""


def _too_large(limit: int) -> MessageError:
    return TooLarge(INVALID_REQUEST, f"the message is over the limit of {limit / (1 << 20):g} MiB: send less")


class LineFraming:
    """One message a line. Blank lines, CRLF, a BOM and a missing last newline make no difference."""

    def __init__(self, limit: int = MAX_MESSAGE) -> None:
        self._limit = limit
        self._partial = bytearray()
        self._skipping = False

    def feed(self, data: bytes) -> Iterator[bytes | MessageError]:
        *lines, rest = (data or b"\n").split(b"\n")
        for line in lines:
            if self._partial:
                self._partial += line
                line, self._partial = bytes(self._partial), bytearray()
            if self._skipping:
                self._skipping = False
            elif len(line := line.removeprefix(_BOM).strip()) > self._limit:
                yield _too_large(self._limit)
            elif line:
                yield line
        if not self._skipping:
            self._partial += rest
            if len(self._partial) > self._limit + len(_BOM + b"\r"):
                self._partial, self._skipping = bytearray(), True
                yield _too_large(self._limit)

    def wrap(self, frame: bytes) -> bytes:
        # A relayed payload may be indented. In JSON a raw line end is only ever white space.
        return frame.replace(b"\n", b" ").replace(b"\r", b" ") + b"\n"


class HeaderFraming:
    """`Content-Length` and a body. Whatever stands before a header, such as a banner, is skipped."""

    def __init__(self, limit: int = MAX_MESSAGE) -> None:
        self._limit = limit
        self._buffer = bytearray()
        self._length: int | None = None
        self._to_skip = 0

    def feed(self, data: bytes) -> Iterator[bytes | MessageError]:
        buffer = self._buffer
        buffer += data
        while buffer or self._length == 0:
            if self._to_skip:
                skipped = min(self._to_skip, len(buffer))
                del buffer[:skipped]
                self._to_skip -= skipped
            elif self._length is None:
                header = _HEADER.search(buffer)
                if header is None:
                    del buffer[:-_MAX_HEADER]
                    return
                length = int(header[1])
                del buffer[: header.end()]
                if length > self._limit:
                    self._to_skip = length
                    yield _too_large(self._limit)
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
