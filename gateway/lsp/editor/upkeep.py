"""Keeping a server running and fresh for an editor, which shows diagnostics without asking for them."""

import contextlib
import math
from typing import Final

import trio

from gateway.lsp.process.instance import Instance
from gateway.protocol.errors import GatewayError
from gateway.runtime.tasks import Signal

_BACK_OFF: Final = (0, 0.5, 1, 2, 5, 10, 30)
_STEADY_SECONDS: Final = 60


class Upkeep:
    def __init__(self, instance: Instance) -> None:
        self.life = trio.CancelScope()
        self._instance = instance
        self._disturbed = False
        self._resting = False
        self._waits_until = math.inf
        self._news = Signal()

    async def freshen(self) -> None:
        """Pass the barrier, and wait for any trial to end.

        All messages together wait one deadline for a server to start.
        """
        instance = self._instance
        with contextlib.suppress(GatewayError):
            if not instance.fresh_at_once() and (instance.connection or not self._resting):
                self._waits_until = min(self._waits_until, trio.current_time() + instance.deadline())
                with trio.move_on_at(self._waits_until) as patience:
                    await instance.fresh()
                if patience.cancelled_caught and not instance.connection:
                    return
                if patience.cancelled_caught:
                    await instance.fresh()
        self._waits_until = math.inf
        if instance.trial_by:
            await instance.changed.until(lambda: not instance.trial_by)

    def disturb(self) -> None:
        """Note that someone else has changed a text."""
        self._disturbed = True
        self._news.fire()

    async def run(self) -> None:
        with self.life:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._keep_running)
                while True:
                    await self._news.until(lambda: self._disturbed)
                    self._disturbed = False
                    await self.freshen()

    async def _keep_running(self) -> None:
        instance, crashes = self._instance, 0
        while True:
            connection, since = instance.connection, trio.current_time()
            await instance.changed.until(lambda: instance.connection is not connection or connection is None)  # noqa: B023
            if connection is None or not connection.retired:
                crashes = crashes + 1 if trio.current_time() - since < _STEADY_SECONDS else 1
                self._resting = crashes > 1
                await trio.sleep(_BACK_OFF[min(crashes, len(_BACK_OFF)) - 1])
                self._resting = False
            if crashes > len(_BACK_OFF):  # Give up restarting. From now on only a client's message starts the server.
                await instance.changed.until(lambda: instance.connection)
            else:
                await self.freshen()
