"""Putting one question to a gateway, for the commands that print an answer."""

import contextlib
import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from typing import Final, TypeVar

import msgspec
import trio
import typer

from gateway.api import Options
from gateway.cli.forwarding.dialling import Dialler, hello_from_here
from gateway.daemon import process
from gateway.daemon.core import Gateway
from gateway.mcp.client import McpClient, connect
from gateway.protocol.framing import LineFraming
from gateway.runtime.tasks import plain_nursery
from gateway.runtime.transports import Memory, Pipes

T = TypeVar("T")

_INTERRUPTED: Final = 130


def indented(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode()


def as_client(options: Options, ask: Callable[[McpClient], Awaitable[T]]) -> T:
    """Ask the user's daemon, if one runs and the options let us; else a gateway of our own."""
    if options.plugins is None and options.config is None:
        own = {"use": options.servers, "read_only": options.read_only, "log_level": options.log_level}
        hello = hello_from_here("mcp", str(options.root) if options.root else None, **own)
        if connection := Dialler(None, None).dial(hello, start=False):
            with connection:
                try:
                    return trio.run(_ask_daemon, connection.fileno(), ask)
                except KeyboardInterrupt:
                    raise typer.Exit(_INTERRUPTED) from None

    async def main(gateway: Gateway) -> T:
        ours, theirs = Memory.pair()
        async with plain_nursery() as nursery:
            nursery.start_soon(gateway.serve_mcp, gateway.client(), theirs)
            async with connect(ours) as client:
                result = await ask(client)
        return result

    return alone(options, main)


async def _ask_daemon(descriptor: int, ask: Callable[[McpClient], Awaitable[T]]) -> T:
    async with connect(Pipes(descriptor, descriptor, LineFraming())) as client:
        try:
            return await ask(client)
        finally:
            for method, params in client.notifications:
                if method == "notifications/message":
                    print(f"{params['level']}: {params['data']}", file=sys.stderr)


def alone(options: Options, main: Callable[[Gateway], Awaitable[T]]) -> T:
    with _stdout_to_stderr():
        result = process.run(options, main, quiet=True)
    if result is None:
        raise typer.Exit(_INTERRUPTED)
    return result


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """So that what a plugin prints is no part of the answer."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)
