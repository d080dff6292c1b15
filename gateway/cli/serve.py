"""`gateway serve`."""

from typing import Annotated, Final

import msgspec
import typer

from gateway.api import UsageError
from gateway.cli import options as opt
from gateway.cli.launching import serve_on, stdin_is_a_client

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
        stdio = stdin_is_a_client()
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
    serve_on(options, stdio, socket, handed_over)
