"""The tools of files and of hosted servers, on the gateway's bus. Each passes the barrier of its own origin alone."""

import contextlib
import difflib
import logging
import re
from collections.abc import AsyncIterator, Iterable
from typing import Any, Final

import trio

from gateway.api import Call, GatewayError, Host, Tool, ToolResult, gather
from gateway_reloader.arguments import Schema
from gateway_reloader.config import Config
from gateway_reloader.hosted import HostedServer
from gateway_reloader.tool_origins import Offer, Origin
from gateway_reloader.toolfiles.folder import ToolFolder

log = logging.getLogger("gateway.reloader")

_LIST_SECONDS: Final = 10
"""A list waits this long for the next origin. Code that never loads must not keep the other tools from a client."""


def _bus_name(name: str) -> str:
    """One name outside this form hides all tools in some clients."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]


class Dispatcher:
    def __init__(self, host: Host, config: Config) -> None:
        self._host, self._config = host, config
        self.folder = ToolFolder(host, config, self._publish)
        self.servers = {name: HostedServer(name, host, config, self._publish) for name in config.servers}
        self.claims: dict[str, list[tuple[Origin, Offer]]] = {}
        """For each name, the origins that offer a tool under it. More than one is a clash."""
        self.refused: dict[str, str] = {}
        """For each name that the bus would not take, the reason."""
        self.fixed_names: set[str] = set()
        """The names of the plugin's own tools, which no user's tool can take."""
        self._started = trio.Event()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._host.before_tools(self._settle)
        async with trio.open_nursery() as nursery:
            await nursery.start(self.folder.run)
            for server in self.servers.values():
                nursery.start_soon(server.run)
            self._started.set()
            yield
            nursery.cancel_scope.cancel()

    async def settle_and_call(self, name: str, arguments: dict[str, Any], call: Call) -> ToolResult | str:
        """The result of a tool's newest code, for a call that has not passed that tool's barrier yet."""
        await self._settle_for(name := _bus_name(name))
        return await self._call(name, arguments, call)

    def origins(self) -> list[Origin]:
        return [*self.folder.files.values(), *self.servers.values()]

    async def _settle(self, name: str | None) -> None:
        if name is None:
            await self.settle_all()
        elif name not in self.fixed_names:
            await self._settle_for(name)

    async def settle_all(self) -> list[str]:
        """Wait until every origin offers its newest tools. Returns those that were not ready in time."""
        await self._started.wait()
        await self.folder.look()
        late = self.origins()

        async def settle(origin: Origin) -> None:
            await origin.settle(called=False)
            late.remove(origin)
            patience.relative_deadline = _LIST_SECONDS

        with (
            trio.move_on_after(max(self._config.deadline, _LIST_SECONDS)),
            trio.move_on_after(_LIST_SECONDS) as patience,
        ):
            await gather(settle, late, len(late))
        return [origin.label for origin in late]

    async def _settle_for(self, name: str) -> None:
        if not self._started.is_set():
            await self._started.wait()
        await self.folder.look()
        owners = [origin for origin, _ in self.claims.get(name, ())]
        owners = [origin for origin in self.origins() if origin in owners or origin.expects(name)]
        await gather(lambda origin: origin.settle(called=True), owners)
        if name not in self.claims:  # Any of the others may be about to offer it.
            async with trio.open_nursery() as nursery:

                async def settle(origin: Origin) -> None:
                    await origin.settle(called=False)
                    if name in self.claims:
                        nursery.cancel_scope.cancel()

                for origin in self.origins():
                    nursery.start_soon(settle, origin)

    async def _call(self, name: str, arguments: dict[str, Any], call: Call) -> ToolResult | str:
        if name not in self.claims:
            near = difflib.get_close_matches(name, self.claims, 1)
            hint = f"did you mean {near[0]}?" if near else "list_reloaded_tools shows what there is"
            raise GatewayError(f"Unknown tool: {name}; {hint}")
        origin, offer = self.claims[name][0]
        if failure := self._failure(name):
            raise GatewayError(failure)
        if call.client.read_only and _writes(offer) is not False:
            raise GatewayError(f"{name} has not said that it only reads, and this client is read-only")
        schema = Schema(offer.input_schema)
        try:
            arguments = schema.converted(arguments)
            fault = None if origin.checks_arguments else schema.fault(arguments)
        except RecursionError:
            fault = "they, or the tool's schema, are nested too deeply"
        except (TypeError, LookupError, AttributeError, ValueError) as error:
            raise GatewayError(f"{origin.label}: the inputSchema of {name} is no JSON schema ({error!r})") from None
        if fault:
            raise GatewayError(f"Invalid arguments for {name}: {fault}")
        with trio.move_on_after(self._config.deadline):
            return await origin.call(offer, arguments, call)
        raise GatewayError(f"{name} was stopped after {self._config.deadline:g} s; the setting `deadline` allows more")

    def _failure(self, name: str) -> str:
        claims = self.claims[name]
        if len(claims) > 1:
            return f"the name {name} is taken by both {' and '.join(sorted(o.label for o, _ in claims))}: rename one"
        return claims[0][1].failure

    def description(self, name: str) -> str:
        failure = self._failure(name)
        return f"Error: {failure}" if failure else self.claims[name][0][1].description or "No description"

    def _publish(self, origin: Origin) -> None:
        touched = dict.fromkeys(name for name, claims in self.claims.items() if any(o is origin for o, _ in claims))
        for name in touched:
            self.claims[name] = [claim for claim in self.claims[name] if claim[0] is not origin]
        for offer in origin.offers:
            touched[name := _bus_name(origin.prefix + offer.name)] = None
            claims = self.claims.setdefault(name, [])
            claims.append((origin, offer))
            if len(claims) > 1:
                log.warning("%s", self._failure(name))
        gone = [name for name in touched if not self.claims[name]]
        for name in gone:
            del self.claims[name], touched[name]
            self.refused.pop(name, None)
        self._offer(touched, [name for name in gone if name not in self.fixed_names])

    def _offer(self, names: Iterable[str], gone: list[str]) -> None:
        tools = []
        for name in names:
            if name in self.fixed_names:
                self._refuse(name, f"the name {name} is taken among the tools by plugin reloader")
            else:
                tools.append(self._tool(name))
        try:
            self._host.set_tools(tools, remove=gone)
        except GatewayError:  # Another plugin has one of the names.
            self._host.set_tools(remove=gone)
            for tool in tools:
                try:
                    self._host.set_tools([tool])
                except GatewayError as error:
                    self._refuse(tool.name, str(error))

    def _refuse(self, name: str, reason: str) -> None:
        log.warning("%s: %s", self.claims[name][0][0].label, reason)
        self.refused[name] = reason

    def _tool(self, name: str) -> Tool:
        async def function(arguments: dict[str, Any], call: Call) -> ToolResult | str:
            return await self._call(name, arguments, call)

        offer = self.claims[name][0][1]
        hints = {
            key: value
            for key, value in (offer.annotations or {}).items()
            if key.endswith("Hint") and type(value) is bool
        }
        return Tool(
            function, name, self.description(name), _writes(offer), input_schema=offer.input_schema, annotations=hints
        )


def _writes(offer: Offer) -> bool | None:
    only_reads = (offer.annotations or {}).get("readOnlyHint")
    return not only_reads if isinstance(only_reads, bool) else None
