"""Wrapping a language server.

Remembered for the next process: the handshake, settings, workspace folders and open documents. What the last one left
in the editor is taken back: registrations, progress and diagnostics.
"""

import contextlib
import logging
from typing import Any, Final

import msgspec
import trio

from gateway.api import GatewayError, HeaderFraming, Host, Message, Pipes, Text, apply_changes
from gateway_reloader.config import Config, ServerConfig
from gateway_reloader.wrapping import frames, lsp_capabilities
from gateway_reloader.wrapping.frames import Json, at
from gateway_reloader.wrapping.relay import Asked, Relay
from gateway_reloader.wrapping.server import Server

log = logging.getLogger("gateway.reloader")

_REQUEST_CANCELLED: Final = -32800
_CONTENT_MODIFIED: Final = -32801
_REQUEST_FAILED: Final = -32803
_ERROR, _WARNING = 1, 2
_WHOLE_TEXT: Final = 1
_PARTING_SECONDS: Final = 1.0
_MALFORMED: Final = (LookupError, TypeError, AttributeError, GatewayError)


class _Document(msgspec.Struct):
    item: Json
    text: Text


class LspRelay(Relay):
    framing = HeaderFraming
    cancel_method, cancel_key = "$/cancelRequest", "id"
    repeatable = ("initialize",)

    def __init__(self, host: Host, config: Config, settings: ServerConfig, client: Pipes) -> None:
        super().__init__(host, config, settings, client)
        self._hello: Json | None = None
        self._initialized = self._exited = False
        self._told: Json = {}
        """The capabilities that the editor was given."""
        self._current: Json = {}
        self._settings: dict[str, bytes] = {}
        self._documents: dict[str, _Document] = {}
        self._notebooks: dict[str, list[bytes]] = {}
        self._registrations: dict[str, str] = {}
        self._progress: set[int | str] = set()
        self._diagnosed: set[str] = set()
        self._shown = ""

    async def greet(self, server: Server) -> None:
        if self._hello is None:
            return
        self._current = at(await server.request("initialize", self._hello), "capabilities") or {}
        self._shown = ""
        if self._initialized:
            server.notify("initialized", {})
            for frame in self._settings.values():
                server.send(frame)
            for document in self._documents.values():
                server.notify("textDocument/didOpen", {"textDocument": document.item | {"text": document.text.string}})
            for history in self._notebooks.values():
                for frame in history:
                    server.send(frame)
            self._announce()

    async def part(self, server: Server) -> None:
        if self._initialized:
            with trio.move_on_after(_PARTING_SECONDS), contextlib.suppress(GatewayError):
                await server.request("shutdown")
                server.notify("exit")
                await server.child.wait()

    def notified(self, server: Server | None, message: Message, frame: bytes) -> None:
        if message.method == "exit":
            self._exited = True
            self.supervisor.stopped = True
            if server:
                server.send(frame)
            self.scope.relative_deadline = _PARTING_SECONDS if server else 0
            return
        try:
            frame = self._remember(message, frame)
        except _MALFORMED as error:
            log.warning("cannot follow a %s from the editor: %r", message.method, error)
        if server:
            server.send(frame)
            if message.method == "initialized" and self._current is not self._told:  # It has restarted already.
                self._announce()

    def requested(self, server: Server | None, asked: Asked) -> None:
        if asked.method == "shutdown":
            self.supervisor.stopped = True
        self.forward(server, asked)

    def answered(self, asked: Asked, response: Message, frame: bytes) -> None:
        if asked.method == "initialize" and response.error is None:
            self._agree(asked, frames.fields(response.result).get("capabilities") or {})
        self.finish(asked, frame)

    def refuse(self, asked: Asked, reason: str) -> None:
        if asked.method == "initialize":  # An editor that is refused here gives up for good.
            self._agree(asked, {"textDocumentSync": {"openClose": True, "change": _WHOLE_TEXT, "save": True}})
            self.reply(asked, {"capabilities": self._told, "serverInfo": {"name": "gateway reload"}})
        elif asked.method == "shutdown":
            self.reply(asked, None)
        else:
            code = _REQUEST_FAILED if self.supervisor.failure else _CONTENT_MODIFIED
            self.finish(asked, frames.failure(asked.id, code, reason))

    def cancelled(self, asked: Asked, server: Server | None) -> None:
        if server is None:
            self.finish(asked, frames.failure(asked.id, _REQUEST_CANCELLED, "cancelled"))

    def heard(self, server: Server, message: Message, frame: bytes) -> None:
        with contextlib.suppress(*_MALFORMED):
            self._note(message)
        super().heard(server, message, frame)

    def ended(self, failure: str) -> None:
        super().ended(failure)
        if self._exited:
            self.scope.cancel()
        if self.supervisor.stopped:
            return
        if self._registrations:
            gone = [{"id": id, "method": method} for id, method in self._registrations.items()]
            self.ask("client/unregisterCapability", {"unregisterations": gone})
        for token in self._progress:
            self.tell("$/progress", {"token": token, "value": {"kind": "end"}})
        for uri in self._diagnosed:
            self.tell("textDocument/publishDiagnostics", {"uri": uri, "diagnostics": []})
        self._registrations, self._progress, self._diagnosed = {}, set(), set()
        if failure and failure != self._shown:
            self._shown = failure
            self.tell("window/showMessage", {"type": _ERROR, "message": failure})

    def _agree(self, asked: Asked, capabilities: Json) -> None:
        self._told = self._current = capabilities
        hello = self._hello = frames.fields(asked.params)
        hello.pop("workDoneToken", None)
        if at(hello, "capabilities", "general", "positionEncodings"):  # The editor goes on counting as it was told.
            hello["capabilities"]["general"]["positionEncodings"] = [self._encoding]

    @property
    def _encoding(self) -> Any:
        return self._told.get("positionEncoding") or "utf-16"

    def _announce(self) -> None:
        editor = at(self._hello, "capabilities") or {}
        registrations, out_of_reach = lsp_capabilities.gains(self._told, self._current, editor)
        if registrations:
            self._registrations |= {each["id"]: each["method"] for each in registrations}
            self.ask("client/registerCapability", {"registrations": registrations})
        if out_of_reach:
            advice = f"the server now has {', '.join(out_of_reach)}: restart it from the editor to use that"
            self.tell("window/showMessage", {"type": _WARNING, "message": advice})
        for method in lsp_capabilities.refreshes(editor):
            self.ask(method)

    def _remember(self, message: Message, frame: bytes) -> bytes:
        """Returns the frame as the current process needs it."""
        params = frames.fields(message.params)
        match message.method:
            case "initialized":
                self._initialized = True
            case "workspace/didChangeConfiguration" | "$/setTrace":
                self._settings[message.method] = frame
            case "workspace/didChangeWorkspaceFolders" if self._hello is not None:
                removed = {folder["uri"] for folder in params["event"]["removed"]}
                kept = [folder for folder in self._hello.get("workspaceFolders") or () if folder["uri"] not in removed]
                self._hello["workspaceFolders"] = kept + params["event"]["added"]
            case "textDocument/didOpen":
                item = params["textDocument"]
                self._documents[item["uri"]] = _Document(item, Text(item.pop("text")))
            case "textDocument/didChange":
                document = self._documents[params["textDocument"]["uri"]]
                document.text = apply_changes(document.text, params["contentChanges"], self._encoding)
                document.item["version"] = params["textDocument"]["version"]
                if _change_kind(self._current) == _WHOLE_TEXT != _change_kind(self._told):
                    return frames.call(message.method, params | {"contentChanges": [{"text": document.text.string}]})
            case "textDocument/didClose":
                self._documents.pop(params["textDocument"]["uri"], None)
            case "notebookDocument/didOpen" | "notebookDocument/didChange":
                self._notebooks.setdefault(params["notebookDocument"]["uri"], []).append(frame)
            case "notebookDocument/didClose":
                self._notebooks.pop(params["notebookDocument"]["uri"], None)
        return frame

    def _note(self, message: Message) -> None:
        match message.method:
            case "client/registerCapability":
                added = frames.fields(message.params)["registrations"]
                self._registrations |= {each["id"]: each["method"] for each in added}
            case "client/unregisterCapability":
                for each in frames.fields(message.params)["unregisterations"]:
                    self._registrations.pop(each["id"], None)
            case "textDocument/publishDiagnostics":
                params = frames.fields(message.params)
                (self._diagnosed.add if params["diagnostics"] else self._diagnosed.discard)(params["uri"])
            case "$/progress":
                params = frames.fields(message.params)
                if (kind := at(params, "value", "kind")) in ("begin", "end"):
                    (self._progress.add if kind == "begin" else self._progress.discard)(params["token"])


def _change_kind(capabilities: Json) -> object:
    sync = capabilities.get("textDocumentSync")
    return sync.get("change") if isinstance(sync, dict) else sync
