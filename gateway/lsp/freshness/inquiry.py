"""Getting diagnostics from a server whose description does not say how it reports. A deliberate error shows how.

The same text gets a verdict out of a server that is silent on clean files: once it has pushed the error, it must push
again to take it back, and that push is about the real text.
"""

import contextlib
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Final

import trio

from gateway.lsp.adapter import Report
from gateway.lsp.freshness import diagnostics
from gateway.lsp.freshness.habits import Reporting
from gateway.lsp.freshness.pushes import Owed
from gateway.lsp.process.capabilities import PULL
from gateway.lsp.process.connection import Connection
from gateway.protocol.jsonrpc import Json, RpcError
from gateway.protocol.positions import Text
from gateway.runtime.children import is_at_work
from gateway.syntax.language import Language

Trying = Callable[[Path, str], AbstractAsyncContextManager[None]]
"""Gives the server another text of a file for the length of a block, of which nobody else hears."""

# Silence is never taken for a verdict. At worst the answer says that the problems are not known.
PATIENCE_SECONDS: Final = 5.0
_BESIDE_PULL_SECONDS: Final = 2.5
_QUIET_SECONDS: Final = 0.6
_REGISTER_SECONDS: Final = 0.5
_MAX_BUSY_ROUNDS: Final = 6
_MAX_UNANSWERED_FOLDERS: Final = 3
_OUTLINE: Final = "textDocument/documentSymbol"
_WARNING: Final = 2


def report_if_unable(connection: Connection, path: Path, language: Language) -> Report | None:
    """The report for an open file, if the server's description says that it will give none."""
    if (server := connection.server).diagnostics == "none":
        return _no_verdict(server.name, language, "reports no problems at all")
    if server.diagnostics == "save" and not connection.documents.is_saved(path):
        return Report([], f"{server.name} checks {path} only when it is saved")
    return None


def _no_verdict(name: str, language: Language, why: str) -> Report:
    """The report of a server that cannot judge: a gap for code; for data, which needs no server, a skipped file."""
    if language.kind == "data":
        return Report([], skipped=f"since it {why}")
    return Report([], gap=f"{name} {why}, so problems in {language.name} are not known")


