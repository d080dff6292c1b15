"""`server`: a language server that tries out its editor. It sends only what the editor declared that it can take."""

import math
import re
from collections.abc import Callable
from typing import Any, Final, NamedTuple

import trio

from gateway.api import Position, RpcError, Text
from gateway_conformance.engine.mirror import Mirror, units
from gateway_conformance.engine.session import dig
from gateway_conformance.live.endpoint import Endpoint, Json
from gateway_conformance.live.outlive_editor import Editor, exit_status
from gateway_conformance.live.pipes import left_in
from gateway_conformance.rules.capabilities import client_capability
from gateway_conformance.rules.registration import opt_in
from gateway_conformance.spec.templates import template
from gateway_conformance.traces.recorder import Recorder

NAME: Final = "gateway-conformance"
COMMAND: Final = "gateway-conformance.edit"
MARK: Final = "«✓😀»"
DONE: Final = "gateway-conformance has sent all that this editor can take"

_OWN_LINE: Final = "😀é漢😀 gateway-conformance\n"
_WIDE: Final = re.compile("[\U00010000-\U0010ffff](?=[ -~]{2})")
_START: Final[Position] = {"line": 0, "character": 0}
_NO_RESPONSE: Final[Json] = {"error": {}}
_NO_FILE: Final = f"**/*.{NAME}"
_OPTIONS: Final[Json] = {
    "DocumentSelector": [{"pattern": _NO_FILE}],
    "FileSystemWatcher": {"globPattern": _NO_FILE},
    "FileOperationFilter": {"pattern": {"glob": _NO_FILE}},
    "DidChangeConfigurationRegistrationOptions": {"section": NAME},
    "ExecuteCommandRegistrationOptions": {"commands": [f"{NAME}.registered"]},
    "NotebookDocumentSyncRegistrationOptions": {"notebookSelector": [{"notebook": NAME}]},
    "TextDocumentContentRegistrationOptions": {"schemes": [NAME]},
    "TextDocumentSyncKind": 2,
    # VS Code keeps one `includeText` for all documents: that of the last registration.
    "TextDocumentSaveRegistrationOptions": {"documentSelector": [{"pattern": _NO_FILE}], "includeText": True},
    "firstTriggerCharacter": "✓",
}
"""Values for the templates of registrations. They match no file of the user's, so the editor works as before."""
_OPTION_OF_ANOTHER: Final = ("textDocument/colorPresentation", "textDocument/rangesFormatting")


class _Insert(NamedTuple):
    """An edit on its way."""

    uri: str
    expected: str
    text: str
    times: int
    """How often its text occurs once it is applied."""
    context: str
    """Its text with the characters on both sides."""


async def serve(editor: Editor, recorder: Recorder, timeout: float, finish: Callable[[], None]) -> int:
    """Returns the exit status that LSP asks of a server."""
    async with trio.open_nursery() as nursery:
        server = _Server(editor, recorder, timeout, nursery)
        ending: tuple[str, int | None] = ("client-eof", None)

        async def await_signal() -> None:
            nonlocal ending
            ending = "signal", await editor.signal()
            nursery.cancel_scope.cancel()

        nursery.start_soon(await_signal)
        nursery.start_soon(server.peer.run)
        await server.peer.until(lambda: server.session.exited, math.inf)
        if server.session.exited:
            ending = "server-exit", None
        with trio.move_on_after(timeout):
            await server.peer.flush()
        nursery.cancel_scope.cancel()
    server.is_over = True
    for data in left_in(editor.incoming):
        server.peer.take(data)
    event, number = ending
    status = exit_status(-number) if number else int(not server.session.exit_was_orderly)
    recorder.event(event, code=number or status)
    finish()
    return status


