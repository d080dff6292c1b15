"""The warm GHCi of each project: started on demand, used by one call at a time, and replaced when it cannot go on.

The work runs in the session's own tasks. So a call that gives up leaves no GHCi out of step, and the call after it
finds a slow build further on.
"""

import contextlib
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Final

import msgspec
import trio

from gateway.api import Change, GatewayError, Host, Incomplete, Tree, Workspace
from gateway_haskell import ghci
from gateway_haskell.loading import SOURCES, Loader, Report
from gateway_haskell.projects import Project

log = logging.getLogger(__name__)

MAX_SESSIONS: Final = 4
IDLE_SECONDS: Final = 1800

_BUILD_FILE: Final = re.compile(r".+\.(?:cabal|hsc|chs|x|y)|cabal\.project.*|package\.yaml|stack\.yaml")
_BUILD_OUTPUT: Final = frozenset(["dist-newstyle", ".stack-work"])
_NOT_KEPT: Final = "Can't find interface-file declaration"
_NO_SUCH_MODULE: Final = re.compile(r"Could not (?:find|load) module")


class Answer(msgspec.Struct, frozen=True):
    report: Report
    has_splices: bool
    typed: str
    """What `:type` said, if it was asked."""


class _Job(msgspec.Struct, eq=False):
    path: Path
    expression: str
    done: trio.Event = msgspec.field(default_factory=trio.Event)
    answer: Answer | None = None
    abandoned: bool = False
    loaded: bool = False


class Sessions:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._sessions: dict[Project, _Session] = {}  # The least recently used first.
        self._splicing: set[Project] = set()

    async def ask(self, workspace: Workspace, project: Project, path: Path, expression: str = "") -> Answer:
        """Load a file as it is now, and find the type of an expression in it."""
        with trio.move_on_at(workspace.deadline):
            if project not in self._splicing:
                answer = await self._ask(workspace, project, path, expression)
                # Without code, a splice runs an old version of what it imports, and unexported names have no type.
                if answer.has_splices:
                    self._splicing.add(project)
                    if session := self._sessions.get(project):
                        session.end_if_unwanted()
                elif _NOT_KEPT not in answer.typed:
                    return answer
            return await self._ask(workspace, project.with_code(), path, expression)
        raise Incomplete(f"GHC is still at work on {workspace.name(path)} or on what it needs; call again")

    async def _ask(self, workspace: Workspace, project: Project, path: Path, expression: str) -> Answer:
        while True:
            known = self._sessions.pop(project, None)
            session = self._sessions[project] = known if known and not known.ended else _Session(project)
            if session is not known:
                workspace.progress("starting GHCi")
                self._host.start_soon(session.run, self._host, workspace.client.env)
                self._trim()
            if answer := await session.ask(_Job(path, expression)):
                return answer
            if session.failure and session is not known:
                raise GatewayError(session.failure)

    def _trim(self) -> None:
        self._sessions = {project: session for project, session in self._sessions.items() if not session.ended}
        for session in list(self._sessions.values())[:-MAX_SESSIONS]:
            session.end_if_unwanted()


class _Session:
    def __init__(self, project: Project) -> None:
        self.failure = ""
        self._project = project
        self._life = trio.CancelScope()
        self._submit, self._queue = trio.open_memory_channel[_Job](float("inf"))
        self._jobs: set[_Job] = set()
        self._running: _Job | None = None
        self._trees: list[Tree] = []
        self._changes: dict[Path, Change] = {}
        self._uses_built_code = False

    @property
    def ended(self) -> bool:
        return self._life.cancel_called

    def end(self) -> None:
        self._life.cancel()
        for job in self._jobs:
            job.done.set()

    def end_if_unwanted(self) -> None:
        if not self._jobs:
            self.end()

    async def ask(self, job: _Job) -> Answer | None:
        """Run a job, and return its answer; None if the session has ended first."""
        self._jobs.add(job)
        try:
            if (running := self._running) and running.abandoned:
                await self._settle()
                # The abandoned job may never finish, as with a splice that loops. Wait only if it does what this call
                # needs.
                if running.loaded or running.path != job.path or any(each.suffix in SOURCES for each in self._changes):
                    self.end()
            self._submit.send_nowait(job)
            await job.done.wait()
            return job.answer
        finally:
            job.abandoned = True
            self._jobs.remove(job)

    async def run(self, host: Host, env: Mapping[str, str]) -> None:
        try:
            with self._life:
                async with contextlib.AsyncExitStack() as stack:
                    for folder in self._project.folders:
                        self._trees.append(tree := await stack.enter_async_context(host.watch(folder)))
                        await tree.settle()
                        stack.enter_context(tree.listen(self._note))
                    await self._serve(await stack.enter_async_context(ghci.start(self._project, env)))
        except (GatewayError, OSError) as error:
            self.failure = str(error)
            log.info("%s", error)
        finally:
            self.end()

    async def _serve(self, process: ghci.Ghci) -> None:
        loader, is_first = Loader(process), True
        await loader.prepare()
        packages = await process.ask(":show packages")
        local = [path for tree in self._trees for path in await tree.paths(lambda name: name.endswith(".cabal"))]
        self._uses_built_code = any(re.search(rf" {re.escape(Path(each).stem)}-\d", packages) for each in local)
        while True:
            self._life.relative_deadline = IDLE_SECONDS
            job = await self._queue.receive()
            self._life.deadline = float("inf")
            if job.abandoned:
                continue
            await self._settle()
            changes, self._changes, self._running = self._changes, {}, job
            if any(map(self._needs_restart, changes)):
                return
            report = await loader.load(job.path, changes)
            # GHCi reads its packages once, and one may have been installed since.
            lacks_module = any(_NO_SUCH_MODULE.match(problem.message) for problem in report.problems)
            if lacks_module and not is_first and self._project.package is None:
                return
            job.loaded, is_first = True, False
            asks = job.expression and job.path in report.loaded
            typed = await process.ask(f":type {job.expression}") if asks else ""
            job.answer = Answer(report, loader.has_splices, typed)
            self._running = None
            job.done.set()

    def _needs_restart(self, path: Path) -> bool:
        # Only plain GHC reads this file. A build tool ignores it, and may write it as it starts.
        if self._project.package is None:
            return path.name.startswith(".ghc.environment")
        if _BUILD_FILE.fullmatch(path.name):
            return True
        return self._uses_built_code and path.suffix in SOURCES and not self._project.reads_source_of(path)

    def _note(self, changes: Mapping[Path, Change]) -> None:
        for path, change in changes.items():
            if _BUILD_OUTPUT.isdisjoint(path.parts) and (change is not Change.CHANGED or path not in self._changes):
                self._changes[path] = change

    async def _settle(self) -> None:
        for tree in self._trees:
            await tree.settle()
