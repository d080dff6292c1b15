"""Random changes to a project, of the kinds that break code elsewhere."""

import itertools
import random
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from benchmarks.truth.session import Session
from benchmarks.truth.symbols import Symbol

_PARAMETERS = {
    "python": "extra: bytes",
    "typescript": "extra: symbol",
    "go": "extra chan int",
    "rust": "extra: char",
    "cpp": "struct Extra& extra",
    "java": "Thread extra",
}
# In Go, a method of an interface is left out: its parameters may have no names. So is a test, whose form
# `go test` checks and not the compiler.
_FUNCTION = {
    "python": re.compile(r"\w+\("),
    "typescript": re.compile(r"\w+\("),
    "go": re.compile(r"(?!Test|Benchmark|Example|Fuzz)\w+\(.*\{$"),
    "rust": re.compile(r"\w+\("),
    "cpp": re.compile(r"\w+\("),
    "java": re.compile(r"\w+\("),
}
_PYTHON_VERSIONS = ("3.8", "3.9", "3.11", "3.13")
_OPTIONS = ("noUnusedParameters", "noUncheckedIndexedAccess", "exactOptionalPropertyTypes", "noImplicitOverride")


class Change(NamedTuple):
    what: str
    texts: dict[str, str | None]
    """By path. None deletes a file."""
    moves: dict[str, str] = {}
    """From a file's new path to its old one."""


def write(root: Path, texts: dict[str, str | None]) -> dict[str, str | None]:
    """Returns what takes it back."""
    before: dict[str, str | None] = {}
    for name, text in texts.items():
        before[name] = (root / name).read_text() if (root / name).exists() else None
        (root / name).unlink() if text is None else (root / name).write_text(text)
    return before


def changes(session: Session, symbols: list[Symbol], generated: str, seed: int) -> Iterator[Change]:
    """Without end, each kind in turn, and each for the unchanged project. Git ignores the `generated` file."""
    chance, root = random.Random(seed), session.root
    tracked = [each for each in symbols if each.place.path != generated] or symbols
    functions = [each for each in tracked if is_function(session, each)]
    for turn in itertools.count():
        path = PurePosixPath(chance.choice(tracked).place.path)
        match turn % 8:
            case 0 | 3:
                yield with_parameter(session, chance.choice(functions))
            case 1 | 5:
                yield renamed(root, chance.choice(tracked))
            case 2:
                yield Change(f"{path} deleted", {str(path): None})
            case 4:
                new = str(PurePosixPath(chance.choice(tracked).place.path).with_name(f"moved_{path.name}"))
                yield Change(
                    f"{path} moved to {new}", {str(path): None, new: (root / path).read_text()}, {new: str(path)}
                )
            case 6:
                yield renamed(root, chance.choice([it for it in symbols if it.place.path == generated]), "generated ")
            case _ if session.project.language not in ("cpp", "java"):  # Their settings need a build tool's run.
                yield _setting(session, chance)


def is_function(session: Session, symbol: Symbol) -> bool:
    return bool(_FUNCTION[session.project.language].match(_from_name(session.root, symbol)))


def _from_name(root: Path, symbol: Symbol) -> str:
    return (root / symbol.place.path).read_text().split("\n")[symbol.place.line - 1][symbol.place.column - 1 :]


def _edited(root: Path, symbol: Symbol, rest: str) -> dict[str, str | None]:
    """Its file, with another text from its name to the end of that line."""
    lines = (root / symbol.place.path).read_text().split("\n")
    lines[symbol.place.line - 1] = lines[symbol.place.line - 1][: symbol.place.column - 1] + rest
    return {symbol.place.path: "\n".join(lines)}


def renamed(root: Path, symbol: Symbol, kind: str = "") -> Change:
    rest = f"{symbol.name}Renamed{_from_name(root, symbol)[len(symbol.name) :]}"
    return Change(f"{kind}{symbol} renamed", _edited(root, symbol, rest))


def with_parameter(session: Session, symbol: Symbol) -> Change:
    """On a line of its own where the language allows that, so that the lines below it move."""
    parameter = _PARAMETERS[language := session.project.language]
    rest = re.sub(
        r"\(((?:&?(?:mut )?self|cls)\b|this: [^,)]+)?,? ?",
        lambda found: f"({found[1] + ', ' if found[1] else ''}\n        {parameter}, ",
        _from_name(session.root, symbol),
        count=1,
    )
    if language in ("cpp", "java"):
        rest = rest.replace(f"{parameter}, )", f"{parameter})")
    return Change(f"{symbol} given a parameter", _edited(session.root, symbol, rest))


def _setting(session: Session, chance: random.Random) -> Change:
    version = chance.choice(_PYTHON_VERSIONS)
    if session.server == "ty":
        name, text = "ty.toml", f'environment.python-version = "{version}"\n'
    elif session.server == "pyright":
        name, text = "pyrightconfig.json", f'{{"pythonVersion": "{version}"}}\n'
    elif session.server == "typescript":
        old = (session.root / (name := "tsconfig.json")).read_text()
        text = old.replace('"strict": true', f'"strict": true, "{chance.choice(_OPTIONS)}": true')
    elif session.server == "rust-analyzer":
        old = (session.root / (name := "Cargo.toml")).read_text()
        text = re.sub(r"(?m)^edition .*", f'edition = "{chance.choice((2015, 2018, 2021))}"', old)
    else:
        old = (session.root / (name := "go.mod")).read_text()
        text = re.sub(r"(?m)^go .*", f"go 1.{chance.choice((12, 18, 21, 22))}", old)
    return Change(f"{name} changed", {name: text})
