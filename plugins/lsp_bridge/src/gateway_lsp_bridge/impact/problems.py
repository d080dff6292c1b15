"""Checking files with all their servers, and telling one check's problems from another's."""

import functools
import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Final, Literal

import msgspec
import trio

from gateway.api import GatewayError, RpcError, Server, Text, UnreadableFile, Workspace, gather
from gateway.api import Report as ServerReport
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.served import by_server, stand_in
from gateway_lsp_bridge.symbols.sheets import Sheet

Severity = Literal["error", "warning", "information", "hint"]

SEVERITIES: Final[tuple[Severity, ...]] = ("error", "warning", "information", "hint")
_MESSAGE_WIDTH: Final = 700
_OPENED: Final = 8
"""A check of up to this many files opens them, since the next call is likely to be about them."""


class Problem(msgspec.Struct, frozen=True, gc=False):
    path: Path
    line: int
    column: int
    rank: int
    """The index of its severity."""
    message: str
    label: str
    code: str
    """The text of the line that the problem is on."""
    above: int = 0
    """A hash of the lines above, which tells the problem from an equal one elsewhere in the file."""
    steady: tuple[str, str] | None = None
    """The label and message without the parts that can vary, if they have such a part."""

    @property
    def words(self) -> tuple[str, str]:
        """The label and the message by which it is known again."""
        return self.steady or (self.label, self.message)

    def show(self, workspace: Workspace, mark: str = "") -> str:
        where = f"{workspace.name(self.path)}:{self.line}:{self.column}"
        return f"{where}: {SEVERITIES[self.rank]}: {self.message} [{self.label}]{mark}"


class Report(dict[Path, list[Problem]]):
    """The problems of each file that was checked in full, or that its server skips."""

    def __init__(self, problems: Mapping[Path, list[Problem]] = {}) -> None:
        super().__init__(problems)
        self.skipped: dict[Path, str] = {}
        """The files that their main server skips, each with its name and reason.

        Only a companion can have problems for such a file.
        """
        self.gaps: dict[Path, str] = {}
        """For each file whose problems may not be whole, the reason."""
        self.unheard: dict[Path, frozenset[str]] = {}
        """The companions that failed on a file, were late, or were not asked. Another check may find more in it."""
        self.objecting: dict[Path, frozenset[str]] = {}
        """The companions that have found a problem in a file."""
        self.is_cut = False
        """Whether the time ran out, or a server failed, before all files had been checked."""

    def add(self, path: Path, found: list[Problem]) -> None:
        self[path] = found

    def asks(self, companion: str, path: Path) -> bool:
        """Whether a companion is to check a file for this report."""
        return True


async def check_file(
    workspace: Workspace,
    path: Path,
    report: Report,
    text: Text | None = None,
    surveyed: ServerReport | None = None,
    *,
    linters: bool = True,
    patience: float = math.inf,
) -> None:
    """Add a file to a report. Its main server may have `surveyed` it already.

    Each companion is waited for during `patience` seconds in all.
    """
    if workspace.language(path).modules_type.extracts:
        report.add(path, await _in_extract(workspace, Sheet(workspace, path)))
        return
    found = []
    for index, server in enumerate(await (workspace.servers(path) if linters else workspace.servers(path, ""))):
        if index and not report.asks(server.name, path):
            _note(report.unheard, path, server.name)
            continue
        own = surveyed if surveyed and not index else await server.report(path, thorough=True, patience=patience)
        lines = (text or workspace.text(path)) if own.items else Text("")
        found += [_problem(path, item, lines, server) for item in own.items]
        if own.skipped and not index:
            report.skipped[path] = f"{server.name} skips {workspace.name(path)}, {own.skipped}"
        if own.gap:
            report.gaps[path] = own.gap
        if index and own.gap:
            _note(report.unheard, path, server.name)
        if index and own.items:
            _note(report.objecting, path, server.name)
    report.add(path, found)


def _note(companions: dict[Path, frozenset[str]], path: Path, name: str) -> None:
    companions[path] = _joined(companions.get(path, frozenset()), name)


@functools.cache
def _joined(names: frozenset[str], name: str) -> frozenset[str]:
    """The set with one more name. It is cached, so that thousands of files share one set."""
    return names | {name}


