"""A leased server's diagnostics: of one file, open or not, or of its whole workspace."""

import contextlib
import math
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from pathlib import Path
from typing import Final

import msgspec

from gateway.lsp.adapter import Report
from gateway.lsp.calls import columns
from gateway.lsp.calls.lease import Lease
from gateway.lsp.document import Document
from gateway.lsp.freshness.diagnostics import offers_survey, pull, survey, without_preface
from gateway.lsp.freshness.inquiry import Inquiry, report_if_unable
from gateway.lsp.process.capabilities import PULL
from gateway.lsp.process.connection import Connection
from gateway.lsp.traffic import LspMessage
from gateway.protocol.jsonrpc import Json
from gateway.protocol.uris import path_to_uri
from gateway.syntax.language import Language

_FEW_FILES: Final = 8
_SURVEYED_SHARE: Final = 0.5
"""The share of a server's files from which one check of its workspace is quicker than asking about each file."""


class Checker(Lease):
    """A lease that can check files. Silence counts as "no problems" only where the server is known to have looked."""

    @property
    def files_at_once(self) -> int:
        """How many files to have it check at a time. One that pushes waits for a pause first, once for all of them."""
        return 4 if self._connection.is_described or self.options(PULL) is not None else 24

    def steady(self, item: Json) -> Json:
        """A diagnostic without the parts that can vary while the problem stays the same."""
        return self._connection.adapter.steady(item)

    async def diagnostics(self, path: Path) -> list[Json]:
        """The LSP diagnostics of a file as it is now. Interceptors see this as a `textDocument/diagnostic`."""
        if (report := await self.report(path)).skipped:
            self._call.caveats.append(f"{self.name} skips {self._call.name(path)}, {report.skipped}")
        return report.items

    async def report(self, path: Path, *, thorough: bool = False, patience: float = math.inf) -> Report:
        """A file's diagnostics as a `Report`. If the server skips the file, the report says so, and no caveat is added.

        A `thorough` report also has what the server finds only by a slower way, and is of no use for code actions. A
        companion may take `patience` seconds in all. If it fails or is late, the report has a gap, and a caveat is
        added.
        """
        skipped = gap = None
        language = self._language(path)

        async def diagnose(connection: Connection) -> Report:
            await connection.until(connection.is_ready)
            current = connection.documents.open(path)
            return report_if_unable(connection, path, language) or await connection.adapter.diagnostics(current)

        async def find(message: LspMessage) -> Json:
            nonlocal skipped, gap
            if not self._connection.is_described:
                report = await self._inquire(path)
            elif thorough and (preface := self._connection.adapter.preface(document)):
                with self._trying(path, f"{preface}\n{document.text.string}"):
                    report = await self._surely(diagnose)
                report = msgspec.structs.replace(report, items=without_preface(report.items, path.name))
            else:
                report = await self._surely(diagnose)
            gap = self._admitted(report.gap or self._instance.launch.toolchain.gap or None)
            skipped = report.skipped
            if not (report.items or skipped) and await self._passes_over(document, diagnose):
                skipped = "which its settings leave out"
            if self._instance.launch.server.counts_characters:
                return {"kind": "full", "items": columns.in_utf16(report.items, message.params, self._text_as_known)}
            return {"kind": "full", "items": report.items}

        with self.briefly(path):
            document = await self.open(path)
            with self._bounded(f"has not reported on {self._call.name(path)}", margin=0.01):
                items = list((await self._intercepted(PULL, document.params(), find))["items"])
        if not re.search(needed := self._instance.launch.server.only_with, document.text.string):
            skipped = f"which has no {needed}"
        return Report(items, gap, skipped)

    async def glance(self, path: Path) -> Report | None:
        """A file's report, got without opening the file; None if the server needs it open.

        Opening a file would cost the server its work so far. A file that the project's build leaves out is skipped.
        """

        async def ask(connection: Connection) -> Report | None:
            await connection.idle()
            if connection.skips.get(path, (adapter := connection.adapter).may_skip(path)):
                return None
            if offers_survey(connection) and adapter.surveys(path):
                return Report(await pull(connection, path))
            return await adapter.unopened(path)

        with self._bounded(f"has not reported on {self._call.name(path)}", margin=0.01):
            report = await self._surely(ask)
        return report and await self._as_pulled(path, msgspec.structs.replace(report, gap=self._admitted(report.gap)))

    async def surveys(self, paths: Sequence[Path]) -> bool:
        """Whether `survey` is the quicker way to check so many files."""
        connection = await self._current()
        if len(paths) <= _FEW_FILES or not any(map(connection.adapter.surveys, paths)):
            return False
        await self._registers(PULL)
        served = await self._instance.tree.paths(self._instance.launch.server.language_of)
        return offers_survey(connection) and len(paths) >= _SURVEYED_SHARE * len(served)

    async def survey(self, paths: Sequence[Path], take: Callable[[Path, Report], Awaitable[None]]) -> None:
        """Have the server check its whole workspace, and `take` the report of each of these files that this covers.

        A file may be taken again, and then the later report holds.
        """

        async def silent(connection: Connection) -> list[Path]:
            unreported, trials = dict.fromkeys(paths), self._instance.trials_of_others(self)

            async def note(path: Path, items: list[Json]) -> None:
                if path in unreported and self._instance.trials_of_others(self) == trials:
                    del unreported[path]
                    await take(path, await self._as_pulled(path, Report(items)))

            await connection.until(connection.is_ready)
            await survey(connection, note)
            return list(unreported)

        with self._bounded("has not checked the project", margin=0.01):
            unreported = await self._surely(silent)
        adapter, skips = self._connection.adapter, self._connection.skips
        for path in unreported:
            if adapter.surveys(path) and not skips.get(path, adapter.may_skip(path)):
                await take(path, await self._as_pulled(path, Report([])))

    def _admitted(self, gap: str | None) -> str | None:
        """Add a report's gap to the caveats, and return it in the words used there."""
        if gap:
            self._gaps.add(gap := gap.replace(f"{self.root}/", ""))
            self._call.caveats.append(gap)
        return gap

    async def _as_pulled(self, path: Path, report: Report) -> Report:
        """Pass a report through the interceptors, and return what they make of it."""

        async def answer(message: LspMessage) -> Json:
            return {"kind": "full", "items": report.items}

        if not self._instance.traffic.interceptors:
            return report
        result = await self._intercepted(PULL, {"textDocument": {"uri": path_to_uri(path)}}, answer)
        return msgspec.structs.replace(report, items=list(result["items"]))

    def _language(self, path: Path) -> Language:
        return self._call.pool.choices(self._instance.tree.root).languages.of(path)

    async def _inquire(self, path: Path) -> Report:
        """Get a report from a server that nobody has described.

        Calls take turns, since their trials would spoil each other's.
        """

        @contextlib.asynccontextmanager
        async def trying(path: Path, text: str) -> AsyncIterator[None]:
            await self._current()
            with self._trying(path, text):
                yield

        async def ask(connection: Connection, may_try: bool) -> Report | None:
            return await Inquiry(connection, path, self._language(path), trying).report(may_try=may_try)

        if (report := await self._surely(ask, False)) is None:
            async with self._trial_turn:
                # If this call holds a trial, whoever has the turn is waiting for it.
                is_ours = self._instance.trial_by is self
                async with contextlib.nullcontext() if is_ours else self._connection.trial_turn:
                    report = await self._surely(ask, True)
        assert report is not None
        return report

    async def _passes_over(self, document: Document, diagnose: Callable[[Connection], Awaitable[Report]]) -> bool:
        """Whether the server skips a file. That shows if it is silent on a deliberate error too."""
        connection, path = await self._current(), document.path
        if (
            path not in connection.skips
            and connection.adapter.may_skip(path)
            and not self._instance.text_on_trial(path)
        ):
            with self._trying(path, f"{document.text.string}\n{self._language(path).mistake}\n"):
                connection.skips[path] = not (await self._surely(diagnose)).items
        return connection.skips.get(path, False)
