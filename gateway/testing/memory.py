"""A whole gateway inside a test's event loop, with real language servers and none of the user's configuration."""

import contextlib
import tempfile
import textwrap
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import trio

from gateway.api import Options
from gateway.daemon import core
from gateway.daemon.config import Config, typed
from gateway.mcp.client import Answer, McpClient, connect
from gateway.protocol.errors import GatewayError
from gateway.runtime.tasks import plain_nursery
from gateway.runtime.transports import Memory


def write_files(root: Path, files: Mapping[str, str | bytes]) -> None:
    """Write a project's files.

    Bytes are written as they are. A text that starts with a newline loses that, and is dedented.
    """
    for name, content in files.items():
        if isinstance(content, str):
            content = (textwrap.dedent(content[1:]) if content.startswith("\n") else content).encode()
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


class Agent:
    """One MCP client."""

    def __init__(self, client: McpClient, transport: Memory) -> None:
        self._client, self._transport = client, transport

    async def call(self, tool: str, /, **arguments: Any) -> str:
        """The text of a tool's result. If the tool fails, that text is raised as a `GatewayError`."""
        answer = await self.result(tool, arguments)
        if answer.is_error:
            raise GatewayError(answer.text)
        return answer.text

    async def result(
        self, tool: str, arguments: Mapping[str, Any], progress: Callable[[str], None] | None = None
    ) -> Answer:
        return await self._client.call(tool, arguments, progress)

    async def request(self, method: str, params: Mapping[str, Any] | None = None) -> Any:
        """Send any MCP request, and return its result. An error is raised as an `RpcError`."""
        return await self._client.request(method, params)

    async def notification(self, method: str) -> Any:
        """The params of the oldest notification of this method that has not been taken; waits for one."""
        return await self._client.notification(method)

    def leave(self) -> None:
        """Drop the connection."""
        self._transport.close()


class InMemoryGateway(Agent):
    """The gateway, and its first client."""

    def __init__(self, gateway: core.Gateway, nursery: trio.Nursery) -> None:
        self._gateway, self._nursery = gateway, nursery

    async def connect(
        self,
        *,
        root: Path | None = None,
        env: Mapping[str, str] | None = None,
        capabilities: Mapping[str, Any] | None = None,
        answer: Callable[[str, Any], object] | None = None,
    ) -> Agent:
        """Connect another client, which works in `root`.

        `answer(method, params)` serves the requests that its `capabilities` allow.
        """
        who = self._gateway.client()
        if root:
            who.root, who.root_is_fixed, who.cwd = None, False, root
        who.env = who.env if env is None else env
        ours, theirs = Memory.pair()

        async def stay(task_status: trio.TaskStatus[McpClient]) -> None:
            async with connect(ours, capabilities, answer) as client:
                task_status.started(client)
                await trio.sleep_forever()

        self._nursery.start_soon(self._gateway.serve_mcp, who, theirs)
        return Agent(await self._nursery.start(stay), ours)


@contextlib.asynccontextmanager
async def open_gateway(
    root: Path,
    *plugins: object,
    config: str | Mapping[str, Any] = "",
    servers: Sequence[str] = (),
    read_only: bool = False,
) -> AsyncIterator[InMemoryGateway]:
    """Run a gateway for the length of the block, with a client whose working directory is `root`.

    Each plugin is the name of an installed one, or a module or object with hooks. `config` is TOML, or its value.
    """
    given = {_name(plugin): plugin for plugin in plugins if not isinstance(plugin, str)}
    named = [plugin for plugin in plugins if isinstance(plugin, str)]
    options = Options(plugins=named, root=root, servers=servers, read_only=read_only)
    settings = typed(msgspec.toml.decode(config) if isinstance(config, str) else config, Config)
    with tempfile.TemporaryDirectory(prefix="gateway-") as home:
        async with (
            core.open_gateway(options, settings, given=given, home=Path(home)) as running,
            plain_nursery() as nursery,
        ):
            if failed := [plugin for plugin in running.plugins if plugin.selected and plugin.failure]:
                raise GatewayError(f"plugin {failed[0].name}: {failed[0].failure}")
            gateway = InMemoryGateway(running, nursery)
            first = await gateway.connect(root=root)
            Agent.__init__(gateway, first._client, first._transport)
            yield gateway
            nursery.cancel_scope.cancel()


def _name(plugin: object) -> str:
    return str(getattr(plugin, "__name__", type(plugin).__name__)).removeprefix("gateway_")
