"""What a rule is: a function of one message, whose name is its id and whose docstring explains it.

`on` says when it runs:

| Trigger | For |
|---|---|
| `frame` | a frame that is in any way unusual |
| `message` | every JSON value whose envelope is in any way unusual |
| `request`, `notification`, `response` | every message of that kind |
| `mismatch` | params or a result that do not have their type |
| `METHOD` | a call of that method with sound params |
| `METHOD result` | a sound result, of a request with sound params |
| `METHOD any` | a call or a result of that method, sound or not |
| `TypeName` | a sound message that holds that structure |
| `EVENT event`, `end` | that event of the trace; any ending |
"""

import inspect
import itertools
from collections.abc import Callable, Iterator
from typing import Any, Final

import msgspec

from gateway.api import Range
from gateway_conformance.engine.findings import Severity, Side
from gateway_conformance.engine.mirror import Mirror, ends, ends_in
from gateway_conformance.engine.session import Message

SPECIFICATION: Final = "https://microsoft.github.io/language-server-protocol/specifications/lsp/3.18/specification/"


class Fault:
    """What is wrong, and where: `within` is an object or array of the message, and `keys` lead on from it.

    `related` is the other line of the trace that the text names, if it names one.
    """

    def __init__(
        self, text: str, within: Any = None, *keys: str | int, side: Side | None = None, related: int | None = None
    ) -> None:
        self.text, self.within, self.keys, self.side, self.related = text, within, keys, side, related


Faults = Iterator[Fault]
Check = Callable[[Message], Faults]


class Rule(msgspec.Struct, frozen=True):
    id: str
    severity: Severity
    topic: str
    summary: str
    explanation: str
    section: str
    """The anchor in the specification."""
    on: tuple[str, ...]
    check: Check
    most: int
    """How many findings it may have in one message."""

    @property
    def spec(self) -> str:
        return f"{SPECIFICATION}#{self.section}"


RULES: Final[dict[str, Rule]] = {}


def _rule(severity: Severity, section: str, on: tuple[str, ...], most: int) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        summary, _, explanation = inspect.cleandoc(check.__doc__ or "").partition("\n\n")
        id, topic = check.__name__.replace("_", "-"), check.__module__.rpartition(".")[2]
        RULES[id] = Rule(id, severity, topic, summary, explanation.replace("\n", " "), section, on, check, most)
        return check

    return register


def error(section: str, *on: str, most: int = 1) -> Callable[[Check], Check]:
    """A rule about what the specification forbids."""
    return _rule("error", section, on, most)


def warning(section: str, *on: str, most: int = 1) -> Callable[[Check], Check]:
    """A rule about what it advises against, or what implementations read differently."""
    return _rule("warning", section, on, most)


def results(*methods: str) -> list[str]:
    """The triggers for the results of these methods of `textDocument/`."""
    return [f"textDocument/{method} result" for method in methods]


def first_overlap(spans: list[tuple[Any, Any, Any]]) -> Any:
    """The first item that begins before another has ended, given each as `(start, end, item)`; else None."""
    ordered = sorted(spans, key=lambda span: span[:2])
    return next((later[2] for earlier, later in itertools.pairwise(ordered) if later[0] < earlier[1]), None)


def overlapping(spans: list[Range], document: Mirror | None) -> Range | None:
    """A range that begins before another has ended. Clamping can only part two, so it is the second look."""
    found: Range | None = first_overlap([(*ends(span), span) for span in spans])
    if found and document:
        clamped = ends_in(document)
        found = first_overlap([(*clamped(span), span) for span in spans])
    return found


def contains(outer: Range, inner: Range, document: Mirror | None) -> bool:
    def holds(ends: Callable[[Range], tuple[Any, Any]]) -> bool:
        (start, end), (inner_start, inner_end) = ends(outer), ends(inner)
        return bool(start <= inner_start and inner_end <= end)

    return holds(ends) or holds(ends_in(document))
