""" "What did I break?": the problems that a project has now and did not have at a baseline.

    breakage = Breakage(await Baseline.of_tree(workspace, root))    # or `Baseline.of_commit`
    await breakage.prepare(workspace)                               # optional, and best in the background
    verdict = await breakage.check(workspace, until=trio.current_time() + 5)

A `Breakage` outlives the workspaces of its calls, which may overlap, and needs no closing. It remembers what it has
found, so a check asks the servers only about the files that were put at risk since the last, and takes up where one
that ran out of time stopped. Use one for clients that choose the same servers.
"""

import contextlib
import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import Final

import msgspec
import trio

from gateway.api import GatewayError, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.impact import fingerprints
from gateway_lsp_bridge.impact.baseline import Baseline
from gateway_lsp_bridge.impact.dependents import Dependents
from gateway_lsp_bridge.impact.findings import Findings, find
from gateway_lsp_bridge.impact.fingerprints import Fingerprints
from gateway_lsp_bridge.impact.problems import SEVERITIES, Problem
from gateway_lsp_bridge.impact.replay import Replay
from gateway_lsp_bridge.served import by_server, stand_in

_ATTEMPTS: Final = 3
"""How often a check is tried.

A write spoils the search for old problems, and even a server may write, as cargo does its lock file.
"""
_PREPARED_AT_ONCE: Final = 50
_PREPARED_PROJECTS: Final = 4
"""The most projects whose servers are started ahead. A repository may have more projects than servers may run."""
_MOST_TEXTS: Final = 2000
"""The most texts that are kept of problems that may turn out to be old. Past this, the new ones are asked for again."""
_REPLAY_SHARE: Final = 0.7
"""The share of the remaining time for finding old problems. The rest is for the texts of the new ones."""


class NewProblem(msgspec.Struct, frozen=True):
    problem: Problem
    identity: str
    """A key that is unique in its verdict.

    It stays the same while the message and the line's code do, even if the line or the file moves.
    """
    is_sure: bool
    """Whether the problem is surely new. It may be old if its file's old problems are not known."""


class Verdict(msgspec.Struct):
    """The outcome of a check. All is well only if both `new` and `caveats` are empty."""

    new: list[NewProblem] = []
    """The new problems of every severity: the worst first, and among equals the nearest to the change."""
    caveats: list[str] = []
    """What is not known, in sentences."""
    is_final: bool = True
    """False if time ran out or a server failed. Then another check may say more, even if nothing changes."""
    older: dict[Path, list[int]] = {}
    """For each file that has older problems, how many of each severity."""
    checked: int = 0
    """The number of files that were checked or skipped."""
    skipped: dict[Path, str] = {}
    """The files that their server does not check, with a sentence that says why."""
    unseen: list[Path] = []
    """The changed files whose old content is lost, if that keeps a problem from being surely new."""


