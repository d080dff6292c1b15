"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from gateway.api import LogLevel
from gateway.cli.launching import gathered as gathered

Plugins = Annotated[str | None, typer.Option("--plugins", metavar="A,B", help="Run these plugins and no others.")]
Config = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="Ours, a cclsp.json or an mcpls.toml.")]
Root = Annotated[Path | None, typer.Option("--root", metavar="DIR", help="The project's root.")]
Servers = Annotated[list[str] | None, typer.Option("--server", metavar="NAME", help="Use this language server.")]
ReadOnly = Annotated[bool, typer.Option("--read-only", help="Leave out the tools that write.")]
Level = Annotated[LogLevel | None, typer.Option("--log-level", metavar="LEVEL", help="From debug to emergency.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
