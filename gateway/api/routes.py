"""What a plugin serves on the port."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Protocol

import msgspec


class HttpRequest(msgspec.Struct, frozen=True):
    method: str
    path: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    """The headers, with their names in lower case. The token is neither here nor in `query`."""
    body: bytes = b""


class HttpResponse(msgspec.Struct, frozen=True):
    body: bytes | str = b""
    status: int = 200
    content_type: str = "text/plain; charset=utf-8"
    headers: Mapping[str, str] = {}


class WebSocket(Protocol):
    async def receive(self) -> str | None:
        """The next message; None once the other side has gone."""

    async def send(self, message: str) -> None:
        """Send a message. This waits while the other side is slow to read."""


class Route(msgspec.Struct, frozen=True):
    """An HTTP route. A path that ends in `/` also serves all under it."""

    path: str
    function: Callable[[HttpRequest], Awaitable[HttpResponse]]


class WebSocketRoute(msgspec.Struct, frozen=True):
    path: str
    function: Callable[[HttpRequest, WebSocket], Awaitable[None]]
