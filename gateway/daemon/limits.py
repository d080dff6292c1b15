"""What every listener allows, and the boundary that keeps one connection's fault from all others."""

import contextlib
import logging
import resource
import socket
from collections.abc import Awaitable, Callable
from typing import Final

import trio

from gateway.runtime.tasks import Signal, plain_nursery

log = logging.getLogger(__name__)

MAX_CONNECTIONS: Final = 400
"""The most connections on the port, and the most clients on the socket."""
HANDSHAKE_SECONDS: Final = 10
_RETRY_SECONDS: Final = 0.1
_DESCRIPTORS: Final = 2048  # For both listeners, and the servers. macOS starts a process with 256.


async def accept_all(
    listener: socket.socket,
    serve: Callable[[socket.socket], Awaitable[None]],
    most: int,
    refusal: bytes | None = None,
    until: trio.Event | None = None,
) -> None:
    """Serve each connection in a task of its own, and close it after. Any past `most` get `refusal`, or else wait.

    Once `until` is set, new connections stay in the listener's queue, for whoever has the listener next.
    """
    count, ended = 0, Signal()

    async def bounded(connection: socket.socket) -> None:
        nonlocal count
        with connection:
            try:
                await serve(connection)
            except (Exception, SystemExit):
                log.exception("a connection failed")
        count -= 1
        ended.fire()

    def may_accept() -> bool:
        return count < most or refusal is not None

    _allow_descriptors()
    listener.setblocking(False)
    async with plain_nursery() as nursery:
        while True:
            await ended.until(may_accept)
            await trio.lowlevel.wait_readable(listener)
            if until is not None and until.is_set():
                await trio.sleep_forever()
            try:
                connection, _ = listener.accept()
                connection.setblocking(False)
                if count < most or refusal is None:
                    count += 1
                    nursery.start_soon(bounded, connection)
                else:
                    with connection:
                        connection.send(refusal)
            except (BlockingIOError, ConnectionError):
                continue
            except OSError as error:  # Out of descriptors: the connection waits in the queue.
                log.warning("cannot take a connection: %s", error)
                await trio.sleep(_RETRY_SECONDS)


def _allow_descriptors() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(_DESCRIPTORS, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
