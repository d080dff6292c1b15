"""Starting a gateway that serves. Without typer, whose import would be a quarter of an agent's wait."""

import contextlib
import os
import stat
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import trio

from gateway.api import Host, LogLevel, Options
from gateway.cli.forwarding.arguments import plugin_names
from gateway.daemon import process
from gateway.daemon.core import Gateway
from gateway.runtime.tasks import plain_nursery
from gateway.runtime.transports import private_stdio


def gathered(
    plugins: str | None,
    config: Path | None,
    root: Path | None = None,
    servers: list[str] | None = None,
    read_only: bool = False,
    log_level: LogLevel | None = None,
) -> Options:
    names, config = plugin_names(plugins), config and Path(os.path.expanduser(config))  # No shell reads settings.
    return Options(
        plugins=names, config=config, root=root, servers=servers or (), read_only=read_only, log_level=log_level
    )


def stdin_is_a_client() -> bool:
    """Whether stdin is a pipe, a socket or a file, and not a terminal or /dev/null."""
    return sys.stdin is not None and not stat.S_ISCHR(os.fstat(0).st_mode)


def options_from(given: dict[str, Any]) -> Options:
    """The options of a command line that was read without typer."""
    config, root = (None if given.get(name) is None else Path(given[name]) for name in ("config", "root"))
    rest = given["use"], given.get("read_only", False), given.get("log_level")
    return gathered(given.get("plugins"), config, root, *rest)


def serve_on(options: Options, stdio: bool, socket: bool, handed_over: tuple[int, str] | None = None) -> None:
    """Run a gateway until stdin ends, the socket is told to stop, or a signal comes."""

    async def main(gateway: Gateway) -> None:
        async def until(ending: Callable[..., Awaitable[None]], *arguments: object) -> None:
            await ending(gateway, *arguments)
            nursery.cancel_scope.cancel()

        async with plain_nursery() as nursery:
            if user_socket:
                process.announce(gateway, f"unix:{user_socket.path}")
                nursery.start_soon(until, user_socket.serve)
            if descriptors:
                nursery.start_soon(until, process.serve_stdio, *descriptors)
            await trio.sleep_forever()

    with contextlib.ExitStack() as stack:
        user_socket = None
        if socket:
            from gateway.daemon.user_socket import open_user_socket

            user_socket = stack.enter_context(open_user_socket(handed_over))
        descriptors = stack.enter_context(private_stdio()) if stdio else None
        process.run(options, main)


class Launcher:
    """What `gateway.api.Launcher` describes."""

    def serve(self, options: Options) -> None:
        serve_on(options, stdio=True, socket=False)

    def run(self, options: Options, main: Callable[[Host], Awaitable[None]]) -> None:
        async def hosted(gateway: Gateway) -> None:
            async with plain_nursery() as nursery:
                await main(gateway.host("command", nursery))
                nursery.cancel_scope.cancel()

        process.run(options, hosted)
