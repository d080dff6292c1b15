"""`config://server.json`: the resource in which the Haskell MCP server describes itself."""

import json
from importlib import metadata
from typing import Final

from gateway_haskell.tools.calculate import calculate
from gateway_haskell.tools.current_time import current_time
from gateway_haskell.tools.echo import echo

_TOOLS: Final = (echo, current_time, calculate)


def configuration() -> str:
    """What this server is, and which of the Haskell MCP server's tools it has."""
    server = {"name": "gateway", "version": metadata.version("lsp-mcp-gateway"), "mode": "stdio and websocket"}
    return json.dumps(
        {
            "server": server,
            "tools_count": len(_TOOLS),
            "available_tools": [tool.__name__ for tool in _TOOLS],
            "capabilities": {"stdio": True, "websocket": True},
        }
    )
