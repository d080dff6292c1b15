"""One server for one project, across the processes that crashes and changed settings bring.

A process is started only when someone needs one, so there is no restart loop; and once, however many need it.
"""

import contextlib
import contextvars
import logging
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Final

import trio

from gateway.lsp.editor.attached import Attached, Listener
from gateway.lsp.freshness import barrier, settings_chain
from gateway.lsp.freshness.buffers import Buffers
from gateway.lsp.freshness.imported import Imported
from gateway.lsp.freshness.outside_root import Outside
from gateway.lsp.process.connection import Connection
from gateway.lsp.process.launch import Launch
from gateway.lsp.process.link import ConnectionLink
from gateway.lsp.process.watchdog import Watchdog
from gateway.lsp.traffic import Traffic
from gateway.protocol.errors import GatewayError
from gateway.protocol.framing import HeaderFraming
from gateway.protocol.positions import Text
from gateway.runtime import children
from gateway.runtime.peer import Disconnected
from gateway.runtime.tasks import Signal, plain_nursery
from gateway.runtime.transports import Pipes
from gateway.runtime.tree import Changes, Tree

log = logging.getLogger(__name__)

_START_SECONDS: Final = 600
_BACK_OFF: Final = (0, 0.5, 1, 2, 5, 10, 30)


class CannotStart(GatewayError):
    """A server's program is there, but did not get through the handshake."""


