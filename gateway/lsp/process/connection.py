"""One process of a language server, from `initialize` to `exit`. Every request that it makes is answered."""

import contextlib
import logging
import os
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, Final, Protocol

import msgspec
import trio

import gateway
from gateway.lsp.adapter import Link
from gateway.lsp.description import merged
from gateway.lsp.freshness.documents import Documents
from gateway.lsp.freshness.habits import Memory
from gateway.lsp.freshness.pushes import Pushes
from gateway.lsp.process.activity import Activity
from gateway.lsp.process.capabilities import HANDLED_BY_US, Capabilities, beside_agents
from gateway.lsp.process.launch import Launch
from gateway.protocol import jsonrpc
from gateway.protocol.errors import GatewayError
from gateway.protocol.jsonrpc import Json, Message, RpcError
from gateway.protocol.positions import Text
from gateway.protocol.uris import path_to_uri
from gateway.runtime.peer import LSP, Disconnected, Peer, Request
from gateway.runtime.tasks import Signal
from gateway.runtime.transports import Transport

log = logging.getLogger(__name__)

_SHUTDOWN_SECONDS: Final = 0.3
_NEED_NO_ANSWER: Final = ("window/showMessageRequest", "window/workDoneProgress/create")


class Audience(Protocol):
    """The editors and agents that hear from a server."""

    def notified(self, connection: "Connection", message: Message) -> None: ...

    def asked(self, connection: "Connection", request: Request, ours: Callable[[], object]) -> object:
        """The answer to a request of the server, or an awaitable of it. `ours` gives the gateway's own."""

    def progress(self, words: str) -> None: ...


