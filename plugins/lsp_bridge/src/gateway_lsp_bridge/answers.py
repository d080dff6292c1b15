"""The form of an answer: places as compilers write them, then a count."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Final, TypeVar

import msgspec

from gateway.api import Location, Position, UnreadableFile, Workspace
from gateway_lsp_bridge.secrets import may_hold_secrets
from gateway_lsp_bridge.symbols.outline import order

T = TypeVar("T")

Spot = tuple[int, int]
"""A place in a file, as a server's line and character."""

# Unlike `ge`, `gt` is checked without taking room in the list of tools.
Limit = Annotated[int, msgspec.Meta(gt=0)] | None
Offset = Annotated[int, msgspec.Meta(gt=-1)]

BUDGET: Final = 9000
"""The most bytes in a list.

With its first and last lines, an answer then stays under 10 KB, where one client cuts it.
"""
_MAX_LINES: Final = 240  # That client also cuts an answer at 256 lines.
_CODE_WIDTH: Final = 120


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def place(workspace: Workspace, path: Path, position: Position) -> str:
    """A place as an answer shows it: `path:line:column: code`."""
    return places(workspace, path, [order(position)])[0]


def places(workspace: Workspace, path: Path, spots: list[Spot]) -> list[str]:
    name, lines = workspace.name(path), []
    if may_hold_secrets(workspace, path):
        return [f"{name}:{line + 1}:{character + 1}: (not shown: it may hold secrets)" for line, character in spots]
    try:
        text = workspace.text(path)
    except UnreadableFile:
        return [f"{name}:{line + 1}:{character + 1}: (cannot be read)" for line, character in spots]
    for line, character in spots:
        whole = text.line(line)
        if character > len(whole) or not whole.isascii():
            character = text.line_and_column({"line": line, "character": character})[1] - 1
        if len(code := whole.strip()) > _CODE_WIDTH:
            code = _around(whole, character + 1)
        lines.append(f"{name}:{line + 1}:{character + 1}: {code}")
    return lines


def _around(line: str, column: int) -> str:
    start = max(column - _CODE_WIDTH // 2, 0)
    before, after = line[:start].strip() and "…", line[start + _CODE_WIDTH :].strip() and "…"
    return f"{before}{line[start : start + _CODE_WIDTH].strip()}{after}"


def by_file(locations: Iterable[Location]) -> list[tuple[Path, list[Spot]]]:
    """The places of some locations, grouped by file, in order and without repeats."""
    files: dict[str, tuple[Path, set[Spot]]] = {}
    path = None
    for each in locations:
        if each.path is not path:  # Servers list a file's places together, and comparing paths is slow.
            spots = files.setdefault(str(path := each.path), (path, set()))[1]
        spots.add(order(each.range["start"]))
    return [(path, sorted(spots)) for _, (path, spots) in sorted(files.items())]


def listing(
    workspace: Workspace,
    files: list[tuple[Path, list[Spot]]],
    limit: int | None,
    offset: int,
    marks: Sequence[str] = (),
) -> tuple[list[str], int]:
    """The lines for one page of places, and the number of places in all.

    `marks` are added to the lines of the last places.
    """
    lines: list[str] = []
    total, end = 0, offset + (limit or _MAX_LINES)
    for path, spots in files:
        if total < end and (shown := spots[max(offset - total, 0) : end - total]):
            lines += places(workspace, path, shown)
        total += len(spots)
    if marks:
        first = total - len(marks)
        lines = [line + marks[at - first] if at >= first else line for at, line in enumerate(lines, offset)]
    fits = limit or len("\n".join(lines).encode(errors="replace")) < BUDGET
    return _framed(lines if fits else _within(lines, BUDGET), total, offset), total


def page(items: Sequence[T], show: Callable[[T], str], limit: int | None, offset: int) -> list[str]:
    """The lines for one page of a list, with how to get the rest. Only the items that are shown are formatted."""
    shown = map(show, items[offset : offset + (limit or _MAX_LINES)])
    return _framed(list(shown) if limit else _within(shown, BUDGET), len(items), offset)


def _within(entries: Iterable[str], budget: int) -> list[str]:
    lines: list[str] = []
    height = 0
    for entry in entries:
        budget -= len(entry.encode(errors="replace")) + 1
        height += entry.count("\n") + 1
        if budget < 0 or height > _MAX_LINES:
            return lines or [clipped(entry, "pass limit=1 for all of it")]
        lines.append(entry)
    return lines


def _framed(lines: list[str], total: int, offset: int) -> list[str]:
    """A page with how to get the rest."""
    if (end := offset + len(lines)) < total:
        return [*lines, f"({offset + 1} to {end} of {total} shown; pass offset={end} or a limit for the rest)"]
    if offset:
        return [*lines, f"({offset + 1} to {end} of {total} shown)" if lines else f"(nothing at offset {offset})"]
    return lines


def first_few(
    items: Sequence[T], show: Callable[[T], str], budget: int, advice: str = "", most: int | None = None
) -> list[str]:
    """The lines for the start of a list within an answer. Unlike a `page`, such a list has no offset of its own."""
    if len(lines := _within(map(show, items[:most]), budget)) < len(items):
        lines.append(f"(and {len(items) - len(lines)} more{advice and '; '}{advice})")
    return lines


def clipped(text: str, advice: str) -> str:
    if len(data := text.encode(errors="replace")) <= BUDGET:
        return text
    return f"{data[:BUDGET].decode(errors='ignore')}\n({len(data) - BUDGET} more bytes; {advice})"


def answer(workspace: Workspace, *lines: str) -> str:
    """The text of a result, above which the gateway puts the workspace's caveats. The last of `lines` is the count."""
    if unsaved := workspace.unsaved():
        lines = (
            f"note: this uses an editor's unsaved text of {some([workspace.name(each) for each in unsaved])}",
            *lines,
        )
    return "\n".join(lines)
