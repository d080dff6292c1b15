"""The tools and the resource of the Haskell MCP server, with its result texts."""

import datetime
import json
from importlib import metadata
from typing import Final

from gateway.api import ToolResult
from gateway_haskell.arithmetic import CalculationError, evaluate, show


def echo(message: str) -> str:
    """Repeat a message."""
    return f"Echo: {message}"


def current_time() -> str:
    """The date and time in UTC."""
    return f"Current time: {datetime.datetime.now(datetime.UTC):%Y-%m-%d %H:%M:%S.%f} UTC"


def calculate(expression: str) -> str | ToolResult:
    """Work out arithmetic with + - * / and brackets, in double precision."""
    try:
        return f"Result: {show(evaluate(expression))}"
    except CalculationError as error:
        return ToolResult([{"type": "text", "text": f"Calculation error: {error}"}], is_error=True)


TOOLS: Final = (echo, current_time, calculate)


def configuration() -> str:
    """What this server is, and which of the Haskell MCP server's tools it has."""
    server = {"name": "gateway", "version": metadata.version("lsp-mcp-gateway"), "mode": "stdio and websocket"}
    return json.dumps(
        {
            "server": server,
            "tools_count": len(TOOLS),
            "available_tools": [tool.__name__ for tool in TOOLS],
            "capabilities": {"stdio": True, "websocket": True},
        }
    )