class Inquiry:
    """Getting one report on one file."""

    def __init__(self, connection: Connection, path: Path, language: Language, trying: Trying) -> None:
        self._connection, self._path, self._language, self._trying = connection, path, language, trying
        self._pushes, self._known = connection.pushes, connection.memory.habits.reporting

    async def report(self, *, may_try: bool) -> Report | None:
        """The file's report; None if that takes a trial and `may_try` is not set. Only one call at a time may try."""
        connection, server = self._connection, self._connection.server
        await connection.idle()
        connection.documents.open(self._path)
        if not may_try and ((way := self._way()) is None or self._is_silent(way)):
            return None
        if (way := self._way()) is None:
            way = self._known[self._language.name] = await self._find_out()
            connection.memory.keep()
        if way.pushes and not self._is_silent(way):
            await self._wait_for_changed_files(way)
        await connection.idle()
        if way.pushes and not way.sees_trials:
            if (pushed := await self._after_save(way)) is None:
                return Report([], f"{server.name} did not report on {self._path}; it may check only saved files")
        elif self._is_silent(way) and may_try:
            if (pushed := await self._provoked(way)) is None:
                return Report([], f"{server.name} did not report on {self._path}, not even on a deliberate error")
        elif self._is_silent(way) or (pushed := await self._pushed(way)) is None:
            self._pushes.fell_silent = True  # It is at times, or it is slow. A deliberate error is right for both.
            return await self.report(may_try=may_try)
        items = diagnostics.merge(await self._pulled(), pushed)
        if not way.finds_errors and _has_problem(items):
            way.finds_errors = True
            connection.memory.keep()
        report = connection.adapter.reviewed(Report(items))
        if way.finds_errors or report.gap or server.companion:  # A linter need not look for the error that was tried.
            return report
        return _no_verdict(server.name, self._language, "has never reported a problem, not even a deliberate one")

    def _way(self) -> Reporting | None:
        """How the server reports this language; None if a trial must find that out.

        A server that seemed never to push is tried again once it has pushed, and in a few other folders.
        """
        if (way := self._known.get(self._language.name)) is None or way.pushes:
            return way
        is_untried = 0 < len(way.unanswered_in) < _MAX_UNANSWERED_FOLDERS and self._folder not in way.unanswered_in
        return None if is_untried or self._pushes.owed[self._path].count else way

    @property
    def _folder(self) -> str:
        return str(self._path.parent).encode(errors="replace").decode()

    def _is_silent(self, way: Reporting) -> bool:
        """Whether only a deliberate error gets a current verdict out of the server."""
        needs_new_text = self._pushes.fell_silent or self._connection.server.caches_by_text
        return way.is_silent or (way.sees_trials and needs_new_text)

    async def _find_out(self) -> Reporting:
        """Send a deliberate error, then the real text, then the same again, and note what comes back."""
        connection, documents, way = self._connection, self._connection.documents, Reporting()
        with trio.move_on_at(connection.greeted_at + _REGISTER_SECONDS):
            await connection.until(self._is_pulled)
        if connection.capabilities.options(_OUTLINE) is not None:  # Its answer shows that the server has warmed up.
            with contextlib.suppress(RpcError):
                await connection.peer.request(_OUTLINE, documents.open(self._path).params())
        text, has_pushed = documents.open(self._path).text, bool(self._pushes.owed[self._path].count)
        patience = _BESIDE_PULL_SECONDS if self._is_pulled() else PATIENCE_SECONDS
        async with self._trying(self._path, self._spoilt(text)):
            way.finds_errors = _has_problem(await self._pulled())
            if await self._last_push(patience, _QUIET_SECONDS):
                has_pushed, way.sees_trials = True, _has_problem(self._latest())
        if not has_pushed:
            if not self._is_pulled():
                way.unanswered_in = [*self._known.get(self._language.name, way).unanswered_in, self._folder]
            return way
        way.finds_errors |= way.sees_trials
        way.seconds = await self._last_push(PATIENCE_SECONDS if way.sees_trials else _QUIET_SECONDS, _QUIET_SECONDS)
        way.pushes = max(self._pushes.owed[self._path].count, 1)
        if way.sees_trials:
            documents.resend(documents.open(self._path).path)
            # With problems it may repeat itself, and yet be silent on a clean text. `_pushed` finds that out.
            way.is_silent = not await self._last_push(2 * way.seconds + _QUIET_SECONDS, 0)
        return way

    async def _wait_for_changed_files(self, way: Reporting) -> None:
        """Wait for the verdicts on the changed files. Until then, a server may judge others by their old text."""
        documents, owed = self._connection.documents, self._pushes.owed
        if not documents.changed - {self._path}:
            return
        for path in list(documents.changed):
            documents.open_if_readable(path)
        await self._while_working(
            self._patience(way), lambda: all(owed[it].count for it in documents.changed if documents.get(it))
        )
        for path in documents:
            if documents.changed - {path}:
                owed[path].epoch = -1
        documents.changed.clear()

    async def _pushed(self, way: Reporting) -> list[Json] | None:
        """The diagnostics that the server pushes for the current text; None if it stays silent."""
        if not way.pushes:
            return []
        document = self._connection.documents.open(self._path)
        if (owed := self._pushes.owed[self._path]).sent < self._connection.activity.loaded_at:
            owed.epoch = -1  # What it said before it had read the project is no verdict.
        with trio.move_on_after(self._patience(way)) as silence:
            await diagnostics.pushed(self._connection, document)
        if silence.cancelled_caught:
            return None
        if not self._pushes.versioned and (owed := self._pushes.owed[self._path]).is_change:
            await self._wait_if_too_soon(way, owed)
        return await self._final_push(way)

    async def _wait_if_too_soon(self, way: Reporting, owed: Owed) -> None:
        """Wait for another push if the last came far sooner than usual: it may be about the text before."""
        soonest = owed.sent + way.seconds / 2
        with trio.move_on_at(owed.sent + 2 * way.seconds + _QUIET_SECONDS) as wait:
            await self._connection.until(lambda: owed.last_push >= soonest)
        if wait.cancelled_caught and owed.is_change:  # It has become quicker.
            way.seconds, owed.is_change = 0.8 * way.seconds, False

    async def _after_save(self, way: Reporting) -> list[Json] | None:
        """As `_pushed`. The end of a trial is no save, so a text that is still unanswered is sent and saved again."""
        if not (owed := self._pushes.owed[self._path]).count:
            owed.epoch = -1
        return await self._pushed(way)

    async def _provoked(self, way: Reporting) -> list[Json] | None:
        """The push that takes a deliberate error back; None if the error brings no push, or is not taken back."""
        text, owed = self._connection.documents.open(self._path).text, self._pushes.owed
        last_line = text.position(len(text.string))["line"] + 1

        def shows_mistake() -> bool:
            items = self._latest() if owed[self._path].count else ()
            return any(item["range"]["start"]["line"] > last_line for item in items)

        def is_taken_back() -> bool:
            return bool(owed[self._path].count) and not shows_mistake()

        async with self._trying(self._path, self._spoilt(text)):
            await self._last_push(self._patience(way), 2 * way.seconds + _QUIET_SECONDS, shows_mistake)
            if not (owed[self._path].count and self._latest()):
                return None
        await self._while_working(self._patience(way), is_taken_back)
        return await self._final_push(way) if is_taken_back() else None

    async def _final_push(self, way: Reporting) -> list[Json]:
        """The last of the pushes that a change brings. The first may be an instalment, or about the text before."""
        owed = self._pushes.owed
        with trio.move_on_at(owed[self._path].last_push + 2 * way.seconds + _QUIET_SECONDS):
            await self._connection.until(lambda: owed[self._path].count >= way.pushes)
        return self._latest()

    async def _last_push(self, patience: float, quiet: float, is_enough: Callable[[], bool] = lambda: False) -> float:
        """Wait until the pushes about the text that was just sent have ended. Returns their time; 0 for none."""
        connection, owed = self._connection, self._pushes.owed[self._path]
        may_be_older = owed.overtakes and not self._pushes.versioned
        while not is_enough():
            count = owed.count
            if count:  # If the first push was owed for the text before, ours takes as long again.
                with trio.move_on_after(quiet + (owed.last_push - owed.sent) * (count == 1 and may_be_older)):
                    await connection.until(lambda: owed.count > count)  # noqa: B023
            else:
                await self._while_working(patience, lambda: owed.count)
            if owed.count == count and connection.is_idle():
                break
            await connection.idle()
        return max(owed.last_push - owed.sent, 0.001) if owed.count else 0

    async def _while_working(self, seconds: float, holds: Callable[[], object]) -> None:
        """Wait for a condition for that long, and again while the server is computing: it is slow, not silent."""
        for _ in range(_MAX_BUSY_ROUNDS):
            with trio.move_on_after(seconds):
                await self._connection.until(holds)
            if holds() or not await is_at_work(self._connection.pid):
                return

    def _spoilt(self, text: Text) -> str:
        """The text with a deliberate error at its end. A blank first line moves old problems, so the push differs."""
        return f"\n{text.string}\n{self._language.mistake}\n"

    def _is_pulled(self) -> bool:
        return self._connection.capabilities.options(PULL) is not None

    async def _pulled(self) -> list[Json]:
        return await diagnostics.pull(self._connection, self._path) if self._is_pulled() else []

    def _latest(self) -> list[Json]:
        return self._pushes.latest[self._path].items()

    @staticmethod
    def _patience(way: Reporting) -> float:
        return PATIENCE_SECONDS + 10 * way.seconds


def _has_problem(items: list[Json]) -> bool:
    return any((item.get("severity") or 1) <= _WARNING for item in items)
