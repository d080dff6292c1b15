"""The ways to learn which paths may have changed. After `dirty` returns, no earlier write is unreported."""

import collections
import contextlib
import errno
import functools
import importlib.util
import logging
import os
import select
import sys
import tempfile
import threading
from pathlib import Path
from typing import Final, Literal

import trio

from gateway.runtime import mounts
from gateway.runtime.tasks import Signal

log = logging.getLogger(__name__)

WatcherKind = Literal["auto", "inotify", "watchfiles", "stat"]

_NATIVE: Final[WatcherKind] = "inotify" if sys.platform == "linux" else "watchfiles"
_MARKER_SECONDS: Final = 2.0
_IDLE_STEP_SECONDS: Final = 0.05
_RETRY_SECONDS, _LONG_RETRY_SECONDS = 1.0, 300.0
_DELETED: Final = 3  # `watchfiles.Change.deleted`


class Watcher:
    """The watcher that sees no events, so that every barrier is a rescan by `stat`.

    The other watchers fall back to this.
    """

    is_deaf = True

    def add(self, folder: str) -> None:
        """Watch the entries of one folder. May be called from a thread."""

    def remove(self, folder: str) -> None:
        pass

    def guard(self, path: str) -> None:
        """Watch one path, which may lie anywhere and need not exist. May be called from a thread."""

    def unguard(self, path: str) -> None:
        """Undo one call of `guard`."""

    def guards_stirred(self) -> bool:
        """Whether the last `dirty` found that a guarded path may have changed."""
        return True

    def renew(self) -> None:
        """Start anew, because the root's path now leads to another folder. A rescan follows."""

    def distrust(self, why: str) -> None:
        """Stop relying on events, so that every barrier is a rescan. May be called from a thread."""
        if not self.is_deaf:
            log.warning("%s, so every call rescans", why)
        self.is_deaf = True

    def is_quiet(self) -> bool:
        """Whether it is known, without waiting, that `dirty` has nothing to tell."""
        return False

    async def dirty(self) -> set[str] | None:
        """The paths touched since the last call; None if any may have been."""
        return None

    async def wait(self) -> None:
        """Return when an event has come."""
        await trio.sleep_forever()

    async def run(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        task_status.started()


class Inotify(Watcher):
    """Linux's watcher. The kernel queues an event before the write returns, so reading the queue is the barrier."""

    def __init__(self) -> None:
        from inotify_simple import INotify, flags

        self._queue = INotify(nonblocking=True)
        entries = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        itself, content = flags.DELETE_SELF | flags.MOVE_SELF, flags.MODIFY | flags.ATTRIB
        self._mask = entries | content | itself | flags.ONLYDIR | flags.EXCL_UNLINK
        self._guarded_file_mask = content | itself | flags.MASK_ADD
        # This mask leaves out writes, so that a busy log in a guarded folder raises no events.
        self._guarded_entry_mask = entries | itself | flags.ONLYDIR | flags.MASK_ADD
        # The paths of each watch's folder. There are several where a symlink leads to it.
        self._folders: dict[int, tuple[str, ...]] = {}
        self._watches: dict[str, int] = {}
        self._guarded = collections.Counter[str]()
        self._guards: dict[int, set[str]] = {}  # For each watch, the names that matter; "" is the watched thing.
        self._stirred = self.is_deaf = False
        self._shared = mounts.shared_devices()
        self._unread = select.poll()
        self._unread.register(self._queue, select.POLLIN)

    def add(self, folder: str) -> None:
        with contextlib.suppress(OSError):
            if self._shared and (kind := self._shared.get(os.stat(folder).st_dev)):
                self.distrust(f"{folder} is on a {kind} mount, where a write from elsewhere raises no event")
        if (watch := self._watch(folder, self._mask)) is not None and self._watches.get(folder) != watch:
            self.remove(folder)
            self._watches[folder] = watch
            self._folders[watch] = (*self._folders.get(watch, ()), folder)

    def remove(self, folder: str) -> None:
        if (watch := self._watches.pop(folder, None)) is not None:
            self._folders[watch] = tuple(other for other in self._folders[watch] if other != folder)
            if not self._folders[watch]:
                del self._folders[watch]
                self._release(watch)

    def guard(self, path: str) -> None:
        self._guarded[path] += 1
        self._post_guard(path)

    def unguard(self, path: str) -> None:
        self._guarded[path] -= 1
        if not self._guarded[path]:
            del self._guarded[path]

    def guards_stirred(self) -> bool:
        return self._stirred or self.is_deaf or self._queue.closed

    def renew(self) -> None:
        before, self._guards = self._guards, {}
        for path in self._guarded:
            self._post_guard(path)
        for watch in before:
            self._release(watch)

    def _post_guard(self, path: str) -> None:
        """Watch the way to a guarded path, from the nearest folder that exists. Then watch the file for writes."""
        folder, name = os.path.split(path)
        if (watch := self._watch(folder, self._guarded_entry_mask)) is None and name:
            self._post_guard(folder)
            watch = self._watch(folder, self._guarded_entry_mask)  # The folder may have been made meanwhile.
        if watch is not None:
            self._guards.setdefault(watch, {""}).add(name)
        if os.path.isfile(path) and (watch := self._watch(path, self._guarded_file_mask)) is not None:
            self._guards.setdefault(watch, {""})

    def _watch(self, path: str, mask: int) -> int | None:
        try:
            return int(self._queue.add_watch(path, mask))
        except ValueError:  # The queue is closed. A scan in its thread, or a barrier, may outlast the watch.
            return None
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.ENOMEM):
                self.distrust("out of inotify watches (raise fs.inotify.max_user_watches)")
            return None

    def _release(self, watch: int) -> None:
        if watch not in self._folders and watch not in self._guards:
            # The kernel has already dropped the watch if its file was deleted.
            with contextlib.suppress(OSError, ValueError):
                self._queue.rm_watch(watch)

    def is_quiet(self) -> bool:
        return not (self.is_deaf or self._queue.closed or self._unread.poll(0))

    async def dirty(self) -> set[str] | None:
        if self._queue.closed:
            return None
        paths: set[str] = set()
        overflowed = self._stirred = False
        for event in self._queue.read(timeout=0):
            overflowed |= event.wd == -1
            self._stirred |= overflowed or event.name in self._guards.get(event.wd, ())
            for folder in self._folders.get(event.wd, ()):
                paths.add(f"{folder}/{event.name}" if event.name else folder)
        if self._stirred:  # A guarded file may be another one now, or a folder on the way to it may have come.
            self.renew()
        return None if overflowed or self.is_deaf else paths

    async def wait(self) -> None:
        if self.is_deaf or self._queue.closed:
            await super().wait()
        else:
            await trio.lowlevel.wait_readable(self._queue.fileno())

    async def run(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        with self._queue:
            task_status.started()
            await trio.sleep_forever()


class _Pace:
    """Stands in for watchfiles' stop event. That is tested every millisecond, which would keep a core at 4 %."""

    def __init__(self, barrier: threading.Event) -> None:
        self.stopped = False
        self._barrier = barrier

    def is_set(self) -> bool:
        self._barrier.wait(_IDLE_STEP_SECONDS)
        return self.stopped


class Watchfiles(Watcher):
    """The watcher of macOS, through the package watchfiles.

    Its events come late. So the barrier writes a marker file of its own, outside the project, and waits for that file's
    event. No event can be relied on from behind a symlink, so each linked folder is dirty at every barrier.
    """

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._markers = ""
        self._written = self._seen = 0
        self._paths: set[str] = set()
        self._links: dict[str, str] = {}
        self._watching = self._missed = self.is_deaf = False
        self._barrier = threading.Event()
        self._pace = _Pace(self._barrier)
        self._news = Signal()

    def add(self, folder: str) -> None:
        self.remove(folder)
        if os.path.islink(folder):
            self._links[folder] = os.path.realpath(folder)

    def remove(self, folder: str) -> None:
        self._links.pop(folder, None)

    def renew(self) -> None:
        self._pace.stopped, self._watching, self._missed = True, False, True

    async def dirty(self) -> set[str] | None:
        if any(os.path.realpath(link) != target for link, target in self._links.items()):
            self.renew()  # On Linux a link shares the watch of its target, so a link that changes can end that watch.
        self._written += 1
        number = self._written
        if not self._missed:
            self._barrier.set()
            try:
                with trio.move_on_after(_MARKER_SECONDS), contextlib.suppress(OSError):
                    marker = Path(self._markers, str(number))
                    marker.touch()
                    marker.unlink()
                    await self._news.until(lambda: self._seen >= number or self._missed)
            finally:
                self._barrier.clear()
        paths, self._paths = self._paths, set()
        missed, self._missed = self._missed, not self._watching
        return paths.union(self._links) if self._seen >= number and not (missed or self.is_deaf) else None

    async def wait(self) -> None:
        await self._news.until(lambda: self._paths or (self._missed and self._watching))

    async def run(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        from watchfiles._rust_notify import RustNotify  # `watch` would only begin to watch at its first step.

        with tempfile.TemporaryDirectory(prefix="gateway-") as markers:
            self._markers = os.path.realpath(markers)
            # The last `False` is for ignoring denied permissions. With `True` it would ignore any error, and silently
            # watch only a part.
            arguments = [self._root, self._markers], False, False, 0, True, False
            while True:
                pace = self._pace = _Pace(self._barrier)
                try:
                    try:
                        notifier = await trio.to_thread.run_sync(RustNotify, *arguments)
                    finally:
                        task_status.started()
                        task_status = trio.TASK_STATUS_IGNORED
                    while not pace.stopped:
                        self._watching = True
                        self._news.fire()
                        batch = await trio.to_thread.run_sync(notifier.watch, 50, 1, 0, pace, abandon_on_cancel=True)
                        self._take(batch if isinstance(batch, set) else set())
                except (OSError, RuntimeError) as error:  # A file name that is not UTF-8 is enough.
                    is_gone = isinstance(error, FileNotFoundError)
                    if not is_gone:
                        log.warning("cannot watch %s (%s), so every call rescans", self._root, error)
                    self.renew()
                    self._news.fire()
                    await trio.sleep(_RETRY_SECONDS if is_gone else _LONG_RETRY_SECONDS)
                finally:
                    self.renew()
                    self._news.fire()

    def _take(self, batch: set[tuple[int, str]]) -> None:
        if (_DELETED, self._root) in batch:  # A new root folder may get the same inode, and so pass for the old one.
            self.renew()
        real = functools.cache(os.path.realpath)  # On Linux a folder may be named by a link that leads to it.
        for _, path in batch:
            folder, name = os.path.split(path)
            if folder == self._markers:
                self._seen = max(self._seen, int(name))
            elif path != self._markers:
                self._paths |= {path, f"{real(folder)}/{name}"}


def lack(kind: WatcherKind) -> str | None:
    """Why this kind of watcher cannot work here; None if it can."""
    if kind == "inotify" and sys.platform != "linux":
        return "works on Linux alone"
    if kind == "watchfiles" and not importlib.util.find_spec("watchfiles"):
        return "needs a package: pip install watchfiles"
    return None


def choose(kind: WatcherKind, root: Path) -> Watcher:
    kind = _NATIVE if kind == "auto" else kind
    try:
        return {"inotify": Inotify, "watchfiles": lambda: Watchfiles(root), "stat": Watcher}[kind]()
    except OSError as error:
        log.warning("cannot watch %s (%s), so every call rescans", root, error)
        return Watcher()


def for_scattered_folders(kind: WatcherKind) -> Watcher:
    """A watcher that can `add` any folder, wherever it lies.

    Only inotify can, so any other kind gives one that rescans.
    """
    return choose(
        "inotify" if kind == "inotify" or (kind, _NATIVE) == ("auto", "inotify") else "stat", Path("libraries")
    )
