"""Wrapping a server on our stdio. The client's first bytes say which protocol it is."""

import math
import os
import stat
from typing import Final

from gateway.api import Host, Pipes
from gateway_reloader.config import Config, ServerConfig
from gateway_reloader.wrapping.lsp_relay import LspRelay
from gateway_reloader.wrapping.mcp_relay import McpRelay
from gateway_reloader.wrapping.server import read_some

_LINGER_SECONDS: Final = 1.0  # The end of a pipe means that the client is leaving. A file is answered to its end.
_BLANK: Final = b"\xef\xbb\xbf \t\r\n"


async def wrap(host: Host, config: Config, settings: ServerConfig, incoming: int, outgoing: int) -> None:
    first = b""
    while not first.lstrip(_BLANK):
        if not (data := await read_some(incoming)):
            return
        first += data
    kind = LspRelay if first.lstrip(_BLANK)[:1] in b"Cc" else McpRelay  # Content-Length or Content-Type.
    relay = kind(host, config, settings, Pipes(incoming, outgoing, kind.framing(), first))
    await relay.run(math.inf if stat.S_ISREG(os.fstat(incoming).st_mode) else _LINGER_SECONDS)
