"""Telling a server that is frozen from one that is slow, within one deadline.

A server that is waited for and says nothing is pinged, with a method that it does not know. It is frozen if a
request stays open while it says nothing else and its processes are idle. One that is at work gets longer, since many
servers cannot read while they compute. Time is counted in looks, so it passes only while this process runs.
"""

from collections import deque
from collections.abc import Callable
from typing import Final

import trio

from gateway.lsp.process.connection import Connection
from gateway.protocol.errors import REQUEST_FAILED, RpcError
from gateway.runtime import children
from gateway.runtime.peer import Pending

_PING: Final = "gateway/ping"  # Deno does not answer a request that starts with `$/`.
_COMMAND: Final = "workspace/executeCommand"
_MAY_STAY_OPEN: Final = ("workspace/diagnostic", _COMMAND)
"""Requests that may stay open: the first until a file changes, the second as long as a program or the user takes."""
_LEAST_DEADLINE: Final = 3
_LOOKS: Final = 20
"""How often the watchdog looks at the server in one deadline."""
_PING_AFTER, _DOUBT_AFTER, _FROZEN_AFTER, _SPINNING_AFTER = 2, 4, 16, 4 * _LOOKS


class Watchdog:
    """Watches one process. `is_awaited` tells whether a call waits for it, perhaps for something it sends unasked."""

    def __init__(self, connection: Connection, is_awaited: Callable[[], object]) -> None:
        self._connection, self._peer, self._is_awaited = connection, connection.peer, is_awaited
        self._heard = self._peer._heard
        self._ping: Pending | None = None
        self._silence = 0
        """The looks since the server last said anything, but for answers to pings."""
        self._ages: dict[Pending, int] = {}
        """The looks for which each request has been open."""
        self._at_work: deque[bool] = deque(maxlen=_FROZEN_AFTER - _DOUBT_AFTER)

    @property
    def has_doubts(self) -> bool:
        return self._deafness >= _DOUBT_AFTER and self._peer._heard == self._heard

    @property
    def _deafness(self) -> int:
        """The looks for which the current ping has gone unanswered."""
        return self._ages.get(self._ping, 0) if self._ping else 0

    async def until_frozen(self, deadline: Callable[[], float]) -> None:
        """Return once the server is frozen. Until then, fail each request that it has forgotten."""
        while True:
            await trio.sleep(max(deadline(), _LEAST_DEADLINE) / _LOOKS)
            if max(self._ages.values(), default=0) >= _DOUBT_AFTER - 1:
                self._at_work.append(await children.is_at_work(self._connection.pid))
            else:
                self._at_work.clear()
            self._look()
            is_idle = len(self._at_work) == self._at_work.maxlen and sum(self._at_work) <= len(self._at_work) // 4
            stall = min(self._silence, max(self._ages.values(), default=0))
            is_needed = self._is_awaited() or self._ages.keys() - {self._ping}  # Some may never answer a ping.
            if is_needed and stall >= _FROZEN_AFTER and (is_idle or self._deafness >= _SPINNING_AFTER):
                return
            for pending, age in self._ages.items():
                if is_idle and age > _LOOKS:
                    pending.give_up(RpcError(REQUEST_FAILED, f"{self._connection.server.name} has not answered"))

    def _look(self) -> None:
        peer = self._peer
        said, self._heard = peer._heard - self._heard, peer._heard
        if self._ping and self._ping not in peer._pending.values():
            self._ping, said = None, said - 1
        elif self._ping and said:
            self._ping.give_up(RpcError(REQUEST_FAILED, "no longer needed"))
            self._ping = None
        self._silence = 0 if said else self._silence + 1
        is_owed = self._is_awaited() or peer._heard_when_asking == peer._heard
        if not self._ping and is_owed and self._silence and self._silence % _PING_AFTER == 0:
            self._ping = peer.ask(_PING)
        waits_for_the_user = peer._running and any(each._method == _COMMAND for each in peer._pending.values())
        counted = () if waits_for_the_user else peer._pending.values()
        self._ages = {each: self._ages.get(each, 0) + 1 for each in counted if each._method not in _MAY_STAY_OPEN}
