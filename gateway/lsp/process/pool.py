"""All running servers: one for each server, program, toolchain and root, whoever asks. Idle ones are stopped."""

import contextlib
import logging
import re
import weakref
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import Final

import msgspec
import trio

from gateway.lsp.calls.layout import Site
from gateway.lsp.calls.roots import in_worktree_of, is_too_wide
from gateway.lsp.calls.selection import Choices, Selection, select
from gateway.lsp.editor.fitting import dig
from gateway.lsp.freshness.buffers import Buffers
from gateway.lsp.freshness.imported import Imported, open_imported
from gateway.lsp.process import installed
from gateway.lsp.process.instance import Instance
from gateway.lsp.process.launch import Launch, Seat
from gateway.lsp.traffic import Traffic
from gateway.protocol.errors import GatewayError
from gateway.protocol.jsonrpc import Json
from gateway.runtime import files
from gateway.runtime import tree as trees
from gateway.runtime.clients import Client
from gateway.runtime.files import RecentSources
from gateway.runtime.history import History
from gateway.runtime.search import Searches
from gateway.runtime.tasks import plain_nursery
from gateway.runtime.watchers import WatcherKind

log = logging.getLogger(__name__)

_SWEEPS: Final = 4
_VERSION: Final = re.compile(r"(?<![a-uw-z\d.])\d+\.\d+[\w.-]*")  # One server gives all its build's details.


class Limits(msgspec.Struct, frozen=True):
    deadline: float
    idle_seconds: float
    max_servers: int
    watcher: WatcherKind


class Project(msgspec.Struct, eq=False):
    """A watched root. It lives as long as a server runs for it or someone uses it."""

    tree: trees.Tree
    searches: Searches
    imported: Imported
    life: trio.CancelScope
    history: History = msgspec.field(default_factory=History)
    users: set[object] = set()
    last_used: float = msgspec.field(default_factory=trio.current_time)
    is_outdated: bool = False
    """It is watched as an earlier configuration had it, and is opened anew as soon as nobody uses it."""


class ClientState(msgspec.Struct):
    """What the pool remembers of one client."""

    selections: dict[tuple[Path, Path, str], tuple[Site, Selection]] = {}
    instances: dict[Seat, Instance] = {}
    seats: dict[tuple[str, Path, Path], Seat] = {}
    """The seats of the servers that it has asked for by name."""
    opened: dict[Path, str] = {}
    """The files that it has asked to keep open, with their language ids."""
    offered: Sequence[Path] | None = None
    roots: list[Path] = []

    def roots_from(self, client: Client) -> list[Path]:
        """The first of: `--root` or `start_lsp`, the client's MCP roots, CLAUDE_PROJECT_DIR, its working directory."""
        if client.root:
            return [client.root]
        if self.offered != client.mcp_roots:
            self.offered = client.mcp_roots
            candidates = client.mcp_roots or [_started_for(client)]
            self.roots = [root for root in map(Path.resolve, candidates) if not is_too_wide(root)]
            for root in self.roots:
                client.heads(root)
        return self.roots


def _started_for(client: Client) -> Path:
    """CLAUDE_PROJECT_DIR stays on the main checkout when the agent enters a worktree, so the folder says which."""
    named = client.env.get("CLAUDE_PROJECT_DIR")
    return in_worktree_of(client.cwd.resolve(), (client.cwd / named).resolve()) if named else client.cwd


class ServerStatus(msgspec.Struct, frozen=True):
    name: str
    root: str
    state: str
    """`starting`, `indexing`, `ready`, `unresponsive`, `stopped` or `failed`."""
    pid: int | None
    editors: int
    documents: int
    detail: str
    version: str = ""
    """The version that the server gave in its handshake."""


