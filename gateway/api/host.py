"""A plugin's handle on the gateway."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from pathlib import Path
from typing import Any

import trio

from gateway.lsp.calls import workspace
from gateway.lsp.process.pool import Pool
from gateway.lsp.traffic import Observer
from gateway.mcp.offers import Tool
from gateway.mcp.registry import ListName, Registry
from gateway.runtime import children, tree
from gateway.runtime.clients import Client


class Host:
    """A plugin's handle on the gateway.

    All that a plugin starts through it ends with the plugin. Use it from the event loop, not from a thread.
    """

    def __init__(
        self,
        plugin: str,
        owner: Client,
        registry: Registry,
        pool: Pool,
        nursery: trio.Nursery,
        home: Path,
        url: Callable[[str], str] | None = None,
    ) -> None:
        self.root: Path = owner.root or owner.cwd
        """The folder that the gateway was started for. A client's own is `Workspace.root`."""
        self._plugin, self._owner, self._registry, self._pool, self._nursery = plugin, owner, registry, pool, nursery
        self._home, self._url = home, url
        self._observers: list[Observer] = []
        self._is_withdrawn = False

    def url(self, path: str = "/") -> str | None:
        """The address of a path on the port, with the token, for the user's browser; None if no port is open.

        Show it to the user and keep it out of logs.
        """
        return self._url and self._url(path)

    def state_folder(self) -> Path:
        """A folder for this plugin's files, which outlasts the gateway. Only the user can read it.

        It is made if need be. The user's other gateways share it, and the plugin must delete what it no longer needs.
        """
        for folder in (self._home, self._home / "plugins", own := self._home / "plugins" / self._plugin):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        return own

    def lease(self, client: Client | None = None) -> AbstractContextManager[workspace.Workspace]:
        """Lease a `Workspace` for work outside a call.

        It has the servers that `client` would get, and one call's deadline.
        """
        client = client or self._owner
        return workspace.lease(self._pool, client, lambda words: None)

    def watch(self, folder: Path) -> AbstractAsyncContextManager[tree.Tree]:
        """Watch a folder for the length of the block."""
        return tree.watch(folder.resolve(), self._pool.limits.watcher)

    def spawn(
        self, command: Sequence[str], *, cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> AbstractAsyncContextManager[children.Child]:
        """Run a program for the length of the block. Neither it nor what it starts can outlive the gateway."""
        return children.spawn(command, cwd=cwd, env=env)

    async def observed(self) -> None:
        """Wait until this plugin's observers have been given all LSP traffic so far."""
        for observer in self._observers:
            await observer.caught_up()

    def start_soon(self, function: Callable[..., Awaitable[object]], *arguments: object) -> None:
        """Run a task in the plugin's nursery. If it raises, the plugin is withdrawn."""
        self._nursery.start_soon(function, *arguments)

    def set_tools(self, tools: Iterable[Tool | Callable[..., Any]] = (), *, remove: Iterable[str] = ()) -> None:
        """Add or replace tools of this plugin and remove others, all or none, and announce the change.

        They are listed by name, after those of `gateway_tools`.
        """
        if not self._is_withdrawn:
            self._registry.set_tools(self._plugin, tools, remove, by_name=True)

    def announce(self, changed: ListName) -> None:
        """Tell clients to list again, as when the instances of a resource template have changed."""
        self._registry.announce(changed)

    def before_tools(self, barrier: Callable[[str | None], Awaitable[None]]) -> None:
        """Await `barrier(None)` before a list of tools, and `barrier(name)` before a call no other plugin serves."""
        if not self._is_withdrawn:
            self._registry.tool_barriers[self._plugin] = barrier

    def _withdraw(self) -> None:
        """Take the plugin's offers off the bus.

        A new instance may then use its name while this one finishes its calls.
        """
        self._is_withdrawn = True
        self._registry.withdraw(self._plugin)
