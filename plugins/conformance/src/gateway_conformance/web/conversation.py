"""One run of a server, with a person as its client. What they write is sent as they wrote it, right or wrong.

The recorder's session is the one record of what is open and what is pending, so a message sent by hand counts too.
A draft follows the text that such a message gives its document.
"""

import itertools
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final

import trio

from gateway.api import Child, GatewayError, LanguageServer, Pipes, Position, Range
from gateway_conformance.engine.findings import Entry, Finding
from gateway_conformance.engine.mirror import CODECS, Mirror, column, identity, units
from gateway_conformance.engine.session import Call, dig
from gateway_conformance.live.pipes import Unframed, left_in
from gateway_conformance.rules.capabilities import server_capability, serves
from gateway_conformance.spec import templates
from gateway_conformance.traces import frames
from gateway_conformance.traces.recorder import Recorder
from gateway_conformance.web.drafts import Draft, Drafts
from gateway_conformance.web.problems import PULL, Problems

_PATIENCE: Final = 3
"""Seconds for each step of an orderly end."""
_FULL_SYNC: Final = 1
_GIVE_A_TEXT: Final = ("textDocument/didOpen", "textDocument/didChange")
_STDERR_SECONDS: Final = 0.2


class Conversation:
    def __init__(
        self,
        server: LanguageServer,
        root: Path,
        child: Child,
        recorder: Recorder,
        drafts: Drafts,
        changed: Callable[[], None],
    ) -> None:
        self.session = recorder.checker.session
        self.problems = Problems(self.session)
        self.answers_itself = self._is_stopping = False
        self.refusal = ""
        """What the server said when it last refused `initialize`."""
        self._server, self._root, self._child, self._recorder = server, root, child, recorder
        self._drafts, self._changed = drafts, changed
        self._pipes = Pipes(child.stdout, child.stdin, Unframed())
        self._ids = itertools.count(1)
        self._last_line = 0
        self._initialize_id: object = None
        self._owes_initialized = self._owes_exit = False
        self._life = trio.CancelScope()
        recorder.listeners.append(self._hear)

    @property
    def stage(self) -> str:
        if self._is_stopping or self.session.ready:
            return "stopping" if self._is_stopping else "initialized"
        return "initializing" if self.session.hello is not None else "refused" if self.refusal else "started"

    def _hear(self, entry: Entry, line: bytes, findings: list[Finding]) -> None:
        self._last_line, message = entry.line, entry.message
        self.problems.hear(entry)
        if entry.sender == "client" and dig(message, "method") == "initialize":
            self._initialize_id, self.refusal = dig(message, "id"), ""
        elif entry.sender == "server" and dig(message, "error") and dig(message, "id") == self._initialize_id:
            self.refusal = str(dig(message, "error.message") or dig(message, "error"))
        elif dig(message, "method") in _GIVE_A_TEXT:
            named = dig(message, "params.textDocument")
            if document := self.session.document(dig(named, "uri")):
                self._drafts.put(document.uri, document.text, str(named.get("languageId", "")))

    async def run(self) -> str:
        """Returns how the server ended."""
        code = None
        try:
            with self._life:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._pipes.pump)
                    nursery.start_soon(self._listen)
                    nursery.start_soon(self._follow_stderr)
                    code = await self._child.wait()
                    nursery.cancel_scope.cancel()
        finally:
            for data in left_in(self._child.stdout):
                self._recorder.feed("server", data)
            self._recorder.event("closed" if code is None else "server-exit", code=code)
        return "was ended" if code is None else (await self._child.ending()).partition(";")[0]

    async def _follow_stderr(self) -> None:
        told = ""
        while True:
            await trio.sleep(_STDERR_SECONDS)
            if told != (told := self._child.stderr):
                self._changed()

    async def _listen(self) -> None:
        while isinstance(data := await self._pipes.receive(), bytes):
            self._recorder.feed("server", data)
            self.react()

    def react(self) -> None:
        """Send what is due without the user's asking: `initialized`, routine answers, pulls and `exit`."""
        session = self.session
        if self._owes_initialized and session.ready and not session.initialized:
            self._owes_initialized = False
            self.notify("initialized", {})
            for draft in self._drafts:
                self.open(draft)
        for call in [*session.pending["server"].values()]:
            if self.answers_itself or self._is_stopping or _leaves_no_choice(call):
                key, value = self.usual_answer(call)
                self.answer(call.line, key, json.dumps(value))
        for params in self.problems.due():
            self.send(PULL, json.dumps(params), is_request=True)
        if self._owes_exit and not any(call.method == "shutdown" for call in session.pending["client"].values()):
            self._owes_exit = False
            self.send("exit", "", is_request=False)
            self._life.relative_deadline = _PATIENCE
        self._changed()

    def stop(self, *, kills: bool) -> None:
        """End the server: with `shutdown` and `exit` if it is up, and else by killing it."""
        if kills or self.session.exited or not self.session.ready:
            self._life.cancel()
        elif not self._is_stopping:
            self._is_stopping = self._owes_exit = True
            self._life.relative_deadline = _PATIENCE
            if not self.session.shutdown:
                self.send("shutdown", "", is_request=True)

    def initialize(self, params: str) -> int:
        if self.session.hello is not None:
            raise GatewayError("nothing was sent, for initialize has been: to send another, write it as a message")
        line, self._owes_initialized = self.send("initialize", params, is_request=True), True
        return line

    def send(self, method: str, params: str, *, is_request: bool) -> int:
        """`params` is JSON text; without any, the message has none. Returns its line in the trace."""
        value = _checked(params) if params.strip() else None
        members = {"id": str(next(self._ids))} if is_request else {}
        return self._write(members | {"method": json.dumps(method)} | ({"params": value} if value else {}))

    def notify(self, method: str, params: object) -> None:
        self.send(method, json.dumps(params), is_request=False)

    def answer(self, line: int, key: str, value: str) -> int:
        if not (call := next((call for call in self.session.pending["server"].values() if call.line == line), None)):
            raise GatewayError(f"the request on line {line} has been answered")
        return self._write({"id": json.dumps(call.id), key: _checked(value)})

    def _write(self, members: dict[str, str]) -> int:
        body = "".join(f',"{key}":{value}' for key, value in members.items())
        frame = frames.wrapped(f'{{"jsonrpc":"2.0"{body}}}'.encode(errors="backslashreplace"))
        self._pipes.send(frame)
        self._recorder.frame("client", frame)
        return self._last_line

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

    def open(self, draft: Draft) -> None:
        if identity(draft.uri) not in self.session.opened:
            item = {"uri": draft.uri, "languageId": draft.language, "version": 1, "text": draft.text}
            self.notify("textDocument/didOpen", {"textDocument": item})

    def close(self, draft: Draft) -> None:
        if identity(draft.uri) in self.session.opened:
            self.notify("textDocument/didClose", {"textDocument": {"uri": draft.uri}})

    def change(self, draft: Draft, span: Range, text: str) -> None:
        """Tell of an edit that the draft has had. If the server's text is not known, open the document anew."""
        if (document := self.session.document(draft.uri)) is None:
            self.close(draft)
            self.open(draft)
            return
        sync = dig(self.session.server, "textDocumentSync")
        is_whole = _FULL_SYNC in (sync, dig(sync, "change")) or not document.agreed
        change = {"text": draft.text} if is_whole else {"range": self.converted(document, span), "text": text}
        named = {"uri": document.uri, "version": document.version + 1}
        self.notify("textDocument/didChange", {"textDocument": named, "contentChanges": [change]})

    def converted(self, document: Mirror, span: Range) -> Range:
        """A range in UTF-16, converted to the encoding that was agreed."""
        encoding = self.session.encoding if self.session.encoding in CODECS else "utf-16"

        def position(given: Position) -> Position:
            line = document.line(given["line"])
            before = line[: column(line, given["character"], "utf-16")[0]]
            return {"line": given["line"], "character": units(before, encoding)}

        return {"start": position(span["start"]), "end": position(span["end"])}


def _leaves_no_choice(call: Call) -> bool:
    """A server may ask for a refresh or a progress token after every change, and null is the only answer."""
    return call.method == "window/workDoneProgress/create" or bool(re.fullmatch(r"workspace/\w+/refresh", call.method))


def _checked(text: str) -> str:
    try:
        frames.leniently(text.encode(errors="backslashreplace"))
    except (ValueError, RecursionError) as error:
        raise GatewayError(f"nothing was sent, for this is not JSON: {error}") from None
    return text.strip()
