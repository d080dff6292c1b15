"""The folder of tool files. A file is loaded again, in a new worker, when it or anything that it imported differs.

Only so many files keep a worker. The others keep what they offer and the digests of their code, and load again when
they are called.
"""

import contextlib
import logging
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Final

import msgspec
import trio

from gateway.api import Call, Disconnected, GatewayError, Host
from gateway_reloader.config import Config
from gateway_reloader.file_digests import Sources, digest_of
from gateway_reloader.includes import Includes
from gateway_reloader.tool_origins import ANYTHING, Offer, Origin
from gateway_reloader.toolfiles.last_run import Entry, LastRun
from gateway_reloader.toolfiles.turns import Turns
from gateway_reloader.toolfiles.workers import Spares, Worker

log = logging.getLogger("gateway.reloader")

_TOOL_FILE: Final = re.compile(r"[^._].*\.py|[^.].*\.m?js", re.I)
_PYTHON_NAMES: Final = re.compile(r"^(?:async +)?def +([^\W_]\w*)", re.M)
_JAVASCRIPT_NAME: Final = re.compile(r"""\bname["']?\s*:\s*["'`]([^"'`\n]+)""")

_SMALL_FOLDER: Final = 16
_WORKERS_OF_A_LARGE_ONE: Final = 6

# These two pace only announcements. A request never waits for them: it goes through the barrier.
_LOOK_SECONDS: Final = 1.0
_QUIET_SECONDS: Final = 0.03


class Loaded(msgspec.Struct):
    tools: list[Offer] = []
    failure: str = ""
    kind: str = ""
    """The kind of failure: `syntax` and `slow` last until a save; `missing` is an import that may yet appear."""


