"""`current_time`: a tool of the Haskell MCP server, with that server's result text."""

import datetime


def current_time() -> str:
    """The date and time in UTC."""
    return f"Current time: {datetime.datetime.now(datetime.UTC):%Y-%m-%d %H:%M:%S.%f} UTC"
