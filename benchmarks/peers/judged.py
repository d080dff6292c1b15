"""Three everyday tasks on real projects, with the judges of `make truth`, and the bytes that each task costs to read.

- Uses: for a symbol that is used, every real use must be listed. Listing too much is no fault, but costs bytes.
- Renames: one is right if it is written, and the project's tests still pass or it still compiles. One that is refused,
  fails or changes nothing is not right, and has broken nothing.
- Checks: a definition is renamed without its uses, or gets a parameter. The answer is right if it has the line of each
  error that this adds for the batch checker. Only changes that add one count, of names in at most `_MOST_FILES` files.

All contestants get the same seeded sample. The bytes are the median over the tasks, with the project's folder written
as /home/me/NAME. "With the files" is what an agent reads that opens each source file that grep names.
"""

import functools
import itertools
import os
import statistics
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.direct import Setup
from benchmarks.peers.contestant import Contestant, Symbol
from benchmarks.peers.processes import contained
from benchmarks.peers.results import Cell, Rows
from benchmarks.peers.text_search import Grep
from benchmarks.truth import symbols
from benchmarks.truth.batch import CHECKERS
from benchmarks.truth.breakage import followed
from benchmarks.truth.changes import Change, is_function, renamed, with_parameter, write
from benchmarks.truth.patches import Patch, failures
from benchmarks.truth.projects import grep, is_changed, reset
from benchmarks.truth.refactorings import renamable
from benchmarks.truth.session import COMMANDS, Session

COUNT = 20
"""Of each task, in each project."""
RIGHT = "Tasks done right"
_MOST_FILES = 6
_PATIENCE = 120
"""Seconds for each task. It is ample, since these tasks judge the answer and not its speed."""
_Line = tuple[str, int]


class _Break(NamedTuple):
    symbol: symbols.Symbol
    change: Change
    errors: set[_Line]


class Score:
    """One contestant's, over any number of projects."""

    def __init__(self) -> None:
        self.counts = Counter[str]()
        self.sizes: dict[str, list[int]] = {"uses": [], "renames": [], "checks": [], "files": []}

    def add(self, other: "Score") -> None:
        self.counts.update(other.counts)
        for task, sizes in other.sizes.items():
            self.sizes[task] += sizes

    def found(self, task: str, wanted: set[_Line], listed: Iterable[_Line]) -> None:
        missed = wanted.difference(listed)
        self.counts.update({task: 1, f"{task} right": not missed})
        self.counts.update({f"{task} lines": len(wanted), f"{task} lines right": len(wanted) - len(missed)})


def measure(session: Session, kinds: Sequence[type[Contestant]], count: int) -> dict[str, Score]:
    """Each contestant's score in one project."""
    judge, scores = session.judge, {kind.name: Score() for kind in kinds}
    if failure := judge.failure():
        raise RuntimeError(f"{session.project.name} is broken before any edit:\n{failure}")
    used, to_rename = judge.sample(count, seed=1), renamable(judge, seed=2)[:count]
    breaks = list(itertools.islice(_breaks(session), count))
    written: list[tuple[Score, Patch]] = []
    for kind in kinds:
        score = scores[kind.name]
        with contained():
            contestant = _enter(kind, session, next(iter(used)))
            for symbol, uses in used.items():
                _list_uses(contestant, score, symbol, {use[:2] for use in uses})
            for each in breaks:
                _check(contestant, score, each)
            written += ((score, patch) for symbol in to_rename if (patch := _rename(contestant, score, symbol)))
            contestant.stop()
    distinct = {patch.diff: patch for _, patch in written}
    verdicts = failures(judge, list(distinct.values()))
    for score, patch in written:
        score.counts["renames broken" if verdicts[distinct[patch.diff]] else "renames right"] += 1
    return scores


def _enter(kind: type[Contestant], session: Session, first: symbols.Symbol) -> Contestant:
    project, home = session.project, session.root.with_name(kind.name.replace(" ", "-"))
    home.mkdir()
    root = project.copy(home.with_name(f"{home.name}-{project.name}"))
    (root / ".git/info/exclude").write_text(".serena\n.agent-lsp\n")
    file, line, column = first.place
    command = COMMANDS[session.server]
    setup = Setup(session.server, project.name, command, project.language, file, first.name, line, column, "", (0, 0))
    contestant = kind(setup, root, home)
    contestant.environment["PATH"] = f"{root}/.venv/bin{os.pathsep}{os.environ['PATH']}"
    contestant.install()
    contestant.attempt(contestant.start)
    return contestant


