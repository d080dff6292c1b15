"""Does "what did I break?" agree with the batch checker, and how much sooner?

The checker's new errors are those that it did not report before the change, on the same line as a diff follows it. An
error whose message alone has changed may be called old or new. One gateway answers about all changes of a project.
"""

import difflib
import itertools
import os
import random
import re
import statistics
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from benchmarks.measure import committed, git
from benchmarks.truth.batch import CHECKERS, Error, Outcome, forget
from benchmarks.truth.changes import Change, changes, write
from benchmarks.truth.report import Report, share
from benchmarks.truth.session import ALL, Answer, Session

COUNT = 100
_Lines = Counter[tuple[str, int]]


def run(report: Report, sessions: Iterable[Session], count: int | None, seed: int) -> None:
    for session in sessions:
        _hold(report, session, count or COUNT, seed)


def _hold(report: Report, session: Session, count: int, seed: int) -> None:
    root, check = session.root, CHECKERS[session.server]
    symbols = [each for each in session.judge.shuffled(seed) if each.name.isidentifier()]
    generated = _ignore_one(root, [each.place.path for each in symbols], seed)
    old, tally, times = check(root).errors, Counter[str](), []
    with session.gateway() as gateway:
        gateway.ask("get_diagnostics")
        for change in itertools.islice(changes(session, symbols, generated, seed), count):
            before, began = write(root, change.texts), time.perf_counter()
            answer = gateway.ask("get_diagnostics", severity="error", limit=ALL)
            answered, outcome = time.perf_counter(), check(root)
            times.append((answered - began, time.perf_counter() - answered))
            faults = _faults(answer, outcome, kept := followed(root, old, change, before))
            if (faults["missed"] or faults["made up"]) and forget(root):
                faults = _faults(answer, check(root), kept)
            for fault, lines in faults.items():
                tally[fault] += lines.total()
                if lines and fault != "new":
                    places = ", ".join(f"{path}:{line}" for path, line in list(lines)[:5])
                    report.case(f"{session}: {fault}", f"{change.what}: {places}")
            tally["older"] += sum(map(int, re.findall(r"; (\d+) older problem", answer.text)))
            if answer.shortfall:
                tally["incomplete"] += 1
                report.case(f"{session}: incomplete", f"{change.what}: {answer.shortfall}")
            write(root, before)

    wrong, mistaken = tally["missed"] + tally["made up"], tally["old, but listed"]
    measured = f"{tally['missed']} of {tally['new']} missed, {tally['made up']} made up, in {count} changes"
    report.row(f"{session}: new errors", measured, "0", not wrong)
    older = tally["older"] + mistaken
    report.row(f"{session}: old errors listed as new", share(mistaken, older), "at most 1%", mistaken * 100 <= older)
    cut = tally["incomplete"]
    report.row(f"{session}: incomplete answers", share(cut, count), "at most 2%", cut * 50 <= count)
    ours, theirs = map(statistics.median, zip(*times, strict=True))
    measured = f"{ours:.3f} s; the batch checker {theirs:.3f} s; {ours / theirs:.2f} times"
    report.row(f"{session}: median time", measured, "at most 0.2 times", ours * 5 <= theirs)


def _ignore_one(root: Path, paths: list[str], seed: int) -> str:
    """Make git ignore one of the files, as if it were generated."""
    path = random.Random(seed).choice([each for each in paths if "test" not in each])
    git(root, "rm", "-q", "--cached", path)
    (root / ".git/info/exclude").write_text(f"/{path}\n")
    committed(root)
    return path


def followed(root: Path, errors: list[Error], change: Change, before: dict[str, str | None]) -> list[Error]:
    """The old errors, at the places that their lines have after a change. One on an edited line is on each new one."""
    moved = {old: new for new, old in change.moves.items()}
    found = []
    for error in errors:
        real = os.path.relpath((root / error.path).resolve(), root.resolve())  # A symlink has its file's lines.
        if real not in change.texts or error.path in moved:
            found.append(error._replace(path=moved.get(error.path, error.path)))
        elif text := change.texts[real]:
            diff = difflib.SequenceMatcher(None, (before[real] or "").split("\n"), text.split("\n"), autojunk=False)
            kind, start, _, new, end = next(each for each in diff.get_opcodes() if each[1] < error.line <= each[2])
            lines = [error.line - start + new] if kind == "equal" else range(new + 1, end + 1)
            found += (error._replace(line=line) for line in lines)
    return found


def _as_the_compiler(answer: Answer, outcome: Outcome, path: str, line: int) -> tuple[str, int]:
    """A listed error's place. gopls puts a missing argument at the call's end, and Go where the last one starts."""
    said = re.search(
        rf"(?m)^{re.escape(path)}:{line}:\d+: error: (not enough arguments in call to [\w.]+)", answer.text
    )
    above = (it.line for it in outcome.errors if said and (it.path, it.message) == (path, said[1]) and it.line <= line)
    return path, max(above, default=line)


def _faults(answer: Answer, outcome: Outcome, old: list[Error]) -> dict[str, _Lines]:
    places = (_as_the_compiler(answer, outcome, path, line) for path, line, _ in answer.entries())
    listed = _Lines(place for place in places if outcome.judges(place[0]))
    now, before = (_Lines((each.path, each.line) for each in errors) for errors in (outcome.errors, old))
    reworded = _Lines((each.path, each.line) for each in (Counter(outcome.errors) - Counter(old)).elements())
    if outcome.stops_early and now - before:
        listed = _Lines({line: number for line, number in listed.items() if line in now})
    # A server may give two errors for a line where its batch checker gives one.
    return {
        "new": now - before,
        "missed": _Lines({line: number for line, number in (now - before).items() if line not in listed}),
        "made up": _Lines({line: number for line, number in listed.items() if line not in now}),
        "old, but listed": _Lines({line: n for line, n in listed.items() if line in now and line not in reworded}),
    }