async def _in_extract(workspace: Workspace, sheet: Sheet) -> list[Problem]:
    """The problems of a notebook's code, at their places in its file."""
    if (extract := sheet.extract) is None:
        raise UnreadableFile(f"{workspace.name(sheet.file)} is damaged: its code cannot be read")
    server, code = await workspace.server(sheet.path), Text(extract.plain or extract.code)
    async with server.trial(sheet.path, code.string):
        items = await server.diagnostics(sheet.path)
    found, whole = [], workspace.text(sheet.file)
    for item in items:
        problem, at = _problem(sheet.file, item, code, server), sheet.text.offset(item["range"]["start"])
        if not (extract.tolerated and re.search(extract.tolerated, problem.message)):
            line, column = whole.line_and_column(whole.position(extract.origins[min(at, len(extract.origins) - 1)]))
            found.append(msgspec.structs.replace(problem, line=line, column=column))
    return found


def _problem(path: Path, item: dict[str, Any], text: Text, server: Server) -> Problem:
    line, column = text.line_and_column(item["range"]["start"])
    label, message = _words(item, server.name)
    rank = min(max(item.get("severity") or 1, 1), len(SEVERITIES)) - 1
    code = sys.intern(text.line(line - 1).strip()[:200])
    above = hash(tuple(text.line(number).strip() for number in range(max(line - 3, 0), line - 1)))
    steady = None if (plain := server.steady(item)) is item else _words(plain, server.name)
    return Problem(path, line, column, rank, message, label, code, above, steady)


def _words(item: dict[str, Any], server: str) -> tuple[str, str]:
    """A diagnostic's label and message. Interned, since a large project has the same few thousand many times over."""
    said = item["message"] if isinstance(item["message"], str) else item["message"]["value"]
    message = "; ".join(" ".join(part.split()) for part in said.splitlines() if part.strip())
    label = " ".join(str(part) for part in (item.get("source") or server, item.get("code")) if part not in (None, ""))
    return sys.intern(label), sys.intern(message if len(message) <= _MESSAGE_WIDTH else f"{message[:_MESSAGE_WIDTH]}…")


async def check(
    workspace: Workspace,
    paths: Sequence[Path],
    *,
    texts: Mapping[Path, Text] = {},
    share: float = 1,
    until: float = math.inf,
    into: Report | None = None,
    as_built: bool = False,
    linters: bool = True,
) -> Report:
    """Check files in the given order. It stops after a `share` of the remaining time, or at `until` on trio's clock.

    What stays unchecked becomes a caveat. Without `linters`, companions that only lint are left out: they are slow,
    most read only the disk, and their errors are no reason to refuse an edit. `as_built` skips the files that the
    project's build leaves out.
    """
    groups, unserved = by_server(workspace, paths, stand_ins=True)
    workspace.caveats += unserved
    report = Report() if into is None else into
    total = sum(map(len, groups))
    refusals: dict[Path, GatewayError] = {}
    now = trio.current_time()
    end = min(until, now + share * (workspace.deadline + 1 - now))
    patience = (end - now) / 2

    async def check_one(path: Path, surveyed: ServerReport | None = None) -> None:
        try:
            if not surveyed and (as_built or total > _OPENED) and not workspace.language(path).modules_type.extracts:
                surveyed = await (await workspace.server(path)).glance(path)
                surveyed = None if surveyed and surveyed.skipped and not as_built else surveyed
            await check_file(workspace, path, report, texts.get(path), surveyed, linters=linters, patience=patience)
        except UnreadableFile as error:
            workspace.caveats.append(str(error))
        except GatewayError as error:
            if not isinstance(error.__cause__, RpcError):
                raise
            # gopls, for one, refuses a file behind a build tag. That says nothing of the other files.
            refusals[path] = error
        if total > 1 and len(report) % 10 == 0:
            workspace.progress(f"checked {len(report)} of {total} files")

    async def check_group(group: list[Path]) -> None:
        try:
            if await (server := await workspace.server(stand_in(workspace, group[0]))).surveys(group):
                await server.survey(list(filter(server.serves, group)), check_one)
            await gather(check_one, [path for path in group if path not in report], width=server.files_at_once)
        except GatewayError as error:
            report.is_cut = True
            workspace.caveats.append(
                f"{answers.count(sum(path not in report for path in group), 'file')} unchecked: {error}"
            )

    with trio.move_on_at(end) as scope:
        await gather(check_group, groups)
    if scope.cancelled_caught:
        report.is_cut = True
        workspace.caveats.append(f"only {len(report)} of {total} files were checked in time")
    if refused := [path for path in paths if path in refusals]:
        names = answers.some([workspace.name(path) for path in refused])
        workspace.caveats.append(f"{answers.count(len(refused), 'file')} unchecked ({names}): {refusals[refused[0]]}")
    for path in paths:  # Put the files into the order in which they were asked for.
        if path in report:
            report[path] = report.pop(path)
    return report


