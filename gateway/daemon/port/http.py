"""One HTTP/1.1 connection, on h11. All that is read is bounded in size and in time, and so is each write."""

import contextlib
from collections.abc import Mapping
from http import HTTPStatus
from typing import Final
from urllib.parse import parse_qsl, unquote

import h11
import trio

from gateway.api.routes import HttpRequest, HttpResponse
from gateway.protocol.framing import MAX_MESSAGE

MAX_HEAD: Final = 64 << 10
_TRANSFER_SECONDS: Final = 60
_DRAIN_SECONDS: Final = 1
_CHUNK: Final = 1 << 16
_PHRASES: Final = {status.value: status.phrase for status in HTTPStatus}

# An address may hold the token, so no page that we serve may pass its own on, or be kept.
_ALWAYS: Final = {"cache-control": "no-store", "referrer-policy": "no-referrer", "x-content-type-options": "nosniff"}


class Refusal(Exception):
    """Ends a request, and its connection, with a status."""

    def __init__(self, status: int, reason: str) -> None:
        self.response = HttpResponse(f"{reason}\n", status)


class HttpConnection:
    def __init__(self, stream: trio.SocketStream) -> None:
        self.stream = stream
        self.headers: Mapping[str, str] = {}
        """Added to the response to the current request."""
        self._h11 = h11.Connection(h11.SERVER, MAX_HEAD - 1)  # Its limit is on an unfinished head.
        self._head: h11.Request | None = None

    async def next_request(self) -> HttpRequest | None:
        """The next request, without its body; None if there will be none."""
        if self._h11.states == {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
            self._h11.start_next_cycle()
        self.headers, self._head = {}, None
        if self._h11.our_state is not h11.IDLE or not isinstance(head := await self._event(), h11.Request):
            return None
        self._head = head
        values: dict[str, list[str]] = {}
        for name, value in head.headers:
            values.setdefault(name.decode(), []).append(value.decode("latin-1"))
        path, _, query = head.target.decode().partition("?")
        fields = dict(parse_qsl(query, keep_blank_values=True, errors="surrogateescape"))
        headers = {name: ", ".join(each) for name, each in values.items()}
        return HttpRequest(head.method.decode(), unquote(path), fields, headers)

    async def body(self, request: HttpRequest) -> bytes:
        too_large = Refusal(413, f"The body is over the limit of {MAX_MESSAGE >> 20} MiB.")
        if int(request.headers.get("content-length", 0)) > MAX_MESSAGE:
            raise too_large
        if self._h11.they_are_waiting_for_100_continue:
            await self._send(h11.InformationalResponse(status_code=100, headers=[]))
        body = bytearray()
        with trio.fail_after(_TRANSFER_SECONDS):
            while isinstance(event := await self._event(), h11.Data):
                body += event.data
                if len(body) > MAX_MESSAGE:
                    raise too_large
        return bytes(body)

    def handshake(self) -> tuple[bytes, bytes]:
        """The current request again, without its secrets, and all that came after it: for a WebSocket to read."""
        assert self._head is not None
        headers = [b"%b: %b\r\n" % header for header in self._head.headers if header[0] != b"authorization"]
        return b"%b / HTTP/1.1\r\n%b\r\n" % (self._head.method, b"".join(headers)), self._h11.trailing_data[0]

    @property
    def can_respond(self) -> bool:
        return self._h11.our_state in (h11.IDLE, h11.SEND_RESPONSE)

    async def respond(self, response: HttpResponse) -> None:
        body = response.body.encode(errors="replace") if isinstance(response.body, str) else response.body
        described = {"content-type": response.content_type} if body else {}
        if response.status != HTTPStatus.NO_CONTENT:
            described["content-length"] = str(len(body))
        head = self._response(response.status, {**described, **response.headers})
        wanted = body and not (self._head and self._head.method == b"HEAD")
        await self._send(head, *([h11.Data(body)] if wanted else []), h11.EndOfMessage())

    async def refuse(self, response: HttpResponse) -> None:
        """Respond and hang up. To close while their bytes are unread would reset the connection, and lose ours."""
        headers = {**response.headers, "connection": "close"}
        await self.respond(HttpResponse(response.body, response.status, response.content_type, headers))
        await self.stream.send_eof()
        with trio.move_on_after(_DRAIN_SECONDS):
            while await self.stream.receive_some(_CHUNK):
                pass

    async def begin(self, headers: Mapping[str, str]) -> None:
        """Start a response of unknown length."""
        await self._send(self._response(200, headers))

    async def write(self, data: bytes) -> None:
        await self._send(h11.Data(data))

    async def end(self) -> None:
        await self._send(h11.EndOfMessage())

    async def until_gone(self) -> None:
        """Return when the other side hangs up. A request that it sends ahead is kept for its turn."""
        ahead = 0
        with contextlib.suppress(trio.BrokenResourceError):
            while data := await self.stream.receive_some(MAX_HEAD):
                self._h11.receive_data(data)
                if (ahead := ahead + len(data)) > MAX_HEAD:
                    await trio.sleep_forever()

    def _response(self, status: int, headers: Mapping[str, str]) -> h11.Response:
        merged = {**_ALWAYS, **self.headers, **{name.lower(): value for name, value in headers.items()}}
        encoded = [(name.encode(), value.encode("latin-1")) for name, value in merged.items()]
        return h11.Response(status_code=status, headers=encoded, reason=_PHRASES.get(status, ""))

    async def _event(self) -> object:
        try:
            while (event := self._h11.next_event()) is h11.NEED_DATA:
                room = MAX_HEAD - len(self._h11.trailing_data[0])
                self._h11.receive_data(await self.stream.receive_some(room))
        except h11.RemoteProtocolError as error:  # Its text quotes the request, which may hold the token.
            raise Refusal(
                error.error_status_hint, f"Send HTTP/1.1, with a head of at most {MAX_HEAD >> 10} KiB."
            ) from None
        return event

    async def _send(self, *events: h11.Event) -> None:
        with trio.fail_after(_TRANSFER_SECONDS):
            await self.stream.send_all(b"".join(self._h11.send(event) or b"" for event in events))
