"""What a shared server sends unasked, as one editor should get it. The server never waits long for an editor."""

import contextlib
import logging
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Final

import trio

from gateway.lsp.description import merged
from gateway.lsp.editor.edit_forms import EditForms
from gateway.lsp.editor.fitting import STATUS, complaint, dig, registered
from gateway.lsp.editor.folders import CHANGE_FOLDERS
from gateway.lsp.editor.forms import Forms
from gateway.lsp.editor.progress import CREATE, REPORT, Progress
from gateway.lsp.editor.translation import CHANGED_OUTSIDE, OUR_TOKENS, Translation, decoded
from gateway.lsp.freshness import diagnostics
from gateway.lsp.freshness.buffers import same_lines
from gateway.lsp.process.capabilities import ASK_AGAIN, PULL, WATCHED_FILES
from gateway.lsp.process.connection import Connection
from gateway.lsp.process.instance import Instance
from gateway.lsp.traffic import LspMessage
from gateway.protocol import jsonrpc
from gateway.protocol.errors import GatewayError
from gateway.protocol.jsonrpc import Json, Message, RpcError
from gateway.protocol.uris import path_to_uri, uri_to_path
from gateway.runtime.peer import Disconnected, Peer, Request
from gateway.runtime.tasks import Signal

log = logging.getLogger(__name__)

PUBLISH: Final = "textDocument/publishDiagnostics"
_PROMPT: Final = "window/showMessageRequest"
_REFRESH: Final = "workspace/diagnostic/refresh"
_ALLOWED_EARLY: Final = ("window/logMessage", "window/showMessage", "telemetry/event")
_SETTINGS_SECONDS: Final = 5
_ANSWER_SECONDS: Final = 60
_MAX_QUEUED: Final = 50_000