class ToolFile:
    prefix = ""
    checks_arguments = False

    def __init__(self, path: Path, folder: "ToolFolder", last_run: Entry | None) -> None:
        host = folder.host
        self.label = str(path).removeprefix(f"{host.root}/")
        self.offers: Sequence[Offer] = []
        self.called_at = -math.inf
        self._path, self._folder, self._host, self._config = path, folder, host, folder.config
        self._wanted = 0
        """How many calls wait for its worker."""
        self._outcome = Loaded()
        self.failure = ""
        self._sources = Sources()
        self._worker: Worker | None = None
        self._loading: tuple[trio.CancelScope, trio.Event] | None = None
        self._saved = False
        self._listed_from: Sources | None = None
        """While `offers` are those of the last run: the code that they came from."""
        self.reload(saved=last_run is None)
        if last_run:
            self.offers, self._listed_from = last_run.offers, Sources(last_run.digests)
            folder.publish(self)

    @property
    def is_loading(self) -> bool:
        return self._loading is not None

    def entry(self) -> Entry | None:
        """What the next run may list while this file loads; None if it has failed or changed."""
        return None if self.failure or self._sources.outdated() else Entry(self._sources.digests, list(self.offers))

    def expects(self, name: str) -> bool:
        return self._loading is not None and name in self._apparent_names()

    def look(self, *, deep: bool) -> None:
        """Begin to load again if the file has changed; or, if `deep`, anything that it imported."""
        if self._sources.outdated() if deep else self._sources.differs(str(self._path)):
            self.reload()

    def reload(self, *, saved: bool = True) -> None:
        old = self.close()
        self._saved |= saved
        self._follow(Sources())
        self._loading = trio.CancelScope(), trio.Event()
        self._host.start_soon(self._load, old, *self._loading)

    def _follow(self, sources: Sources) -> None:
        self._sources = sources
        sources.add(str(self._path), digest_of(str(self._path)))

    @property
    def can_rest(self) -> bool:
        """Whether it has a worker that nobody needs at this moment."""
        return self._worker is not None and self._worker.is_idle and not (self._loading or self._wanted)

    def rest(self) -> None:
        assert self._worker
        self._worker.retire()

    def close(self) -> Worker | None:
        """Stop loading, and retire the worker once its calls end. Returns it if the next should wait for its end."""
        if self._loading:
            self._loading[0].cancel()
        worker, self._worker, self._loading = self._worker, None, None
        return worker if worker and worker.retire() else None

    async def settle(self, *, called: bool) -> None:
        if not called and self._listed_from and not self._listed_from.outdated():
            return
        with self._wanting() if called else contextlib.nullcontext():
            if self._loading:
                self.look(deep=True)
                await self._loaded()  # It may have read a file before the save, and told us after.
            elif self.failure and (self._outcome.kind == "missing" or (called and not self._outcome.kind)):
                self.reload(saved=self._sources.outdated())
            self.look(deep=True)
            await (self._usable() if called else self._loaded())

    async def call(self, offer: Offer, arguments: dict[str, Any], call: Call) -> str:
        with self._wanting():
            await self._usable()
        if self.failure or self._worker is None or all(each.name != offer.name for each in self.offers):
            raise GatewayError(self.failure or f"{self.label} no longer defines {offer.name}")
        try:
            result = await self._worker.call(offer.name, arguments)
        except Disconnected as error:
            raise GatewayError(f"the worker of {self.label} {error}") from None
        finally:
            self._folder.thin_out()
        if "failure" in result:
            raise GatewayError(result["failure"])
        return str(result["text"])

    @contextlib.contextmanager
    def _wanting(self) -> Iterator[None]:
        self._wanted, self.called_at = self._wanted + 1, trio.current_time()
        self._folder.turns.hurry(self)
        try:
            yield
        finally:
            self._wanted -= 1

    async def _usable(self) -> None:
        """Replace a worker that was sent to rest, has exited, or is stuck in a call that was cancelled."""
        if self._worker:
            await self._worker.recovered()
        if self._worker and not self._worker.usable and not self.failure and not self._loading:
            self.reload(saved=False)
        await self._loaded()

    async def _loaded(self) -> None:
        while self._loading:
            await self._loading[1].wait()

    async def _load(self, old: Worker | None, scope: trio.CancelScope, done: trio.Event) -> None:
        with scope:
            if old:
                await old.gone.wait()
            async with self._folder.turns.take(self, at_once=self._wanted > 0):
                await trio.lowlevel.checkpoint_if_cancelled()
                self._worker = worker = self._folder.spares.take(self._path)
                self._follow(worker.sources)
                outcome = await self._ask(worker)
            if not scope.cancel_called:
                self._loading = None
                self._adopt(outcome)
                if not outcome.tools:
                    worker.retire()
                self._folder.note_loaded()
        done.set()
        await self._folder.spares.refill(self._path)

    async def _ask(self, worker: Worker) -> Loaded:
        with trio.move_on_after(self._config.start_deadline):
            try:
                answer = await worker.request("load", {"path": str(self._path), "root": str(self._host.root)})
                outcome = msgspec.convert(answer, Loaded)
            except GatewayError as error:
                return Loaded(failure=f"{self.label}: its worker {error}")
            except msgspec.ValidationError as error:
                return Loaded(failure=f"{self.label}: not a tool: {error}")
            if any(tool.input_schema.get("type", "object") != "object" for tool in outcome.tools):
                return Loaded(failure=f'{self.label}: inputSchema must have the type "object"')
            return outcome
        slow = f"{self.label}: still loading after {self._config.start_deadline:g} s; move slow work into the tool"
        return Loaded(failure=slow, kind="slow")

    def _adopt(self, outcome: Loaded) -> None:
        before, self._outcome, self.failure = self.offers, outcome, outcome.failure
        self._listed_from = None
        if outcome.failure:
            log.warning("%s", outcome.failure)
            known = {name: Offer(name) for name in self._apparent_names()} | {each.name: each for each in before}
            offers = list(known.values()) or [Offer(self._path.stem)]
            self.offers = [msgspec.structs.replace(each, failure=outcome.failure) for each in offers]
        else:
            self.offers = [msgspec.structs.replace(t, input_schema=ANYTHING | t.input_schema) for t in outcome.tools]
        if self._saved or self.offers != before:
            self._saved = False
            self._folder.publish(self)

    def _apparent_names(self) -> list[str]:
        """The tools that the text seems to define, for when it cannot say so itself."""
        try:
            text = self._path.read_text("utf-8-sig", "replace")
        except OSError:
            return []
        if self._path.suffix.lower() == ".py":
            return _PYTHON_NAMES.findall(text)
        return (_JAVASCRIPT_NAME.findall(text.partition("export default")[2]) or _JAVASCRIPT_NAME.findall(text))[:1]


