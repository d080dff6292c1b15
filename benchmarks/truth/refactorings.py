"""Does a rename, move or deletion that was written ever leave the project broken?"""

import enum
import random
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath

from benchmarks.truth.projects import is_changed, reset
from benchmarks.truth.report import Report, share
from benchmarks.truth.session import Gateway, Session

COUNT = 100
"""Of renames. There are a fifth as many moves, and half as many deletions."""
_NOT_LIBRARY = re.compile(r"^(tests|docs|examples)/|_test\.go$")


class Outcome(enum.Enum):
    RIGHT = "written, and the project works"
    BROKEN = "written, and the project is broken"
    BUILT = "broken, by a name that is only built at run time"
    REFUSED = "refused"
    FAILED = "neither written nor refused"


def run(report: Report, sessions: Iterable[Session], count: int | None, seed: int) -> None:
    for session in sessions:
        if failure := session.judge.failure():
            raise RuntimeError(f"{session.project.name} is broken before any edit:\n{failure}")
        with session.gateway() as gateway:
            _hold(report, session, gateway, count or COUNT, seed)


def _hold(report: Report, session: Session, gateway: Gateway, count: int, seed: int) -> None:
    def attempt(tool: str, name: str, **arguments: object) -> Outcome:
        answer = gateway.ask(tool, **arguments)
        if not is_changed(session.root):
            is_refusal = answer.failed and "nothing was written" in answer.text
            outcome, why = Outcome.REFUSED if is_refusal else Outcome.FAILED, answer.text.partition("\n")[0]
        elif why := session.judge.failure():
            outcome = Outcome.BUILT if session.judge.is_built_at_run_time(name, why) else Outcome.BROKEN
        elif answer.failed:
            outcome, why = Outcome.BROKEN, f"files changed, though the answer is an error: {answer.text}"
        else:
            outcome = Outcome.RIGHT
        reset(session.root)
        # To refuse a random move or deletion is mostly right.
        if outcome is not Outcome.RIGHT and (outcome is not Outcome.REFUSED or tool == "rename_symbol"):
            retry = "with include_possible, " if "include_possible" in arguments else ""
            report.case(f"{session}: {retry}{outcome.value}", f"`{answer.call}`: {why}".replace("\n", "\n  "))
        return outcome

    symbols = [each for each in session.judge.shuffled(seed) if not _NOT_LIBRARY.search(each.place.path)]
    renames, retries, moves, deletions = (Counter[Outcome]() for _ in range(4))
    # Nobody renames a method such as `__init__`, whose name the language fixes.
    for symbol in [each for each in symbols if not each.name.endswith("__")][:count]:
        arguments = symbol.target | {"new_name": f"{symbol.name}_renamed"}
        renames[outcome := attempt("rename_symbol", symbol.name, **arguments)] += 1
        if outcome is Outcome.REFUSED:
            retries[attempt("rename_symbol", symbol.name, **arguments, include_possible=True)] += 1
    for old, new in _moves({each.place.path for each in symbols}, max(count // 5, 1), seed):
        moves[attempt("rename_file", old.stem, file_path=str(old), new_path=str(new))] += 1
    for symbol in symbols[::-1][: max(count // 2, 1)]:
        deletions[attempt("edit_symbol", symbol.name, action="delete", **symbol.target)] += 1

    for kind, outcomes in (("renames", renames), ("moves", moves), ("deletions", deletions)):
        written = outcomes.total() - outcomes[Outcome.REFUSED] - outcomes[Outcome.FAILED]
        measured = f"{outcomes[Outcome.BROKEN]} of {written} written, of {outcomes.total()} tried"
        report.row(f"{session}: {kind} {Outcome.BROKEN.value}", measured, "0", not outcomes[Outcome.BROKEN])
    for outcome in (Outcome.BUILT, Outcome.FAILED):
        if number := (renames + moves + deletions)[outcome]:
            report.figure(f"{session}: {outcome.value}", str(number))
    undone, most = renames[Outcome.REFUSED] + renames[Outcome.FAILED], 30 if session.project.language == "python" else 5
    met = undone * 100 <= most * renames.total()
    report.row(f"{session}: renames refused or failed", share(undone, renames.total()), f"at most {most}%", met)
    right = share(retries[Outcome.RIGHT], retries.total())
    report.figure(f"{session}: refused renames that `include_possible` gets right", right)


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
