"""Does a change of signature or a move of a definition that was written ever leave the project broken?"""

import itertools
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath

from benchmarks.truth import parameters
from benchmarks.truth.parameters import Parameter
from benchmarks.truth.patches import Patch, failures
from benchmarks.truth.projects import is_changed, reset
from benchmarks.truth.report import Report, share
from benchmarks.truth.session import Answer, Session
from benchmarks.truth.symbols import Symbol

COUNT = 50
_READERS = {"python": parameters.of_python, "typescript": parameters.of_typescript}
_ADDED = {"python": "added_one: int", "typescript": "addedOne: number"}
_NOT_LIBRARY = re.compile(r"^(tests|docs|examples)/")

_Attempts = Callable[[Session, list[Symbol], random.Random], Iterator[tuple[str, Symbol, dict[str, object]]]]
"""Gives the kind of each attempt, its symbol, and the arguments besides the target."""


def signatures(report: Report, sessions: Iterable[Session], count: int | None, seed: int) -> None:
    for session in (each for each in sessions if each.project.language in _READERS):
        _hold(report, session, "change_signature", _new_signatures, count or COUNT, seed)


def moves(report: Report, sessions: Iterable[Session], count: int | None, seed: int) -> None:
    for session in (each for each in sessions if each.project.language in _READERS):
        _hold(report, session, "move_symbol", _new_places, count or COUNT, seed)


def _new_signatures(
    session: Session, symbols: list[Symbol], chance: random.Random
) -> Iterator[tuple[str, Symbol, dict[str, object]]]:
    """Each changes what a call must be: none only adds an optional parameter at the end."""
    language = session.project.language
    known = _READERS[language](session.root, sorted({each.place.path for each in symbols}))
    added = Parameter(_ADDED[language], optional=False, positional=True, used=False)
    left = {it: known[place] for it in symbols if (place := f"{it.place.path}:{it.place.line}") in known}
    # A parameter that an override or a namesake uses is not unused.
    used = {(it.name, index) for it, own in left.items() for index, each in enumerate(own) if each.used}
    left = {it: [each._replace(used=(it.name, at) in used) for at, each in enumerate(own)] for it, own in left.items()}
    for kind, way in itertools.cycle(_WAYS):
        lists = ((symbol, way(old, added, chance)) for symbol, old in left.items())
        if found := next(((symbol, new) for symbol, new in lists if new is not None), None):
            del left[found[0]]
            values = {"arguments": f"{added.text.partition(':')[0]}=7"} if added in found[1] else {}
            yield kind, found[0], {"parameters": ", ".join(each.text for each in found[1]), **values}
        elif not left:
            return


def _with_one_more(old: list[Parameter], added: Parameter, chance: random.Random) -> list[Parameter] | None:
    at = chance.randint(0, sum(each.positional and not each.optional for each in old))
    return [*old[:at], added, *old[at:]]


def _swapped(old: list[Parameter], added: Parameter, chance: random.Random) -> list[Parameter] | None:
    for at, (one, other) in enumerate(itertools.pairwise(old)):
        if one.positional and other.positional and one.optional == other.optional:
            return [*old[:at], other, one, *old[at + 2 :]]
    return None


def _with_one_less(old: list[Parameter], added: Parameter, chance: random.Random) -> list[Parameter] | None:
    idle = next((each for each in old if each.positional and not each.used), None)
    return idle and [each for each in old if each is not idle]


_WAYS = [("a parameter added", _with_one_more), ("two parameters swapped", _swapped)] * 4
_WAYS += [("an unused parameter removed", _with_one_less)]


def _new_places(
    session: Session, symbols: list[Symbol], chance: random.Random
) -> Iterator[tuple[str, Symbol, dict[str, object]]]:
    """By turns a new file, and any other of the same folder. The place tells apart definitions of one name."""
    files = sorted({PurePosixPath(each.place.path) for each in symbols})
    top_level = [each for each in symbols if "." not in each.dotted and not each.name.endswith("__")]
    for turn, symbol in enumerate(top_level):
        old = PurePosixPath(symbol.place.path)
        if turn % 2 and (others := [each for each in files if each.parent == old.parent and each != old]):
            yield "to an existing file", symbol, symbol.target | {"new_path": str(chance.choice(others))}
        else:  # A private module, since httpx has a test of its public names.
            yield "to a new file", symbol, symbol.target | {"new_path": str(old.with_stem(f"_moved_{turn}"))}


def _hold(report: Report, session: Session, tool: str, attempts: _Attempts, count: int, seed: int) -> None:
    if failure := session.judge.failure():
        raise RuntimeError(f"{session.project.name} is broken before any edit:\n{failure}")
    symbols = [each for each in session.judge.shuffled(seed) if not _NOT_LIBRARY.search(each.place.path)]
    written: dict[Patch, Answer] = {}
    tried, done, failed = Counter[str](), Counter[str](), 0
    with session.gateway() as gateway:
        for _, (kind, symbol, arguments) in zip(
            range(count), attempts(session, symbols, random.Random(seed)), strict=False
        ):
            answer = gateway.ask(tool, **{"file_path": symbol.place.path, "symbol": symbol.dotted} | arguments)
            if "definitions match" in answer.text:  # As the error advises.
                answer = gateway.ask(tool, **symbol.target | arguments)
            tried[kind] += 1
            if is_changed(session.root):
                done[kind] += 1
                name = symbol.dotted.removesuffix(".__init__").rpartition(".")[2]
                written[Patch.taken(session.root, name, tool)] = answer
            else:
                failed += not (is_refusal := answer.failed and "nothing was written" in answer.text)
                lines = "\n  ".join(answer.text.splitlines()[:3])
                report.case(f"{session}: {'refused' if is_refusal else 'failed'}", f"`{answer.call}`: {lines}")
            reset(session.root)
    broken = {
        patch: why for patch, why in failures(session.judge, list(written)).items() if why or written[patch].failed
    }
    for patch, why in broken.items():
        report.case(f"{session}: written, and the project is broken", f"`{written[patch].call}`: {why}")
    report.row(f"{session}: written, and the project is broken", share(len(broken), len(written)), "0", not broken)
    met = 3 * len(written) >= 2 * tried.total()
    report.row(f"{session}: written", share(len(written), tried.total()), "at least two thirds", met)
    for kind, number in sorted(tried.items()):
        report.figure(f"{session}: written, {kind}", share(done[kind], number))
    if failed:
        report.figure(f"{session}: neither written nor refused", str(failed))
