"""A pytest plugin that keeps a project's tests off the network: one that reaches past loopback is skipped first."""

import sys
from typing import Any

import pytest


def _guard(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in (None, "localhost", "127.0.0.1", "::1"):
        pytest.skip(f"it reaches for {host}")


sys.addaudithook(_guard)