class Breakage:
    def __init__(self, baseline: Baseline) -> None:
        self.baseline, self._root = baseline, baseline.root
        self._dependents = Dependents.in_project(baseline.root)
        self._replay = Replay(baseline, self._dependents)
        self._at_risk: dict[Path, None] | None = None
        """The files that depend on a changed file, the nearest first. None while that is being worked out."""
        self._now: dict[Path, Findings] = {}
        self._then: dict[Path, Fingerprints] = {}
        self._unheard: dict[Path, frozenset[str]] = {}
        """For each file, the companions whose old problems `_then` lacks.

        That matters only while they report problems there.
        """
        self._servers: dict[Path, list[tuple[str, Hashable]]] = {}
        """For one file of each group that was checked: the servers' names and processes."""
        self._verdict: Verdict | None = None
        self._turn = trio.Lock()

    async def check(self, workspace: Workspace, until: float = math.inf) -> Verdict:
        """Find the new problems. It returns by `until`, a time of trio's clock, and by the workspace's deadline.

        It adds nothing to the workspace's caveats. It raises `GatewayError` only if git fails, or the project's folder
        is gone.
        """
        until = min(until, workspace.deadline + 1)
        verdict = Verdict(caveats=["the files that the change can break were not found in time"], is_final=False)
        with trio.move_on_at(until + 0.05):  # The steps that ask servers stop by themselves, and keep what they have.
            async with self._turn:
                for _ in range(_ATTEMPTS):
                    at_risk = await self._catch_up(workspace)
                    if self._verdict:
                        return self._verdict
                    verdict = Verdict(is_final=False)
                    with _set_aside(workspace) as verdict.caveats:
                        await self._judge(workspace, list(at_risk), verdict, until)
                    self._verdict = verdict if verdict.is_final else None
                    if verdict.is_final or await self.baseline.is_current(workspace):
                        break
        if not verdict.is_final and not verdict.caveats:
            verdict.caveats.append("the check did not end in time")
        return verdict

    async def prepare(self, workspace: Workspace) -> bool:
        """Start the servers and learn the baseline's problems while the files still have them, which spares later work.

        It gives way to checks, and stops at the workspace's deadline. True if there is nothing more to learn.
        """
        with trio.move_on_at(workspace.deadline), _set_aside(workspace):
            groups = by_server(workspace, await workspace.files(self._root))[0]
            groups = [group for group in groups if workspace.language(group[0]).kind != "data"]
            for group in _likeliest(groups, workspace.root):
                with contextlib.suppress(GatewayError):  # A check will say what is wrong with this server.
                    await self._prepare(workspace, group)
            await self._dependents.prepare(workspace)
            return trio.current_time() < workspace.deadline - 1
        return False

    async def _prepare(self, workspace: Workspace, group: list[Path]) -> None:
        size = len(group) if await (await workspace.server(group[0])).surveys(group) else _PREPARED_AT_ONCE
        for start in range(0, len(group), size):
            async with self._turn:
                at_risk = await self._catch_up(workspace)
                batch = group[start : start + size]
                unknown = [path for path in batch if path not in at_risk and path not in self._then]
                has_ended = await self._find(workspace, unknown, workspace.deadline, most_texts=0)
                # This drops the findings that a write has outdated meanwhile.
                untouched = await self._catch_up(workspace)
                for path in unknown:
                    if (findings := self._now.get(path)) and path not in untouched:
                        self._learn(path, findings)
                if not has_ended:
                    return

    async def _catch_up(self, workspace: Workspace) -> dict[Path, None]:
        """Forget what may no longer hold. Returns the files at risk."""
        for sample, known in list(self._servers.items()):
            if (running := await _processes(workspace, sample)) != known:
                if running and [name for name, _ in running] != [name for name, _ in known]:
                    self._then, self._unheard = {}, {}
                self._now, self._servers, self._verdict = {}, {}, None
        if (fresh := await self.baseline.update(workspace)) or fresh is None or self._at_risk is None:
            changed, now = self.baseline.changed, {} if fresh is None or self._at_risk is None else self._now
            self._at_risk, self._now, self._verdict = None, {}, None
            at_risk = await self._dependents.of(workspace, changed)
            if fresh and now:
                # Here build output counts as a change of its own, since its users saw the older output until now.
                fresh = msgspec.structs.replace(fresh, own=[*fresh.own, *fresh.ignored], ignored=[])
                outdated = at_risk if fresh == changed else await self._dependents.of(workspace, fresh)
                for path in (*fresh.own, *outdated):
                    now.pop(path, None)
            at_risk += await workspace.files(self._root) if self.baseline.is_opaque else []
            self._at_risk, self._now = dict.fromkeys(at_risk), now
        return self._at_risk

    async def _judge(self, workspace: Workspace, paths: list[Path], verdict: Verdict, until: float) -> None:
        """Fill in a verdict step by step, so that it is true at whatever point this is cancelled."""
        unknown = [path for path in paths if path not in self._now or self._now[path].unheard]
        has_ended = await self._find(workspace, unknown, until, _MOST_TEXTS)
        now = {path: self._now[path] for path in paths if path in self._now}
        verdict.checked = len(now)
        verdict.skipped = {path: each.skipped for path, each in now.items() if each.skipped}
        workspace.caveats += (each.gap for each in now.values() if each.gap)
        self._sum_up(verdict, now)
        start = trio.current_time()
        has_ended &= await self._recall(workspace, now, verdict, start + _REPLAY_SHARE * (until - start))
        if untold := self._sum_up(verdict, now):
            has_ended &= await self._find(workspace, untold, until, most_texts=math.inf)
            now |= {path: self._now[path] for path in untold}
            if untold := self._sum_up(verdict, now):
                workspace.caveats.append(f"new problems are left out for {answers.count(len(untold), 'file')}")
        listed = {each.problem.path for each in verdict.new}
        for path in now.keys() - listed:
            now[path].problems = None
        verdict.is_final = has_ended

    async def _find(self, workspace: Workspace, paths: Sequence[Path], until: float, most_texts: float) -> bool:
        known = {} if most_texts == math.inf else self._then
        found, has_ended = await find(workspace, paths, until, most_texts, known=known)
        for group in by_server(workspace, [*self._servers, *found], stand_ins=True)[0]:
            if group[0] not in self._servers:
                self._servers[group[0]] = await _processes(workspace, group[0])
        self._now |= found
        return has_ended

    async def _recall(self, workspace: Workspace, now: dict[Path, Findings], verdict: Verdict, until: float) -> bool:
        """Learn the old problems of the files that need it. Returns False if some could not be learnt."""
        baseline, edited = self.baseline, self.baseline.changed.own
        self._then |= {
            path: Fingerprints() for path in (*edited, *baseline.changed.ignored) if baseline.was_absent(path)
        }
        needed = {path: each.objecting for path, each in now.items() if each.fingerprints}
        if own := [needed[path] for path in edited if path in needed]:
            # Their problems may have come from another edited file, with a piece of code.
            sources = (path for path in edited if path in needed or workspace.language(path).kind != "data")
            needed |= dict.fromkeys(sources, frozenset[str]().union(*own))
        if not (wanted := [path for path in needed if not self._knows(path, needed[path])]):
            return True
        lost = baseline.changed.only(baseline.lost())
        beyond = set(wanted if baseline.is_opaque else await self._dependents.of(workspace, lost))
        verdict.unseen = [] if beyond.isdisjoint(wanted) else lost.paths()
        wanted = [path for path in wanted if path not in beyond]
        with trio.move_on_at(until + 0.05), _set_aside(workspace) as causes:
            try:
                found = await self._replay.findings(workspace, {path: needed[path] for path in wanted}, until)
                if await baseline.is_current(workspace):
                    for path, findings in found.items():
                        self._learn(path, findings)
            except GatewayError as error:
                causes.append(str(error))
        troubled = (path for path in wanted if path in now and now[path].fingerprints)
        if failed := [path for path in troubled if not self._knows(path, now[path].objecting)]:
            cause = causes[0] if causes else "the time ran out, or files were being written"
            workspace.caveats.append(f"in {answers.count(len(failed), 'file')}, old problems may pass for new: {cause}")
        return not failed

    def _learn(self, path: Path, findings: Findings) -> None:
        """Record a file's findings as its problems at the baseline."""
        self._then[path] = findings.fingerprints
        self._unheard.pop(path, None)
        if findings.unheard:
            self._unheard[path] = findings.unheard

    def _knows(self, path: Path, companions: frozenset[str]) -> bool:
        """Whether a file's old problems are known: those from its main server, and those from some companions."""
        return path in self._then and companions.isdisjoint(self._unheard.get(path, ()))

    def _sum_up(self, verdict: Verdict, now: dict[Path, Findings]) -> list[Path]:
        """Set a verdict's new and older problems. Returns the files with new ones whose texts were dropped."""
        after = {path: each.fingerprints for path, each in now.items()}
        edited = {path for path in self.baseline.changed.own if path in now or not path.exists()}
        added = fingerprints.added(self._then, after, edited)
        new, older, alike = [], {}, Counter[int]()
        for path, findings in now.items():
            ranks, indexes = findings.fingerprints.ranks(), added.get(path, ())
            if len(ranks) > len(indexes):
                own = [ranks[index] for index in indexes]
                older[path] = [ranks.count(rank) - own.count(rank) for rank in range(len(SEVERITIES))]
            listed = [(findings.problems[index], index) for index in indexes] if findings.problems else []
            for problem, index in sorted(listed, key=lambda each: (each[0].line, each[0].column)):
                alike[key := findings.fingerprints.identity(index)] += 1
                new.append(NewProblem(problem, f"{key:08x}-{alike[key]}", self._knows(path, findings.objecting)))
        verdict.new, verdict.older = sorted(new, key=lambda each: each.problem.rank), older
        return [path for path in added if not now[path].problems]


def _likeliest(groups: list[list[Path]], root: Path) -> list[list[Path]]:
    """The few groups that a client with this root is likely to edit: those within it first, and then the largest."""
    return sorted(groups, key=lambda group: (not group[0].is_relative_to(root), -len(group)))[:_PREPARED_PROJECTS]


async def _processes(workspace: Workspace, path: Path) -> list[tuple[str, Hashable]]:
    """The name and process of each of a file's servers; empty if they cannot be leased.

    Leasing tells them of every write.
    """
    try:
        return [(server.name, server.process) for server in await workspace.servers(stand_in(workspace, path))]
    except GatewayError:
        return []


@contextlib.contextmanager
def _set_aside(workspace: Workspace) -> Iterator[list[str]]:
    """A block whose caveats go into the list that it yields, and not to the workspace."""
    theirs, workspace.caveats = workspace.caveats, []
    try:
        yield workspace.caveats
    finally:
        workspace.caveats = theirs
