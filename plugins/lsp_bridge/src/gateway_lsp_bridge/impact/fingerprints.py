"""A file's problems as a few numbers each, by which they are known again after lines and files have moved."""

import re
import zlib
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Final

from gateway_lsp_bridge.impact.problems import Problem

# The keys by which a problem is recognized, besides its rule. The surest comes first, so that of two similar problems
# the right one counts as old.
_IN_PLACE: Final = 0
"""The key made of a problem's words, its line of code, and the lines above."""
_ON_LINE: Final = 1
"""The key made of the words of the message's first line, in any order, and the line of code.

The order of a union's members varies, and a note may go only to the first problem of its kind.
"""
_BY_MESSAGE: Final = 2
"""The key made of the message alone, for when the line was edited."""
_BY_CODE: Final = 3
"""The key made of the line of code alone, for when the file has moved. A message may name the module."""
_RANK: Final = 4
_WIDTH: Final = 5
_COMPARED: Final = 400
"""How many characters of a message are compared.

A message's end is cut off at another place when its paths are longer.
"""
_POSITION: Final = re.compile(r"(?<=\w):\d+(?::\d+)?\b|\bline \d+")
_WORD: Final = re.compile(r"\w+")


class Fingerprints:
    __slots__ = ("_numbers",)

    def __init__(self, problems: Iterable[Problem] = (), prefix: str = "") -> None:
        """`prefix` is what paths start with in the messages about a copy of the project."""
        self._numbers = array("I")
        for each in problems:
            label, said = each.words
            message = _POSITION.sub("", said.replace(prefix, ""))[:_COMPARED]
            rule = zlib.crc32(label.encode(errors="replace"), each.rank)
            by_code = zlib.crc32(each.code.encode(errors="replace"), rule)
            on_line = zlib.crc32(
                " ".join(sorted(_WORD.findall(message.partition("; ")[0]))).encode(errors="replace"), by_code
            )
            by_message = zlib.crc32(message.encode(errors="replace"), rule)
            self._numbers.extend(((on_line ^ each.above) & 0xFFFFFFFF, on_line, by_message, by_code, each.rank))

    def __len__(self) -> int:
        return len(self._numbers) // _WIDTH

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fingerprints) and self._numbers == other._numbers

    def ranks(self) -> "array[int]":
        return self._numbers[_RANK::_WIDTH]

    def identity(self, index: int) -> int:
        return self._key(index, _ON_LINE)

    def _key(self, index: int, kind: int) -> int:
        return self._numbers[index * _WIDTH + kind]


_Entry = tuple[Path, Fingerprints, int]


def added(
    before: Mapping[Path, Fingerprints], after: Mapping[Path, Fingerprints], edited: Collection[Path]
) -> dict[Path, list[int]]:
    """The indexes of the problems that are in `after` and were not in `before`, by file.

    A problem may have come from another of the `edited` files. An edited file that is not in `after` has been deleted.
    """
    new: list[_Entry] = []
    gone: list[_Entry] = []
    for path in dict.fromkeys([*after, *edited]):
        now, old = after.get(path, _NONE), before.get(path, _NONE)
        if now != old:
            own, spare = ([(path, each, index) for index in range(len(each))] for each in (now, old))
            for kind in (_IN_PLACE, _ON_LINE, _BY_MESSAGE):
                own, spare = _unmatched(own, spare, kind)
            new += own
            gone += spare if path in edited else []
    moved, gone = _unmatched([each for each in new if each[0] in edited], gone, _ON_LINE)
    moved, _ = _unmatched(moved, [each for each in gone if each[0] not in after], _BY_CODE)
    found: dict[Path, list[int]] = {}
    for path, _, index in [*moved, *(each for each in new if each[0] not in edited)]:
        found.setdefault(path, []).append(index)
    return found


def _unmatched(ours: list[_Entry], theirs: list[_Entry], kind: int) -> tuple[list[_Entry], list[_Entry]]:
    """What is left on each side when those that agree in one kind of key are paired off."""
    return (_without(ours, theirs, kind), _without(theirs, ours, kind)) if ours and theirs else (ours, theirs)


def _without(entries: list[_Entry], others: list[_Entry], kind: int) -> list[_Entry]:
    spare, kept = Counter(owner._key(index, kind) for _, owner, index in others), []
    for entry in entries:
        spare[key := entry[1]._key(entry[2], kind)] -= 1
        if spare[key] < 0:
            kept.append(entry)
    return kept


_NONE: Final = Fingerprints()
