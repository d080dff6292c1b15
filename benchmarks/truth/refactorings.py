"""Does a rename, move or deletion that was written ever leave the project broken?"""

import enum
import random
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from benchmarks.measure import git
from benchmarks.truth.judges.judge import Judge
from benchmarks.truth.patches import Patch, failures
from benchmarks.truth.projects import is_changed, reset
from benchmarks.truth.report import Report, share
from benchmarks.truth.session import Answer, Gateway, Session
from benchmarks.truth.symbols import Symbol

COUNT = 100
"""Of renames. There are a fifth as many moves, and half as many deletions."""
_NOT_LIBRARY = re.compile(r"^(src/)?(tests?|docs|_?examples?|benches)[/_]|_test\.go$")


class Outcome(enum.Enum):
    RIGHT = "written, and the project works"
    BROKEN = "written, and the project is broken"
    BUILT = "broken, by a name that is only built at run time"
    REFUSED = "refused"
    FAILED = "neither written nor refused"


_CAUSES = {
    "a use that a library's type shares, or that a library may make": r"library",
    "a name that the language or a test runner looks for": r"the language may call|a test runner|built at run time",
    "a type or an import that cannot be found": r"cannot be found|cannot be resolved",
    "a new error": r"it would add",
    "a value of unknown type": r"the type of .* is unknown|unknown function",
    "a string or a template": r"possible: (a string|a dotted path|in a template)",
    "another cause": r"",
}
"""A refusal counts under the first that its words match."""


@dataclass
class _Attempt:
    answer: Answer
    outcome: Outcome
    why: str = ""
    patch: Patch | None = None
    """If it was written, and is yet to be judged."""


def run(report: Report, sessions: Iterable[Session], count: int | None, seed: int) -> None:
    for session in sessions:
        if failure := session.judge.failure():
            raise RuntimeError(f"{session.project.name} is broken before any edit:\n{failure}")
        with session.gateway() as gateway:
            attempts = _attempts(session, gateway, count or COUNT, seed)
        written = {each.patch: each for own in attempts.values() for each in own if each.patch}
        for patch, why in failures(session.judge, list(written)).items():
            if why:
                is_built = session.judge.is_built_at_run_time(patch.name, why)
                written[patch].outcome, written[patch].why = Outcome.BUILT if is_built else Outcome.BROKEN, why
        _report_figures(report, session, attempts)
        _report_cases(report, session, attempts)


