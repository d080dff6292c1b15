"""Cold starts, warm calls, and the size of answers.

- Cold: from the spawn to the references of one function, asked for at once. One contestant runs at a time, and they
  take turns. The references found are held against the direct client's, by file and line, in the worst round. The
  definition is not counted, since Serena leaves it out by design.
- Warm: all are running, and take turns to be asked for that function's references, and then for its hover.
- Size: all the text of the answer, with the project's folder written as /home/me/NAME.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from benchmarks.peers.contestant import Answer, Bridge, Contestant, Symbol
from benchmarks.peers.floor import Floor
from benchmarks.peers.processes import contained
from benchmarks.peers.results import Cell, Row, Rows, duration, share

COLD_ROUNDS, WARM_ROUNDS, WARMING_ROUNDS = 3, 30, 5
COLD, REFERENCES, HOVER = "Spawn to first references", "Warm references", "Warm hover"
Answers = dict[Contestant, list[Answer]]


def subject(contestant: Contestant) -> Symbol:
    setup = contestant.setup
    return Symbol(setup.symbol, setup.library, setup.line, setup.column)


def _uses(contestant: Contestant, answer: Answer) -> Counter[tuple[str, int]]:
    definition = (contestant.setup.library, contestant.setup.line)
    return Counter([] if answer.failure else (each for each in contestant.places(answer.text) if each != definition))


def _references(answers: Answers) -> tuple[Row, Row]:
    """How many of the server's own references each found, and how fast."""
    own = next(_uses(each, answers[each][0]) for each in answers if isinstance(each, Floor))
    if not own:
        raise RuntimeError("the direct client found no references, so there is nothing to compare with")
    found, times = Row(), Row()
    for each, given in answers.items():
        found[each.name] = count = share(min((_uses(each, answer) & own).total() for answer in given), own.total())
        time = duration(given)
        partial = count.cost is None and time.cost is not None
        times[each.name] = Cell(f"{time.text}, partial") if partial else time
    return found, times


def cold(contestants: Sequence[Contestant]) -> Rows:
    answers: Answers = {each: [] for each in contestants}
    for _ in range(COLD_ROUNDS):
        for each in contestants:
            with contained():
                start = each.attempt(each.start)
                answer = start if start.failure else each.attempt(each.references, subject(each))
                answers[each].append(answer._replace(seconds=start.seconds + answer.seconds))
                each.stop()
    found, times = _references(answers)
    return {COLD: times, "References in that answer": found}


def _in_turns(contestants: Sequence[Contestant], ask: Callable[[Contestant], Answer]) -> Answers:
    """One that fails is not asked again."""
    answers: Answers = {each: [] for each in contestants}
    for _ in range(WARMING_ROUNDS + WARM_ROUNDS):
        for each, given in answers.items():
            if not (given and given[-1].failure):
                given.append(ask(each))
    return {each: given[-WARM_ROUNDS:] for each, given in answers.items()}


def _size(contestant: Contestant, answer: Answer, parts: int = 1) -> Cell:
    if answer.failure or not parts:
        return Cell(answer.failure or "none found")
    size = len(answer.text.replace(str(contestant.root), f"/home/me/{contestant.setup.project}").encode()) / parts
    return Cell(f"{size:,.0f}", size)


def warm(contestants: Sequence[Contestant]) -> Rows:
    def hover(each: Contestant) -> Answer:
        answer = each.attempt(each.hover, subject(each))
        return answer if answer.failure or f"{each.setup.symbol}(" in answer.text else answer._replace(failure="empty")

    references = _in_turns(contestants, lambda each: each.attempt(each.references, subject(each)))
    hovers = _in_turns(contestants, hover)
    bridges = [each for each in contestants if isinstance(each, Bridge)]
    last = {each: references[each][-1] for each in bridges}
    return {
        REFERENCES: _references(references)[1],
        HOVER: {each.name: duration(given) for each, given in hovers.items()},
        "Bytes for each reference": {
            each.name: _size(each, answer, 1 if answer.failure else len(each.places(answer.text)))
            for each, answer in last.items()
        },
        "Bytes of the hover": {each.name: _size(each, hovers[each][-1]) for each in bridges},
        "Bytes of `tools/list`": {each.name: _size(each, each.attempt(each.tools)) for each in bridges},
        "The same, with Serena as a REPL": {
            each.name: _size(each, each.attempt(each.fewest_tools)) for each in bridges
        },
    }
