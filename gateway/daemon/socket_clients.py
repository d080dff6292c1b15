"""What a client of the user's socket says first, and what we tell its forwarder on the side.

A connection begins with one line of JSON each way, the hello and its answer; MCP or LSP follows. Releases may add keys
to those two lines but never change one: a forwarder and a daemon of different versions must understand each other.
Notifications whose method starts with `gateway/` are for the forwarder alone.
"""

import json
from pathlib import Path
from typing import Final, Literal

import msgspec
import trio

from gateway.daemon.core import Gateway
from gateway.daemon.limits import HANDSHAKE_SECONDS
from gateway.protocol import jsonrpc
from gateway.protocol.framing import LineFraming
from gateway.runtime.clients import Client
from gateway.runtime.heads import GitHead
from gateway.runtime.logs import LogLevel
from gateway.runtime.transports import Pipes, read_some

MAX_HELLO: Final = 4 << 20


class Hello(msgspec.Struct):
    wants: Literal["mcp", "lsp", "status", "stop"]
    installation: str = ""
    """The client's package folder. A client that names one understands `gateway/alive`, `gateway/move` and `yields`."""
    stays: bool = False
    """The client accepts an outdated daemon, since it has started this one or has failed to start another."""
    is_successor: bool = False
    """The sender is a new daemon that has taken over our socket, so our clients can move to it."""
    server: str = ""
    cwd: str = "/"
    env: dict[str, str] = {}
    root: str | None = None
    use: list[str] = []
    read_only: bool = False
    # The rest is what the last daemon has sent as `gateway/state`.
    log_level: LogLevel | None = None
    moved_root: str | None = None
    arrived: float | None = None
    heads: list[tuple[str, str, str]] = []
    opened: dict[str, str] = {}


async def read_hello(descriptor: int) -> tuple[Hello, bytes]:
    """The hello, and the bytes that came after it."""
    data = bytearray()
    with trio.fail_after(HANDSHAKE_SECONDS):
        while len(data) <= MAX_HELLO and (more := await read_some(descriptor)):
            end, newline, rest = more.partition(b"\n")
            data += end
            if newline and len(data) <= MAX_HELLO:
                return msgspec.convert(json.loads(data), Hello), rest  # msgspec would refuse what is not UTF-8.
    raise ValueError(f"no line of at most {MAX_HELLO >> 20} MiB")


def client_for(gateway: Gateway, hello: Hello) -> Client:
    """The client that a hello describes. Its options can only narrow the daemon's own."""
    client = gateway.client(Path(hello.root) if hello.root else None)
    client.cwd, client.env, client.log_level = Path(hello.cwd), hello.env, hello.log_level
    client.use, client.read_only = hello.use or client.use, hello.read_only or client.read_only
    if hello.moved_root and not client.root_is_fixed:
        client.root = Path(hello.moved_root)
    for name in [*hello.use, *([hello.server] if hello.wants == "lsp" else [])]:
        gateway.check_server(client, name)
    client.arrived = hello.arrived or client.arrived
    client._heads = {Path(top): GitHead(Path(top), branch, commit) for top, branch, commit in hello.heads}
    gateway.pool.state_of(client).opened = {Path(path): language for path, language in hello.opened.items()}
    return client


class McpPipes(Pipes):
    """An agent's connection. It sends the forwarder each change to the agent's state, for the next daemon."""

    def __init__(self, descriptor: int, already_read: bytes, client: Client, opened: dict[Path, str]) -> None:
        super().__init__(descriptor, descriptor, LineFraming(), already_read)
        self._client, self._opened = client, opened
        self._told = client.root, client.log_level, len(client._heads), dict(opened)

    def send(self, frame: bytes) -> None:
        client = self._client
        if self._told != (client.root, client.log_level, len(client._heads), self._opened):
            self._told = client.root, client.log_level, len(client._heads), dict(self._opened)
            state = {
                "moved_root": client.root and str(client.root),
                "log_level": client.log_level,
                "arrived": client.arrived,
                "heads": [(str(head.top), head.branch, head.commit) for head in client._heads.values()],
                "opened": {str(path): language for path, language in self._opened.items()},
            }
            super().send(jsonrpc.call("gateway/state", state))
        super().send(frame)