class Pool:
    def __init__(self, choices: Callable[[Path], Choices], limits: Limits, home: Path, nursery: trio.Nursery) -> None:
        self.choices, self.limits, self.journal, self.nursery = choices, limits, home / "journal", nursery
        self._habits = home / "habits"
        self.buffers = Buffers()
        self.sources = RecentSources()
        self.traffic = Traffic()
        self.instances: list[Instance] = []
        self._projects: dict[Path, Project] = {}
        self._opening = trio.Lock()
        self._sweeping = trio.CancelScope()
        self._clients: weakref.WeakKeyDictionary[Client, ClientState] = weakref.WeakKeyDictionary()

    def configure(self, choices: Callable[[Path], Choices], limits: Limits) -> None:
        """Go on under another configuration. A server whose description is the same keeps its process."""
        before, self.choices, self.limits = self.choices, choices, limits
        for root, project in self._projects.items():
            old, new = before(root), choices(root)
            project.is_outdated |= project.tree.kind != limits.watcher or old.described != new.described
            if old is not new:
                project.searches = Searches(project.tree, new.languages.name_of)
        for instance in list(self.instances) if before is not choices else ():
            self._describe_anew(instance, before)
        for state in self._clients.values():
            state.seats.clear()
        self.reconsider()
        self._sweeping.cancel()

    def _describe_anew(self, instance: Instance, before: Callable[[Path], Choices]) -> None:
        """Restart an instance whose description has changed. Calls under way and editors go on with the new process."""
        launch, name = instance.launch, instance.name
        folders = (instance.root, *instance.root.parents)
        root = next((each for each in folders if before(each).servers.get(name) == launch.server), instance.root)
        if (server := self.choices(root).servers.get(name)) not in (None, launch.server):
            with contextlib.suppress(GatewayError):  # The program is missing, as the next call will say.
                instance.launch = Launch(msgspec.structs.replace(launch.seat, server=server), launch.client_env)
                instance.earlier_launch = launch
                instance.stop()

    def state_of(self, client: Client) -> ClientState:
        if (state := self._clients.get(client)) is None:
            state = self._clients[client] = ClientState()
        return state

    def forget(self, client: Client) -> None:
        """A client has left."""
        state = self._clients.pop(client, ClientState())
        for instance in self.instances:
            instance.release(client, *state.opened)

    def reconsider(self) -> None:
        """Choose every client's servers afresh: an editor has come or gone, or the user has asked for it."""
        for state in self._clients.values():
            state.selections.clear()
            state.instances.clear()

    def select(self, client: Client, root: Path, site: Site, file_name: str) -> Selection:
        state, choices = self.state_of(client), self.choices(root)
        kind = file_name if file_name in choices.languages.by_file else file_name[max(file_name.rfind("."), 0) :]
        known_at, selection = state.selections.get(key := (root, site.folders[0], kind)) or (None, Selection())
        if known_at != site or (selection.lacking and not files.unchanged(installed.links(), selection.installed)):
            for seat in (*selection.active, *selection.stand_ins, *selection.formatters, *selection.spare):
                state.instances.pop(seat, None)
            in_editor = {(each.name, each.root) for each in self.instances if each.attached.initialize_params}
            stamp = files.stamp(installed.links())
            selection = msgspec.structs.replace(
                select(choices, file_name, root, site, client, in_editor), installed=stamp
            )
            state.selections[key] = site, selection
        return selection

    def site(self, root: Path) -> Site:
        return self.choices(root).layout.site(root, root, {})

    async def instance_for(self, client: Client, seat: Seat, user: object) -> Instance:
        """The instance that an agent uses: by preference one that an editor does."""
        project, launch = await self.project(seat.root), Launch(seat, client.env)
        # A call may have chosen its seat just before the configuration changed.
        renewed = (it for it in self.instances if it.earlier_launch and it.earlier_launch.key == launch.key)
        instance = next(iter(self._matching(launch) or renewed), None) or self._add(launch, project, user)
        instance.share(launch)
        return instance

    async def instance_for_editor(self, client: Client, name: str, root: Path, params: Json) -> Instance:
        """The instance for an editor: one initialized as it would be; else the agents', restarted; else a new one."""
        project = await self.project(root)  # First, since the configuration may change meanwhile.
        launch = Launch(Seat(self.choices(root).named(name), root, self.site(root).folders), client.env)
        alike = self._matching(launch)
        if same := [each for each in alike if _greeting(each.attached.initialize_params) == _greeting(params)]:
            return same[0]
        instance = next((each for each in alike if not each.attached.editors), None) or self._add(launch, project)
        instance.attached.initialize_params, instance.launch = params, launch
        instance.stop()
        return instance

    def _matching(self, launch: Launch) -> list[Instance]:
        alike = [instance for instance in self.instances if instance.launch.key == launch.key]
        return sorted(alike, key=lambda instance: not instance.attached.editors)

    def _add(self, launch: Launch, project: Project, user: object = None) -> Instance:
        """Make a new instance. At `max_servers`, close an idle one, or stop one of this user's until it is needed."""
        by_age = sorted(self.instances, key=lambda instance: instance.last_used)
        surplus = len(by_age) + 1 - self.limits.max_servers
        for instance in [each for each in by_age if not each.users][: max(surplus, 0)]:
            self._close(instance)
        busy = [each for each in by_age if not each.closed and not (each.users == {user} and each.is_resting)]
        if len(busy) >= self.limits.max_servers:
            if not (own := [instance for instance in busy if instance.users == {user}]):
                raise GatewayError(f"all {len(busy)} language servers are in use: raise max_servers, or wait")
            own[0].stop()
        self.instances.append(
            Instance(
                launch,
                project.tree,
                project.imported,
                self.buffers,
                self.traffic,
                self._habits,
                self.nursery,
                lambda: self.limits.deadline,
            )
        )
        return self.instances[-1]

    async def project(self, root: Path) -> Project:
        if (project := self._projects.get(root)) and project.is_outdated and not project.users:
            own = [instance for instance in self.instances if instance.tree is project.tree]
            if not any(instance.users for instance in own):
                for instance in own:
                    self._close(instance)
                self._projects.pop(root).life.cancel()
        while root not in self._projects:
            async with self._opening:
                if root not in self._projects:
                    await self.nursery.start(self._watch, root)
        project = self._projects[root]
        project.last_used = trio.current_time()
        return project

    def status_of(self, launch: Launch) -> ServerStatus | None:
        return next(map(_status, self._matching(launch)), None)

    def status(self) -> list[ServerStatus]:
        return [_status(instance) for instance in self.instances]

    async def _watch(self, root: Path, task_status: trio.TaskStatus[None]) -> None:
        def note(changes: trees.Changes) -> None:
            project.searches.note(changes)
            self.sources.forget(changes)
            for instance in self.instances:
                if instance.tree is tree:
                    instance.note(changes)

        with trio.CancelScope() as life:
            languages = self.choices(root).languages
            async with trees.watch(root, self.limits.watcher) as tree, open_imported(tree, languages) as imported:
                project = self._projects[root] = Project(tree, Searches(tree, languages.name_of), imported, life)
                with tree.listen(note, folders=True), tree.listen(project.history.note):
                    task_status.started()
                    await trio.sleep_forever()

    def _close(self, instance: Instance) -> None:
        log.info("stopping %s in %s, which is idle", instance.name, instance.root)
        self.instances.remove(instance)
        instance.closed = True
        instance.stop()

    async def sweep(self) -> None:
        """Stop what has been idle for long."""
        while True:
            with trio.CancelScope() as self._sweeping:
                await trio.sleep(self.limits.idle_seconds / _SWEEPS)
            stale = trio.current_time() - self.limits.idle_seconds
            for instance in [each for each in self.instances if not each.users and each.last_used < stale]:
                self._close(instance)
            for root, project in list(self._projects.items()):
                if not project.users and project.last_used < stale and all(i.root != root for i in self.instances):
                    self._projects.pop(root).life.cancel()


def _greeting(params: Json | None) -> object:
    """What of an editor's `initialize` shapes the server."""
    if params is None:
        return None
    return params["capabilities"], params.get("initializationOptions") or {}, (params.get("workspaceFolders") or [])[1:]


def _status(instance: Instance) -> ServerStatus:
    connection = instance.connection
    version = _VERSION.search(str(dig(connection.greeting, "serverInfo", "version"))) if connection else None
    return ServerStatus(
        instance.name,
        str(instance.root),
        instance.state,
        connection.pid if connection else None,
        len(instance.attached.editors),
        len(list(connection.documents)) if connection else 0,
        (connection.activity.indexing() if connection else instance.failure) or "",
        version[0] if version else "",
    )


@contextlib.asynccontextmanager
async def open_pool(choices: Callable[[Path], Choices], limits: Limits, home: Path) -> AsyncIterator[Pool]:
    async with plain_nursery() as nursery:
        pool = Pool(choices, limits, home, nursery)
        nursery.start_soon(pool.sweep)
        yield pool
        nursery.cancel_scope.cancel()