class Instance:
    def __init__(
        self,
        launch: Launch,
        tree: Tree,
        imported: Imported,
        buffers: Buffers,
        traffic: Traffic,
        habits: Path,
        nursery: trio.Nursery,
        deadline: Callable[[], float],
    ) -> None:
        self.deadline = deadline
        """The seconds that a call has, as they are configured now."""
        self.launch, self.tree, self.buffers, self.traffic = launch, tree, buffers, traffic
        self.name, self.root = launch.server.name, launch.root
        self.attached = Attached()
        self.connection: Connection | None = None
        self.failure: str | None = None
        """Why the last start failed."""
        self.held: dict[Path, dict[object, str]] = {}
        """For each document that must stay open: who holds it, and the language id that they gave."""
        self.earlier_launch: Launch | None = None
        """Its launch before the configuration last described its server anew."""
        self.users: set[object] = set()
        self.last_used = trio.current_time()
        self.trial_by: object = None
        self.trials = 0
        """Rises as a trial begins and ends, so that an answer which overlapped one can be asked for again."""
        self.commanding = trio.Lock()
        self.closed = False
        self.changed = Signal()
        self._imported, self._habits, self._nursery = imported, habits, nursery
        self._shared_marks: set[Path] = set()
        """The toolchain marks of the other projects that this server serves."""
        self._trials_by: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()
        self._trial_texts: dict[Path, Text] = {}
        self._pending: Changes = {}
        self._outside: Outside | None = None
        self._life: trio.CancelScope | None = None
        self._watchdog: Watchdog | None = None
        self._failed_starts = 0
        self._not_before = -float("inf")

    @property
    def state(self) -> str:
        if self.connection and self._watchdog and self._watchdog.has_doubts:
            return "unresponsive"
        if self.connection:
            return "ready" if self.connection.is_idle() else "indexing"
        return "starting" if self._life else "failed" if self.failure else "stopped"

    @property
    def is_resting(self) -> bool:
        """Whether it has no process, or one that is told to end."""
        return self._life is None or self._life.cancel_called

    def share(self, launch: Launch) -> None:
        """Serve the project of another launch with the same key, whose dependencies then count too."""
        if launch.seat.project != self.launch.seat.project:
            self._shared_marks.update(launch.toolchain.marks)
            if self.connection:
                self.launch.mark(launch.toolchain.marks)

    def note(self, changes: Changes) -> None:
        if self._life:
            barrier.accumulate(self._pending, changes)

    async def running(self) -> Connection:
        """The current process, started if need be."""
        while self.connection is None or not self.runs(self.connection):
            if self._life is None:
                self._start()
            life, before = self._life, self.connection
            await self.changed.until(lambda: self._life is not life or self.connection is not before)  # noqa: B023
            if self.failure and self._life is None:
                raise CannotStart(self.failure)
        return self.connection

    async def fresh(self) -> Connection:
        """The current process, once it has been told of every write that ended before this call."""
        if connection := self.fresh_at_once():
            return connection
        await self.tree.settle()
        if self._outside:
            await self._outside.settle()
            await self._imported.settle()  # A process that is yet to start will read all anew.
        return self._told(await self.running()) or await self.running()

    def fresh_at_once(self) -> Connection | None:
        """As `fresh`; None if that takes waiting."""
        connection, outside = self.connection, self._outside
        if connection and self.runs(connection) and self.tree._is_settled() and outside and outside.is_settled():
            return self._told(connection) if self._imported.is_settled() else None
        return None

    def _told(self, connection: Connection) -> Connection | None:
        """The connection, once it has been told of the pending changes; None if they made it stop instead."""
        changes, self._pending = self._pending, {}
        if barrier.needs_restart(connection, changes, self.tree):
            log.info("%s starts again: the project's folder, settings or dependencies have changed", self.name)
            self.stop()
            return None
        epoch = connection.documents.epoch
        barrier.tell(connection, changes, self.buffers)
        if changes:
            self._open_held(connection, self.held.keys() & changes.keys())
        if connection.documents.epoch != epoch:
            self.attached.outdated()
        return connection

    @contextlib.contextmanager
    def attach(self, editor: Listener) -> Iterator[None]:
        self.users.add(editor)
        self.attached.editors.append(editor)
        try:
            yield
        finally:
            self.attached.editors.remove(editor)
            self.users.discard(editor)
            self.last_used = trio.current_time()

    def stop(self) -> None:
        """End the process. The next to need one gets a new one."""
        self._failed_starts, self._not_before, self.failure = 0, -float("inf"), None
        if self.connection:
            self.connection.retired = True
            self.connection = None
            self.changed.fire()
        if self._life:
            self._life.cancel()

    def runs(self, connection: Connection) -> bool:
        return connection is self.connection and not connection.peer.ended.is_set()

    def begin_trial(self, holder: object, path: Path, text: Text) -> None:
        self.trial_by, self._trial_texts[path] = holder, text
        self.attached.mute()
        self._switch_text(path)

    def end_trial(self, path: Path) -> None:
        del self._trial_texts[path]
        self._switch_text(path)
        if not self._trial_texts:
            self.trial_by = None
            self.attached.unmute()
            self.changed.fire()

    def text_on_trial(self, path: Path) -> Text | None:
        return self._trial_texts.get(path)

    def trials_of_others(self, holder: object) -> int:
        return self.trials - self._trials_by.get(holder, 0)

    def _switch_text(self, path: Path) -> None:
        self.trials += 1
        self._trials_by[self.trial_by] = self._trials_by.get(self.trial_by, 0) + 1
        if self.connection and self.connection.documents.get(path):
            self.connection.documents.refresh(path)
        if self.connection:
            self._replace(self.connection, path)

    def _replace(self, connection: Connection, path: Path) -> None:
        if connection.adapter.can_replace(path):
            text = self._trial_texts.get(path)
            connection.adapter.replace(path, text.string if text else None)
            connection.documents.epoch += 1

    def _overlay(self, path: Path) -> Text | None:
        return self._trial_texts.get(path) or self.buffers.unsaved(path)

    def hold(self, holder: object, path: Path, language_id: str = "") -> None:
        holders = self.held.setdefault(path, {})
        holders[holder] = language_id or holders.get(holder, "")

    def release(self, holder: object, *paths: Path) -> None:
        for path in paths:
            if (holders := self.held.get(path)) is not None and holders.pop(holder, None) is not None and not holders:
                del self.held[path]
        if self.connection:
            self.connection.documents.trim(self.held)

    def _open_held(self, connection: Connection, paths: Iterable[Path]) -> None:
        for path in paths:
            connection.documents.open_if_readable(path, max(self.held[path].values()))

    def _start(self) -> None:
        if self.closed:
            raise GatewayError(f"{self.name} has been stopped: call again")
        if self.failure and trio.current_time() < self._not_before:
            raise CannotStart(self.failure)
        self.launch = Launch(self.launch.seat, self.launch.client_env)
        self._life, self.failure = trio.CancelScope(), None
        log.info("starting %s in %s", self.name, self.root)
        self.attached.progress(f"starting {self.name}")
        # In a context of its own: the process outlives the request that needed it, whose client gets none of its logs.
        contextvars.Context().run(self._nursery.start_soon, self._live, self._life)

    async def _live(self, life: trio.CancelScope) -> None:
        """Run one process from its start to its end, and note why if it could not start."""
        try:
            await trio.to_thread.run_sync(self.launch.prepare)
            async with children.spawn(self.launch.command, cwd=self.root, env=self.launch.env) as child:
                transport = self.traffic.observed(
                    Pipes(child.stdout, child.stdin, HeaderFraming()), self.name, "client"
                )
                connection = Connection(
                    self.launch, transport, self._overlay, self.attached, child.pid, self._habits, ConnectionLink
                )
                try:
                    await self._converse(connection, child, life)
                finally:
                    connection.ending = connection.ending or "was stopped"
                    connection.news.fire()
        except Exception as error:
            if not isinstance(error, GatewayError):
                log.exception("%s could not be run", self.name)
            self.failure = f"{self.name} could not start: {error}"
            self._not_before = trio.current_time() + _BACK_OFF[min(self._failed_starts, len(_BACK_OFF) - 1)]
            self._failed_starts += 1
        finally:
            self._life = self.connection = self._outside = self._watchdog = None
            self.changed.fire()

    async def _converse(self, connection: Connection, child: children.Child, life: trio.CancelScope) -> None:
        async def watch_process(cancel: Callable[[], None]) -> None:
            await child.wait()  # A grandchild may keep the pipe open.
            with trio.move_on_after(0.2):
                await connection.peer.ended.wait()
            cancel()

        async def talk(task_status: trio.TaskStatus[None]) -> None:
            with talking:
                await connection.peer.run(task_status=task_status)

        talking = trio.CancelScope(shield=True)  # Shielded, so that `shutdown` can be answered when all else stops.
        async with plain_nursery() as nursery:
            try:
                await nursery.start(talk)
                self._outside = Outside(connection, self.tree.kind, self.tree.relay)
                nursery.start_soon(self._outside.run)
                nursery.start_soon(watch_process, talking.cancel)
                with life:
                    await self._greet(connection, child)
                    nursery.start_soon(self._replace_if_frozen, connection)
                    if not connection.is_described:
                        nursery.start_soon(self.attached.publish_unrepeated, connection)
                    await connection.peer.ended.wait()
                    connection.ending = await child.ending()
                    log.warning("%s %s", self.name, connection.ending)
            finally:
                if connection.greeting:
                    await connection.shut_down()
                talking.cancel()
                nursery.cancel_scope.cancel()

    async def _replace_if_frozen(self, connection: Connection) -> None:
        self._watchdog = Watchdog(connection, lambda: self.attached.waiting)
        await self._watchdog.until_frozen(self.deadline)
        if connection is self.connection:
            log.warning("%s in %s is frozen, and starts again", self.name, self.root)
            self.stop()

    async def _greet(self, connection: Connection, child: children.Child) -> None:
        await self.tree.settle()  # The watches stand before the server reads a file.
        self._pending = {}
        self._imported.follow(self.launch.client_env)
        if self.launch.server.extends:
            await settings_chain.follow(self.launch, self.tree)
        try:
            with trio.fail_after(_START_SECONDS):
                await connection.initialize(self.attached.initialize_params)
        except Disconnected:
            raise GatewayError(f"it {await child.ending()}") from None
        except trio.TooSlowError:
            raise GatewayError(f"it did not answer initialize in {_START_SECONDS} s") from None
        self.launch.mark(self._shared_marks)
        self.attached.replay(connection)
        self._open_held(connection, self.held)
        for path in self._trial_texts:
            self._replace(connection, path)
        barrier.tell(connection, {}, self.buffers)
        self.connection, self._failed_starts = connection, 0
        self.changed.fire()
