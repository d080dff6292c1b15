"""Right answers after writes to the disk.

Two small modules are added to the project: a library, and a user that imports it. Every question is about the user, and
comes right after a write. A write gives an error to the user itself, or to the user by way of the library; the next
write takes it away. Each error names a type that no earlier one did, so an old answer cannot pass for a new one. A
round is right if that error is shown, and then no error is.

A time runs from the write to the answer, with the calls that tell of the write. It is for the user's own errors, and
stands only if all those rounds were right: to say "clean" every time is quick.
"""

from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.peers.contestant import Answer, Contestant
from benchmarks.peers.results import Cell, Row, Rows, duration, share

ROUNDS = 3
CLEAN = 'Write to "clean"'


class _Module(NamedTuple):
    file: str
    sound: str
    broken: str
    """With a place for the name of the type."""


_PYTHON_USER = "from .probe_library import probe\n\nprobe(1)\n"
_TYPESCRIPT_USER = "import { probe } from './probeLibrary';\n\nprobe(1);\n"
_MODULES = {
    "python": (
        _Module("rich/probe_user.py", _PYTHON_USER, _PYTHON_USER + "other: %(type)s\n"),
        _Module(
            "rich/probe_library.py",
            "def probe(a: int) -> None: ...\n",
            "class %(type)s: ...\n\n\ndef probe(a: %(type)s) -> None: ...\n",
        ),
    ),
    "typescript": (
        _Module("src/internal/probeUser.ts", _TYPESCRIPT_USER, _TYPESCRIPT_USER + "export let other: %(type)s;\n"),
        _Module(
            "src/internal/probeLibrary.ts",
            "export function probe(_a: number) {}\n",
            "interface %(type)s { a: 1 }\nexport function probe(_a: %(type)s) {}\n",
        ),
    ),
}


def files(language: str) -> dict[str, bytes]:
    return {module.file: module.sound.encode() for module in _MODULES[language]}


def _ask_after(contestant: Contestant, file: str, text: str) -> Answer:
    def write_and_ask() -> str:
        (contestant.root / file).write_text(text)
        contestant.written([file])
        return contestant.diagnostics(_MODULES[contestant.setup.language][0].file)

    return contestant.attempt(write_and_ask)


def _rounds(contestants: Sequence[Contestant], module: _Module, prefix: str) -> tuple[Row, Row, Row]:
    """The rounds that were right, the time to show an error, and the time to show none."""
    rounds: dict[str, list[tuple[Answer, Answer]]] = {each.name: [] for each in contestants}
    right = dict.fromkeys(rounds, 0)
    for number in range(ROUNDS):
        name = f"Wrong{prefix}{number}"
        for each in contestants:
            broken = _ask_after(each, module.file, module.broken % {"type": name})
            mended = _ask_after(each, module.file, module.sound)
            rounds[each.name].append((broken, mended))
            shown = name in broken.text and "Wrong" not in mended.text
            right[each.name] += shown and not (broken.failure or mended.failure)

    def times(step: int) -> Row:
        return {
            name: duration([each[step] for each in answers]) if right[name] == ROUNDS else Cell("wrong")
            for name, answers in rounds.items()
        }

    return {name: share(count, ROUNDS) for name, count in right.items()}, times(0), times(1)


def measure(contestants: Sequence[Contestant]) -> Rows:
    user, library = _MODULES[contestants[0].setup.language]
    for each in contestants:
        each.attempt(each.written, [library.file, user.file])
        each.attempt(each.diagnostics, user.file)
    own, to_error, to_clean = _rounds(contestants, user, "Here")
    imported, _, _ = _rounds(contestants, library, "There")
    return {
        "Right after a write to the file": own,
        "Right after a write to its import": imported,
        "Write to its error": to_error,
        CLEAN: to_clean,
    }
