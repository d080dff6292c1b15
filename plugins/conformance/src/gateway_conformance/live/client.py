"""One run of a server under `test`, and the client that it meets there."""

import contextlib
import math
import os
import re
from collections import Counter
from collections.abc import AsyncIterator
from typing import Any, Final

import msgspec
import trio

from gateway.api import Child, Position, RpcError, Text, path_to_uri, spawn
from gateway_conformance.engine.mirror import CODECS, line_end, units
from gateway_conformance.engine.session import dig
from gateway_conformance.live.endpoint import Endpoint, Json
from gateway_conformance.live.pipes import left_in
from gateway_conformance.live.samples import Subject
from gateway_conformance.rules.capabilities import server_capability, serves
from gateway_conformance.traces.recorder import Recorder

_WIDE: Final = re.compile("[\U00010000-\U0010ffff]")
_NAME: Final = re.compile(r"[A-Za-z_]\w*", re.A)
LINGER: Final = 0.2


class Stopped(Exception):
    """The server has hung or died, or cannot be initialized. The message says which."""


class Layout(msgspec.Struct):
    """A text, and where in it to ask. With `has_twin`, the next line is the same but for emoji before the name."""

    lines: list[str]
    line: int = 0
    column: int = 0
    name: str = ""
    has_twin: bool = False

    @classmethod
    def of(cls, text: str) -> "Layout":
        """Ask about a name that occurs twice: after an emoji if there is one, or else the last."""
        lines = Text(text).lines
        counts = Counter(_NAME.findall(text))
        for index, line in enumerate(lines):
            if wide := _WIDE.search(line):
                names = [name for name in _NAME.finditer(line, wide.end()) if counts[name[0]] > 1]
                if names:
                    twin = re.sub(r"[^\x00-\x7f]", "x", line) + ("" if line[-1] in "\r\n" else line_end(lines[0]))
                    return cls([*lines[:index], twin, *lines[index:]], index, names[0].start(), names[0][0], True)
        for index, line in reversed([*enumerate(lines)]):
            for name in _NAME.finditer(line):
                if counts[name[0]] > 1:
                    return cls(lines, index, name.start(), name[0])
        return cls(lines)


class Client:
    def __init__(self, subject: Subject, child: Child, recorder: Recorder) -> None:
        self.subject, self._child = subject, child
        self.peer = Endpoint(child.stdout, child.stdin, "client", recorder, self._answer)
        self.session = self.peer.session
        self.uri = path_to_uri(subject.file)
        self.named = {"textDocument": {"uri": self.uri}}
        self.folders = [{"uri": path_to_uri(subject.root), "name": subject.root.name}]
        self.layout = Layout.of(subject.text)
        self.info: Any = None
        self.code: int | None = None
        self._version = 0

    def _answer(self, method: str, params: Any) -> object:
        match method:
            case "workspace/configuration":
                return [None] * len(params["items"])
            case "workspace/workspaceFolders":
                return self.folders
            case "workspace/applyEdit":
                return {"applied": False, "failureReason": "this client changes nothing"}
            case "window/showDocument":
                return {"success": False}
        if method not in self.session.model.methods:
            raise RpcError(-32601, f"this client has no {method}")
        return None

    def serves(self, method: str) -> bool:
        session = self.session
        if method not in session.model.methods:
            return False
        return serves(session, method) if server_capability(session, method) else method in session.ever_registered

    def at(self, line: int, column: int) -> Position:
        encoding = self.session.encoding if self.session.encoding in CODECS else "utf-16"
        return {"line": line, "character": units(self.layout.lines[line][:column], encoding)}

    async def request(self, method: str, params: object = None) -> Any:
        """The result; None for an error."""
        return (await self.response(self.peer.ask(method, params), method)).get("result")

    async def response(self, id: int | str, method: str, seconds: float = math.inf) -> Json:
        if (response := await self.peer.response(id, min(seconds, self.subject.timeout))) is not None:
            return response
        recorder = self.peer.recorder
        recorder.flush()
        if not (call := self.session.pending["client"].get(id)) or call.given_up:
            raise Stopped(f"the response to {method} could not be read")
        if self.peer.ended:
            recorder.event("died", side="server", id=id, how=await self._child.ending())
            raise Stopped(f"the server ended during {method}")
        recorder.event("timeout", side="server", id=id)
        raise Stopped(f"the server did not answer {method}")

    async def initialize(self, capabilities: Json) -> None:
        params = {
            "processId": os.getpid(),
            "clientInfo": {"name": "gateway-conformance"},
            "rootUri": self.folders[0]["uri"],
            "capabilities": capabilities,
        }
        if dig(capabilities, "workspace.workspaceFolders"):
            params |= {"workspaceFolders": self.folders, "workDoneToken": "initialize"}
        if self.subject.options is not None:
            params["initializationOptions"] = self.subject.options
        response = await self.response(self.peer.ask("initialize", params), "initialize")
        if not self.session.ready:
            raise Stopped(f"the server refused initialize: {dig(response, 'error.message')}")
        self.info = dig(response, "result.serverInfo")
        self.peer.notify("initialized", {})

    def open(self) -> None:
        self._version += 1
        item = {"uri": self.uri, "languageId": self.subject.language, "version": self._version}
        self.tell("textDocument/didOpen", {"textDocument": item | {"text": "".join(self.layout.lines)}})

    def insert(self, line: int, column: int, text: str) -> bool:
        """Type into the document, if the server follows changes."""
        if not (self.serves("textDocument/didChange") and self.session.documents):
            return False
        position, lines, sync = self.at(line, column), self.layout.lines, dig(self.session.server, "textDocumentSync")
        lines[line] = lines[line][:column] + text + lines[line][column:]
        change: Json = {"range": {"start": position, "end": position}, "text": text}
        if 2 not in (sync, dig(sync, "change")):
            change = {"text": "".join(lines)}
        self._version += 1
        named = {"uri": self.uri, "version": self._version}
        self.peer.notify("textDocument/didChange", {"textDocument": named, "contentChanges": [change]})
        return True

    def tell(self, method: str, params: Json) -> None:
        """Send a notification, if the server wants it."""
        if self.serves(method):
            self.peer.notify(method, params)

    async def exit(self) -> None:
        """Send `exit`, and wait for the process with its input still open."""
        self.peer.notify("exit")
        with trio.move_on_after(self.subject.timeout):
            self.code = await self._child.wait()
        if self.code is None:
            self.peer.recorder.event("timeout", side="server")

    async def leave(self) -> None:
        await self.request("shutdown")
        # A server that ends right after its response must be seen to end before `exit`, not after it.
        if not await self.peer.until(lambda: self.peer.ended, LINGER):
            await self.exit()

    async def end(self) -> None:
        if self.code is None and self.peer.ended:
            with trio.move_on_after(1):
                self.code = await self._child.wait()
        for data in left_in(self._child.stdout):
            self.peer.take(data)
        self.peer.recorder.event("closed" if self.code is None else "server-exit", code=self.code)


@contextlib.asynccontextmanager
async def started(subject: Subject, recorder: Recorder) -> AsyncIterator[Client]:
    """Run the server for the length of the block, and then end its trace."""
    stopped = None
    async with spawn(subject.command) as child:
        client = Client(subject, child, recorder)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(client.peer.run)
            try:
                yield client
            except Stopped as error:
                stopped = error
            nursery.cancel_scope.cancel()
        await client.end()
    if stopped:
        raise stopped
