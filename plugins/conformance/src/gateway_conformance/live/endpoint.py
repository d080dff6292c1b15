"""Our end of a conversation with a peer that may break every rule. All bytes, both ways, go through a recorder."""

import itertools
import json
from collections.abc import Callable
from typing import Any, Final

import msgspec
import trio

from gateway.api import Pipes, RpcError
from gateway_conformance.engine.findings import OTHER, Entry, Finding, Side
from gateway_conformance.engine.session import is_id
from gateway_conformance.live.pipes import Unframed
from gateway_conformance.traces import frames
from gateway_conformance.traces.recorder import Recorder

Json = dict[str, Any]

_INVALID_PARAMS: Final = -32602


class Endpoint:
    """`answer(method, params)` serves the peer's requests and notifications, and may raise `RpcError`."""

    def __init__(
        self, incoming: int, outgoing: int, we_are: Side, recorder: Recorder, answer: Callable[[str, Any], object]
    ) -> None:
        self.recorder, self.session = recorder, recorder.checker.session
        self.ended = False
        """Whether the peer has closed its output."""
        self._heard = 0
        self._pipes = Pipes(incoming, outgoing, Unframed())
        self._we, self._answer = we_are, answer
        self._ids = itertools.count(1)
        self._responses: dict[object, Json | None] = {}
        self._news = trio.Event()
        self._inbox: list[Any] = []
        recorder.listeners.append(self._hear)

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._pipes.pump)
            while isinstance(data := await self._pipes.receive(), bytes):
                self.take(data)
            self.ended = True
            self._wake()

    def take(self, data: bytes) -> None:
        for piece in self.recorder.split(OTHER[self._we], data):
            self.recorder.frame(OTHER[self._we], piece)
            while self._inbox:
                self._dispatch(self._inbox.pop(0))
        self._wake()

    def _hear(self, entry: Entry, line: bytes, findings: list[Finding]) -> None:
        if entry.sender == OTHER[self._we]:
            self._inbox += entry.message if type(entry.message) is list else [entry.message]

    def _dispatch(self, message: Any) -> None:
        if type(message) is not dict:
            return
        self._heard += 1
        id = message.get("id")
        if type(method := message.get("method")) is not str:
            if is_id(id) and self._responses.get(id, {}) is None:
                self._responses[id] = message
            return
        try:
            outcome = {"result": self._answer(method, message.get("params"))}
        except RpcError as error:
            outcome = {"error": {"code": error.code, "message": error.message}}
        except (KeyError, TypeError, AttributeError) as error:
            outcome = {"error": {"code": _INVALID_PARAMS, "message": f"unusable params: {error!r}"}}
        if is_id(id):
            self.send({"id": id, **outcome})

    def _wake(self) -> None:
        self._news.set()
        self._news = trio.Event()

    def send(self, message: Json, header: bytes = b"") -> None:
        """`header` is more fields, each with its line end."""
        message = {"jsonrpc": "2.0", **message}
        try:
            body = msgspec.json.encode(message)
        except UnicodeEncodeError:  # We hand back what the peer sent, lone surrogates too.
            body = json.dumps(message).encode()
        frame = frames.wrapped(body).replace(b"\r\n", b"\r\n" + header, 1)
        self._pipes.send(frame)
        self.recorder.frame(self._we, frame)

    def notify(self, method: str, params: object = None) -> None:
        self.send({"method": method} | ({} if params is None else {"params": params}))

    def ask(self, method: str, params: object = None, *, id: str = "", header: bytes = b"") -> int | str:
        """Send a request, and return its id."""
        name = id or next(self._ids)
        self._responses[name] = None
        self.send({"id": name, "method": method} | ({} if params is None else {"params": params}), header)
        return name

    def is_answered(self, id: int | str) -> bool:
        return self._responses[id] is not None

    async def response(self, id: int | str, seconds: float) -> Json | None:
        """The response to a request; None if the peer ends, or the time runs out."""
        await self.until(lambda: self.is_answered(id), seconds)
        return self._responses.pop(id)

    async def until(self, holds: Callable[[], object], seconds: float) -> bool:
        """Wait for something that the peer's messages make true, but not past its end."""
        with trio.move_on_after(seconds):
            while not holds() and not self.ended:
                await self._news.wait()
        return bool(holds())

    async def speaks(self, seconds: float) -> bool:
        """Wait for the peer's next message."""
        heard = self._heard
        return await self.until(lambda: self._heard > heard, seconds)

    async def flush(self) -> None:
        await self._pipes.flush()
