"""`gateway serve`, and the same for plugins' subcommands."""

import contextlib
import os
import stat
import sys
from collections.abc import Awaitable, Callable
from typing import Annotated, Final

import msgspec
import trio
import typer

from gateway.api import Host, Options, UsageError
from gateway.cli import options as opt
from gateway.daemon import process
from gateway.daemon.core import Gateway
from gateway.runtime.tasks import plain_nursery
from gateway.runtime.transports import private_stdio

DEFAULT_PORT: Final = 7431


def serve(
    stdio: Annotated[bool, typer.Option("--stdio", help="Speak MCP on stdin and stdout, and end at EOF.")] = False,
    socket: Annotated[bool, typer.Option("--socket", help="Listen on the user's Unix socket.")] = False,
    port: Annotated[int | None, typer.Option(metavar="N", help="Listen on this port; 0 is any free one.")] = None,
    host: Annotated[str | None, typer.Option(metavar="ADDRESS", help="The port's. Default: 127.0.0.1.")] = None,
    no_auth: Annotated[bool, typer.Option("--no-auth", help="Ask for no token. On loopback only.")] = False,
    allow_origin: Annotated[list[str] | None, typer.Option(metavar="ORIGIN", help="Let this web page in.")] = None,
    plugins: opt.Plugins = None,
    config: opt.Config = None,
    root: opt.Root = None,
    server: opt.Servers = None,
    read_only: opt.ReadOnly = False,
    log_level: opt.Level = None,
    handed_over: Annotated[tuple[int, str] | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run the gateway.

    With a pipe, socket or file as stdin it speaks MCP there. On a terminal or /dev/null it is the daemon, on the user's
    socket and port 7431. --stdio, --socket and --port choose outright, and combine.
    """
    if not (stdio or socket or port is not None):
        stdio = sys.stdin is not None and not stat.S_ISCHR(os.fstat(0).st_mode)
        socket, port = not stdio, None if stdio else DEFAULT_PORT
    if port is None and (host is not None or no_auth or allow_origin):
        raise UsageError("--host, --no-auth and --allow-origin are about the port: add --port N")
    options = opt.gathered(plugins, config, root, server, read_only, log_level)
    options = msgspec.structs.replace(
        options,
        port=port,
        host=options.host if host is None else host,
        no_auth=no_auth,
        allow_origins=allow_origin or (),
    )
    _serve(options, stdio, socket, handed_over)


def _serve(options: Options, stdio: bool, socket: bool, handed_over: tuple[int, str] | None = None) -> None:
    """Until stdin ends, the socket is told to stop, or a signal comes."""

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
        _serve(options, stdio=True, socket=False)

    def run(self, options: Options, main: Callable[[Host], Awaitable[None]]) -> None:
        async def hosted(gateway: Gateway) -> None:
            async with plain_nursery() as nursery:
                await main(gateway.host("command", nursery))
                nursery.cancel_scope.cancel()

        process.run(options, hosted)
