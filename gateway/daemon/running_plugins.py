"""The plugins that run, each in a nursery of its own, so that one can fail or be replaced while the rest go on."""

import contextlib
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Final, TypeVar

import msgspec
import trio

from gateway.api.host import Host
from gateway.api.routes import Route, WebSocketRoute
from gateway.daemon.plugins import Plugin
from gateway.languages.catalogue import catalogue, extended
from gateway.lsp.description import LanguageServer
from gateway.lsp.traffic import Observer, Traffic
from gateway.mcp.registry import Registry
from gateway.runtime.tasks import plain_nursery
from gateway.syntax.language import Language

T = TypeVar("T")

_START_SECONDS: Final = 4  # One client gives `tools/list` five.
_END_SECONDS: Final = 2
"""How long a plugin's next life waits for the last, which may hold a port or a lock."""
_LOOK_SECONDS: Final = 0.02


class _Life(msgspec.Struct):
    """One plugin, from its start with one configuration to its end."""

    plugin: Plugin
    contributions: contextlib.ExitStack = msgspec.field(default_factory=contextlib.ExitStack)
    """Closing this withdraws the plugin's tools, routes and interceptors."""
    languages: list[Language] = []
    servers: list[LanguageServer] = []
    started: trio.Event = msgspec.field(default_factory=trio.Event)
    retired: trio.Event = msgspec.field(default_factory=trio.Event)
    ended: trio.Event = msgspec.field(default_factory=trio.Event)


class RunningPlugins:
    def __init__(
        self, registry: Registry, traffic: Traffic, host: Callable[[str, trio.Nursery], Host], nursery: trio.Nursery
    ) -> None:
        self.known: list[Plugin] = []
        """All installed plugins, on or off."""
        self.routes: dict[str, list[Route | WebSocketRoute]] = {}
        self._registry, self._traffic, self._host, self._nursery = registry, traffic, host, nursery
        self._lives: dict[str, _Life] = {}
        self._starting: list[trio.Event] = []

    @property
    def languages(self) -> list[Language]:
        return [language for life in self._in_order() for language in life.languages]

    @property
    def servers(self) -> list[LanguageServer]:
        return [server for life in self._in_order() for server in life.servers]

    def _in_order(self) -> list[_Life]:
        return [life for plugin in self.known if (life := self._lives.get(plugin.name)) and life.plugin is plugin]

    async def started(self) -> None:
        """Wait, though not for long, until every lifespan has been entered."""
        if self._starting:
            with trio.move_on_after(_START_SECONDS):
                for started in self._starting:
                    await started.wait()
            self._starting = []

    async def run(self, plugins: Sequence[Plugin]) -> None:
        """Run those of the plugins that are on, and no others. One that runs with the same settings goes on."""
        kept = {
            plugin.name: life.plugin
            for plugin in plugins
            if plugin.state == "on" and (life := self._lives.get(plugin.name)) and life.plugin.config == plugin.config
        }
        self.known = [kept.get(plugin.name, plugin) if plugin.state == "on" else plugin for plugin in plugins]
        self._registry.owners = [plugin.name for plugin in plugins]
        await self.restart(self._lives.keys() - kept.keys())

    async def restart(self, names: Iterable[str]) -> None:
        """End these plugins, and start all that are on and do not run. Calls under way end in the old life."""
        ending = [self._lives.pop(name) for name in names]
        for life in ending:
            life.contributions.close()
            life.retired.set()
        with trio.move_on_after(_END_SECONDS):
            for life in ending:
                await life.ended.wait()
        for plugin in self.known:
            if plugin.state == "on" and plugin.name not in self._lives:
                self._lives[plugin.name] = life = _Life(plugin)
                self._starting.append(life.started)
                await self._nursery.start(self._live, life)

    async def _live(self, life: _Life, task_status: trio.TaskStatus[None]) -> None:
        plugin, announced = life.plugin, False
        try:
            async with plain_nursery() as nursery, contextlib.AsyncExitStack() as stack:
                stack.enter_context(life.contributions)
                host = self._host(plugin.name, nursery)
                self._take_contributions(life, host, nursery)
                lifespans = plugin.call("gateway_lifespan", host)
                announced = True
                task_status.started()
                for lifespan in lifespans:
                    await stack.enter_async_context(lifespan)
                life.started.set()
                await self._until_unneeded(life)
                nursery.cancel_scope.cancel()
                await trio.lowlevel.checkpoint()  # So a lifespan ends as it does when the gateway stops.
        except (Exception, SystemExit) as error:
            plugin.fail(error)
        finally:
            life.started.set()
            life.ended.set()
        if not announced:
            task_status.started()

    async def _until_unneeded(self, life: _Life) -> None:
        await life.retired.wait()
        under_way = set(self._registry.calls)
        while not under_way.isdisjoint(self._registry.calls):
            await trio.sleep(_LOOK_SECONDS)

    def _take_contributions(self, life: _Life, host: Host, nursery: trio.Nursery) -> None:
        plugin, stack = life.plugin, life.contributions
        name, registry, traffic = plugin.name, self._registry, self._traffic
        stack.callback(host._withdraw)
        stack.callback(self.routes.pop, name, None)
        registry.set_tools(name, plugin.contributions("gateway_tools", host))
        registry.set_resources(name, plugin.contributions("gateway_resources", host))
        registry.set_prompts(name, plugin.contributions("gateway_prompts", host))
        if plugin.manifest.instructions:
            registry.instructions[name] = plugin.manifest.instructions
        self.routes[name] = plugin.contributions("gateway_routes", host)
        for function in plugin.contributions("gateway_lsp_interceptors", host):
            if inspect.iscoroutinefunction(function):
                traffic.interceptors.append(function)
                stack.callback(traffic.interceptors.remove, function)
            else:
                traffic.observers.append(observer := Observer(function))
                stack.callback(traffic.observers.remove, observer)
                host._observers.append(observer)
                nursery.start_soon(observer.run)
        languages = _described(plugin, "gateway_languages", host, Language)
        servers = _described(plugin, "gateway_language_servers", host, LanguageServer)
        for language in languages:
            language.check()
        if languages:  # Raises now, so that a fault withdraws this plugin and not the gateway.
            extended(catalogue(), [*self.languages, *languages], [*self.servers, *servers])
        life.languages, life.servers = languages, servers


def _described(plugin: Plugin, hook: str, host: Host, kind: type[T]) -> list[T]:
    found = plugin.contributions(hook, host)
    if not all(isinstance(each, kind) for each in found):
        raise TypeError(f"{hook} must return {kind.__name__} objects")
    return found
