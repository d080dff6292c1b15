"""One editor's commands. Nothing but the time says which command an `applyEdit` is from, so clients take turns."""

from collections.abc import Awaitable, Callable
from typing import Final

import trio

from gateway.lsp.editor.feed import Feed
from gateway.lsp.process.instance import Instance
from gateway.runtime.tasks import Signal

EXECUTE: Final = "workspace/executeCommand"


class Commands:
    """The running commands of one editor. They share one turn, so none of them waits for another."""

    def __init__(self, instance: Instance, feed: Feed, tasks: trio.Nursery) -> None:
        self._instance, self._feed = instance, feed
        self._running = 0
        self._has_turn = False
        self._news = Signal()
        tasks.start_soon(self._take_turns)

    async def run(self, send: Callable[[], Awaitable[object]]) -> object:
        self._running += 1
        self._news.fire()
        try:
            await self._news.until(lambda: self._has_turn)
            return await send()
        finally:
            self._running -= 1
            self._news.fire()

    async def _take_turns(self) -> None:
        while True:
            await self._news.until(lambda: self._running)
            async with self._instance.commanding:
                self._instance.attached.commander, self._has_turn = self._feed, True
                self._news.fire()
                try:
                    await self._news.until(lambda: not self._running)
                finally:
                    self._instance.attached.commander, self._has_turn = None, False