def _attempts(session: Session, gateway: Gateway, count: int, seed: int) -> dict[str, list[_Attempt]]:
    """By kind. Each begins with the unchanged project."""

    def attempt(tool: str, name: str, company: str, kept: Mapping[Symbol, str], /, **arguments: object) -> _Attempt:
        answer = gateway.ask(tool, **arguments)
        if not is_changed(session.root):
            reset(session.root)
            is_refusal = answer.failed and "nothing was written" in answer.text
            why = "\n".join(answer.text.splitlines()[:4])
            return _Attempt(answer, Outcome.REFUSED if is_refusal else Outcome.FAILED, why)
        why = f"files changed, despite an error: {answer.text}" if answer.failed else _lost(session.root, kept)
        patch = None if why else Patch.taken(session.root, name, company)
        reset(session.root)
        return _Attempt(answer, Outcome.BROKEN if why else Outcome.RIGHT, why, patch)

    symbols = [each for each in session.judge.shuffled(seed) if _is_in_library(each)]
    renames, retries, moves, deletions = (list[_Attempt]() for _ in range(4))
    for symbol in renamable(session.judge, seed)[:count]:
        arguments = symbol.target | {"new_name": f"{symbol.name}_renamed"}
        renames.append(attempt("rename_symbol", symbol.name, "renames", {}, **arguments))
        if renames[-1].outcome is Outcome.REFUSED:
            retries.append(attempt("rename_symbol", symbol.name, "", {}, **arguments, include_possible=True))
    for old, new in _moves({each.place.path for each in symbols}, max(count // 5, 1), seed):
        moves.append(attempt("rename_file", old.stem, "moves", {}, file_path=str(old), new_path=str(new)))
    for symbol in _deletions(session.judge, max(count // 2, 1), seed):
        session.judge.withdraw(symbol)
        git(session.root, "add", "-A")
        company, kept = "tests" if _is_a_test(symbol) else "deletions", _neighbours(session, symbol)
        deletions.append(attempt("edit_symbol", symbol.name, company, kept, action="delete", **symbol.target))
    return {"renames": renames, "retries": retries, "moves": moves, "deletions": deletions}


def _report_figures(report: Report, session: Session, attempts: Mapping[str, list[_Attempt]]) -> None:
    counts = {kind: Counter(each.outcome for each in own) for kind, own in attempts.items()}
    renames, retries = counts["renames"], counts.pop("retries")
    for kind, outcomes in counts.items():
        written = outcomes.total() - outcomes[Outcome.REFUSED] - outcomes[Outcome.FAILED]
        measured = f"{outcomes[Outcome.BROKEN]} of {written} written, of {outcomes.total()} tried"
        report.row(f"{session}: {kind} {Outcome.BROKEN.value}", measured, "0", not outcomes[Outcome.BROKEN])
    if tests := sum(each.patch.company == "tests" for each in attempts["deletions"] if each.patch):
        report.figure(f"{session}: of the deletions written, those of a test", str(tests))
    for outcome in (Outcome.BUILT, Outcome.FAILED):
        if number := sum(outcomes[outcome] for outcomes in counts.values()):
            report.figure(f"{session}: {outcome.value}", str(number))
    undone, most = renames[Outcome.REFUSED] + renames[Outcome.FAILED], 30 if session.project.language == "python" else 5
    met = undone * 100 <= most * renames.total()
    report.row(f"{session}: renames refused or failed", share(undone, renames.total()), f"at most {most}%", met)
    causes = Counter(_cause(each.answer.text) for each in attempts["renames"] if each.outcome is Outcome.REFUSED)
    for cause, number in causes.most_common():
        report.figure(f"{session}: renames refused for {cause}", str(number))
    right = share(retries[Outcome.RIGHT], retries.total())
    report.figure(f"{session}: refused renames that `include_possible` gets right", right)


def _report_cases(report: Report, session: Session, attempts: Mapping[str, list[_Attempt]]) -> None:
    for kind, own in attempts.items():
        for each in own:
            if each.outcome is not Outcome.RIGHT:
                heading = f"{session}: {'renames with include_possible' if kind == 'retries' else kind}"
                report.case(
                    f"{heading}, {each.outcome.value}", f"`{each.answer.call}`: {each.why}".replace("\n", "\n  ")
                )


def _cause(refusal: str) -> str:
    """The quoted code is left out, which may hold any word."""
    words = "\n".join([refusal.partition("\n")[0], *re.findall(r"\(possible: .*\)$", refusal, re.MULTILINE)])
    return next(cause for cause, pattern in _CAUSES.items() if re.search(pattern, words))


def renamable(judge: Judge, seed: int) -> list[Symbol]:
    """The definitions that someone might rename, in a seeded order."""
    return [each for each in judge.shuffled(seed) if _is_in_library(each) and not _is_special(each)]


def _is_in_library(symbol: Symbol) -> bool:
    return not _NOT_LIBRARY.search(symbol.place.path)


def _is_a_test(symbol: Symbol) -> bool:
    return not _is_in_library(symbol) and symbol.name.lower().startswith("test")


def _is_special(symbol: Symbol) -> bool:
    """Whether the language fixes its name, as that of `__init__`. Nobody renames it, or takes it for unused."""
    return symbol.name.endswith("__")


def _deletions(judge: Judge, count: int, seed: int) -> list[Symbol]:
    """Four in five are named by no code: the library's first, and tests last. The rest are any of the library's."""
    symbols, unused = judge.shuffled(seed)[::-1], judge.unused()
    symbols.sort(key=lambda each: (not _is_in_library(each), _is_a_test(each)))
    chosen = [each for each in symbols if each in unused and not _is_special(each)][: count - count // 5]
    return [*chosen, *(each for each in symbols if each not in chosen)][:count]


def _neighbours(session: Session, symbol: Symbol) -> dict[Symbol, str]:
    """The other definitions of a symbol's file, each with its line. No test fails for a test that is gone."""
    lines = (session.root / symbol.place.path).read_text().split("\n")
    others = (each for each in session.judge.definitions() if each.place.path == symbol.place.path)
    return {
        each: lines[each.place.line - 1] for each in others if not f"{each.dotted}.".startswith(f"{symbol.dotted}.")
    }


def _lost(root: Path, kept: Mapping[Symbol, str]) -> str:
    gone = (each for each, line in kept.items() if line not in (root / each.place.path).read_text())
    return next((f"{each} is gone too" for each in gone), "")


def _moves(paths: set[str], count: int, seed: int) -> list[tuple[PurePosixPath, PurePosixPath]]:
    """Files with their new paths: by turns in the same folder, and in any that holds code."""
    files, chance = sorted(map(PurePosixPath, paths)), random.Random(seed)
    folders = sorted({file.parent for file in files})
    moves = []
    for turn in range(count):
        old = chance.choice(files)
        # The name's end stays, since it may say for which platform the file is. A Python module becomes a private one,
        # since httpx has a test of its public names.
        name = f"{'_' if old.suffix == '.py' else ''}moved_{old.name}"
        moves.append((old, (chance.choice(folders) if turn % 2 else old.parent) / name))
    return moves
