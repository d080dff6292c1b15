"""Wrapping an MCP server, in whichever era the client and it agree on.

Remembered for the next process: the handshake, the log level and subscriptions; or each `subscriptions/listen`.
"""

import contextlib
from typing import Final

import msgspec

from gateway.api import Host, LineFraming, Message, Pipes, RpcError
from gateway_reloader.config import Config, ServerConfig
from gateway_reloader.wrapping import frames
from gateway_reloader.wrapping.frames import Id, Json, at
from gateway_reloader.wrapping.relay import Asked, Relay
from gateway_reloader.wrapping.server import Server, Waiter

META: Final = "io.modelcontextprotocol/"

_KINDS: Final = ("tools", "prompts", "resources")
_LISTS: Final = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
_GREETINGS: Final = ("initialize", "server/discover")
_SETTINGS: Final = ("logging/setLevel", "resources/subscribe", "resources/unsubscribe")
_LISTEN: Final = "subscriptions/listen"
_ACKNOWLEDGED: Final = "notifications/subscriptions/acknowledged"
_UPDATED: Final = "notifications/resources/updated"
_RESTART_TOOL: Final = {
    "description": "Restart this MCP server, to run its newest code. A save of its watched files does so too.",
    "inputSchema": {"type": "object", "properties": {}},
}


class _Listen(msgspec.Struct):
    asked: Asked
    wanted: Json
    acknowledged: bool = False


