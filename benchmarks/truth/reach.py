"""Is anything that runs called dead, and is a test that reaches a function ever left out of its impact?"""

import re
import statistics
from collections.abc import Iterable

from benchmarks.truth.projects import reset
from benchmarks.truth.report import Report, share
from benchmarks.truth.session import ALL, Gateway, Session
from benchmarks.truth.symbols import Symbol

COUNT = 50


def unused(report: Report, sessions: Iterable[Session], count: int | None, seed: int) -> None:
    for session in sessions:
        with session.gateway() as gateway:
            answer = gateway.ask("find_unused", limit=ALL)
            listed, judge = {(path, line) for path, line, _ in answer.entries()}, session.judge
            dead = [each for each in judge.definitions() if each.place[:2] in listed]
            reached = judge.reached()
            alive = [it for it in dead if it in reached or (not reached and _is_used_by_others(session, gateway, it))]
        what = "that the tests run" if reached else "that the compiler knows a use of"
        report.row(f"{session}: unused definitions {what}", share(len(alive), len(listed)), "0", not alive)
        report.row(f"{session}: the answer", answer.shortfall or "whole", "whole", not answer.shortfall)
        for each in dead:
            report.case(f"{session}: called unused{', and used' * (each in alive)}", str(each))


def _is_used_by_others(session: Session, gateway: Gateway, symbol: Symbol) -> bool:
    """The compiler also counts a definition's uses of itself. Only those leave the build whole when it is deleted."""
    if not (uses := session.judge.uses(symbol)):
        return False
    if any(each.path != symbol.place.path for each in uses) or session.judge.failure():
        return True
    answer = gateway.ask("edit_symbol", action="delete", force=True, **symbol.target)
    is_needed = answer.failed or bool(session.judge.failure())
    reset(session.root)
    return is_needed


def impact(report: Report, sessions: Iterable[Session], count: int | None, seed: int) -> None:
    for session in sessions:
        if not (reached := session.judge.reached()):
            continue
        suite = [test.partition("::")[0] for test in {test for tests in reached.values() for test in tests}]
        sample = [it for it in session.judge.shuffled(seed) if reached.get(it) and it.place.path not in suite]
        left_out, missed = [], 0
        with session.gateway() as gateway:
            for symbol in sample[: count or COUNT]:
                answer = gateway.ask("get_impact", **symbol.target, limit=ALL)
                named = set(
                    re.findall(r"(?m)^  (\S+)", answer.text.partition("tests to run")[2].partition("\nfiles")[0])
                )
                left_out.append(sum(path not in named for path in suite) / len(suite))
                if lacking := sorted({test.partition("::")[0] for test in reached[symbol]} - named):
                    missed += 1
                    report.case(f"{session}: left out", f"`{answer.call}`: {', '.join(lacking)} {answer.shortfall}")
        what = f"{session}: functions whose impact lacks a test that reaches them"
        report.row(what, share(missed, len(left_out)), "0", not missed)
        narrowed = f"{statistics.mean(left_out):.0%}; over half for {sum(each > 0.5 for each in left_out)} functions"
        report.figure(f"{session}: the suite's tests that an impact leaves out, on average", narrowed)
