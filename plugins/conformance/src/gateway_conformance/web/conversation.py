"""One run of a server, with a person as its client. What they write is sent as they wrote it, right or wrong.

The recorder's session is the one record of what is open and what is pending, so a message sent by hand counts too.
"""

import itertools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final

import trio

from gateway.api import Child, GatewayError, LanguageServer, Pipes, Position, Range, path_to_uri
from gateway_conformance.engine.findings import Entry, Finding
from gateway_conformance.engine.mirror import CODECS, Mirror, column, identity, line_end, units
from gateway_conformance.engine.session import Call, dig
from gateway_conformance.live.pipes import Unframed, left_in
from gateway_conformance.rules.capabilities import server_capability, serves
from gateway_conformance.spec import templates
from gateway_conformance.traces import frames
from gateway_conformance.traces.recorder import Recorder

_PATIENCE: Final = 3
"""Seconds for each step of an orderly end."""
_FULL_SYNC: Final = 1


class Conversation:
    def __init__(
        self, server: LanguageServer, root: Path, child: Child, recorder: Recorder, changed: Callable[[], None]
    ) -> None:
        self.session = recorder.checker.session
        self.answers_itself = self.is_stopping = False
        self.last_line = 0
        self._server, self._root, self._child, self._recorder, self._changed = server, root, child, recorder, changed
        self._pipes = Pipes(child.stdout, child.stdin, Unframed())
        self._ids = itertools.count(1)
        self._owes_initialized = self._owes_exit = False
        self._life = trio.CancelScope()
        recorder.listeners.append(self._hear)

    def _hear(self, entry: Entry, line: bytes, findings: list[Finding]) -> None:
        self.last_line = entry.line

    async def run(self) -> str:
        """Returns how the server ended."""
        code = None
        try:
            with self._life:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._pipes.pump)
                    nursery.start_soon(self._listen)
                    code = await self._child.wait()
                    nursery.cancel_scope.cancel()
        finally:
            for data in left_in(self._child.stdout):
                self._recorder.feed("server", data)
            self._recorder.event("closed" if code is None else "server-exit", code=code)
        if code is None:
            return "was ended"
        return await self._child.ending() if code else "exited with status 0"

    async def _listen(self) -> None:
        while isinstance(data := await self._pipes.receive(), bytes):
            self._recorder.feed("server", data)
            self.react()

    def react(self) -> None:
        """Say what is due without being asked."""
        session = self.session
        if self._owes_initialized and session.ready and not session.initialized:
            self._owes_initialized = False
            self.notify("initialized", {})
        for call in [*session.pending["server"].values()] if self.answers_itself or self.is_stopping else []:
            key, value = self.usual_answer(call)
            self.answer(call.line, key, json.dumps(value))
        if self._owes_exit and not any(call.method == "shutdown" for call in session.pending["client"].values()):
            self._owes_exit = False
            self.send("exit", "", is_request=False)
            self._life.relative_deadline = _PATIENCE
        self._changed()

    def stop(self) -> None:
        """In order, if the server is up and this is the first time of asking; else at once."""
        if self.is_stopping or self.session.exited or not self.session.ready:
            self._life.cancel()
            return
        self.is_stopping = self._owes_exit = True
        self._life.relative_deadline = _PATIENCE
        if not self.session.shutdown:
            self.send("shutdown", "", is_request=True)
        self.react()

    def initialize(self, params: str) -> None:
        self.send("initialize", params, is_request=True)
        self._owes_initialized = True

    def send(self, method: str, params: str, *, is_request: bool) -> None:
        """`params` is JSON text; without any, the message has none."""
        value = _checked(params) if params.strip() else None
        members = {"id": str(next(self._ids))} if is_request else {}
        self._write(members | {"method": json.dumps(method)} | ({"params": value} if value else {}))

    def notify(self, method: str, params: object) -> None:
        self.send(method, json.dumps(params), is_request=False)

    def answer(self, line: int, key: str, value: str) -> None:
        if not (call := next((call for call in self.session.pending["server"].values() if call.line == line), None)):
            raise GatewayError(f"the request on line {line} has been answered")
        self._write({"id": json.dumps(call.id), key: _checked(value)})

    def _write(self, members: dict[str, str]) -> None:
        body = "".join(f',"{key}":{value}' for key, value in members.items())
        frame = frames.wrapped(f'{{"jsonrpc":"2.0"{body}}}'.encode(errors="backslashreplace"))
        self._pipes.send(frame)
        self._recorder.frame("client", frame)

    def usual_answer(self, call: Call) -> tuple[str, Any]:
        """`result` or `error`, and its value."""
        method = self.session.model.methods.get(call.method)
        if method is None or method.result is None:
            return "error", {"code": -32601, "message": f"this client has no {call.method}"}
        if call.method == "workspace/configuration" and call.sound:
            settings, sections = dict(self._server.settings), [item.get("section") for item in call.params["items"]]
            return "result", [dig(settings, section) if section else settings or None for section in sections]
        if call.method == "workspace/workspaceFolders":
            return "result", templates.folders(self._root)
        if call.method == "window/showMessageRequest":
            return "result", None
        return "result", templates.template(self.session.model, method.result, {})

    def offers(self, method: str) -> bool:
        """Whether the server has declared a method, or need not."""
        return not server_capability(self.session, method) or serves(self.session, method)

    def document(self, uri: str) -> Mirror:
        if document := self.session.document(uri):
            return document
        if identity(uri) in self.session.opened:
            raise GatewayError(f"{uri} is open, but cannot be edited, for changes to it are not followed")
        raise GatewayError(f"{uri} is not open")

    def open(self, path: Path, language: str, text: str) -> str:
        if identity(uri := path_to_uri(path)) not in self.session.opened:
            item = {"uri": uri, "languageId": language, "version": 1, "text": text}
            self.notify("textDocument/didOpen", {"textDocument": item})
        return self.document(uri).uri

    def change(self, uri: str, version: int, span: Range, text: str) -> None:
        """`span` is in UTF-16 and `text` has LF, as a browser has them. The document keeps its own line ends."""
        document = self.document(uri)
        if version != document.version:
            raise GatewayError("the document has changed elsewhere, so this edit was not sent")
        span = self.converted(document, span)
        change: dict[str, Any] = {"range": span, "text": text.replace("\n", line_end(document.lines[0]))}
        sync = dig(self.session.server, "textDocumentSync")
        if _FULL_SYNC in (sync, dig(sync, "change")):
            draft = Mirror(uri, version, document.text, document.encoding, 0)
            draft.apply(change)
            change = {"text": draft.text}
        named = {"uri": document.uri, "version": version + 1}
        self.notify("textDocument/didChange", {"textDocument": named, "contentChanges": [change]})

    def converted(self, document: Mirror, span: Range) -> Range:
        """From UTF-16 to the encoding that was agreed."""
        encoding = self.session.encoding if self.session.encoding in CODECS else "utf-16"

        def position(given: Position) -> Position:
            line = document.line(given["line"])
            before = line[: column(line, given["character"], "utf-16")[0]]
            return {"line": given["line"], "character": units(before, encoding)}

        return {"start": position(span["start"]), "end": position(span["end"])}


def _checked(text: str) -> str:
    try:
        frames.leniently(text.encode(errors="backslashreplace"))
    except (ValueError, RecursionError) as error:
        raise GatewayError(f"nothing was sent, for this is not JSON: {error}") from None
    return text.strip()
