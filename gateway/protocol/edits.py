"""Applying LSP's text edits to a text. Every character outside an edit's range stays as it was."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Final

import msgspec

from gateway.protocol.errors import GatewayError
from gateway.protocol.jsonrpc import Json
from gateway.protocol.positions import Encoding, Position, Text, characters, units

_BLOCK: Final = 4096
_ENDING: Final = re.compile(r"\r\n|\r|\n")

Splice = tuple[int, int, str]
"""The start and end offsets of a part of a string, and the text that replaces it."""


def apply_changes(text: Text, changes: Iterable[Mapping[str, Any]], encoding: Encoding = "utf-16") -> Text:
    """The text after the `contentChanges` of a `didChange`, each of which builds on the one before."""
    for change in changes:
        if (span := change.get("range")) is None:
            text = Text(change["text"])
        else:
            start, end = text.offset(span["start"], encoding), text.offset(span["end"], encoding)
            text = Text(text.string[:start] + change["text"] + text.string[max(start, end) :])
    return text


def document_changes(edit: Mapping[str, object]) -> list[Json]:
    """The steps of a `WorkspaceEdit`, whichever of its two forms it has."""
    if (changes := edit.get("documentChanges")) is not None:
        return msgspec.convert(changes, list[Json])
    by_uri = msgspec.convert(edit.get("changes") or {}, dict[str, list[Json]])
    return [{"textDocument": {"uri": uri, "version": None}, "edits": edits} for uri, edits in by_uri.items()]


def apply_edits(text: Text, edits: Iterable[Mapping[str, Any]], encoding: Encoding = "utf-16") -> str:
    """The text after a list of `TextEdit`s, all of which refer to the original."""
    return _splice(text.string, _spans(text, edits, encoding))


def edit_file_text(text: Text, edits: Iterable[Mapping[str, Any]]) -> tuple[str, list[Splice]]:
    """The text after `edits`, and the splices that were made.

    Unlike `apply_edits`, it keeps the file's line endings, and adds no final one.
    """
    string, spans = text.string, _spans(text, edits, "utf-16")
    if usual := _usual_ending(string):
        spans = [(start, end, _with_endings(new, string[start:end], usual)) for start, end, new in spans]
    result = _splice(string, spans)
    return result if string[-1:] in "\r\n" else result.rstrip("\r\n"), spans


def change_between(old: Text, new: Text) -> dict[str, Any]:
    """One `didChange` change that turns `old` into `new`.

    It replaces whole lines, and spares the lines that both texts share at either end.
    """
    before, after = old.string, new.string
    shorter, head, tail = min(len(before), len(after)), 0, 0
    while head + _BLOCK <= shorter and before.startswith(after[head : head + _BLOCK], head):
        head += _BLOCK
    while head + tail + _BLOCK <= shorter and before.endswith(after[-tail - _BLOCK : -tail or None], 0, -tail or None):
        tail += _BLOCK
    start, end = before.rfind("\n", 0, head) + 1, before.find("\n", len(before) - tail) + 1 or len(before)
    span = {"start": old.position(start), "end": old.position(end)}
    return {"range": span, "text": after[start : len(after) - (len(before) - end)]}


def _spans(text: Text, edits: Iterable[Mapping[str, Any]], encoding: Encoding) -> list[Splice]:
    spans = [
        (_exact(text, edit["range"]["start"], encoding), _exact(text, edit["range"]["end"], encoding), edit["newText"])
        for edit in edits
    ]
    spans.sort(key=lambda span: span[:2])  # Stable: inserts at one place keep their order.
    # A server that reaches a file by two routes may name the same replacement twice.
    return [span for index, span in enumerate(spans) if index == 0 or span[0] == span[1] or span != spans[index - 1]]


def _exact(text: Text, position: Position, encoding: Encoding) -> int:
    line, count = text.line(position["line"]), position["character"]
    if position["line"] < 0 or count < 0:
        raise GatewayError("an edit has a negative position")
    whole = characters(line, count, encoding)
    if whole < len(line) and units(line[:whole], encoding) != count:
        raise GatewayError(f"an edit on line {position['line'] + 1} begins or ends inside a character")
    return text.offset(position, encoding)


def _splice(string: str, spans: list[Splice]) -> str:
    pieces, done = [], 0
    for start, end, new in spans:
        if start < done or end < start:
            raise GatewayError("the edits overlap, or one ends before it begins")
        pieces += [string[done:start], new]
        done = end
    return "".join([*pieces, string[done:]])


def _usual_ending(string: str) -> str | None:
    crlf = string.count("\r\n")
    counts = Counter({"\n": string.count("\n") - crlf, "\r\n": crlf, "\r": string.count("\r") - crlf})
    ending, count = counts.most_common(1)[0]
    return ending if count else None


def _with_endings(new: str, old: str, usual: str) -> str:
    """The text `new` with the `usual` line ending. A line that `old` had too keeps the ending that it had there."""
    had: dict[str, list[str]] = {}
    for line in reversed(Text(old).lines[:-1]):
        content = line.rstrip("\r\n")
        had.setdefault(content, []).append(line[len(content) :])
    *lines, last = _ENDING.split(new)
    return "".join(line + (had[line].pop() if had.get(line) else usual) for line in lines) + last