class Connection:
    def __init__(
        self,
        launch: Launch,
        transport: Transport,
        overlay: Callable[[Path], Text | None],
        audience: Audience,
        pid: int,
        habits: Path,
        link: Callable[["Connection"], Link],
    ) -> None:
        self.launch, self.server, self.root, self.pid = launch, launch.server, launch.root, pid
        self.peer = Peer(transport, LSP, self._asked, self._notified)
        self.capabilities = Capabilities({})
        self.memory = Memory(habits)
        self.is_described = launch.server._is_described
        self.trial_turn = trio.Lock()
        """Held by the call that tries a deliberate error."""
        self.activity = Activity(launch.server, self.memory)
        self.pushes = Pushes()
        self.documents = Documents(
            launch.server,
            overlay,
            lambda: self.capabilities,
            self.peer.notify,
            self.pushes,
            lambda: self.adapter,
        )
        self.news = Signal()
        """Fired by every message from the server, and by its end."""
        self.greeting: Json = {}
        """The result of `initialize`."""
        self.greeted_at = 0.0
        self.ending: str | None = None
        """How the process ended, once it has."""
        self.retired = False
        """Whether we ended the process ourselves."""
        self.disk_epoch = 0
        """Rises when the server is told of a write."""
        self.file_list_epoch = 0
        """Rises when a file is created or deleted."""
        self.lost_files = False
        """A file of its languages has been deleted since it started."""
        self.skips: dict[Path, bool] = {}
        """Whether the server skips a file, for each file that `Adapter.may_skip` and that has been tried."""
        self.partial_results: dict[object, deque[Any]] = {}
        """The parts of answers that have come and have not been taken, by the tokens of our requests."""
        self.apply_edit: Callable[[Json], Awaitable[object]] | None = None
        """Set while an agent is running a command."""
        self._audience = audience
        self._folders = [{"uri": path_to_uri(self.root), "name": self.root.name}]
        self.adapter = launch.server.adapter_type(link(self))
        self.pushes.versioned = self.adapter.versions_pushes

    async def initialize(self, editor: Json | None) -> None:
        """Shake hands for agents, and for the editor whose `initialize` params are given."""
        uri = path_to_uri(self.root)
        params = editor or {"clientInfo": {"name": "gateway", "version": gateway.__version__}, "capabilities": {}}
        capabilities = merged(merged(beside_agents(params["capabilities"]), HANDLED_BY_US), self.server.capabilities)
        self._folders += (params.get("workspaceFolders") or ())[1:]
        theirs = params.get("initializationOptions")
        below = theirs if isinstance(theirs, dict) else {} if editor else self.adapter.options_without_editor
        options = merged(below, self.launch.initialization_options)
        # No `locale`: agents, and the adapters that read a server's messages, expect its own language.
        params = {key: value for key, value in params.items() if key not in ("workDoneToken", "locale")} | {
            "processId": os.getpid(),
            "rootUri": uri,
            "rootPath": str(self.root),
            "workspaceFolders": self._folders,
            "capabilities": capabilities,
            "initializationOptions": options or theirs or {},
        }
        greeting = await self.peer.request("initialize", params)
        if not isinstance(greeting, dict) or not isinstance(static := greeting.get("capabilities"), dict):
            raise GatewayError("answered initialize without its capabilities")
        if static.get("positionEncoding") not in (None, "utf-16"):
            raise GatewayError(f"chose the encoding {static['positionEncoding']}, though only utf-16 was offered")
        self.greeting, self.capabilities.static, self.greeted_at = greeting, static, trio.current_time()
        self.memory.recall(self.launch, greeting.get("serverInfo"))
        self.activity.expect("start")
        self.peer.notify("initialized", {})
        # Some servers ask for their settings, or set to work at all, only once they are told of a change.
        self.peer.notify("workspace/didChangeConfiguration", {"settings": self.server.settings})
        self.adapter.started()

    async def shut_down(self) -> None:
        with trio.move_on_after(_SHUTDOWN_SECONDS, shield=True), contextlib.suppress(GatewayError):
            answer = self.peer.ask("shutdown")
            self.peer.fall_silent()
            await answer.result()
            self.peer.notify("exit")
            await self.peer.ended.wait()

    async def until(self, holds: Callable[[], object]) -> None:
        """Wait for a condition that the server's messages bring about. Raises `Disconnected` if it ends first."""
        await self.news.until(lambda: holds() or self.ending is not None)
        if not holds():
            raise Disconnected(f"{self.server.name} {self.ending}")

    def is_ready(self) -> bool:
        """Whether the server has loaded the project."""
        return self.activity.logged_ready and self.adapter.is_ready()

    def is_idle(self) -> bool:
        return self.is_ready() and self.activity.indexing() is None

    async def idle(self) -> None:
        """Wait until the server has loaded the project and is not indexing."""
        while not self.is_idle():
            expected = self.activity.expected_until()
            with trio.move_on_at(expected if expected > trio.current_time() else float("inf")):
                await self.until(lambda: self.is_idle() or self.activity.expected_until() != expected)  # noqa: B023

    def setting(self, section: str | None) -> Any:
        value: Any = self.server.settings
        if section in value:
            return value[section]
        for key in section.split(".") if section else ():
            value = value.get(key) if isinstance(value, Mapping) else None
        return value

    def _notified(self, message: Message) -> None:
        assert message.method is not None
        if message.method == "textDocument/publishDiagnostics":
            self.pushes.take(message.params)
        else:
            self._take_in(message.method, jsonrpc.load(message.params))
        self.news.fire()
        self._audience.notified(self, message)

    def _take_in(self, method: str, params: Any) -> None:
        if method == "$/progress":
            value = params["value"]
            if (parts := self.partial_results.get(params["token"])) is not None:
                parts.append(value)
            elif isinstance(value, dict):
                is_asked = self.peer.is_waiting or self.documents.epoch > 0
                if words := self.activity.progressed(params["token"], value, is_asked):
                    self._audience.progress(f"{self.server.name}: {words}")
        elif method in ("window/logMessage", "window/showMessage"):
            log.debug("%s: %s", self.server.name, params["message"])
            self.activity.logged(str(params["message"]))
        elif method.startswith("experimental/"):
            self.activity.status[method] = params
        self.adapter.notified(method, params)

    def _asked(self, request: Request) -> object:
        params = jsonrpc.load(request.message.params)
        try:
            match request.method:
                case "client/registerCapability":
                    self.capabilities.register(params["registrations"])
                case "client/unregisterCapability":
                    # The misspelling is the specification's.
                    self.capabilities.unregister(params.get("unregisterations") or params.get("unregistrations") or ())
                case "window/workDoneProgress/create":
                    self.activity.created(params["token"])
                case "workspace/workspaceFolders":
                    return self._folders
                case "workspace/applyEdit" if self.apply_edit:
                    return self.apply_edit(params)
            self.news.fire()
            if self.apply_edit and not _concerns_everyone(request.method):  # The user did not run this command.
                return self._own_answer(request.method, params)
            return self._audience.asked(self, request, lambda: self._own_answer(request.method, params))
        except (LookupError, TypeError, AttributeError, msgspec.ValidationError) as error:
            raise RpcError(jsonrpc.INVALID_PARAMS, f"invalid params: {error!r}") from None

    def _own_answer(self, method: str, params: Any) -> object:
        if method == "workspace/configuration":
            return [self.setting(item.get("section")) for item in params["items"]]
        if method == "workspace/applyEdit":
            return {"applied": False, "failureReason": "nobody is running a command"}
        if method == "window/showDocument":
            return {"success": False}
        if method in (*_NEED_NO_ANSWER, *self.server.acknowledges) or _concerns_everyone(method):
            return None
        raise RpcError(jsonrpc.METHOD_NOT_FOUND, f"Method not found: {method}")


def _concerns_everyone(method: str) -> bool:
    """Whether a request of the server is about its own state, and not a step of some client's command."""
    return method == "workspace/configuration" or method.startswith("client/") or method.endswith("/refresh")
