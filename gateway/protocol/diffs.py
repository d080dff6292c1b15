"""The hunks of a unified diff. Only the lines that edits touched are compared, so a long file costs no more for it."""

import difflib
from collections.abc import Iterator, Sequence
from typing import Final

from gateway.protocol.edits import Splice
from gateway.protocol.positions import Text

_CONTEXT: Final = 3

_Block = tuple[int, int, int, int]
"""The start and end of some lines in the old text, and their start and end in the new text."""


def hunks(old: Text, new: Text, splices: Sequence[Splice] | None) -> Iterator[str]:
    """The hunks that turn `old` into `new`. `splices` are the edits between them, or None if those are not known."""
    if splices is None or len(new.string) != len(old.string) + sum(len(s) - end + start for start, end, s in splices):
        splices = [(0, len(old.string), new.string)]
    changes = [change for block in _touched(old, new, splices) for change in _changes(old, new, block)]
    group: list[_Block] = []
    for change in _joined(changes, gap=0):
        if group and change[0] - group[-1][1] > 2 * _CONTEXT:
            yield from _hunk(old, new, group)
            group = []
        group.append(change)
    if group:
        yield from _hunk(old, new, group)


def _touched(old: Text, new: Text, splices: Sequence[Splice]) -> list[_Block]:
    blocks, shift = [], 0
    for start, end, string in splices:
        # Start one character earlier, since a CR there and an LF at the edit's start are one line ending.
        first, new_first = old._line_at(max(start - 1, 0)), new._line_at(max(start + shift - 1, 0))
        shift += len(string) - end + start
        blocks.append((first, old._line_at(end) + 1, new_first, new._line_at(end + shift) + 1))
    return _joined(blocks, gap=-1)


def _joined(blocks: list[_Block], gap: int) -> list[_Block]:
    joined: list[_Block] = []
    for block in blocks:
        if joined and min(block[0] - joined[-1][1], block[2] - joined[-1][3]) <= gap:
            joined[-1] = joined[-1][0], block[1], joined[-1][2], block[3]
        else:
            joined.append(block)
    return joined


def _changes(old: Text, new: Text, block: _Block) -> Iterator[_Block]:
    start, end, new_start, new_end = block
    matcher = difflib.SequenceMatcher(None, old._between(start, end), new._between(new_start, new_end))
    for kind, first, last, new_first, new_last in matcher.get_opcodes():
        if kind != "equal":
            yield start + first, start + last, new_start + new_first, new_start + new_last


def _hunk(old: Text, new: Text, changes: list[_Block]) -> Iterator[str]:
    above = min(changes[0][0], _CONTEXT)
    start, new_start = changes[0][0] - above, changes[0][2] - above
    below = old._between(changes[-1][1], changes[-1][1] + _CONTEXT)
    yield f"@@ -{_span(start, changes[-1][1] + len(below))} +{_span(new_start, changes[-1][3] + len(below))} @@\n"
    for first, last, new_first, new_last in changes:
        yield from _marked(" ", old._between(start, first))
        yield from _marked("-", old._between(first, last))
        yield from _marked("+", new._between(new_first, new_last))
        start = last
    yield from _marked(" ", below)


def _span(start: int, end: int) -> str:
    return f"{start + 1}" if end - start == 1 else f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + (line if line.endswith(("\n", "\r")) else f"{line}\n\\ No newline at end of file\n")
