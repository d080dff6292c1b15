"""What every listener allows, and the boundary that keeps one connection's fault from all others."""

import logging
import socket
from collections.abc import Awaitable, Callable
from typing import Final

import trio

from gateway.runtime.tasks import plain_nursery

log = logging.getLogger(__name__)

MAX_CONNECTIONS: Final = 400
"""For each listener. Both together stay under the usual limit of 1,024 descriptors."""
HANDSHAKE_SECONDS: Final = 10
_RETRY_SECONDS: Final = 0.1


async def accept_all(
    listener: socket.socket, serve: Callable[[socket.socket], Awaitable[None]], refusal: bytes
) -> None:
    """Serve each connection in a task of its own, and close it after. Those past the limit get `refusal`."""

    async def bounded(connection: socket.socket) -> None:
        with connection:
            try:
                await serve(connection)
            except (Exception, SystemExit):
                log.exception("a connection failed")

    listener.setblocking(False)
    async with plain_nursery() as nursery:
        while True:
            await trio.lowlevel.wait_readable(listener)
            try:
                connection, _ = listener.accept()
                connection.setblocking(False)
                if len(nursery.child_tasks) < MAX_CONNECTIONS:
                    nursery.start_soon(bounded, connection)
                else:
                    with connection:
                        connection.send(refusal)
            except (BlockingIOError, ConnectionError):
                continue
            except OSError as error:  # Out of descriptors: the connection waits in the queue.
                log.warning("cannot take a connection: %s", error)
                await trio.sleep(_RETRY_SECONDS)
