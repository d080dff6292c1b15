"""The form of an answer: what it may lack comes first, then places as compilers write them, then a count."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Final, TypeVar

import msgspec

from gateway.api import Position, Text, UnreadableFile, Workspace

T = TypeVar("T")

Limit = Annotated[int, msgspec.Meta(ge=1)] | None
Offset = Annotated[int, msgspec.Meta(ge=0)]

BUDGET: Final = 9000
"""Bytes of a list. With its first and last lines an answer stays under 10 KB, where one client cuts it."""
_MAX_LINES: Final = 240  # And at 256 lines.
_CODE_WIDTH: Final = 120


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def place(workspace: Workspace, path: Path, position: Position) -> str:
    """`path:line:column: code`."""
    return places_in(workspace, path)(position)


def places_in(workspace: Workspace, path: Path) -> Callable[[Position], str]:
    name = workspace.name(path)
    try:
        return functools.partial(_place, name, workspace.text(path))
    except UnreadableFile:
        return lambda position: f"{name}:{position['line'] + 1}:{position['character'] + 1}: (cannot be read)"


def _place(name: str, text: Text, position: Position) -> str:
    line, column = text.line_and_column(position)
    whole = text.line(line - 1)
    if len(code := whole.strip()) > _CODE_WIDTH:
        start = max(column - _CODE_WIDTH // 2, 0)
        before, after = whole[:start].strip() and "…", whole[start + _CODE_WIDTH :].strip() and "…"
        code = f"{before}{whole[start : start + _CODE_WIDTH].strip()}{after}"
    return f"{name}:{line}:{column}: {code}"


def page(
    items: Sequence[T], show: Callable[[T], str], limit: int | None, offset: int, budget: int = BUDGET
) -> list[str]:
    """The lines for a part of a list, with how to get the rest. Only those that are shown are worked out."""
    lines: list[str] = []
    height = 0
    for item in items[offset : None if limit is None else offset + limit]:
        line = show(item)
        budget -= len(line.encode(errors="replace")) + 1
        height += line.count("\n") + 1
        if limit is None and (budget < 0 or height > _MAX_LINES):
            lines = lines or [clipped(line, "pass limit=1 for all of it")]
            break
        lines.append(line)
    end = offset + len(lines)
    if end < len(items):
        lines.append(f"({offset + 1} to {end} of {len(items)} shown; pass offset={end} or a limit for the rest)")
    elif offset:
        lines.append(f"({offset + 1} to {end} of {len(items)} shown)" if lines else f"(nothing at offset {offset})")
    return lines


def first_few(items: Sequence[T], show: Callable[[T], str], budget: int, advice: str = "") -> list[str]:
    """As `page`, for a list within an answer, which has no offset of its own."""
    lines = page(items, show, None, 0, budget)
    if lines and lines[-1].endswith("for the rest)"):
        lines[-1] = f"(and {len(items) - len(lines) + 1} more{advice and '; '}{advice})"
    return lines


def clipped(text: str, advice: str) -> str:
    if len(data := text.encode(errors="replace")) <= BUDGET:
        return text
    return f"{data[:BUDGET].decode(errors='ignore')}\n({len(data) - BUDGET} more bytes; {advice})"


def answer(workspace: Workspace, *lines: str) -> str:
    """The whole text. The last of `lines` is the count."""
    head = (
        [f"incomplete: {' '.join('; '.join(dict.fromkeys(workspace.caveats)).split())[:600]}"]
        if workspace.caveats
        else []
    )
    if unsaved := workspace.unsaved():
        head.append(f"note: this uses an editor's unsaved text of {some([workspace.name(path) for path in unsaved])}")
    return "\n".join([*head, *lines])
