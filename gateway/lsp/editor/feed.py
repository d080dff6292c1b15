"""What a shared server sends unasked, as one editor should get it. The server never waits long for an editor."""

import contextlib
import logging
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Final

import msgspec
import trio

from gateway.lsp import diagnostics
from gateway.lsp.buffers import same_lines
from gateway.lsp.capabilities import ASK_AGAIN, PULL, WATCHED_FILES
from gateway.lsp.connection import Connection
from gateway.lsp.description import Json, merged
from gateway.lsp.editor.fitting import STATUS, complaint, dig, registered
from gateway.lsp.editor.translation import Translation
from gateway.lsp.instance import Instance
from gateway.lsp.traffic import LspMessage
from gateway.protocol import jsonrpc
from gateway.protocol.errors import GatewayError
from gateway.protocol.jsonrpc import Message, RpcError
from gateway.protocol.uris import path_to_uri, uri_to_path
from gateway.runtime.peer import Disconnected, Peer, Request
from gateway.runtime.tasks import Signal

log = logging.getLogger(__name__)

PUBLISH: Final = "textDocument/publishDiagnostics"
_CREATE: Final = "window/workDoneProgress/create"
_REFRESH: Final = "workspace/diagnostic/refresh"
_ALLOWED_EARLY: Final = ("window/logMessage", "window/showMessage", "telemetry/event")
_SETTINGS_SECONDS: Final = 5
_MAX_QUEUED: Final = 50_000


