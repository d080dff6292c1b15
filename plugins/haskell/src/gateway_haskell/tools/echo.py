"""`echo`: a tool of the Haskell MCP server, with that server's result text."""


def echo(message: str) -> str:
    """Repeat a message."""
    return f"Echo: {message}"
