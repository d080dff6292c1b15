"""The figures of a run, and their table."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.peers.contestant import Answer
from benchmarks.peers.floor import Floor
from benchmarks.peers.ours import Gateway


class Cell(NamedTuple):
    text: str
    cost: float | None = None
    """What is compared and drawn; less is better. None for work that was not done right, however fast."""


Row = dict[str, Cell]
"""By contestant."""
Rows = dict[str, Row]
"""By title."""

RIGHT = Cell("right", 0)


def duration(answers: Sequence[Answer]) -> Cell:
    """The median time, if none of the answers failed."""
    if failures := [answer.failure for answer in answers if answer.failure]:
        return Cell(failures[0])
    seconds = statistics.median(answer.seconds for answer in answers)
    return Cell(f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms", seconds)


def share(right: int, total: int) -> Cell:
    return Cell(f"{right} of {total}", 0 if right == total else None)


def beats_us(row: Row, name: str) -> bool:
    ours, theirs = row[Gateway.name], row[name]
    if name == Floor.name or theirs.cost is None or ours.text in ("", theirs.text):
        return False
    return ours.cost is None or theirs.cost < ours.cost


def table(projects: dict[str, Rows]) -> str:
    """Markdown. A peer's figure is bold where it is right and better than ours."""
    lines = []
    for project, rows in projects.items():
        names = list(next(iter(rows.values())))
        lines += [f"| {project} | {' | '.join(names)} |", "|---" * (len(names) + 1) + "|"]
        for title, row in rows.items():
            texts = {name: f"**{cell.text}**" if beats_us(row, name) else cell.text for name, cell in row.items()}
            lines.append(f"| {title} | {' | '.join(texts.get(name, '') for name in names)} |")
        lines.append("")
    return "\n".join(lines)
