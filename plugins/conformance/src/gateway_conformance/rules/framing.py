"""Rules about the bytes of a frame: its header, and whether its body is JSON in UTF-8."""

import json
import re
from typing import Final

from msgspec import UNSET

from gateway_conformance.engine.session import Message
from gateway_conformance.rule import Fault, Faults, error, warning
from gateway_conformance.spec.shapes import shown
from gateway_conformance.traces.frames import MAX_FRAME, Frame, looks_like_header, stops_short

_KNOWN: Final = {b"content-length": b"Content-Length", b"content-type": b"Content-Type"}
_WELL_FORMED: Final = re.compile(rb"[^\s:]+: ")


def _frame(m: Message) -> Frame:
    assert m.frame is not None
    return m.frame


def _quoted(data: bytes) -> str:
    return shown(data[:100].decode(errors="replace"))


def _names(m: Message) -> list[bytes]:
    return [line.partition(b":")[0].strip() for line in _frame(m).lines if b":" in line]


def _length_is_off(frame: Frame) -> bool:
    """Whether the body is the start of a JSON object, or a whole one with the start of the next header."""
    if not frame.is_whole or frame.value is not UNSET or not frame.body.startswith(b"{"):
        return False
    if isinstance(problem := frame.problem, json.JSONDecodeError) and problem.msg == "Extra data":
        return looks_like_header(problem.doc[problem.pos :].encode())
    return stops_short(problem)


@error("baseProtocol", "frame")
def stray_output(m: Message) -> Faults:
    """Bytes stand where a header should begin.

    The stream holds frames and nothing else. The usual cause is a banner or a log line on stdout, which belongs on
    stderr; the other is a `Content-Length` that was too small.
    """
    if (frame := _frame(m)).header is None and not looks_like_header(frame.body):
        yield Fault(f"{len(frame.body)} bytes outside any frame: {_quoted(frame.body)}")


@warning("baseProtocol", "frame")
def frame_cut_off(m: Message) -> Faults:
    """The stream stops in the middle of a frame.

    Its sender was ended while it wrote, did not flush, or announced more bytes than it sent.
    """
    if (frame := _frame(m)).header is None and looks_like_header(frame.body):
        yield Fault(f"the header never ends: {_quoted(frame.body)}")
    elif frame.length is not None and len(frame.body) < frame.length <= MAX_FRAME:
        yield Fault(f"only {len(frame.body)} of {frame.length} bytes came")


@error("headerPart", "frame")
def header_not_ascii(m: Message) -> Faults:
    """A header holds a byte that is not ASCII.

    Only the body is UTF-8.
    """
    for line in _frame(m).lines:
        if not line.isascii():
            yield Fault(f"the header line {_quoted(line)} is not ASCII")


@error("headerPart", "frame")
def header_line_ending(m: Message) -> Faults:
    """A header line does not end in CRLF.

    Each field ends in CR and LF, and so does the header. A strict reader waits for ever on a bare LF.
    """
    header = _frame(m).header or b""
    if not header.count(b"\n") == header.count(b"\r") == header.count(b"\r\n"):
        yield Fault(f"the header {_quoted(header)} has a line end other than CRLF")


@error("headerPart", "frame")
def header_malformed(m: Message) -> Faults:
    """A header line is not a name, a colon, a space and a value.

    Many readers split the line at exactly `: `.
    """
    for line in _frame(m).lines:
        if not _WELL_FORMED.match(line):
            yield Fault(f"the header line {_quoted(line)} is not `Name: value`")


@warning("headerPart", "frame")
def header_unknown(m: Message) -> Faults:
    """A header has a field other than `Content-Length` and `Content-Type`.

    Only those two are supported, and some readers give up on a third.
    """
    for name in _names(m):
        if name.lower() not in _KNOWN:
            yield Fault(f"the header field {_quoted(name)} is not part of the protocol")


@warning("headerPart", "frame")
def header_case(m: Message) -> Faults:
    """A header field's name has unusual capitals.

    Names follow HTTP, where case does not matter, but many readers compare them exactly.
    """
    for name in _names(m):
        if (usual := _KNOWN.get(name.lower(), name)) != name:
            yield Fault(f"{_quoted(name)} is usually spelled {_quoted(usual)}")


@error("headerPart", "frame")
def content_length_missing(m: Message) -> Faults:
    """A header has no `Content-Length`.

    The field is required: nothing else says where the body ends.
    """
    if (frame := _frame(m)).header and not frame.values(b"content-length"):
        yield Fault("the header has no Content-Length")


@error("headerPart", "frame")
def content_length_invalid(m: Message) -> Faults:
    """`Content-Length` is not a number.

    It is a count of bytes, in decimal digits.
    """
    for value in _frame(m).values(b"content-length"):
        if not value.isdigit():
            yield Fault(f"Content-Length is {_quoted(value)}")


@error("headerPart", "frame")
def content_length_repeated(m: Message) -> Faults:
    """A header has `Content-Length` twice.

    HTTP, whose rules the header follows, forbids that. Some readers take the first and some the last.
    """
    if len(values := _frame(m).values(b"content-length")) > 1:
        yield Fault(f"the header has Content-Length {len(values)} times")


@error("headerPart", "frame")
def content_length_wrong(m: Message) -> Faults:
    """`Content-Length` is not the length of the message.

    It counts bytes. A sender that counts characters works until the first text that is not ASCII.
    """
    if _length_is_off(frame := _frame(m)):
        yield Fault(f"the message does not end after {frame.length} bytes, at {_quoted(frame.body[-30:])}")


@error("contentPart", "frame")
def charset_unsupported(m: Message) -> Faults:
    """`Content-Type` names a charset other than UTF-8.

    UTF-8 is the only one. Its old spelling `utf8` is accepted.
    """
    for value in _frame(m).values(b"content-type"):
        charset = re.search(rb'charset\s*=\s*"?([^";\s]*)', value.lower())
        if charset and charset[1] not in (b"utf-8", b"utf8"):
            yield Fault(f"the charset is {_quoted(charset[1])}")


@error("contentPart", "frame")
def body_not_utf8(m: Message) -> Faults:
    """A body is not valid UTF-8.

    This happens when a file's bytes or a file name are copied into a message without being decoded.
    """
    frame = _frame(m)
    if isinstance(frame.problem, UnicodeDecodeError) and frame.is_whole and not _length_is_off(frame):
        yield Fault(f"byte {frame.problem.start} of the body is not UTF-8")


@error("contentPart", "frame")
def body_not_json(m: Message) -> Faults:
    """A body is not JSON.

    `NaN`, a byte order mark, a comment and a trailing comma are not JSON either.
    """
    frame = _frame(m)
    excused = isinstance(frame.problem, UnicodeDecodeError | RecursionError) or _length_is_off(frame)
    if frame.is_whole and frame.value is UNSET and not excused:
        yield Fault(f"the body is not JSON: {frame.problem}")


@warning("contentPart", "frame")
def lone_surrogate(m: Message) -> Faults:
    """A string holds half of a surrogate pair.

    JSON's grammar allows the escape, but it is no Unicode text, and parsers in Rust and Go reject or replace it. It
    comes from cutting a UTF-16 string in the middle of a character.
    """
    frame = _frame(m)
    if frame.problem and frame.value is not UNSET:
        text = json.dumps(frame.value, ensure_ascii=False)
        if half := re.search("[\ud800-\udfff]", text):
            yield Fault(f"a string holds the lone surrogate U+{ord(half[0]):04X}")