class _Server:
    def __init__(self, editor: Editor, recorder: Recorder, timeout: float, nursery: trio.Nursery) -> None:
        self.peer = Endpoint(editor.incoming, editor.outgoing, "server", recorder, self._answer)
        self.session = self.peer.session
        self.is_over = False
        self._timeout, self._nursery = timeout, nursery
        self._work = trio.CancelScope()
        self._jobs, self._queue = trio.open_memory_channel[str](math.inf)
        self._insert: _Insert | None = None
        self._is_initialized = self._is_touring = self._is_shut_down = False

    def _answer(self, method: str, params: Any) -> object:
        if method == "initialize":
            self._is_initialized = True
            return {"capabilities": self._capabilities(), "serverInfo": {"name": NAME}}
        if not self._is_initialized:
            raise RpcError(-32002, "send initialize first")
        if self._is_shut_down:
            raise RpcError(-32600, "the server has been shut down")
        match method:
            case "initialized" if not self._is_touring and not self.is_over:
                self._is_touring = True
                self._nursery.start_soon(self._run)
            case "shutdown":
                self._is_shut_down = True
                self._work.cancel()
            case "textDocument/didChange":
                self._judge_insert(only_if_reported=True)
            case "textDocument/hover":
                return {"contents": f"{NAME}: line {params['position']['line'] + 1}"}
            case "textDocument/completion":
                return [{"label": "conformance", "kind": 1}]
            case "textDocument/definition":
                return {"uri": params["textDocument"]["uri"], "range": {"start": _START, "end": _START}}
            case "textDocument/codeAction":
                return self._actions(params["textDocument"]["uri"])
            case "workspace/executeCommand":
                if params["command"] != COMMAND:
                    raise RpcError(-32602, f"the only command is {COMMAND}")
                self._jobs.send_nowait(str(next(iter(params.get("arguments") or self.session.documents), "")))
            case _:
                raise RpcError(-32601, f"{NAME} has no {method}")
        return None

    def _capabilities(self) -> Json:
        offered = [name for name in ("utf-32", "utf-8") if not self.session.omits("general.positionEncodings", name)]
        return {
            "positionEncoding": offered[0] if offered and self.session.client else "utf-16",
            "textDocumentSync": {"openClose": True, "change": 2, "save": {"includeText": True}},
            "hoverProvider": True,
            "completionProvider": {},
            "definitionProvider": True,
            "codeActionProvider": True,
            "executeCommandProvider": {"commands": [COMMAND]},
        }

    def _actions(self, uri: str) -> list[Json]:
        command = {"title": "Try an edit after an emoji", "command": COMMAND, "arguments": [uri]}
        if not self._takes("workspace/applyEdit"):
            return []
        if self.session.lacks("textDocument.codeAction.codeActionLiteralSupport"):
            return [command]
        return [{"title": command["title"], "kind": "quickfix", "command": command}]

    def _takes(self, method: str) -> bool:
        return method in self.session.model.methods and self._declared(client_capability(self.session, method))

    def _declared(self, path: str) -> bool:
        return bool(path) and self.session.client is not None and not self.session.lacks(path)

    async def _request(self, method: str, params: object = None) -> Json:
        """The response; an error if there is none."""
        id = self.peer.ask(method, params)
        if (response := await self.peer.response(id, self._timeout)) is None and not self.peer.ended:
            self.peer.recorder.event("timeout", side="client", id=id)
        return response or _NO_RESPONSE

    async def _run(self) -> None:
        with self._work:
            await self._tour()
            await self.peer.until(lambda: self.session.documents, math.inf)
            for document in list(self.session.documents.values())[:1]:
                await self._tour_of(document)
            if self.session.trace != "off":  # Last, since an editor may send `$/setTrace` after `initialized`.
                self.peer.notify("$/logTrace", {"message": f"{NAME} is tracing 😀"})
            self.peer.notify("window/logMessage", {"type": 3, "message": DONE})
            async for uri in self._queue:
                await self._try_edit(uri)

    async def _tour(self) -> None:
        peer, hello = self.peer, {"type": 3, "message": f"{NAME} is trying out this editor 😀"}
        peer.notify("window/logMessage", hello)
        peer.notify("window/showMessage", hello)
        peer.notify("telemetry/event", {"name": NAME})
        if self._takes("workspace/configuration"):
            await self._request("workspace/configuration", {"items": [{"section": NAME}, {"section": f"{NAME}.more"}]})
        for method, spec in self.session.model.methods.items():
            if spec.sender == "server" and spec.result and spec.params is None and self._takes(method):
                await self._request(method)  # The refreshes, and the workspace folders.
        if self._declared("workspace.textDocumentContent"):
            await self._request("workspace/textDocumentContent/refresh", {"uri": f"{NAME}:/content"})
        create = "window/workDoneProgress/create"
        if self._takes(create) and "error" not in await self._request(create, {"token": NAME}):
            for value in ({"kind": "begin", "title": NAME}, {"kind": "report", "percentage": 50}, {"kind": "end"}):
                peer.notify("$/progress", {"token": NAME, "value": value})
        await self._register_each()
        if self._declared("window.showMessage"):
            peer.ask("window/showMessageRequest", hello)  # The answer may wait for a person.

    async def _register_each(self) -> None:
        """Register each method that the editor lets us, and take it back."""
        model = self.session.model
        for method in dict.fromkeys(spec.registered_as or name for name, spec in model.methods.items()):
            if not (spec := model.registered(method)) or not spec.options or method in _OPTION_OF_ANOTHER:
                continue
            if not self._declared(opt_in(self.session, method)) or (spec.client and not self._declared(spec.client)):
                continue
            named = {"id": f"{NAME} {method}", "method": method}
            registration = named | {"registerOptions": template(model, spec.options, _OPTIONS)}
            response = await self._request("client/registerCapability", {"registrations": [registration]})
            if "error" not in response:
                response = await self._request("client/unregisterCapability", {"unregisterations": [named]})
            if response is _NO_RESPONSE:
                return  # Each of the others would take the whole time-out.

    async def _tour_of(self, document: Mirror) -> None:
        if self._declared("textDocument.publishDiagnostics"):
            note = {"range": {"start": _START, "end": _START}, "severity": 3, "source": NAME, "message": "checked"}
            self.peer.notify("textDocument/publishDiagnostics", {"uri": document.uri, "diagnostics": [note]})
        if self._takes("window/showDocument"):
            await self._request("window/showDocument", {"uri": document.uri, "takeFocus": False})
        for text in reversed(await self._try_edit(document.uri)):  # Nobody asked for these edits.
            await self._remove(document, text)

    async def _try_edit(self, uri: str) -> list[str]:
        """Insert a mark after an emoji, on a line of our own if the document has none. Returns what went in."""
        if not self._takes("workspace/applyEdit") or not (document := self.session.document(uri)):
            return []
        inserted = []
        if not _WIDE.search(document.text) and await self._insert_at(document, 0, _OWN_LINE):
            inserted.append(_OWN_LINE)
        if (wide := _WIDE.search(document.text)) and await self._insert_at(document, wide.end(), MARK):
            inserted.append(MARK)
        return inserted

    async def _insert_at(self, document: Mirror, offset: int, text: str) -> bool:
        before, after, core = document.text[:offset], document.text[offset:], text.strip()
        context = before[-2:] + text + after[:2]
        self._insert = _Insert(document.uri, before + text + after, core, document.text.count(core) + 1, context)
        if await self._edit(document, offset, offset, text):
            await self.peer.until(lambda: self._insert is None, self._timeout)
            if not self.peer.ended:
                self._judge_insert(only_if_reported=False)
        self._insert = None
        return document.text.count(core) > (before + after).count(core)

    def _judge_insert(self, *, only_if_reported: bool) -> None:
        if (insert := self._insert) and (document := self.session.document(insert.uri)):
            text = document.text
            if only_if_reported and text.count(insert.text) < insert.times:
                return
            # Someone may be typing elsewhere, so it is enough that the insert has the right neighbours.
            is_right = text.count(insert.text) == insert.times and insert.context in text
            self.peer.recorder.event("expected-text", uri=insert.uri, text=text if is_right else insert.expected)
        self._insert = None

    async def _remove(self, document: Mirror, text: str) -> None:
        pattern = re.escape(text.strip()) + r"(\r\n|\r|\n)" * text.endswith("\n")
        changed_at = document.changed_at
        if (found := re.search(pattern, document.text)) and await self._edit(document, *found.span(), ""):
            await self.peer.until(lambda: document.changed_at > changed_at, self._timeout)

    async def _edit(self, document: Mirror, start: int, end: int, new_text: str) -> bool:
        def position(offset: int) -> Position:
            lines = Text(document.text[:offset]).lines
            return {"line": len(lines) - 1, "character": units(lines[-1], document.encoding)}

        edits = [{"range": {"start": position(start), "end": position(end)}, "newText": new_text}]
        edit: Json = {"changes": {document.uri: edits}}
        if self._declared("workspace.workspaceEdit.documentChanges"):
            named = {"uri": document.uri, "version": document.version}
            edit = {"documentChanges": [{"textDocument": named, "edits": edits}]}
        return dig(await self._request("workspace/applyEdit", {"label": NAME, "edit": edit}), "result.applied") is True
