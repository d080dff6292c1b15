"""A gateway without its listeners: the registry, the pool and the plugins, under a configuration that may change."""

import contextlib
import logging
import os
import socket
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from pathlib import Path

import msgspec
import trio

from gateway.api.host import Host
from gateway.api.launcher import Options
from gateway.api.routes import Route, WebSocketRoute
from gateway.daemon import config as configuration
from gateway.daemon import plugins as loading
from gateway.daemon import servers
from gateway.daemon.config import Config
from gateway.daemon.config_file import ConfigFile
from gateway.daemon.plugins import Plugin
from gateway.daemon.running_plugins import RunningPlugins
from gateway.languages.catalogue import catalogue
from gateway.lsp.calls import workspace
from gateway.lsp.process.pool import Limits, Pool, open_pool
from gateway.mcp.calls import Call
from gateway.mcp.registry import Registry
from gateway.mcp.session import Session
from gateway.protocol.errors import UsageError
from gateway.runtime import files, logs, recovery
from gateway.runtime.clients import Client
from gateway.runtime.tasks import Signal, plain_nursery
from gateway.runtime.transports import Transport

log = logging.getLogger(__name__)


class Visit(msgspec.Struct, frozen=True):
    """How a client is connected."""

    protocol: str
    via: str


class Gateway:
    """The state that all clients share. `given` are plugins that need no entry point."""

    def __init__(
        self,
        options: Options,
        config: Config,
        given: Mapping[str, object],
        pool: Pool,
        home: Path,
        nursery: trio.Nursery,
    ) -> None:
        self.options, self.config, self.pool, self.home = options, config, pool, home
        self.registry = Registry(workspace.Workspace, self._lease, self.current)
        self.registry.misuse_as_results = options.lsp_mcp_manners
        self.url: Callable[[str], str] | None = None
        """Gives the address of a path on the port, if one is open."""
        self.port: socket.socket | None = None
        self.leaving = trio.Event()
        """Set once this gateway makes way for newer code."""
        self.addresses: list[str] = []
        self.clients: dict[Client, Visit] = {}
        self.clients_changed = Signal()
        self._given, self._nursery = given, nursery
        self._recovered = recovery.recover(home / "journal")
        self._running = RunningPlugins(self.registry, pool.traffic, self.host, nursery)
        self._file: ConfigFile | None = None
        self._described: object = None
        """The settings, servers and languages from which the pool's choices were made."""
        self._cwd = Path.cwd()  # A daemon may outlive the folder that it was started in.

    @property
    def plugins(self) -> list[Plugin]:
        return self._running.known

    @property
    def routes(self) -> Mapping[str, list[Route | WebSocketRoute]]:
        """Each plugin's routes, by its name."""
        return self._running.routes

    def client(self, root: Path | None = None) -> Client:
        """A client with the gateway's own options, folder and environment. Its `root` can only narrow ours."""
        options = self.options
        ours, theirs = options.root and checked_root(options.root), root and checked_root(root)
        if ours and theirs and not files.inside(theirs, ours):
            raise UsageError(f"this gateway was started with --root {ours}, and {theirs} lies outside that")
        return Client(
            root=theirs or ours,
            root_is_fixed=bool(theirs or ours),
            cwd=self._cwd,
            use=options.servers,
            read_only=options.read_only,
            log_level=(options.log_level or self.config.log_level) if options.lsp_mcp_manners else None,
        )

    def host(self, name: str, nursery: trio.Nursery) -> Host:
        return Host(name, self.client(), self.registry, self.pool, nursery, self.home, self.url)

    def check_server(self, client: Client, name: str) -> None:
        """Raise a `UsageError` for a name that no project of this client can know."""
        if not any(name in project.servers for project in self.config.projects.values()):
            self.pool.choices(client.root or client.cwd).named(name)

    @contextlib.contextmanager
    def attending(self, client: Client, protocol: str, via: str) -> Iterator[None]:
        """Count a client as connected for the length of the block."""
        self.clients[client] = Visit(protocol, via)
        self.clients_changed.fire()
        try:
            yield
        finally:
            del self.clients[client]
            self.clients_changed.fire()
            self.pool.forget(client)

    async def serve_mcp(self, client: Client, transport: Transport, linger: float = 0, via: str = "stdio") -> None:
        """Serve one agent until it leaves."""
        client.heads(client.root or client.cwd / client.env.get("CLAUDE_PROJECT_DIR", ""))  # Before it can commit.
        with self.attending(client, "mcp", via):
            await Session(self.registry, client, transport).run(linger=linger)

    async def serve_lsp(self, client: Client, name: str, transport: Transport, via: str) -> None:
        """Serve one editor until it leaves."""
        from gateway.lsp.editor.session import serve_editor  # A gateway on stdio never needs it.

        with self.attending(client, f"lsp {name}", via):
            await serve_editor(self.pool, name, client, transport)

    def follow_file(self) -> None:
        """From now on, take up changes to the configuration file, unless it is a pipe."""
        if self.options.config and not self.options.config.is_file():
            return
        self._file = ConfigFile(self.options.config, self.config, self._reconfigure)
        self._nursery.start_soon(self._file.follow)

    async def configured(self) -> str:
        """Take up a change to the configuration file. Returns its mistake, if it has one."""
        if self._file is None:
            return ""
        await self._file.catch_up()
        return self._file.mistake

    async def current(self) -> str:
        """Do as `configured`, and also wait for the plugins to start."""
        mistake = await self.configured()
        await self._running.started()
        return mistake

    @contextlib.contextmanager
    def _lease(self, call: Call) -> Iterator[workspace.Workspace]:
        with workspace.lease(self.pool, call.client, call.progress) as leased:
            call._notices += self._recovered.take(leased.roots if leased.has_root else [Path("/")])
            yield leased
            call._caveats = leased.caveats
            call._notices += leased._call.notes

    async def _reconfigure(self, config: Config) -> None:
        """Put all of a configuration in force, or raise and leave the old one."""
        if config == self.config:
            return
        described = self._described
        try:
            await self._configure(config)
        except Exception:
            await self._configure(self.config)
            raise
        if self._described != described:  # A plugin that uses servers may have kept answers from the old ones.
            await self._running.restart(self.registry.lessees())
        if config.log_level != self.config.log_level and not self.options.log_level:
            logs.configure(config.log_level)
        self.config = config
        log.info("the configuration has changed")

    async def _configure(self, config: Config) -> None:
        options, running = self.options, self._running
        if options.only_server:
            config, name = servers.with_only(config, *options.only_server)
            options = self.options = msgspec.structs.replace(options, servers=[name])
        wanted = config.plugins if options.plugins is None else options.plugins
        plugins = loading.discover(wanted, options.optional_plugins, self._given)
        layers = config.plugin, options.plugin_config
        sections = {name: {**layers[0].get(name, {}), **layers[1].get(name, {})} for each in layers for name in each}
        loading.load(plugins, self._given, sections)
        owner = self.client()
        await running.run(plugins)
        described = config.use, config.servers, config.languages, config.projects, running.servers, running.languages
        is_same = described == self._described
        choices = self.pool.choices if is_same else servers.chooser(config, running.servers, running.languages)
        for name in options.servers:
            choices(owner.root or owner.cwd).named(name)
        self.pool.configure(choices, _limits(config))
        self._described = described


def _limits(config: Config) -> Limits:
    return Limits(config.deadline, config.server_idle_seconds, config.max_servers, config.watcher)


def checked_root(root: Path) -> Path:
    if not os.path.isdir(expanded := os.path.expanduser(root)):
        raise UsageError(f"the root {root} is not a folder")
    return Path(expanded).resolve()


@contextlib.asynccontextmanager
async def open_gateway(
    options: Options,
    config: Config,
    *,
    given: Mapping[str, object] = {},
    home: Path | None = None,
    url: Callable[[str], str] | None = None,
) -> AsyncIterator[Gateway]:
    """Run a gateway for the length of the block. `given` are plugins that need no entry point."""
    home = home or configuration.home()
    async with (
        open_pool(lambda root: catalogue(), _limits(config), home) as pool,
        plain_nursery() as nursery,
    ):
        gateway = Gateway(options, config, given, pool, home, nursery)
        gateway.url = url
        await gateway._configure(config)
        yield gateway
        nursery.cancel_scope.cancel()
