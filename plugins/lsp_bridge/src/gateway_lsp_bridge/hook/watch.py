"""One session's check of one project. It runs in a task of its own, so it goes on when the agent cannot wait longer."""

import contextlib
import logging
import math
from pathlib import Path
from typing import Final

import msgspec
import trio

from gateway.api import Client, GatewayError, Host, Incomplete, Workspace
from gateway_lsp_bridge.hook.records import ProjectRecord
from gateway_lsp_bridge.impact import git_changes
from gateway_lsp_bridge.impact.baseline import Baseline
from gateway_lsp_bridge.impact.breakage import Breakage, Verdict
from gateway_lsp_bridge.impact.surroundings import around

log = logging.getLogger(__name__)

_ROUNDS: Final = 3
"""How many deadlines a check, or the work ahead of the first check, may use up."""
_WARMING_SECONDS: Final = 5
"""How long a session's start waits for the servers, so that a quick first edit does not find them cold."""
_HANDOVER_SECONDS: Final = 0.15
"""A check stops this long before the agent's wait ends, to hand over what it has."""


class Origin(msgspec.Struct, frozen=True):
    """What the agent is told about a baseline."""

    since: str = "this session began"
    doubts: list[str] = []


class Watch:
    """Checks a project against the baseline in its `record`, and takes a baseline if there is none yet.

    At the session's start that is the files as they are. Later they may have been edited already, so it is HEAD.
    """

    def __init__(self, host: Host, client: Client, root: Path, record: ProjectRecord, *, at_start: bool) -> None:
        self.client, self.root, self.record = client, root, record
        self.origin = Origin()
        self._host, self._at_start = host, at_start
        self._breakage: Breakage | None = None
        self._verdicts: list[Verdict] = []
        """The verdicts that nobody has taken yet. The latest always stays."""
        self._checks_due, self._preparations_due = 0, _ROUNDS
        self._hurry_until = self._looked = 0.0
        self._preparing = trio.CancelScope()
        self._is_working = False
        self._caught_up, self._warm = trio.Event(), trio.Event()
        self._made = trio.current_time()
        self._wake()

    async def started(self, until: float) -> None:
        """Wait for the baseline, and briefly for the servers."""
        await self._catch_up(until)
        with trio.move_on_at(min(until, self._made + _WARMING_SECONDS)):
            await self._warm.wait()

    async def check(self, until: float, *, insists: bool) -> tuple[list[Verdict], bool]:
        """The verdicts since the last time, and whether the last of them is the full one on the files as they are.

        Unless the caller `insists`, a check that is overdue is not waited for again while no file is written.
        """
        is_quiet = False
        with trio.move_on_at(until), contextlib.suppress(GatewayError), self._host.lease(self.client) as workspace:
            written = await workspace.written(self.root, self._looked)
            is_quiet, self._looked = not written.paths and written.began <= self._looked, written.until
        if is_quiet and not insists and not self._caught_up.is_set() and self._hurry_until < trio.current_time():
            is_full = False
        else:
            self._checks_due, self._hurry_until = 1 + _ROUNDS, until - _HANDOVER_SECONDS
            self._wake()
            is_full = await self._catch_up(until)
        verdicts, self._verdicts = self._verdicts, self._verdicts[-1:]
        return verdicts, is_full

    async def _catch_up(self, until: float) -> bool:
        """Wait for the baseline, and for each check that was asked for. False if `until` came first."""
        event = self._caught_up  # The agent's next event puts another in its place.
        with trio.move_on_at(until):
            await event.wait()
        return event.is_set()

    def _wake(self) -> None:
        if self._caught_up.is_set():
            self._caught_up = trio.Event()
        self._preparing.cancel()
        if not self._is_working:
            self._is_working = True
            self._host.start_soon(self._work)

    async def _work(self) -> None:
        """Checks come first. While none is due, the servers are started and the baseline's problems learnt."""
        while self._checks_due or self._preparations_due:
            try:
                with self._host.lease(self.client) as workspace:
                    if self._breakage is None:
                        self._breakage = Breakage(await self._baseline(workspace))
                    elif self._checks_due:
                        await self._check(workspace, self._breakage)
                    else:
                        await self._prepare(workspace, self._breakage)
            except Exception as error:  # An exception that left this task would withdraw the plugin.
                if not isinstance(error, GatewayError):
                    log.exception("the check of %s failed", self.root)
                self._verdicts.append(Verdict(caveats=[f"the check failed: {error}"], is_final=False))
                self._checks_due = self._preparations_due = 0
            if not self._checks_due:
                self._caught_up.set()
        self._is_working = False
        self._warm.set()

    async def _baseline(self, workspace: Workspace) -> Baseline:
        is_at_start, self._at_start = self._at_start, False  # Should this fail, the next attempt comes after a step.
        top = await around(workspace, self.root)
        if origin := self.record.read("origin", Origin):
            try:
                with open(self.record.folder / "baseline", "rb") as file:
                    self.origin, baseline = origin, await Baseline.of_saved(workspace, top, file)
                return baseline
            except Incomplete:
                raise
            except (OSError, ValueError, GatewayError) as error:
                log.warning("the session's baseline of %s is lost: %s", self.root, error)
        self.origin, baseline = await self._new_baseline(workspace, top, is_at_start)
        await trio.to_thread.run_sync(self.record.replace, "baseline", baseline.save)
        self.record.write("origin", self.origin)
        return baseline

    async def _new_baseline(self, workspace: Workspace, top: Path, is_at_start: bool) -> tuple[Origin, Baseline]:
        if is_at_start:
            return Origin(), await Baseline.of_tree(workspace, top)
        try:
            commit = await git_changes.commit_of(workspace, top, "HEAD")
            return Origin("HEAD"), await Baseline.of_commit(workspace, top, commit)
        except GatewayError as error:
            doubt = f"edits before now are unchecked, for the session's start was missed: {error}"
            return Origin("the first check", [doubt]), await Baseline.of_tree(workspace, top)

    async def _check(self, workspace: Workspace, breakage: Breakage) -> None:
        began, asked = trio.current_time(), self._hurry_until
        until = asked if asked > began else math.inf
        verdict = await breakage.check(workspace, until)
        skipped = [verdict.skipped[path] for path in breakage.baseline.changed.own if path in verdict.skipped]
        caveats = [*self.origin.doubts, *verdict.caveats, *skipped[:1], *await workspace.doubts(self.root)]
        self._verdicts.append(msgspec.structs.replace(verdict, caveats=caveats))
        if asked == self._hurry_until:  # Otherwise another event has come meanwhile, and perhaps another write.
            lacked_time = 2 * (trio.current_time() - began) > min(until, workspace.deadline) - began
            self._checks_due = self._checks_due - 1 if lacked_time and not verdict.is_final else 0

    async def _prepare(self, workspace: Workspace, breakage: Breakage) -> None:
        with trio.CancelScope() as self._preparing:
            self._preparations_due = 0 if await breakage.prepare(workspace) else self._preparations_due - 1
