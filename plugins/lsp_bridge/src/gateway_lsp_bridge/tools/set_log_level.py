"""set_log_level: lsp-mcp's tool for the level of a client's log messages."""

from gateway.api import Call, LogLevel


async def set_log_level(call: Call, level: LogLevel) -> str:
    """Set the level of the log messages that you get."""
    call.client.log_level = level
    return f"Log level set to: {level}"