class Feed:
    def __init__(
        self, peer: Peer, instance: Instance, capabilities: Json, names: Translation, tasks: trio.Nursery
    ) -> None:
        self.initialized = trio.Event()
        self.settings: Any = None
        """What the editor last pushed."""
        self.replayed: Callable[[Connection], None] = lambda connection: None
        self._peer, self._instance, self._capabilities, self._names, self._tasks = (
            peer,
            instance,
            capabilities,
            names,
            tasks,
        )
        self._registered: dict[str, str] = {}
        self._progress: dict[int | str, list[object] | None] = {}
        """The server's tokens that the editor knows. Reports are held in the list until it has confirmed one."""
        self._pulled: dict[Path, list[Json]] = {}
        self._published: dict[Path, list[Json]] = {}
        self._complaint: Json | None = None
        self._stale = False
        self._news = Signal()
        self._queue, queued = trio.open_memory_channel[LspMessage](_MAX_QUEUED)
        tasks.start_soon(self._intercept_all, queued)
        tasks.start_soon(self._pull_for_editor)

    def declares(self, *keys: str) -> Any:
        return dig(self._capabilities, *keys)

    def pulls(self, connection: Connection) -> bool:
        """Whether the editor pulls diagnostics itself."""
        wanted = self.declares("textDocument", "diagnostic")
        return wanted is not None and bool(
            wanted.get("dynamicRegistration") or connection.greeting["capabilities"].get("diagnosticProvider")
        )

    def catch_up(self, connection: Connection) -> None:
        """Give a late joiner the current registrations, progress and diagnostics."""
        self.initialized.set()
        self._register(connection, list(connection.capabilities.registrations.values()))
        for token, begin in connection.activity.running.items():
            if not str(token).startswith("gateway/"):
                self._create(token)
                self._report(token, begin)
        for path, push in connection.pushes.last.items():
            if push.items():
                self.publish(connection, path)
        if status := connection.activity.status.get(STATUS):
            self._tell_status(status)

    def replay(self, connection: Connection) -> None:
        self._unregister(list(self._registered))
        for token in list(self._progress):
            self._report(token, {"kind": "end"})
        self._pulled.clear()
        for path in [path for path, items in self._published.items() if items]:
            self.publish(connection, path)
        self.replayed(connection)
        self.outdated()

    def outdated(self) -> None:
        connection = self._instance.connection
        can_refresh = self.initialized.is_set() and self.declares("workspace", "diagnostics", "refreshSupport")
        if connection and can_refresh and self.pulls(connection) and connection.capabilities.options(PULL) is not None:
            self._tell(_REFRESH, None)
        self.edited()

    def edited(self) -> None:
        self._stale = True
        self._news.fire()

    def notified(self, connection: Connection, message: Message) -> None:
        assert message.method is not None
        if message.method == "$/progress":
            params = jsonrpc.load(message.params)
            if params["token"] in self._names.tokens:
                self._send(
                    "$/progress", self._names.for_editor(params | {"token": self._names.tokens[params["token"]]})
                )
            else:
                self._report(params["token"], params["value"])
        elif not self.initialized.is_set() and message.method not in _ALLOWED_EARLY:
            return
        elif message.method == PUBLISH:
            params = jsonrpc.load(message.params)
            if path := uri_to_path(params["uri"]):
                self.publish(connection, path)
            else:
                self._send(PUBLISH, params)
        elif message.method == STATUS:
            self._tell_status(jsonrpc.load(message.params))
        else:
            self._send(message.method, self._names.for_editor(message.params))

    def _tell_status(self, status: Json) -> None:
        if self.declares("experimental", "serverStatusNotification"):
            self._send(STATUS, status)
            return
        before, self._complaint = self._complaint, complaint(status)
        if self._complaint and self._complaint != before:
            self._send("window/showMessage", self._complaint)

    def publish_again(self, connection: Connection, path: Path) -> None:
        if self._published.get(path):
            self.publish(connection, path)

    def publish(self, connection: Connection, path: Path) -> None:
        """Send a file's diagnostics: what the server pushed, and what we pulled in the editor's stead."""
        push, document = connection.pushes.last.get(path), self._names.documents.get(path)
        items = push.items() if push else []
        if path in self._pulled:
            items = diagnostics.merge(self._pulled[path], items)
        params: Json = {"uri": self._names.editor_uri(push.uri if push else path_to_uri(path))}
        in_step = document is not None and self.has_text_of(path)
        version = in_step and push and document and push.version is not None and document.versions.get(push.version)
        if (
            type(version) is int
            and path not in self._pulled
            and self.declares("textDocument", "publishDiagnostics", "versionSupport")
        ):
            params["version"] = version
        self._published[path] = items
        self._send(PUBLISH, params | {"diagnostics": self._names.for_editor(items)})

    def closed(self, connection: Connection, path: Path) -> None:
        if self._pulled.pop(path, None):
            self.publish(connection, path)

    def asked(self, connection: Connection, request: Request, ours: Callable[[], object], *, first: bool) -> object:
        params = jsonrpc.load(request.message.params)
        if request.method == "workspace/configuration":
            return self._settings(params, ours) if first else None
        if not request.method.startswith("client/") and not request.method.endswith(("/refresh", "/create")):
            return self.ask(request.method, params, ours) if first else None
        if request.method == _REFRESH:
            self.outdated()
        elif not self.initialized.is_set():
            pass  # `catch_up` will tell it.
        elif request.method == "client/registerCapability":
            self._register(connection, params["registrations"])
        elif request.method == "client/unregisterCapability":
            self._unregister([id for id in self._registered if id not in connection.capabilities.registrations])
        elif request.method == _CREATE:
            self._create(params["token"])
        elif self._takes(request.method):
            self._tell(request.method, params)
        return None

    def _takes(self, method: str) -> bool:
        feature = re.fullmatch(
            r"workspace/(semanticTokens|inlayHint|inlineValue|codeLens|foldingRange)/refresh", method
        )
        return not feature or bool(self.declares("workspace", feature[1], "refreshSupport"))

    async def ask(self, method: str, params: Any, ours: Callable[[], object]) -> object:
        """The editor's answer to a request of the server; ours, if the editor leaves."""
        await self.initialized.wait()
        if method == "workspace/applyEdit" and not self._names.edits_for_editor(params, self.has_text_of):
            return {"applied": False, "failureReason": "the editor has another text of the document"}
        try:
            return await self._peer.ask(method, self._names.for_editor(params)).result()
        except Disconnected:
            return ours()

    def has_text_of(self, path: Path) -> bool:
        """Whether the server's text of an open document is the editor's, so that a position in one fits the other."""
        connection, document = self._instance.connection, self._names.documents[path]
        theirs = connection.documents.get(path) if connection else None
        if theirs is None or not same_lines(theirs.text.string, document.text.string):
            return False
        document.matches(theirs.version)  # Agents raise it too, without changing the text.
        return True

    async def _settings(self, params: Json, ours: Callable[[], Any]) -> list[object]:
        """We declare `configuration` for every editor, so one that only pushes its settings is answered for."""
        own, theirs = ours(), None
        with trio.move_on_after(_SETTINGS_SECONDS), contextlib.suppress(GatewayError):
            await self.initialized.wait()
            if self.declares("workspace", "configuration"):
                theirs = await self._peer.request("workspace/configuration", self._names.for_editor(params))
            else:
                sections = [(item.get("section") or "").split(".") for item in params["items"]]
                theirs = [dig(self.settings, *filter(None, keys)) for keys in sections]
        if not isinstance(theirs, list) or len(theirs) != len(own):
            return list(own)
        return [
            merged(below, above)
            if isinstance(below, Mapping) and isinstance(above, Mapping)
            else below
            if above is None
            else above
            for below, above in zip(theirs, own, strict=True)
        ]

    def _register(self, connection: Connection, registrations: list[Json]) -> None:
        kept = (WATCHED_FILES,) if self.pulls(connection) else (WATCHED_FILES, PULL)
        if any(each["method"] == PULL for each in registrations):
            self.edited()
        if theirs := [registered(each) for each in registrations if each["method"] not in kept]:
            self._registered |= {each["id"]: each["method"] for each in theirs}
            self._tell("client/registerCapability", {"registrations": theirs})

    def _unregister(self, ids: list[str]) -> None:
        if ids:
            gone = [{"id": id, "method": self._registered.pop(id)} for id in ids]
            self._tell("client/unregisterCapability", {"unregisterations": gone})

    def _create(self, token: int | str) -> None:
        def confirmed() -> None:
            if self._progress.get(token) is held:
                self._progress[token] = None
            for value in held:
                self._send("$/progress", {"token": token, "value": value})
            if held and held[-1].get("kind") == "end" and self._progress.get(token, ()) is None:
                del self._progress[token]

        held: list[Any] = []
        if self.declares("window", "workDoneProgress"):
            self._progress[token] = held
            self._tell(_CREATE, {"token": token}, confirmed)

    def _report(self, token: int | str, value: Json) -> None:
        if token not in self._progress:
            return
        if (held := self._progress[token]) is not None:
            held[:] = [*held[:1], value]  # The begin and the latest are enough.
            return
        self._send("$/progress", {"token": token, "value": value})
        if value.get("kind") == "end":
            del self._progress[token]

    def _tell(self, method: str, params: object, then: Callable[[], None] = lambda: None) -> None:
        """A request whose answer only we wait for."""
        pending = self._peer.ask(method, params)

        async def await_answer() -> None:
            with trio.move_on_after(60), contextlib.suppress(GatewayError):
                await pending.result()
                then()

        self._tasks.start_soon(await_answer)

    def _send(self, method: str, params: object) -> None:
        if not self._instance.traffic.interceptors or method == "$/progress":
            self._peer.notify(method, params)
            return
        value = jsonrpc.load(params) if isinstance(params, msgspec.Raw) else params
        with contextlib.suppress(trio.WouldBlock):
            self._queue.send_nowait(LspMessage(self._instance.name, self._instance.root, "server", method, value))

    async def _intercept_all(self, queued: trio.MemoryReceiveChannel[LspMessage]) -> None:
        async def deliver(message: LspMessage) -> None:
            self._peer.notify(message.method, message.params)

        async for message in queued:
            try:
                await self._instance.traffic.intercept(message, deliver)
            except Exception:
                log.exception("an interceptor failed on %s", message.method)

    async def _pull_for_editor(self) -> None:
        """A server that we pull from stops pushing, so an editor that cannot pull depends on this."""
        instance = self._instance
        await self.initialized.wait()
        while True:
            await self._news.until(lambda: self._stale)
            self._stale = False
            await instance.changed.until(lambda: instance.connection and not instance.trial_by)
            connection, trials = instance.connection, instance.trials
            if connection is None or self.pulls(connection) or connection.capabilities.options(PULL) is None:
                continue
            for path in reversed(list(self._names.documents)):
                if self._stale or (document := connection.documents.get(path)) is None:
                    continue
                try:
                    items = await diagnostics.pull(connection, document)
                except (GatewayError, LookupError, TypeError) as error:
                    if isinstance(error, RpcError) and error.code in ASK_AGAIN:
                        await trio.sleep(0.05)  # Back off.
                        self._stale = True
                    continue
                current = instance.trials == trials and connection.documents.get(path) == document
                if current and path in self._names.documents and items != self._pulled.get(path):
                    self._pulled[path] = items
                    self.publish(connection, path)
