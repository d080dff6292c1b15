"""Traces: JSON Lines of messages, faulty frames and events. Keys and events that are not known are skipped."""

import base64
import codecs
import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, Final

import msgspec
from msgspec import UNSET

from gateway.api import UsageError
from gateway_conformance.engine.engine import Checker
from gateway_conformance.engine.findings import ENDINGS, Entry, Finding
from gateway_conformance.spec.model import Model
from gateway_conformance.traces import frames

START: Final = b'{"t":0,"event":"start","version":1}\n'

_LAST_TIME: Final = 1e15
_SURROGATE: Final = re.compile(rb"\\u[dD]")
_decode: Final = msgspec.json.Decoder().decode
_members: Final = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def dumped(entry: Entry, body: bytes | None = None) -> bytes:
    """An entry as a line. `body` is its message as it was sent, if that is at hand."""
    fields: dict[str, Any] = {"t": round(entry.t, 6)}
    if entry.connection:
        fields["connection"] = entry.connection
    if entry.sender is None:
        return _encoded(fields | {"event": entry.event, **entry.details}) + b"\n"
    if entry.raw is not None:
        return _encoded(fields | {"from": entry.sender, "raw": base64.b64encode(entry.raw).decode()}) + b"\n"
    # In JSON a raw line end is only ever white space.
    message = body.replace(b"\n", b" ").replace(b"\r", b" ") if body else _encoded(entry.message)
    return b'%b,"message":%b}\n' % (_encoded(fields | {"from": entry.sender})[:-1], message)


def _encoded(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # A lone surrogate, which only an escape can hold. JSON has no `Infinity`.
        return json.dumps(json.loads(json.dumps(value), parse_constant=lambda name: None)).encode()


def spelled_message(entry: Entry) -> bytes | None:
    """The message of an entry that was read, with the digits, escapes and repeated keys that its value has lost."""
    # msgspec refuses a lone surrogate even in what it only skips, so it gets other escapes in their place.
    masked = _SURROGATE.sub(rb"\\u0", entry.source)
    with contextlib.suppress(KeyError, ValueError, RecursionError, msgspec.DecodeError):
        start = masked.index(message := bytes(_members(masked)["message"]))
        return entry.source[start : start + len(message)]
    return None


def lapse(entry: Entry, name: str) -> str:
    """What went unchecked at an entry, in words; empty if nothing did."""
    if entry.event == "too-large":
        limit = f"our limit of {frames.MAX_FRAME >> 20} MiB"
        return f"{name}:{entry.line}: a message of the {entry.details.get('side')} is over {limit}, and was not checked"
    if entry.event == "gap":
        return f"{name}:{entry.line}: messages are missing, so rules that need history were not checked from there on"
    return ""


class Trace:
    """The entries of a trace, read as they are asked for."""

    def __init__(self, lines: Iterable[bytes], name: str) -> None:
        self._lines, self.name = lines, name
        self._lapses: dict[str, str] = {}

    @property
    def incomplete(self) -> str:
        """Why the trace is not whole, if it is not. That is known once it has been read."""
        return "; ".join(self._lapses.values())

    def __iter__(self) -> Iterator[Entry]:
        running: set[str] = set()
        number, any_entry = 0, False
        lines = enumerate(self._lines, 1)
        for number, line in lines:
            try:
                value = _decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
                    continue
                if (value := self._reread(line, number, any_entry, lines)) is UNSET:
                    self._lapses["end"] = f"{self.name} is cut off in line {number}, and was checked up to there"
                    return
            entry, any_entry = self._entry(value, number), True
            entry.source = line
            if entry.sender:
                running.add(entry.connection)
            elif entry.event in ENDINGS:
                running.discard(entry.connection)
            elif reason := lapse(entry, self.name):
                self._lapses.setdefault(entry.event, reason)
            yield entry
        if not any_entry:
            raise UsageError(f"{self.name}:1: not a trace: the file is empty")
        if running:
            self._lapses["end"] = (
                f"{self.name} is cut off after line {number}: it has no ending, and was checked up to there"
            )

    def _reread(self, line: bytes, number: int, any_entry: bool, rest: Iterator[tuple[int, bytes]]) -> Any:
        """The value of a line that the quick reader refused; UNSET if it is a last line that was cut off."""
        try:
            return frames.leniently(line)
        except RecursionError:
            raise self._refusal(number, "it is nested too deeply") from None
        except ValueError as error:
            if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise self._refusal(number, "it is UTF-16; save it as UTF-8") from None
            if b"}\r{" in line:
                raise self._refusal(number, "its lines end in CR alone; save it with LF or CRLF") from None
            begun = line.startswith(b"{") if any_entry else line.startswith(b'{"t"')
            if begun and frames.stops_short(error) and not any(later.strip() for _, later in rest):
                return UNSET
            reason = f"it is not JSON in UTF-8 ({getattr(error, 'msg', error)}); each line must be one whole object"
            raise self._refusal(number, reason) from None

    def _entry(self, value: Any, number: int) -> Entry:
        if type(value) is not dict:
            raise self._refusal(number, "it is not an object")
        t, connection = value.get("t"), value.get("connection")
        t = t if isinstance(t, int | float) and abs(t) < _LAST_TIME else 0
        entry = Entry(number, t, connection="" if connection is None else str(connection))
        if ("message" not in value and "raw" not in value) or "event" in value:
            if type(value.get("event")) is not str:
                raise self._refusal(number, "it has no `message`, `raw` or `event`")
            entry.event = value["event"]
            entry.details = {key: item for key, item in value.items() if key not in ("t", "event", "connection")}
            return entry
        if value.get("from") not in ("client", "server"):
            raise self._refusal(number, '`from` is neither "client" nor "server"')
        entry.sender = value["from"]
        if "message" in value:
            entry.message = value["message"]
        else:
            try:
                entry.raw = base64.b64decode(value["raw"], validate=True)
            except (ValueError, TypeError):
                raise self._refusal(number, "`raw` is not base64") from None
        return entry

    def _refusal(self, number: int, reason: str) -> UsageError:
        return UsageError(f"{self.name}:{number}: line {number} is not part of a trace: {reason}")


def judged(entries: Iterable[Entry], model: Model | None = None) -> Iterator[tuple[Entry, list[Finding]]]:
    """Each entry with its findings. Each connection is judged by itself."""
    checkers: dict[str, Checker] = {}
    for entry in entries:
        if (checker := checkers.get(entry.connection)) is None:
            checker = checkers[entry.connection] = Checker(model)
        yield entry, checker.take(entry)
        if entry.event in ENDINGS:
            del checkers[entry.connection]


def check(entries: Iterable[Entry], model: Model | None = None) -> list[Finding]:
    return [finding for _, findings in judged(entries, model) for finding in findings]
