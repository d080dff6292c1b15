"""What jdtls has been told and may not have taken in.

It reads a new text in the background, and drops that work when another text comes. Until it has read the text, it takes
a member that has moved for its class. Events about files wait in a queue of their own. No request waits for both.
"""

import contextlib
import itertools
from pathlib import Path

import trio

from gateway.lsp.adapter import Link
from gateway.lsp.document import Document
from gateway.protocol.jsonrpc import Json, RpcError
from gateway.protocol.uris import path_to_uri
from gateway.runtime import home
from gateway.runtime.tree import Change


class Backlog:
    def __init__(self, link: Link) -> None:
        self._link, self._turn = link, trio.Lock()
        self._texts: dict[Path, Document] = {}
        self._disk_epoch = 0
        """The last one whose events it is known to have handled."""
        self._markers = itertools.cycle(range(64))
        """The names take turns, so that a late push for a wait that was given up does not end the next wait."""

    def __bool__(self) -> bool:
        return bool(self._texts) or self._disk_epoch != self._link.disk_epoch

    def add(self, document: Document) -> None:
        self._texts[document.path] = document

    async def work_off(self) -> None:
        async with self._turn:
            await self._work_off()

    async def check(self, document: Document) -> list[Json] | None:
        """The diagnostics of an open document, once all else has been taken in; None if jdtls gives none."""
        async with self._turn:
            await self._work_off(sparing=document.path)
            return await self._reconcile(document.path)

    async def _work_off(self, sparing: Path | None = None) -> None:
        if self._disk_epoch != (epoch := self._link.disk_epoch):
            await self._wait_for_events()
            self._disk_epoch = epoch
        still_open = {each.path for each in self._link.documents()}
        for path in list(self._texts):
            if path not in still_open:
                del self._texts[path]
            elif path != sparing:
                await self._reconcile(path)

    async def _wait_for_events(self) -> None:
        """Put one more event into the queue. jdtls answers a deletion, even of no file, with an empty push."""
        marker = Path(home.path(), f"no-such-file-{next(self._markers)}")
        before = self._link.push_count(marker)
        event = {"uri": path_to_uri(marker), "type": Change.DELETED}
        self._link.notify("workspace/didChangeWatchedFiles", {"changes": [event]})
        await self._link.until(lambda: self._link.push_count(marker) > before)

    async def _reconcile(self, path: Path) -> list[Json] | None:
        """Have it read and check a document now. It pushes the result before it answers.

        A second push is from a check in the background, which may have begun before the last change.
        """
        sent, pushes = self._texts.get(path), 2
        # With a scope that it does not know, the command changes no setting.
        command = {"command": "java.project.refreshDiagnostics", "arguments": [path_to_uri(path), "", False]}
        while pushes > 1:
            before = self._link.push_count(path)
            with contextlib.suppress(RpcError):  # Then nothing is pushed, and this file alone counts as unchecked.
                await self._link.request("workspace/executeCommand", command)
            pushes = self._link.push_count(path) - before
        if self._texts.get(path) is sent:
            self._texts.pop(path, None)
        return self._link.last_push(path) if pushes else None
