"""The servers that one call has leased, and to which of a file's servers a question goes."""

from collections.abc import Callable, Sequence
from pathlib import Path

import trio

from gateway.lsp.calls.companion import Companion
from gateway.lsp.calls.selection import NoServer, Selection
from gateway.lsp.calls.server import Server
from gateway.lsp.calls.state import CallState
from gateway.lsp.process.capabilities import FORMAT, PULL
from gateway.lsp.process.instance import CannotStart, Instance
from gateway.lsp.process.launch import Seat, missing
from gateway.protocol.errors import GatewayError
from gateway.runtime.tasks import gather


class Leases:
    def __init__(self, call: CallState, progress: Callable[[str], None]) -> None:
        self._call, self._progress = call, progress
        self._instances = call.pool.state_of(call.client).instances
        self.servers: dict[Instance, Server] = {}
        self._failures: dict[Seat, GatewayError] = {}
        """The servers that have failed to start. They are not tried again within the call."""

    async def main(self, selection: Selection) -> Server:
        """The main server, or the first stand-in that starts."""
        seats, failures = _active(selection)[:1] + selection.stand_ins, list[GatewayError]()
        for seat in seats:
            try:
                server = await self.lease(seat)
            except CannotStart as error:
                failures.append(error)
                continue
            for failure in failures:
                self._call.note(f"{server.name} answered, since {' '.join(str(failure).split())[:300]}")
            return server
        raise failures[0]

    async def all(self, selection: Selection, method: str) -> list[Server]:
        """The main server and its companions. A companion that fails is named, and takes nothing from the others."""

        async def leased(seat: Seat) -> Server | None:
            if seat is selection.active[0]:
                return await self.main(selection)
            try:
                return await self.lease(seat, is_companion=True)
            except GatewayError as error:
                say = self._call.caveats.append if method == PULL else self._call.note
                say(f"{seat.server.name} is left out: {error}")
                return None

        main, *companions = _active(selection)
        for seat, lack in selection.lacking if method == PULL else ():
            self._call.note(f"{seat.server.name}, which the project asks for, did not check this: {lack}")
        seats = [main, *(seat for seat in companions if seat.server.is_for(method))]
        return list(filter(None, await gather(leased, seats)))

    async def first(self, selection: Selection, method: str, path: Path) -> Server:
        """The first server that supports a method. Formatting is for the project's own formatter, or is refused."""
        if method == FORMAT and (server := await self._first_of(selection.formatters, method)):
            return server
        if (server := await self.main(selection)).options(method) is not None:
            return server
        companions = [seat for seat in selection.active[1:] if seat.server.is_for(method)]
        if found := await self._first_of(companions, method, server) or await self._first_of(selection.spare, method):
            return found
        names = ", ".join([server.name, *(seat.server.name for seat in companions)])
        known = self._call.pool.choices(selection.active[0].root).servers.values()
        tried = {seat.server.name for seat in selection.active + selection.spare}
        absent = (it for it in known if it.companion and not it.only_for and it.takes(path.name))
        hints = [missing(each) for each in absent if each.name not in tried and method.endswith("ormatting")]
        advice = hints[0] if hints else "add one with --server"
        raise GatewayError(f"no server for {self._call.name(path)} supports {method} (tried {names}): {advice}")

    async def lease(self, seat: Seat, *, is_companion: bool = False) -> Server:
        if failure := self._failures.get(seat):
            raise failure
        if (instance := self._instances.get(seat)) is None or instance.closed:
            instance = self._instances[seat] = await self._call.pool.instance_for(self._call.client, seat, self)
        if (server := self.servers.get(instance)) is None:
            server = self.servers[instance] = (Companion if is_companion else Server)(self._call, instance)
            instance.users.add(self)
            instance.attached.waiting.add(self._progress)
        instance.last_used = trio.current_time()
        if not server._fresh:
            try:
                await server.refresh()
            except CannotStart as error:
                self._failures[seat] = error
                raise
        return server

    def release(self) -> None:
        for instance, server in self.servers.items():
            server._release()
            instance.users.discard(self)
            instance.attached.waiting.discard(self._progress)
            instance.last_used = trio.current_time()

    async def _first_of(self, seats: Sequence[Seat], method: str, *before: Server) -> Server | None:
        """The first server that has declared the method; or else one that has just started, and will register it."""
        servers = list(before)
        for seat in seats:
            servers.append(server := await self.lease(seat))
            if server.options(method) is not None:
                return server
        for server in servers:
            if await server._registers(method):
                return server
        return None


def _active(selection: Selection) -> list[Seat]:
    if not selection.active:
        raise NoServer(selection.refusal, selection.is_source)
    return selection.active
