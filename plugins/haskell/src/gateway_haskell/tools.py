"""The three tools that ask GHC, and the form of their answers: what one may lack comes first, a count last."""

import contextlib
import textwrap
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Final

import msgspec

from gateway.api import GatewayError, UnreadableFile, Workspace
from gateway_haskell import ghc_output
from gateway_haskell.ghc_output import Hole, Problem
from gateway_haskell.loading import Report
from gateway_haskell.projects import Config, project_of
from gateway_haskell.sessions import Answer, Sessions

Positive = Annotated[int, msgspec.Meta(ge=1)] | None
Offset = Annotated[int, msgspec.Meta(ge=0)]

MAX_EXPRESSION: Final = 10_000
_BUDGET: Final = 9000
"""Bytes of an answer's lists, so that the whole stays under 10 KB."""
_LEAST_FOR_A_HOLE: Final = 1500


class Compiler:
    def __init__(self, sessions: Sessions, config: Config) -> None:
        self._sessions, self._config = sessions, config

    async def haskell_check(
        self, workspace: Workspace, file_path: str, limit: Positive = None, offset: Offset = 0
    ) -> str:
        """GHC's errors and warnings for a Haskell file and the project's modules that it imports."""
        path, answer = await self._ask(workspace, file_path)
        report = answer.report
        if path not in report.loaded and not any(each.path == path and each.is_error for each in report.problems):
            workspace.caveats.append(f"{workspace.name(path)} was not checked: correct these errors first")
        shown = [_problem(workspace, problem) for problem in _in_order(report.problems)]
        errors = sum(problem.is_error for problem in report.problems)
        counts = [_count(n, noun) for n, noun in ((errors, "error"), (len(shown) - errors, "warning")) if n]
        files = len({*report.loaded, *(problem.path for problem in report.problems if problem.path)})
        total = ", ".join(counts) or "no problems"
        total += f" in {_count(files, 'file')} checked" if files else ""
        return _answer(workspace, report, path, *_page(shown, limit, offset, _BUDGET), total)

    async def haskell_type_of(
        self,
        workspace: Workspace,
        file_path: str,
        expression: Annotated[str, "On one line. It sees the file's imports and top-level names, and is not run."],
    ) -> str:
        """The type of a Haskell expression."""
        expression = expression.strip()
        if not expression or len(expression) > MAX_EXPRESSION:
            raise GatewayError(f"give an expression of 1 to {MAX_EXPRESSION} characters")
        if any(unicodedata.category(each) in ("Cc", "Cs", "Zl", "Zp") for each in expression.replace("\t", " ")):
            raise GatewayError("write the expression on one line, without control characters; use { ; } for layout")
        path, answer = await self._ask(workspace, file_path, expression)
        _require_loaded(workspace, answer.report, path)
        if errors := [each for each in ghc_output.problems_in(answer.typed) if each.is_error]:
            raise GatewayError(_clipped("\n".join(ghc_output.brief(each) for each in errors)))
        if broken := sum(problem.is_error for problem in answer.report.problems):
            workspace.caveats.append(f"inferred despite {_count(broken, 'error')}, which haskell_check lists")
        return _answer(workspace, answer.report, path, _clipped(answer.typed.strip()))

    async def haskell_hole_fits(
        self,
        workspace: Workspace,
        file_path: str,
        line: Annotated[Positive, "Only the holes on this line."] = None,
        limit: Annotated[Positive, "How many fits to show for each hole."] = None,
        offset: Offset = 0,
    ) -> str:
        """For each typed hole (`_` or `_name`) in a Haskell file: its type, the bindings in scope, and what fits."""
        path, answer = await self._ask(workspace, file_path)
        report = answer.report
        here = [each for each in _in_order(report.own) if line in (None, each.line)]
        holes = [(problem, hole) for problem in here if (hole := ghc_output.hole_in(problem))]
        if not holes:
            _require_loaded(workspace, report, path)
        elif any(problem in report.unlisted_holes for problem, _ in holes):
            workspace.caveats.append("GHC lists no fits in a module that turns the warning typed-holes off")
        most = len(holes) if limit else _BUDGET // _LEAST_FOR_A_HOLE
        lines = [
            _hole(_place(workspace, problem), hole, limit, offset, _BUDGET // min(len(holes), most))
            for problem, hole in holes[:most]
        ]
        if holes[most:]:
            lines.append(f"(and {len(holes) - most} more from line {holes[most][0].line}; pass a line or a limit)")
        where = f"on line {line} of" if line else "in"
        return _answer(workspace, report, path, *lines, f"{_count(len(holes), 'hole')} {where} {workspace.name(path)}")

    async def _ask(self, workspace: Workspace, file_path: str, expression: str = "") -> tuple[Path, Answer]:
        path = workspace.path(file_path)
        workspace.text(path)  # It says what is wrong with a file that is missing or too large.
        if path.suffix not in (".hs", ".lhs") or not str(path).isprintable():
            raise GatewayError(f"GHCi cannot load {workspace.name(path)!r}: name a .hs or .lhs file")
        project = await project_of(workspace, path, self._config)
        return path, await self._sessions.ask(workspace, project, path, expression)


def _require_loaded(workspace: Workspace, report: Report, path: Path) -> None:
    if path not in report.loaded:
        errors = [_problem(workspace, problem) for problem in _in_order(report.problems) if problem.is_error]
        reason = f"GHC cannot load {workspace.name(path)}: correct these errors first"
        raise GatewayError(_clipped("\n".join([reason, *errors])))


def _in_order(problems: Sequence[Problem]) -> list[Problem]:
    return sorted(problems, key=lambda each: (not each.is_error, str(each.path or ""), each.line, each.column))


def _place(workspace: Workspace, problem: Problem) -> str:
    if problem.path is None:
        return ""
    column = problem.column
    with contextlib.suppress(UnreadableFile):
        if "\t" in (line := workspace.text(problem.path).line(problem.line - 1)):
            column = ghc_output.character_column(line, column)
    return f"{workspace.name(problem.path)}:{problem.line}:{column}: "


def _problem(workspace: Workspace, problem: Problem) -> str:
    first, newline, rest = ghc_output.brief(problem).partition("\n")
    severity, tag = "error" if problem.is_error else "warning", f"[ghc {problem.tag}]" if problem.tag else "[ghc]"
    return f"{_place(workspace, problem)}{severity}: {first} {tag}{newline}{textwrap.indent(rest, '  ')}"


def _hole(place: str, hole: Hole, limit: int | None, offset: int, budget: int) -> str:
    lines = [f"{place}{hole.typed}"]
    for title, entries in (("constraints", hole.constraints), ("bindings in scope", hole.bindings)):
        if entries:
            indented = [f"    {entry}" for entry in entries]
            lines += [f"  {title}:", *_page(indented, limit and len(entries), 0, budget // 4, has_offset=False)]
    fits = _page([f"    {fit}" for fit in hole.fits], limit, offset, budget - len("\n".join(lines).encode()))
    return "\n".join([*lines, f"  {_count(len(hole.fits), 'fit')}{':' if fits else ''}", *fits])


def _page(items: Sequence[str], limit: int | None, offset: int, budget: int, has_offset: bool = True) -> list[str]:
    shown: list[str] = []
    for item in items[offset : limit and offset + limit]:
        budget -= len(item.encode()) + 1
        if limit is None and budget < 0:
            shown = shown or [_clipped(item)]
            break
        shown.append(item)
    if (end := offset + len(shown)) < len(items):
        advice = f"offset={end} or a limit" if has_offset else "a limit"
        shown.append(f"({offset + 1} to {end} of {len(items)} shown; pass {advice} for the rest)")
    return shown


def _clipped(text: str) -> str:
    if len(data := text.encode()) <= _BUDGET:
        return text
    return f"{data[:_BUDGET].decode(errors='ignore')}\n({len(data) - _BUDGET} more bytes)"


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"


def _answer(workspace: Workspace, report: Report, path: Path, *lines: str) -> str:
    if unsaved := sorted({path, *report.loaded}.intersection(workspace.unsaved())):
        names = ", ".join(map(workspace.name, unsaved[:3]))
        workspace.caveats.append(f"GHC reads the disk, and an editor has unsaved changes to {names}")
    head = [f"incomplete: {'; '.join(workspace.caveats)}"] if workspace.caveats else []
    return "\n".join([*head, *lines])
