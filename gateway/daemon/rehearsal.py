"""Finds out whether newly installed code can start, before a daemon makes way for it.

The running daemon runs this module in a new interpreter, which imports the new code. So the two sides may be of
different releases: `main` must go on taking the keys that it takes today, and ignore others.
"""

import json
import logging
import sys
from pathlib import Path

import trio

from gateway.daemon import config as configuration
from gateway.daemon import plugins as loading
from gateway.daemon import servers
from gateway.daemon.build import Build
from gateway.daemon.core import Gateway
from gateway.daemon.limits import HANDSHAKE_SECONDS
from gateway.protocol.errors import GatewayError
from gateway.runtime import children

log = logging.getLogger(__name__)

# Our own imports do not reach the command line, and a daemon needs that too.
_PROGRAM = "import gateway.cli.app, gateway.cli.serve, gateway.daemon.user_socket; gateway.daemon.rehearsal.main()"


class Rehearsal:
    """Keeps its verdict until the code or the configuration changes."""

    def __init__(self, gateway: Gateway, build: Build) -> None:
        self._gateway, self._build = gateway, build
        self._turn = trio.Lock()
        self._last: tuple[object, bool] = None, False

    async def succeeds(self) -> bool:
        """Whether the installed code can be imported, and accepts the configuration file.

        What is a mistake in that file to us may be a key or a plugin that only the new code knows.
        """
        options, mistake = self._gateway.options, await self._gateway.configured()
        async with self._turn:
            if self._last[0] != (state := (self._build.state, self._gateway.config, mistake)):
                asked = {"config": str(options.config or ""), "plugins": options.plugins, "is_doubted": bool(mistake)}
                try:
                    with trio.move_on_after(HANDSHAKE_SECONDS):  # On a busy machine, the next look tries again.
                        await children.run([sys.executable, "-P", "-c", _PROGRAM, json.dumps(asked)])
                        self._last = state, True
                except GatewayError as error:
                    log.warning("the new code cannot start, so this daemon goes on: %s", error)
                    self._last = state, False
        return self._last == (state, True)


def main() -> None:
    """Check the configuration as a daemon's start does, but run no plugin. Raises if a daemon would not start."""
    asked = json.loads(sys.argv[1])
    config = configuration.load(Path(asked["config"]) if asked["config"] else None)
    plugins = loading.discover(config.plugins if asked["plugins"] is None else asked["plugins"], (), {})
    loading.load(plugins, {}, config.plugin)
    if asked["is_doubted"]:  # Only then, since this refuses a file that names a server which a plugin brings.
        servers.chooser(config, [])