class ToolFolder:
    def __init__(self, host: Host, config: Config, publish: Callable[[Origin], None]) -> None:
        self.path = Path(os.path.abspath(host.root / os.path.expanduser(config.tools)))
        self.files: dict[str, ToolFile] = {}
        self.host, self.config, self.publish = host, config, publish
        self.spares, self.turns = Spares(host, config), Turns()
        self._includes = Includes(host, host.root, config.include)
        self._news = trio.Event()
        self._last_run = LastRun(host, (host.root, self.path, config.python, config.node))
        self._has_first_load_ended = False

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        """Load what is saved while nobody asks, so that the change is announced."""
        async with trio.open_nursery() as nursery:
            await nursery.start(self._includes.run, lambda: self._news.set())
            task_status.started()
            while True:
                async with contextlib.AsyncExitStack() as stack:
                    if existed := os.path.isdir(self.path):
                        tree = await stack.enter_async_context(self.host.watch(self.path))
                        stack.enter_context(tree.listen(lambda changes: self._news.set()))
                    while os.path.isdir(self.path) == existed:
                        await self.look(deep=True)
                        with trio.move_on_after(_LOOK_SECONDS):
                            await self._news.wait()
                        self._news = trio.Event()
                        await trio.sleep(_QUIET_SECONDS)  # Most saves first empty the file.

    async def look(self, *, deep: bool = False) -> None:
        """Begin to load the files that are new or changed, and drop those that are gone."""
        await self._includes.settle()
        names = self._names()
        for name in self.files.keys() - names:
            (gone := self.files.pop(name)).close()
            gone.offers = []
            self.publish(gone)
        included = self._includes.take()
        for file in self.files.values():
            file.reload() if included else file.look(deep=deep)
        entries = self._last_run.read() if not self.files and self._uses_last_run(len(names)) else {}
        for name in sorted(names - self.files.keys()):
            self.files[name] = ToolFile(self.path / name, self, entries.get(name))

    def _uses_last_run(self, files: int) -> bool:
        """A small folder loads soon enough; and with `include`, tools depend on files whose digests we do not have."""
        return files > _SMALL_FOLDER and not self.config.include

    def note_loaded(self) -> None:
        """Called when a file has loaded. When all have for the first time, their offers are kept for the next run."""
        self.thin_out()
        if not self._has_first_load_ended and not any(file.is_loading for file in self.files.values()):
            self._has_first_load_ended = True
            if self._uses_last_run(len(self.files)):
                self._last_run.write({name: entry for name, file in self.files.items() if (entry := file.entry())})

    def thin_out(self) -> None:
        """In a folder with more files than workers, leave workers only to the files that were called last."""
        most = self.config.workers or (_SMALL_FOLDER if len(self.files) <= _SMALL_FOLDER else _WORKERS_OF_A_LARGE_ONE)
        if len(self.files) > most:
            by_recency = sorted(self.files.values(), key=lambda file: -file.called_at)
            for place, file in enumerate(by_recency):
                if file.can_rest and (place >= most or file.called_at == -math.inf):
                    file.rest()

    def _names(self) -> set[str]:
        try:
            with os.scandir(self.path) as entries:
                return {entry.name for entry in entries if _TOOL_FILE.fullmatch(entry.name) and os.path.isfile(entry)}
        except OSError:
            return set()
