"""Replacements by offset in one file, of which some may lie within others, as `TextEdit`s."""

import difflib
from collections.abc import Iterable
from typing import Any

from gateway.api import Text

Span = tuple[int, int]


class Splices:
    """One file's replacements. `put` the inner ones first, and build an outer one's text with `within`."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self._new: dict[Span, str] = {}

    def put(self, span: Span, new: str) -> None:
        if new != self.text.string[slice(*span)]:
            self._new = {each: text for each, text in self._new.items() if not _holds(span, each)} | {span: new}

    def within(self, span: Span) -> str:
        """The code of a span as it will be."""
        inner = (
            (start - span[0], end - span[0], new)
            for (start, end), new in self._new.items()
            if _holds(span, (start, end))
        )
        return spliced(self.text.string[slice(*span)], inner)

    def edits(self) -> list[dict[str, Any]]:
        position = self.text.position
        return [
            {"range": {"start": position(start), "end": position(end)}, "newText": new}
            for (start, end), new in sorted(self._new.items())
        ]


def _holds(outer: Span, inner: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def spliced(code: str, splices: Iterable[tuple[int, int, str]]) -> str:
    """The code with the replacements made. Of two insertions at one place, the earlier comes first."""
    pieces, done = [], 0
    for start, end, new in sorted(splices, key=lambda each: each[:2]):
        pieces += [code[done:start], new]
        done = end
    return "".join([*pieces, code[done:]])


def edits_between(old: Text, new: str) -> list[dict[str, Any]]:
    """The `TextEdit`s that turn one text into another. They replace whole lines, and ignore line endings."""
    after = Text(new).lines
    first_lines, second_lines = ([line.replace("\r\n", "\n") for line in each] for each in (old.lines, after))
    matcher = difflib.SequenceMatcher(None, first_lines, second_lines)
    return [
        {
            "range": {
                "start": {"line": first, "character": 0},
                "end": old.position(old.offset({"line": last, "character": 0})),
            },
            "newText": "".join(after[start:end]),
        }
        for kind, first, last, start, end in matcher.get_opcodes()
        if kind != "equal"
    ]
