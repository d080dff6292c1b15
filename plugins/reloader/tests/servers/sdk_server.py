"""A server on the official Python SDK, which speaks both eras. Tests copy it, and edit `greeting.py` beside it."""

from greeting import WORD
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("sample", instructions="Greets.")


@server.tool()
async def greet(name: str, context: Context, times: int = 1) -> str:
    """Greet someone."""
    await context.report_progress(1, 2, "half")
    return f"{WORD} {name}" * times


@server.resource("note://word")
def word() -> str:
    return WORD


@server.prompt()
def polite(name: str) -> str:
    return f"Say {WORD} to {name}"


server.run()
