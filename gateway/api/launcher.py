"""What a subcommand is handed, as `ctx.obj`: the means to start a gateway."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import msgspec

from gateway.api.host import Host
from gateway.runtime.logs import LogLevel


class Options(msgspec.Struct, frozen=True, kw_only=True):
    """How to start a gateway. The first ten are the command line's options of the same names."""

    plugins: Sequence[str] | None = None
    config: Path | None = None
    root: Path | None = None
    servers: Sequence[str] = ()
    read_only: bool = False
    log_level: LogLevel | None = None
    port: int | None = None
    """Open this port as well, with MCP, LSP and the plugins' routes on it. 0 is any free one: see `Host.url`."""
    host: str = "127.0.0.1"
    no_auth: bool = False
    allow_origins: Sequence[str] = ()
    optional_plugins: Sequence[str] = ()
    """More plugins to turn on, if they are installed."""
    plugin_config: Mapping[str, Mapping[str, Any]] = {}
    """Settings by plugin, which win over the `[plugin.NAME]` sections."""
    only_server: tuple[str, Sequence[str]] | None = None
    """A language id and a command: the one language server for all files."""
    lsp_mcp_manners: bool = False
    """As lsp-mcp does, send logs unasked, and answer an unknown tool or a wrong argument with a failed result."""


class Launcher(Protocol):
    def serve(self, options: Options) -> None:
        """Speak MCP on stdio until it ends."""

    def run(self, options: Options, main: Callable[[Host], Awaitable[None]]) -> None:
        """Run a gateway, which listens nowhere but on `options.port`, until `main` returns or a signal comes."""
