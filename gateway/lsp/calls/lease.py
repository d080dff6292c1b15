"""A server's process in the hands of one call. Answers are fresh and whole, or `Incomplete` by the deadline."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Final, TypeVar, TypeVarTuple

import trio

from gateway.lsp.adapter import Adapter
from gateway.lsp.calls import columns
from gateway.lsp.calls.state import CallState
from gateway.lsp.document import Document
from gateway.lsp.process.capabilities import ASK_AGAIN, PULL
from gateway.lsp.process.connection import Connection
from gateway.lsp.process.instance import Instance
from gateway.lsp.traffic import LspMessage
from gateway.protocol.errors import GatewayError, Incomplete
from gateway.protocol.jsonrpc import RpcError, load
from gateway.protocol.positions import Text
from gateway.protocol.uris import uri_to_path
from gateway.runtime.peer import Disconnected

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
_OUTLINE: Final = "textDocument/documentSymbol"
_SILENT: Final = "has not answered"
_ATTEMPTS: Final = 8
_REGISTER_SECONDS: Final = 0.5
_ABOUT_ONE_FILE: Final = ("/hover", "/completion", "/documentSymbol", "/formatting", "/codeAction", "/signatureHelp")


class Lease:
    """A server on loan to one call.

    It waits until the server is ready, asks again after a crash, and holds documents and trials until the call ends.
    """

    def __init__(self, call: CallState, instance: Instance) -> None:
        self.name, self.root = instance.name, instance.root
        self._call, self._instance = call, instance
        self._holding: set[Path] = set()
        self._gaps: set[str] = set()
        self._connection: Connection
        self._fresh = False

    @cached_property
    def _trial_turn(self) -> trio.Lock:
        """Made on demand, since few calls need it and a warm call would feel its cost."""
        return trio.Lock()

    def serves(self, path: Path) -> bool:
        return self._instance.launch.server.takes(self._call.name_of(path, self._instance.tree.root))

    @property
    def epoch(self) -> Hashable:
        """A value that stays equal from one call to the next only if the server knows the same of the project."""
        return self.process, self._connection.documents.epoch

    @property
    def process(self) -> Hashable:
        """A value that stays equal from one call to the next only if the server has not started again."""
        return self._connection.pid, self._connection.greeted_at

    def options(self, method: str) -> Mapping[str, Any] | None:
        """What the server has declared for a method; None if it does not support it."""
        return self._connection.capabilities.options(method)

    async def refresh(self) -> None:
        """Tell the server of every write so far. This is done for you when it is leased, and after `apply`."""
        if (connection := self._instance.fresh_at_once()) is None:
            with self._bounded():
                connection = await self._instance.fresh()
        self._connection, self._fresh = connection, True

    async def open(self, path: Path, language_id: str = "") -> Document:
        """Open a file in the server, and return the document.

        Its text is an editor's unsaved one, or else the disk's.
        """
        if not language_id and "." not in path.name:
            name = self._call.name_of(path, self._instance.tree.root)
            language_id = self._instance.launch.server.language_of(name) or ""
        document = (await self._current()).documents.open(path, language_id)
        self._holding.add(path)
        self._instance.hold(self, path, language_id)
        return document

    @contextlib.contextmanager
    def briefly(self, *paths: Path) -> Iterator[None]:
        """A block after which these files may be closed again.

        Use it for many files, since a thousand must not stay open.
        """
        fresh = [path for path in paths if path not in self._holding]
        try:
            yield
        finally:
            self._holding.difference_update(fresh)
            self._instance.release(self, *fresh)

    async def request(self, method: str, params: Any) -> Any:
        """The result of a request that only reads. It is sent again after a crash, or if indexing overtook it."""
        ask = self._ask_in_characters if self._instance.launch.server.counts_characters else self._ask
        if not self._instance.traffic.interceptors:
            return await self._surely(ask, method, params)
        return await self._intercepted(method, params, lambda it: self._surely(ask, it.method, it.params))

    def can_try(self, path: Path) -> bool:
        """Whether the server checks the project against a `trial` of this file just as it would against the disk."""
        if not (adapter := self._connection.adapter).can_replace(path) and not self.serves(path):
            return False
        if (sees_unsaved := (server := self._instance.launch.server).sees_unsaved) is None:
            only_pushes = self.options(PULL) is None and type(adapter).diagnostics is Adapter.diagnostics
            may_wait_for_a_save = only_pushes and self.options("textDocument/didSave") is not None
            sees_unsaved = self._connection.is_described and not may_wait_for_a_save
        return sees_unsaved and not (server.compiles_on_save or adapter.trial_caveat(path))

    @contextlib.asynccontextmanager
    async def trial(self, path: Path, text: str) -> AsyncIterator[None]:
        """Give the server another text of a file for the length of the block. Nobody else hears of it.

        The file need not exist.
        """
        if path.exists() and not (await self._current()).adapter.can_replace(path):
            await self.open(path)
        if caveat := (await self._current()).adapter.trial_caveat(path):
            self._call.caveats.append(caveat)
        if self._instance.launch.server.compiles_on_save:
            self._call.caveats.append(f"the compiler behind {self.name} sees only saved files")
        with self._trying(path, text):
            yield

    @contextlib.contextmanager
    def _trying(self, path: Path, text: str) -> Iterator[None]:
        outer = self._instance.text_on_trial(path)
        self._instance.begin_trial(self, path, Text(text))
        try:
            yield
        finally:
            self._instance.begin_trial(self, path, outer) if outer else self._instance.end_trial(path)

    async def _registers(self, method: str) -> bool:
        """Whether a server that has only just started is about to register a method."""
        with trio.move_on_at(self._connection.greeted_at + _REGISTER_SECONDS), contextlib.suppress(Disconnected):
            await self._connection.until(lambda: self.options(method) is not None)
        return self.options(method) is not None

    def _release(self) -> None:
        self._instance.release(self, *self._holding)

    async def _intercepted(self, method: str, params: Any, send: Callable[[LspMessage], Awaitable[Any]]) -> Any:
        return await self._instance.traffic.intercept(LspMessage(self.name, self.root, "client", method, params), send)

    async def _current(self) -> Connection:
        """Wait until no other call has the server for a trial, and return its running process."""
        instance = self._instance
        while not self._fresh or instance.trial_by not in (None, self) or not instance.runs(self._connection):
            with self._bounded():
                await instance.changed.until(lambda: instance.trial_by in (None, self))
            await self.refresh()
        return self._connection

    async def _surely(
        self, action: Callable[[Connection, *Ts], Awaitable[T]], *arguments: *Ts, again: bool = True
    ) -> T:
        """Run `action`, and with `again` repeat it if the process ends.

        `action` must keep to the deadline, or be called within `_bounded`.
        """
        crashes = refusals = 0
        while True:
            connection, trials = await self._current(), self._instance.trials_of_others(self)
            try:
                result = await action(connection, *arguments)
            except Disconnected:
                with self._bounded():
                    await connection.news.until(lambda: connection.ending)  # noqa: B023
                crashes += not connection.retired
                if crashes > 1 or not again:
                    raise GatewayError(f"{self.name} {connection.ending}\nThe next call starts it again.") from None
            except RpcError as error:
                refusals += 1
                if error.code not in ASK_AGAIN or not again:
                    raise GatewayError(f"{self.name} answered with an error: {error}") from error
                if refusals > _ATTEMPTS:
                    with self._bounded():
                        await trio.sleep(0.05)  # Back off from a server that keeps refusing.
            else:
                if self._instance.trials_of_others(self) == trials or not again:
                    return result

    async def _ask_in_characters(self, connection: Connection, method: str, params: Any) -> Any:
        result = await self._ask(connection, method, columns.in_characters(params, self._text_as_known))
        return columns.in_utf16(result, params, self._text_as_known)

    def _text_as_known(self, path: Path) -> Text:
        return document.text if (document := self._connection.documents.get(path)) else self._call.text(path)

    async def _ask(self, connection: Connection, method: str, params: Any) -> Any:
        """Ask once the server is ready, and again if it turns out to have been indexing."""
        local = method.endswith(_ABOUT_ONE_FILE)
        earlier: list[Any] = []
        if (
            method == _OUTLINE
            and (path := uri_to_path(params["textDocument"]["uri"]))
            and (document := connection.documents.get(path))
        ):
            with self._bounded():
                if (symbols := await connection.adapter.outline(document)) is not None:
                    return symbols
        while True:
            if not (connection.is_ready() if local and not earlier else connection.is_idle()):
                with self._bounded():
                    await (connection.until(connection.is_ready) if local and not earlier else connection.idle())
            if connection.adapter.is_behind():
                with self._bounded():
                    await connection.adapter.catch_up()
            ended = connection.activity.ended
            try:
                result = load(await connection.peer.ask(method, params).result(self._call.deadline))
            except trio.TooSlowError:
                raise self._late() from None
            # Some servers report progress on the request itself; then two answers that agree are the whole one.
            if (local and result) or (connection.activity.ended == ended and connection.is_idle()):
                return result
            if earlier == [result]:
                return result
            earlier = [result]

    @contextlib.contextmanager
    def _bounded(self, what: str = _SILENT, margin: float = 0) -> Iterator[None]:
        with trio.move_on_at(self._call.deadline - margin) as scope:
            yield
        if scope.cancelled_caught:
            raise self._late(what)

    def _late(self, what: str = _SILENT) -> Incomplete:
        connection, seconds = self._instance.connection, self._call.pool.limits.deadline
        if connection is None:
            what = "is still starting"
        elif not connection.is_idle():
            what = f"is still indexing ({words})" if (words := connection.activity.indexing()) else "is still indexing"
        return Incomplete(f"{self.name} {what} after {seconds:g} s; call again, or use restart_lsp_server")