def at_least(severity: Severity, problems: Iterable[Problem]) -> list[Problem]:
    """The problems of at least a severity.

    The worst come first, and equals in the order in which their files were asked for.
    """
    found = [each for each in problems if each.rank <= SEVERITIES.index(severity)]
    files = {path: index for index, path in enumerate(dict.fromkeys(each.path for each in found))}
    return sorted(found, key=lambda each: (each.rank, files[each.path], each.line, each.column))


def missing_from(
    others: list[Problem], problems: list[Problem], spell: Callable[[str], str] | None = None
) -> list[Problem]:
    """Those of one file's `problems` that `others` lacks.

    Lines move, so a problem is recognized by its words and its code. `spell` is for a refactoring, and makes a text the
    same before and after it. With `spell`, one rule on one line of code is one problem, whatever its words: a server
    prints a recursive type to a depth that varies.
    """
    same = spell or str

    def loosely(problem: Problem) -> Hashable:
        return problem.words[0], same(problem.words[1])

    def exactly(problem: Problem) -> Hashable:
        return loosely(problem), same(problem.code)

    def by_line(problem: Problem) -> Hashable:
        return problem.words[0], same(problem.code)

    for key in (exactly, loosely, by_line) if spell else (exactly, loosely):
        problems, others = _without(problems, others, key), _without(others, problems, key)
    return problems


def _without(problems: list[Problem], others: list[Problem], key: Callable[[Problem], Hashable]) -> list[Problem]:
    spare, kept = Counter(map(key, others)), []
    for problem in problems:
        spare[name := key(problem)] -= 1
        if spare[name] < 0:
            kept.append(problem)
    return kept


def summary(workspace: Workspace, problems: list[Problem], report: Report) -> str:
    return f"{tally(problems)} in {checked(workspace, report, report)}"


def tally(problems: Iterable[Problem], adjective: str = "") -> str:
    """The numbers of problems in words, such as `2 new errors, 1 new warning`."""
    ranks, nouns = Counter(each.rank for each in problems), ("error", "warning", "note", "hint")
    counts = [answers.count(ranks[rank], f"{adjective} {nouns[rank]}".strip()) for rank in sorted(ranks)]
    return ", ".join(counts) or " ".join(f"no {adjective} problems".split())


def checked(workspace: Workspace, paths: Collection[Path], report: Report) -> str:
    """How many of some files were checked, and which were skipped."""
    return coverage(workspace, len(paths), [path for path in paths if path in report.skipped])


def coverage(workspace: Workspace, total: int, skipped: Collection[Path]) -> str:
    """As `checked`, for a `total` that includes the skipped files."""
    counted, names = f"{answers.count(total - len(skipped), 'file')} checked", list(map(workspace.name, skipped))
    return f"{counted}; {len(names)} skipped by the server ({answers.some(names)})" if names else counted


def difference(workspace: Workspace, before: Mapping[Path, list[Problem]], after: Report) -> list[str]:
    """The lines that say which problems an edit added and removed. Only files in both reports count."""
    both = [path for path in after if path in before]
    added = at_least("warning", (p for path in both for p in missing_from(before[path], after[path])))
    removed = at_least("warning", (p for path in both for p in missing_from(after[path], before[path])))
    return [
        *answers.first_few(added, lambda each: each.show(workspace, " (new)"), 3500),
        *answers.first_few(removed, lambda each: each.show(workspace, " (fixed)"), 1500),
        f"{answers.count(len(added), 'problem')} added, {len(removed)} removed, in {checked(workspace, both, after)}",
    ]
