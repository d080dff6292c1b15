"""`gateway serve`, and the same for plugins' subcommands."""

from collections.abc import Awaitable, Callable

from gateway.api import Host, Options
from gateway.cli import options as opt
from gateway.daemon import process
from gateway.daemon.core import Gateway
from gateway.runtime.tasks import plain_nursery
from gateway.runtime.transports import private_stdio


def serve(
    plugins: opt.Plugins = None,
    config: opt.Config = None,
    root: opt.Root = None,
    server: opt.Servers = None,
    read_only: opt.ReadOnly = False,
    log_level: opt.Level = None,
) -> None:
    """Run the gateway, speaking MCP on stdin and stdout."""
    Launcher().serve(opt.gathered(plugins, config, root, server, read_only, log_level))


class Launcher:
    """What `gateway.api.Launcher` describes."""

    def serve(self, options: Options) -> None:
        with private_stdio() as stdio:
            process.run(options, lambda gateway: process.serve_stdio(gateway, *stdio))

    def run(self, options: Options, main: Callable[[Host], Awaitable[None]]) -> None:
        async def hosted(gateway: Gateway) -> None:
            async with plain_nursery() as nursery:
                await main(gateway.host("command", nursery))
                nursery.cancel_scope.cancel()

        process.run(options, hosted)
