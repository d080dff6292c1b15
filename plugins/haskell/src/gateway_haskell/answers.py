"""The layout of the answers that come from GHC. What an answer may lack comes first, and a count last."""

import contextlib
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Final

import msgspec

from gateway.api import GatewayError, UnreadableFile, Workspace
from gateway_haskell import ghc_output
from gateway_haskell.ghc_output import Problem
from gateway_haskell.loading import Report

Positive = Annotated[int, msgspec.Meta(ge=1)] | None
Offset = Annotated[int, msgspec.Meta(ge=0)]

BUDGET: Final = 9000
"""The most bytes in an answer's lists, so that the whole stays under 10 KB."""


def answer(workspace: Workspace, report: Report, path: Path, *lines: str) -> str:
    if unsaved := sorted({path, *report.loaded}.intersection(workspace.unsaved())):
        names = ", ".join(map(workspace.name, unsaved[:3]))
        workspace.caveats.append(f"GHC reads the disk, and an editor has unsaved changes to {names}")
    return "\n".join(lines)


def require_loaded(workspace: Workspace, report: Report, path: Path) -> None:
    if path not in report.loaded:
        errors = [described(workspace, problem) for problem in in_order(report.problems) if problem.is_error]
        reason = f"GHC cannot load {workspace.name(path)}: correct these errors first"
        raise GatewayError(clipped("\n".join([reason, *errors])))


def in_order(problems: Sequence[Problem]) -> list[Problem]:
    return sorted(problems, key=lambda each: (not each.is_error, str(each.path or ""), each.line, each.column))


def place_of(workspace: Workspace, problem: Problem) -> str:
    if problem.path is None:
        return ""
    column = problem.column
    with contextlib.suppress(UnreadableFile):
        if "\t" in (line := workspace.text(problem.path).line(problem.line - 1)):
            column = ghc_output.character_column(line, column)
    return f"{workspace.name(problem.path)}:{problem.line}:{column}: "


def described(workspace: Workspace, problem: Problem) -> str:
    first, newline, rest = ghc_output.brief(problem).partition("\n")
    severity, tag = "error" if problem.is_error else "warning", f"[ghc {problem.tag}]" if problem.tag else "[ghc]"
    return f"{place_of(workspace, problem)}{severity}: {first} {tag}{newline}{textwrap.indent(rest, '  ')}"


def paged(items: Sequence[str], limit: int | None, offset: int, budget: int, has_offset: bool = True) -> list[str]:
    shown: list[str] = []
    for item in items[offset : limit and offset + limit]:
        budget -= len(item.encode()) + 1
        if limit is None and budget < 0:
            shown = shown or [clipped(item)]
            break
        shown.append(item)
    if (end := offset + len(shown)) < len(items):
        advice = f"offset={end} or a limit" if has_offset else "a limit"
        shown.append(f"({offset + 1} to {end} of {len(items)} shown; pass {advice} for the rest)")
    return shown


def clipped(text: str) -> str:
    if len(data := text.encode()) <= BUDGET:
        return text
    return f"{data[:BUDGET].decode(errors='ignore')}\n({len(data) - BUDGET} more bytes)"


def counted(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"
