"""Source outside the root that a server asks us to watch, such as a sibling package that is installed as editable."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Final

import trio

from gateway.lsp.calls.roots import is_dependency, is_too_wide
from gateway.lsp.process.connection import Connection
from gateway.runtime import tree as trees
from gateway.runtime.files import inside
from gateway.runtime.tasks import Signal
from gateway.runtime.watchers import WatcherKind

_MAX_WATCHERS: Final = 16
"""A user has few inotify instances. Further folders are rescanned."""
_TOOLCHAIN: Final = re.compile(r"^/(usr|nix)/|/lib/python\d|/\.(rustup|cache|config)/")
_CLOCK_SLACK_NS: Final = 20_000_000


class Outside:
    """Watches such folders for one process. Dependencies and toolchains are left to `Launch`, which is cheaper."""

    def __init__(self, connection: Connection, kind: WatcherKind, note: Callable[[trees.Changes], None]) -> None:
        self._connection, self._kind, self._note = connection, kind, note
        self._started = time.time_ns() - _CLOCK_SLACK_NS
        self._trees: dict[Path, trees.Tree] = {}
        self._revision = 0
        self._caught_up = Signal()

    def is_settled(self) -> bool:
        if self._revision != self._connection.capabilities.revision:
            return False
        return all(map(trees.Tree._is_settled, self._trees.values()))

    async def settle(self) -> None:
        connection = self._connection
        await self._caught_up.until(lambda: self._revision in (connection.capabilities.revision, -1))
        for tree in list(self._trees.values()):
            await tree.settle()

    async def run(self) -> None:
        capabilities, root = self._connection.capabilities, self._connection.root
        try:
            async with trio.open_nursery() as nursery:
                while True:
                    await self._connection.news.until(lambda: capabilities.revision != self._revision)
                    revision = capabilities.revision
                    for folder in capabilities.watched_folders():
                        known = any(inside(folder, each) for each in (root, *self._trees)) or inside(root, folder)
                        theirs = is_dependency(folder / "_", root) or _TOOLCHAIN.search(f"{folder}/")
                        if not (known or theirs or is_too_wide(folder)) and folder.is_dir():
                            await nursery.start(self._watch, folder)
                    self._revision = revision
                    self._caught_up.fire()
        finally:
            self._revision, self._trees = -1, {}
            self._caught_up.fire()

    async def _watch(self, folder: Path, task_status: trio.TaskStatus[None]) -> None:
        async with trees.watch(folder, self._kind if len(self._trees) < _MAX_WATCHERS else "stat") as tree:
            with tree.listen(self._note, folders=True):
                # The server may have read a file before our watch stood.
                paths = await tree.paths(self._connection.server.language_of)
                self._note({Path(path): trees.Change.CHANGED for path in paths if self._is_newer(path)})
                self._trees[folder] = tree
                task_status.started()
                await trio.sleep_forever()

    def _is_newer(self, path: str) -> bool:
        try:
            return os.stat(path).st_ctime_ns > self._started
        except OSError:
            return False