def _breaks(session: Session) -> Iterator[_Break]:
    root, check, turn = session.root, CHECKERS[session.server], 0
    old = functools.cache(lambda: check(root).errors)

    def added_by(change: Change) -> list[_Line]:
        known, before = old(), write(root, change.texts)
        errors = {each[:2] for each in check(root).errors} - {
            each[:2] for each in followed(root, known, change, before)
        }
        write(root, before)
        return sorted(errors)

    for symbol in renamable(session.judge, seed=3):
        if not session.judge.uses(symbol) or len(_sources_with(root, symbol)) > _MOST_FILES:
            continue
        change = with_parameter(session, symbol) if turn % 2 and is_function(session, symbol) else renamed(root, symbol)
        if errors := session.judge.remembered(f"{session.server}: {change.what}", functools.partial(added_by, change)):
            turn += 1
            yield _Break(symbol, change, {(path, line) for path, line in errors})


def _sources_with(root: Path, symbol: symbols.Symbol) -> set[str]:
    files = {line.partition(":")[0] for line in grep(root, symbol.name)}
    return {file for file in files if Path(file).suffix == Path(symbol.place.path).suffix}


def _named(symbol: symbols.Symbol) -> Symbol:
    return Symbol(symbol.name, *symbol.place, symbol.dotted.split(".")[:-1])


def _size(contestant: Contestant, text: str) -> int:
    return len(text.replace(str(contestant.root), f"/home/me/{contestant.setup.project}").encode())


def _list_uses(contestant: Contestant, score: Score, symbol: symbols.Symbol, uses: set[_Line]) -> None:
    answer = contestant.attempt(contestant.references, _named(symbol), patience=_PATIENCE)
    score.found("uses", uses, [] if answer.failure else contestant.places(answer.text))
    score.sizes["uses"].append(size := _size(contestant, answer.text))
    if isinstance(contestant, Grep):
        files = _sources_with(contestant.root, symbol)
        score.sizes["files"].append(size + sum((contestant.root / file).stat().st_size for file in files))


def _check(contestant: Contestant, score: Score, broken: _Break) -> None:
    listed: list[_Line] = []

    def ask() -> str:
        contestant.overwritten(list(broken.change.texts))
        text, listed[:] = contestant.check(broken.symbol.place.path, broken.symbol.name)
        return text

    before = write(contestant.root, broken.change.texts)
    answer = contestant.attempt(ask, patience=_PATIENCE)
    score.found("checks", broken.errors, listed)
    score.sizes["checks"].append(_size(contestant, answer.text))
    write(contestant.root, before)
    contestant.attempt(contestant.written, list(before))


def _rename(contestant: Contestant, score: Score, symbol: symbols.Symbol) -> Patch | None:
    contestant.attempt(contestant.overwritten, [symbol.place.path])
    answer = contestant.attempt(contestant.rename, _named(symbol), f"{symbol.name}_renamed", patience=_PATIENCE)
    score.counts["renames"] += 1
    score.sizes["renames"].append(_size(contestant, answer.text))
    if not is_changed(contestant.root):
        return None
    files = subprocess.check_output(["git", "diff", "--name-only"], cwd=contestant.root, text=True).splitlines()
    patch = Patch.taken(contestant.root, symbol.name, "renames")
    reset(contestant.root)
    contestant.attempt(contestant.written, files)
    return patch


def rows(scores: dict[str, Score]) -> Rows:
    table = Rows()
    for name, score in scores.items():
        for title, cell in _cells(score).items():
            table.setdefault(title, {})[name] = cell
    return table


def _cells(score: Score) -> dict[str, Cell]:
    counts, tasks = score.counts, ("uses", "renames", "checks")
    right, total = sum(counts[f"{task} right"] for task in tasks), sum(counts[task] for task in tasks)
    unwritten = counts["renames"] - counts["renames right"] - counts["renames broken"]

    def part(key: str) -> Cell:
        return Cell(f"{counts[f'{key} right']:,} of {counts[key]:,}", counts[key] - counts[f"{key} right"])

    def size(task: str) -> Cell:
        median = statistics.median(score.sizes[task] or [0])
        return Cell(f"{median:,.0f}", median) if median else Cell("")

    return {
        RIGHT: Cell(f"{right / total:.0%}", total - right),
        "Symbols with all real uses listed": part("uses"),
        "Real uses listed": part("uses lines"),
        "Renames written, and the project works": part("renames"),
        "Renames that break the project": Cell(str(counts["renames broken"]), counts["renames broken"]),
        "Renames not written": Cell(str(unwritten), unwritten),
        "Changes with all new errors found": part("checks"),
        "New errors found": part("checks lines"),
        "Bytes to find the uses": size("uses"),
        "The same, with the files": size("files"),
        "Bytes to rename": size("renames"),
        "Bytes to find the new errors": size("checks"),
    }