class Feed:
    def __init__(
        self,
        peer: Peer,
        instance: Instance,
        capabilities: Json,
        names: Translation,
        tasks: trio.Nursery,
        replay: Callable[[Connection], None],
    ) -> None:
        self.names = names
        self.forms, self.edit_forms = Forms(capabilities), EditForms(capabilities)
        self.progress = Progress(peer, self._tell)
        self.settings: Any = None
        """The settings that the editor last pushed."""
        self._peer, self._instance, self._capabilities = peer, instance, capabilities
        self._tasks, self._replay = tasks, replay
        self._initialized = trio.Event()
        self._has_left = False
        self._registered: dict[str, str] = {}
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

    def leave(self) -> None:
        """Detach the editor. The gateway now answers the server's requests that had not yet been put to the editor."""
        self._has_left = True
        self._initialized.set()

    def catch_up(self) -> None:
        """Give a late joiner the current registrations, progress and diagnostics."""
        again, connection = self._initialized.is_set(), self._instance.connection
        self._initialized.set()
        if again or connection is None:
            return
        self._register(connection, list(connection.capabilities.registrations.values()))
        for token, begin in connection.activity.running.items():
            self._progressed(token, dict(begin))
        for path, push in connection.pushes.last.items():
            if push.items():
                self.publish(connection, path)
        if status := connection.activity.status.get(STATUS):
            self._tell_status(status)

    def replay(self, connection: Connection) -> None:
        self._unregister(list(self._registered))
        self.progress.end_all()
        self._pulled.clear()
        for path in [path for path, items in self._published.items() if items]:
            self.publish(connection, path)
        self._replay(connection)
        self.outdated()

    def outdated(self) -> None:
        connection = self._instance.connection
        can_refresh = self._initialized.is_set() and self.declares("workspace", "diagnostics", "refreshSupport")
        if connection and can_refresh and self.pulls(connection) and connection.capabilities.options(PULL) is not None:
            self._tell(_REFRESH, None)
        self.edited()

    def edited(self) -> None:
        self._stale = True
        self._news.fire()

    def notified(self, connection: Connection, message: Message) -> None:
        assert message.method is not None
        if message.method == REPORT:
            self._progressed((params := jsonrpc.load(message.params))["token"], params["value"])
        elif not self._initialized.is_set() and message.method not in _ALLOWED_EARLY:
            return
        elif message.method == PUBLISH:
            params = jsonrpc.load(message.params)
            if path := uri_to_path(params["uri"]):
                self.publish(connection, path)
            elif not self.names.is_anothers(params["uri"]):
                self._send(PUBLISH, self.names.for_editor(self.forms.diagnostics(params)))
        elif message.method == STATUS:
            self._tell_status(jsonrpc.load(message.params))
        else:
            self._send(message.method, self.names.for_editor(message.params))

    def _progressed(self, token: int | str, value: Any) -> None:
        names = self.names
        if isinstance(token, str) and token.startswith(OUR_TOKENS):
            if token in names.tokens:  # Otherwise the token is another editor's, or its request is over.
                value = names.for_editor(self.reports(value))
                self._peer.notify(REPORT, {"token": names.tokens[token], "value": value})
        elif self._initialized.is_set() and isinstance(value, dict) and self.declares("window", "workDoneProgress"):
            self.progress.report(token, value)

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
        push, document = connection.pushes.last.get(path), self.names.documents.get(path)
        items = push.items() if push else []
        if path in self._pulled:
            items = diagnostics.merge(self._pulled[path], items)
        params: Json = {"uri": self.names.editor_uri(push.uri if push else path_to_uri(path))}
        in_step = document is not None and self.has_text_of(path)
        version = in_step and push and document and push.version is not None and document.versions.get(push.version)
        if (
            type(version) is int
            and path not in self._pulled
            and self.declares("textDocument", "publishDiagnostics", "versionSupport")
        ):
            params["version"] = version
        self._published[path] = items
        self._send(PUBLISH, params | {"diagnostics": self.names.for_editor(self.forms.diagnostics(items))})

    def reports(self, payload: object) -> object:
        """The answer to `workspace/diagnostic`, or a part of it, as the editor should get it."""
        return self.forms.diagnostics(self.names.reports_for_editor(payload))

    def with_data(self, path: Path, params: object) -> object:
        """A request for code actions, with the `data` put back into its diagnostics.

        We have promised the server to hand that back.
        """
        if self.declares("textDocument", "publishDiagnostics", "dataSupport"):
            return params
        if not (published := [item for item in self._published.get(path, ()) if "data" in item]):
            return params
        params = decoded(params)
        for theirs in dig(params, "context", "diagnostics") or ():
            for ours in published:
                if all(theirs.get(key) == ours[key] for key in ("range", "message")):
                    theirs.setdefault("data", ours["data"])
        return params

    def closed(self, connection: Connection, path: Path) -> None:
        if self._pulled.pop(path, None):
            self.publish(connection, path)

    def asked(self, connection: Connection, request: Request, ours: Callable[[], object], *, first: bool) -> object:
        params = jsonrpc.load(request.message.params)
        if request.method == "workspace/configuration":
            return self._settings(params, ours) if first else None
        if request.method == CREATE:
            return None
        if request.method == _PROMPT and not connection.greeting and self._initialized.is_set():
            # Send it as a notification. An answer would wait behind the editor's other messages, which wait for this
            # very start.
            self._send("window/showMessage", {"type": params["type"], "message": params["message"]})
            return None
        if not request.method.startswith("client/") and not request.method.endswith("/refresh"):
            return self._ask(request.method, params, ours) if first else None
        if request.method == _REFRESH:
            self.outdated()
        elif not self._initialized.is_set():
            pass  # `catch_up` will tell the editor.
        elif request.method == "client/registerCapability":
            self._register(connection, params["registrations"])
        elif request.method == "client/unregisterCapability":
            self._unregister([id for id in self._registered if id not in connection.capabilities.registrations])
        elif self._takes(request.method):
            self._tell(request.method, params)
        return None

    def _takes(self, method: str) -> bool:
        feature = re.fullmatch(
            r"workspace/(semanticTokens|inlayHint|inlineValue|codeLens|foldingRange)/refresh", method
        )
        return not feature or bool(self.declares("workspace", feature[1], "refreshSupport"))

    async def _ask(self, method: str, params: Any, ours: Callable[[], object]) -> object:
        """The editor's answer to a request of the server; ours, if the editor leaves."""
        if method != _PROMPT:  # The one request that may come before the answer to `initialize`.
            await self._initialized.wait()
        if self._has_left:
            return ours()
        if method == "workspace/applyEdit":
            if not self.declares("workspace", "applyEdit"):
                return {"applied": False, "failureReason": "the editor does not apply edits"}
            try:
                self.names.edits_for_editor(params, self.objection)
                params["edit"] = self.edit_forms.edit(params["edit"])
            except RpcError as refusal:
                return {"applied": False, "failureReason": refusal.message}
        try:
            return await self._peer.ask(method, self.names.for_editor(params)).result()
        except Disconnected:
            return ours()

    def objection(self, uri: str) -> str | None:
        """Why an edit for the server's text of a document would damage the editor's text; None if it would not."""
        instance = self._instance
        if (path := uri_to_path(uri)) in self.names.documents:
            return None if self.has_text_of(path) else CHANGED_OUTSIDE
        if path is None:
            return f"{uri} is a document of another editor" if self.names.is_anothers(uri) else None
        if instance.connection and instance.connection.documents.get(path) and instance.buffers.unsaved(path):
            return f"{path.name} has unsaved changes in another editor: save it there"
        return None

    def has_text_of(self, path: Path) -> bool:
        """Whether the server's text of an open document is the editor's, so that a position in one fits the other."""
        connection, document = self._instance.connection, self.names.documents[path]
        theirs = connection.documents.get(path) if connection else None
        if theirs is None or not same_lines(theirs.text.string, document.text.string):
            return False
        document.matches(theirs.version)  # Agents raise the version too, without changing the text.
        return True

    async def _settings(self, params: Json, ours: Callable[[], Any]) -> list[object]:
        """The answer to `workspace/configuration`.

        We declare that for every editor, so we answer for one that only pushes its settings.
        """
        own, theirs = ours(), None
        with trio.move_on_after(_SETTINGS_SECONDS), contextlib.suppress(GatewayError):
            await self._initialized.wait()
            if self.declares("workspace", "configuration"):
                theirs = await self._peer.request("workspace/configuration", self.names.for_editor(params))
            else:
                sections = [(item.get("section") or "").split(".") for item in params["items"]]
                theirs = [dig(self.settings, *filter(None, keys)) for keys in sections]
        if not isinstance(theirs, list) or len(theirs) != len(own):
            return list(own)
        return [_laid_over(below, above) for below, above in zip(theirs, own, strict=True)]

    def _register(self, connection: Connection, registrations: list[Json]) -> None:
        wanted = {PULL: self.pulls(connection), CHANGE_FOLDERS: self.declares("workspace", "workspaceFolders")}
        kept = [WATCHED_FILES, *(method for method, is_wanted in wanted.items() if not is_wanted)]
        if any(each["method"] == PULL for each in registrations):
            self.edited()
        if theirs := [registered(each) for each in registrations if each["method"] not in kept]:
            self._registered |= {each["id"]: each["method"] for each in theirs}
            self._tell("client/registerCapability", {"registrations": theirs})

    def _unregister(self, ids: list[str]) -> None:
        if ids:
            gone = [{"id": id, "method": self._registered.pop(id)} for id in ids]
            self._tell("client/unregisterCapability", {"unregisterations": gone})

    def _tell(self, method: str, params: object, then: Callable[[bool], None] = lambda succeeded: None) -> None:
        """Send the editor a request for whose answer the server does not wait."""
        pending = self._peer.ask(method, params)

        async def await_answer() -> None:
            succeeded = False
            with trio.move_on_after(_ANSWER_SECONDS), contextlib.suppress(GatewayError):
                await pending.result()
                succeeded = True
            then(succeeded)

        self._tasks.start_soon(await_answer)

    def _send(self, method: str, params: object) -> None:
        if not self._instance.traffic.interceptors:
            self._peer.notify(method, params)
            return
        message = LspMessage(self._instance.name, self._instance.root, "server", method, decoded(params))
        with contextlib.suppress(trio.WouldBlock):
            self._queue.send_nowait(message)

    async def _intercept_all(self, queued: trio.MemoryReceiveChannel[LspMessage]) -> None:
        async def deliver(message: LspMessage) -> None:
            self._peer.notify(message.method, message.params)

        async for message in queued:
            try:
                await self._instance.traffic.intercept(message, deliver)
            except Exception:
                log.exception("an interceptor failed on %s", message.method)

    def _pull_failed(self, connection: Connection, path: Path) -> None:
        """Withdraw the diagnostics that the editor shows, since they are about an older text.

        The next change brings another pull.
        """
        late = f"{self._instance.name} has not checked {path.name} in {self._instance.deadline():g} s"
        self._send("window/showMessage", {"type": 2, "message": f"gateway: {late}"})
        self.closed(connection, path)

    async def _pull_for_editor(self) -> None:
        """Pull diagnostics for an editor that cannot.

        It depends on this, since a server that we pull from stops pushing.
        """
        instance = self._instance
        await self._initialized.wait()
        while not self._has_left:
            await self._news.until(lambda: self._stale)
            self._stale = False
            await instance.changed.until(lambda: instance.connection and not instance.trial_by)
            connection, trials = instance.connection, instance.trials
            if connection is None or self.pulls(connection) or connection.capabilities.options(PULL) is None:
                continue
            for path in reversed(list(self.names.documents)):
                if self._stale or (document := connection.documents.get(path)) is None:
                    continue
                try:
                    with trio.fail_after(instance.deadline()):
                        items = await diagnostics.pull(connection, document)
                except trio.TooSlowError:
                    self._pull_failed(connection, path)
                    continue
                except (GatewayError, LookupError, TypeError) as error:
                    if isinstance(error, RpcError) and error.code in ASK_AGAIN:
                        await trio.sleep(0.05)  # Back off.
                        self._stale = True
                    continue
                current = instance.trials == trials and connection.documents.get(path) == document
                if current and path in self.names.documents and items != self._pulled.get(path):
                    self._pulled[path] = items
                    self.publish(connection, path)


def _laid_over(below: object, above: object) -> object:
    if isinstance(below, Mapping) and isinstance(above, Mapping):
        return merged(below, above)
    return below if above is None else above
