"""Reading what GHC prints. No I/O.

This reads the plain text, since the flag for JSON and its keys differ from one release of GHC to the next.
"""

import os
import re
import textwrap
from pathlib import Path
from typing import Final

import msgspec

_BLOCK: Final = re.compile(r"\n(?=\S)")
_FILE: Final = r"\S+ +\( (.+?\.l?hs(?:-boot|ig)?), "
_COMPILING: Final = re.compile(rf"\[ *\d+ of \d+\] Compiling {_FILE}")
_LOADED: Final = re.compile(rf"^{_FILE}", re.MULTILINE)
_VERDICT: Final = re.compile(r"^(Ok|Failed), .*\.$", re.MULTILINE)
_HEADER: Final = re.compile(
    r"(?:<no location info>|(?P<file>\S.*?):\(?(?P<line>\d+)[:,](?P<column>\d+)[-\d(),]*): "
    r"(?P<severity>error|warning):(?P<tags>(?: \[(?:-W|GHC-)[^]]*\])*)(?P<rest>.*)"
)
_DEFERRED: Final = re.compile(r"-W(?:deferred-[a-z-]+|typed-holes)")
_SECTIONS: Final = {
    "Found hole:": "hole",
    "Relevant bindings include": "bindings",
    "Constraints include": "constraints",
    "Valid hole fits include": "fits",
}
_ORIGIN: Final = re.compile(r" \((?:bound at|defined at|from) .*")


class Problem(msgspec.Struct, frozen=True):
    path: Path | None
    line: int
    column: int
    """The column as GHC counts it: a tab moves on to the next stop of eight."""
    is_error: bool
    message: str
    tag: str = ""
    """GHC's code for the problem, or the flag that turns the warning on."""


class Pass(msgspec.Struct):
    """The outcome of one command that loads modules."""

    ok: bool
    compiled: dict[Path, list[Problem]]
    """The problems of each module that GHC compiled. GHC says nothing about the modules that it had already."""
    early: list[Problem]
    """The problems that were found before any module was compiled, such as a missing import."""


class Hole(msgspec.Struct):
    typed: str
    """The hole with its type, such as `_combine :: [Int] -> Int`."""
    bindings: list[str]
    constraints: list[str]
    fits: list[str]


def read_pass(output: str, cwd: Path) -> Pass:
    outcome = Pass(_VERDICT.findall(output)[-1:] == ["Ok"], {}, [])
    problems = outcome.early
    for block in _BLOCK.split(output):
        if compiling := _COMPILING.match(block):
            problems = outcome.compiled[_path(cwd, compiling[1])] = []
        elif header := _HEADER.match(block):
            problems.append(_problem(header, block[header.end() :], cwd))
    found = [*outcome.early, *(problem for each in outcome.compiled.values() for problem in each)]
    # GHC reports an import cycle without the usual header of a problem.
    if not outcome.ok and not any(problem.is_error for problem in found):
        outcome.early.append(Problem(None, 0, 0, True, _VERDICT.sub("", output).strip() or "GHC gave no reason"))
    return outcome


def problems_in(output: str) -> list[Problem]:
    """The problems in the answer to a command that loads nothing, such as `:type`."""
    blocks = _BLOCK.split(output)
    return [_problem(header, block[header.end() :], Path()) for block in blocks if (header := _HEADER.match(block))]


def loaded_files(output: str, cwd: Path) -> set[Path]:
    """The files in the answer to `:show modules`."""
    return {_path(cwd, name) for name in _LOADED.findall(output)}


def hole_in(problem: Problem) -> Hole | None:
    if not problem.message.removeprefix("• ").startswith("Found hole:"):
        return None
    sections: dict[str, list[str]] = {name: [] for name in _SECTIONS.values()}
    entries: list[str] = []
    for line in problem.message.removeprefix("• ").splitlines():
        words = line.lstrip("• ")
        depth = len(line) - len(words)
        if title := next((title for title in _SECTIONS if words.startswith(title) and depth <= 2), None):
            entries = sections[_SECTIONS[title]]
            if rest := words.removeprefix(title).strip():  # A list of one stays on its title's line.
                entries.append(rest)
        elif depth <= 2:
            entries = []
        elif entries and (depth > 4 or entries is sections["hole"]):
            entries[-1] += f" {words}"
        else:
            entries.append(words)
    hole, *lists = ([_ORIGIN.sub("", entry) for entry in each] for each in sections.values())
    return Hole(hole[0], *lists)


def brief(problem: Problem) -> str:
    """The message, without the long lists that GHC adds."""
    message = re.split(r"\n(?:• |  )(?:Relevant bindings|Constraints|Valid hole fits) include", problem.message)[0]
    return message.removeprefix("• ")


def character_column(line: str, column: int) -> int:
    """GHC's column on a line, counted in characters."""
    stop = 1
    for index, character in enumerate(line):
        if stop >= column:
            return index + 1
        stop += 8 - (stop - 1) % 8 if character == "\t" else 1
    return len(line) + 1


def _problem(header: re.Match[str], below: str, cwd: Path) -> Problem:
    tags = re.findall(r"GHC-\d+|-W[\w-]+", header["tags"])
    return Problem(
        path=_path(cwd, header["file"]) if header["file"] else None,
        line=int(header["line"] or 0),
        column=int(header["column"] or 0),
        is_error=header["severity"] == "error" or any(map(_DEFERRED.match, tags)),
        message=f"{header['rest']}\n{textwrap.dedent(below).strip()}".strip(),
        tag=next((tag for tag in tags if not _DEFERRED.match(tag)), ""),
    )


def _path(cwd: Path, name: str) -> Path:
    return Path(os.path.normpath(cwd / name))
