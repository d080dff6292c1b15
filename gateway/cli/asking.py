"""Putting one question to a gateway of our own, for the commands that print an answer."""

import contextlib
import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

import msgspec

from gateway.api import Options
from gateway.cli.launching import options_from
from gateway.cli.socketless import pipes_if_denied
from gateway.daemon import process
from gateway.daemon.core import Gateway
from gateway.mcp.client import connect
from gateway.protocol.jsonrpc import Json
from gateway.runtime.tasks import plain_nursery
from gateway.runtime.transports import Memory

T = TypeVar("T")


def indented(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode()


def ask_alone(given: Json, method: str, params: Json, report: Callable[[str], None] | None) -> Json:
    """The result of one MCP request."""

    async def main(gateway: Gateway) -> Json:
        ours, theirs = Memory.pair()
        async with plain_nursery() as nursery:
            nursery.start_soon(gateway.serve_mcp, gateway.client(), theirs)
            async with connect(ours) as client:
                result: Json = await client.request(method, params, report)
        return result

    return alone(options_from(given), main)


def alone(options: Options, main: Callable[[Gateway], Awaitable[T]]) -> T:
    """What `main` returns with a gateway of its own. A signal raises `KeyboardInterrupt`."""

    async def boxed(gateway: Gateway) -> tuple[T]:  # So that a result of None is not taken for a signal.
        return (await main(gateway),)

    with _stdout_to_stderr(), pipes_if_denied():
        result = process.run(options, boxed, quiet=True)
    if result is None:
        raise KeyboardInterrupt
    return result[0]


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Send stdout to stderr for the block, so that what a plugin prints is no part of the answer."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)