class McpRelay(Relay):
    framing = LineFraming
    cancel_method, cancel_key = "notifications/cancelled", "requestId"
    repeatable = (*_GREETINGS, *_LISTS, *_SETTINGS, "ping")

    def __init__(self, host: Host, config: Config, settings: ServerConfig, client: Pipes) -> None:
        super().__init__(host, config, settings, client)
        self._hello: Json | None = None
        self._initialized = False
        self._modern_meta: Json | None = None
        self._level: Json | None = None
        self._subscriptions: dict[str, Json] = {}
        self._listens: dict[Id, _Listen] = {}
        self._last: dict[tuple[str, str], Json] = {}
        """Lists and discovery, by method and cursor, for when the server is down."""
        self._kinds = {"tools"}
        self._restart_tool = "restart_server"

    async def greet(self, server: Server) -> None:
        if self._hello is not None:
            self._note_capabilities(await server.request("initialize", self._hello))
            if self._initialized:
                server.notify("notifications/initialized")
            settings = [("logging/setLevel", self._level)] if self._level else []
            for method, params in settings + [("resources/subscribe", each) for each in self._subscriptions.values()]:
                with contextlib.suppress(RpcError):  # This version may lack the resource, and the next have it again.
                    await server.request(method, params)
        elif self._modern_meta is not None:
            with contextlib.suppress(RpcError):
                self._note_capabilities(await server.request("server/discover", {"_meta": self._modern_meta}))
        for listen in self._listens.values():
            self._pass_listen(server, listen)
        if self.supervisor.starts > 1:
            self._announce()

    async def part(self, server: Server) -> None:
        """MCP has no goodbye."""

    def expects_answers(self) -> bool:
        return len(self.open) > len(self._listens)

    def accept(self, asked: Asked, *, restarts: bool = False) -> None:
        if asked.method == "ping" and not self.supervisor.serving:
            self.reply(asked, {})  # The connection is alive, however long the restart takes.
        else:
            super().accept(asked, restarts=self._is_restart(asked))

    def notified(self, server: Server | None, message: Message, frame: bytes) -> None:
        self._initialized |= message.method == "notifications/initialized"
        if server:
            server.send(frame)

    def requested(self, server: Server | None, asked: Asked) -> None:
        if self._hello is None and self._modern_meta is None and _is_modern(asked):
            meta = frames.fields(asked.params)["_meta"]
            self._modern_meta = {key: value for key, value in meta.items() if key.startswith(META)}
        if server and self._is_restart(asked):
            self._complete(asked, {"content": [{"type": "text", "text": "restarted the server"}]})
        elif asked.method == _LISTEN and isinstance(wanted := frames.fields(asked.params).get("notifications"), dict):
            listen = self._listens[asked.id] = _Listen(asked, wanted)
            self._pass_listen(server, listen) if server else self._acknowledge(listen, wanted)
        else:
            self.forward(server, asked)

    def answered(self, asked: Asked, response: Message, frame: bytes) -> None:
        method = asked.method
        if response.error is not None:
            # We declare all three lists, since the next version of the server may have any.
            if method in _LISTS and response.error.code == frames.METHOD_NOT_FOUND:
                self._list(asked, {_LISTS[method]: []})
            else:
                self.finish(asked, frame)
        elif method in _GREETINGS:
            self._welcome(asked, frames.fields(response.result))
        elif method in _LISTS:
            self._list(asked, frames.fields(response.result))
        elif method == "resources/read" and (result := frames.fields(response.result)).get("ttlMs"):
            self.reply(asked, result | {"ttlMs": 0})
        else:
            self._remember(asked)
            self.finish(asked, frame)

    def refuse(self, asked: Asked, reason: str) -> None:
        method, params = asked.method, frames.fields(asked.params)
        last = self._last.get((method, str(params.get("cursor"))))
        if method == "tools/call":
            self._complete(asked, {"content": [{"type": "text", "text": f"Error: {reason}"}], "isError": True})
        elif method in _LISTS:
            self._list(asked, last or {_LISTS[method]: []})
        elif method == "initialize":
            stand_in = {
                "protocolVersion": params.get("protocolVersion"),
                "capabilities": {"logging": {}, "resources": {"subscribe": True}},
                "serverInfo": {"name": "gateway reload", "version": "0"},
            }
            self._welcome(asked, stand_in)
        elif method == "server/discover" and last:
            self._welcome(asked, last)
        elif method in (*_SETTINGS, "ping"):
            self._remember(asked)
            self.reply(asked, {})
        else:  # A first `server/discover` too: a client of both eras then tries `initialize`, which most servers know.
            self.finish(asked, frames.failure(asked.id, frames.INTERNAL_ERROR, reason))

    def cancelled(self, asked: Asked, server: Server | None) -> None:
        if server:
            server.forget(asked.id)
        self._listens.pop(asked.id, None)
        self.finish(asked, None)

    def heard(self, server: Server, message: Message, frame: bytes) -> None:
        if message.method == _ACKNOWLEDGED:
            params = frames.fields(message.params)
            id = at(params, "_meta", META + "subscriptionId")
            if isinstance(id, int | str) and id in self._listens and isinstance(params.get("notifications"), dict):
                self._acknowledge(self._listens[id], params["notifications"])
        else:
            super().heard(server, message, frame)

    def _is_restart(self, asked: Asked) -> bool:
        if asked.method != "tools/call" or self._restart_tool.encode() not in asked.frame:
            return False
        return frames.fields(asked.params).get("name") == self._restart_tool

    def _complete(self, asked: Asked, result: Json) -> None:
        self.reply(asked, {"resultType": "complete"} | result if _is_modern(asked) else result)

    def _uncached(self, asked: Asked, result: Json) -> None:
        """A modern client may keep a result for `ttlMs`, and we cannot know when the next save comes."""
        self._complete(asked, {"cacheScope": "private"} | result | {"ttlMs": 0} if _is_modern(asked) else result)

    def _note_capabilities(self, greeting: Json) -> None:
        self._kinds |= {kind for kind in _KINDS if at(greeting, "capabilities", kind) is not None}

    def _welcome(self, asked: Asked, result: Json) -> None:
        self._note_capabilities(result)
        if asked.method == "initialize":
            self._hello = frames.fields(asked.params) | {"protocolVersion": result.get("protocolVersion")}
        else:
            self._last[asked.method, str(None)] = result
        lists = {kind: _object(at(result, "capabilities", kind)) | {"listChanged": True} for kind in _KINDS}
        self._uncached(asked, result | {"capabilities": _object(result.get("capabilities")) | lists})

    def _list(self, asked: Asked, result: Json) -> None:
        cursor = frames.fields(asked.params).get("cursor")
        self._last[asked.method, str(cursor)] = result
        if asked.method == "tools/list" and isinstance(tools := result.get("tools"), list):
            if any(at(tool, "name") == "restart_server" for tool in tools):
                self._restart_tool = "gateway_restart_server"
            if result.get("nextCursor") is None:
                result = result | {"tools": [*tools, {"name": self._restart_tool} | _RESTART_TOOL]}
        self._uncached(asked, result)

    def _remember(self, asked: Asked) -> None:
        if asked.method == "logging/setLevel":
            self._level = frames.fields(asked.params)
        elif asked.method == "resources/subscribe":
            params = frames.fields(asked.params)
            self._subscriptions[str(params.get("uri"))] = params
        elif asked.method == "resources/unsubscribe":
            self._subscriptions.pop(str(frames.fields(asked.params).get("uri")), None)

    def _pass_listen(self, server: Server, listen: _Listen) -> None:
        def answered(response: Message, frame: bytes) -> None:
            if response.error and (listen.acknowledged or response.error.code == frames.METHOD_NOT_FOUND):
                self._acknowledge(listen, {})  # We have news of our own to send on it.
            elif not server.leaving:
                del self._listens[listen.asked.id]
                self.finish(listen.asked, frame)

        def lost(reason: str) -> None:
            self._acknowledge(listen, listen.wanted)

        server.forward(listen.asked.id, listen.asked.frame, Waiter(answered, lost, delays_restart=False))

    def _acknowledge(self, listen: _Listen, honoured: Json) -> None:
        if not listen.acknowledged:
            listen.acknowledged = True
            lists = {key: True for kind in _KINDS if listen.wanted.get(key := f"{kind}ListChanged")}
            self.tell(_ACKNOWLEDGED, {"notifications": honoured | lists} | _tag(listen))

    def _announce(self) -> None:
        """Any list, and any resource, may differ in a new process."""
        kinds = [kind for kind in _KINDS if kind in self._kinds]
        if self._initialized:
            for kind in kinds:
                self.tell(f"notifications/{kind}/list_changed")
            for uri in self._subscriptions:
                self.tell(_UPDATED, {"uri": uri})
        for listen in self._listens.values():
            for kind in kinds:
                if listen.wanted.get(f"{kind}ListChanged"):
                    self.tell(f"notifications/{kind}/list_changed", _tag(listen))
            uris = listen.wanted.get("resourceSubscriptions")
            for uri in uris if isinstance(uris, list) else ():
                self.tell(_UPDATED, {"uri": uri} | _tag(listen))


def _is_modern(asked: Asked) -> bool:
    return at(frames.fields(asked.params), "_meta", META + "protocolVersion") is not None


def _tag(listen: _Listen) -> Json:
    return {"_meta": {META + "subscriptionId": listen.asked.id}}


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}
