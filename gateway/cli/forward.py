"""`gateway mcp` and `gateway lsp` as typer sees them, for their help and for what is wrong with a command line."""

from typing import Annotated

import typer

from gateway.cli import options as opt
from gateway.cli.forwarding.forwarder import forward


def mcp(
    plugins: opt.Plugins = None,
    config: opt.Config = None,
    root: opt.Root = None,
    server: opt.Servers = None,
    read_only: opt.ReadOnly = False,
    log_level: opt.Level = None,
) -> None:
    """MCP on stdio, from the shared daemon. For an agent's settings.

    It starts the daemon if need be. --plugins or --config selects a separate one; the other options bind this agent.
    """
    raise typer.Exit(
        forward(
            None,
            plugins=plugins,
            config=str(config) if config else None,
            root=str(root) if root else None,
            use=server or (),
            read_only=read_only,
            log_level=log_level,
        )
    )


def lsp(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    plugins: opt.Plugins = None,
    config: opt.Config = None,
    root: opt.Root = None,
    stdio: Annotated[bool, typer.Option("--stdio", help="As without it; some editors add it.")] = False,
) -> None:
    """LSP on stdio, from the shared server NAME. For an editor's settings.

    It starts the daemon if need be. --plugins or --config selects a separate one.
    """
    raise typer.Exit(
        forward(name, plugins=plugins, config=str(config) if config else None, root=str(root) if root else None)
    )
