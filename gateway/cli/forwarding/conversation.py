"""What a forwarder remembers of the messages that pass, so that a new daemon can go on where the old one ended.

There is no I/O here, and frames pass as they came.
"""

import contextlib
from collections.abc import Callable
from typing import Any, ClassVar, Final

from gateway.cli.forwarding.envelopes import (
    RESULT,
    Id,
    Json,
    frame,
    id_of,
    is_batch,
    is_response,
    messages,
    methods,
    parse,
)

REPLAY_ID: Final = "gateway-replay"
ALIVE: Final = "gateway/alive"
MOVE: Final = "gateway/move"

_MAY_WRITE: Final = ("tools/call", "workspace/executeCommand")
_MAX_UNFOLDED: Final = 256
_MALFORMED: Final = (LookupError, TypeError, AttributeError, ValueError)


class Conversation:
    """What both protocols share: the requests that are under way, in each direction."""

    CANCEL: ClassVar[tuple[str, str]]
    """The method that cancels a request, and the key of the id in its params."""
    REMEMBERED: ClassVar[frozenset[str]]
    """The requests that `_answered` wants to know of."""
    STANDING: ClassVar[str]
    """The request that stays open until there is news. Every new daemon gets it."""

    def __init__(self) -> None:
        self.pending: dict[Id, tuple[str, bytes]] = {}
        self.state: Json = {}
        """What the daemon has sent as `gateway/state`, which goes into the next hello."""
        self.initialize: Json | None = None
        """The params of `initialize`, once a daemon has accepted them."""
        self.is_over = False
        self.asides: Callable[[str, Any], None] = lambda method, params: None
        """Gets what the daemon says to the forwarder alone."""
        self._asked: dict[Id, Id] = {}
        """The daemon's open requests, from the id that the client knows to the daemon's own."""
        self._daemons_lost = 0
        self._repeated: set[Id] = set()

    @property
    def rewrites(self) -> bool:
        """Whether `from_client` may return anything but the frame itself."""
        return bool(self._daemons_lost)

    def from_client(self, data: bytes) -> bytes | None:
        """What the daemon gets for a frame."""
        for message in messages(data):
            id, method = id_of(message), message.get("method")
            if isinstance(method, str) and id is not None:
                self.pending[id] = method, data
            elif isinstance(method, str):
                with contextlib.suppress(*_MALFORMED):
                    self._client_notified(method, message.get("params"))
            elif id is not None and ("result" in message or "error" in message):
                own = self._asked.pop(id, None)
                if self._daemons_lost and isinstance(whole := parse(data), dict):
                    return None if own is None else frame(**whole | {"id": own})
        return data

    def from_daemon(self, data: bytes) -> bytes | None:
        """What the client gets for a frame."""
        if (head := RESULT.match(data)) and self._settle(int(head[1]), succeeded=True):
            return data
        for message in messages(data, id_comes_first=True):
            id, method = id_of(message), message.get("method")
            if method is None:
                if id is None:
                    self._refused_without_id()
                elif not self._settle(id, succeeded="result" in message) and str(id).startswith(REPLAY_ID):
                    return None
            elif method == "gateway/state":
                self.state = parse(data)["params"]
                return None
            elif method in (ALIVE, MOVE):
                self.asides(method, message.get("params"))
                return None
            else:
                with contextlib.suppress(*_MALFORMED):
                    self._daemon_said(method, data)
                return self._renumbered(id, method, data)
        return data

    def _settle(self, id: Id, succeeded: bool) -> bool:
        """Note that a request has been answered. False if no such request is under way."""
        if request := self.pending.pop(id, None):
            self._repeated.discard(id)
            if request[0] in self.REMEMBERED:
                with contextlib.suppress(*_MALFORMED):
                    self._answered(*request, succeeded)
        return request is not None

    def _renumbered(self, id: Id | None, method: str, data: bytes) -> bytes:
        """A daemon's frame with an id that no earlier daemon has used, so that a late answer cannot be mistaken."""
        prefix = f"{self._daemons_lost}-" if self._daemons_lost else ""
        if id is not None:
            self._asked[f"{prefix}{id}" if prefix else id] = id
            return frame(**parse(data) | {"id": f"{prefix}{id}"}) if prefix else data
        if prefix and method == self.CANCEL[0]:
            return self._cancel(f"{prefix}{parse(data)['params'][self.CANCEL[1]]}")
        return data

    def _cancel(self, id: Id) -> bytes:
        return frame(method=self.CANCEL[0], params={self.CANCEL[1]: id})

    def lost(self, reason: str) -> tuple[list[bytes], list[bytes]]:
        """The daemon is gone. Returns the frames for the client, and the requests to send to the next daemon."""
        told, again = [*map(self._cancel, self._asked), *self._undone()], []
        for id, (method, data) in self.pending.items():
            may_repeat = method == self.STANDING or (self._may_repeat(method) and id not in self._repeated)
            if may_repeat and not is_batch(data):
                self._repeated.add(id)
                again.append(data)
            else:
                self._repeated.discard(id)
                doubt = "; the call may or may not have taken effect" if method in _MAY_WRITE else ""
                told.append(self.failure(id, method, reason + doubt))
        self.pending.clear()
        self._asked.clear()
        self._daemons_lost += 1
        return told, again

    def unsent(self, data: bytes, reason: str) -> list[bytes]:
        """The answers to a frame for which there is no daemon. A request fails, and a notification is remembered."""
        self.from_client(data)
        failures = [self.failure(id, method, reason) for id, (method, _) in self.pending.items()]
        self.pending.clear()
        return failures

    def _answered(self, method: str, request: bytes, succeeded: bool) -> None:
        if method == "initialize" and succeeded:
            self.initialize = parse(request).get("params") or {}

    def failure(self, id: Id, method: str, reason: str) -> bytes:
        return frame(id=id, error={"code": -32603, "message": reason})

    def resumed(self) -> tuple[list[bytes], list[bytes]]:
        """A new daemon has answered `initialize`. Returns the frames for it, and those for the client."""
        return [], []

    def needs_daemon(self, data: bytes) -> bool:
        """Whether a frame is reason enough to start one."""
        return True

    def awaits_answers(self) -> bool:
        return any(method != self.STANDING for method, _ in self.pending.values())

    def waits_for_next(self, data: bytes) -> bool:
        """Whether a frame is kept from a daemon that is making way. An editor's never is: it pauses soon enough."""
        return False

    def _may_repeat(self, method: str) -> bool:
        return method == "initialize"

    def _client_notified(self, method: str, params: Any) -> None:
        pass

    def _daemon_said(self, method: str, data: bytes) -> None:
        pass

    def _refused_without_id(self) -> None:
        """Forget open batches: in a revision of MCP that has none, an error without an id is their whole answer."""
        if (self.initialize or {}).get("protocolVersion") != "2025-03-26":
            self.pending = {id: each for id, each in self.pending.items() if not is_batch(each[1])}

    def _undone(self) -> list[bytes]:
        return []


class McpConversation(Conversation):
    CANCEL = ("notifications/cancelled", "requestId")
    REMEMBERED = frozenset(["initialize", "resources/subscribe", "resources/unsubscribe"])
    STANDING = "subscriptions/listen"

    def __init__(self) -> None:
        super().__init__()
        self._subscriptions: dict[str, None] = {}

    def resumed(self) -> tuple[list[bytes], list[bytes]]:
        replay = [frame(method="notifications/initialized")]
        news = [frame(method=f"notifications/{name}/list_changed") for name in ("tools", "resources", "prompts")]
        for number, uri in enumerate(self._subscriptions):
            replay.append(frame(id=f"{REPLAY_ID}-{number}", method="resources/subscribe", params={"uri": uri}))
            news.append(frame(method="notifications/resources/updated", params={"uri": uri}))
        return replay, news

    def needs_daemon(self, data: bytes) -> bool:
        return methods(data) not in ([self.STANDING], [self.CANCEL[0]])

    def waits_for_next(self, data: bytes) -> bool:
        if methods(data) == [self.CANCEL[0]]:
            with contextlib.suppress(*_MALFORMED):
                return parse(data)["params"][self.CANCEL[1]] not in self.pending
        return not is_response(data)

    def _may_repeat(self, method: str) -> bool:
        return method not in _MAY_WRITE

    def _client_notified(self, method: str, params: Any) -> None:
        if method == self.CANCEL[0]:
            self.pending.pop(params["requestId"])

    def _answered(self, method: str, request: bytes, succeeded: bool) -> None:
        super()._answered(method, request, succeeded)
        if method == "resources/subscribe" and succeeded:
            self._subscriptions[parse(request)["params"]["uri"]] = None
        elif method == "resources/unsubscribe":
            del self._subscriptions[parse(request)["params"]["uri"]]


class LspConversation(Conversation):
    CANCEL = ("$/cancelRequest", "id")
    REMEMBERED = frozenset(["initialize", "shutdown"])
    STANDING = "workspace/diagnostic"

    def __init__(self) -> None:
        super().__init__()
        self.has_shut_down = False
        self._settings: list[Json] = []
        self._documents: dict[str, Json] = {}
        self._changes: dict[str, list[Json]] = {}
        """The edits since each text above. They are applied late, so a keystroke costs the same in any file."""
        self._registrations: dict[str, str] = {}
        self._progress: set[Id] = set()

    def failure(self, id: Id, method: str, reason: str) -> bytes:
        if method == "shutdown":
            self.has_shut_down = True
            return frame(id=id, result=None)
        quiet = method.startswith("textDocument/")  # To ContentModified an editor shows nothing, and may ask again.
        return frame(id=id, error={"code": -32801 if quiet else -32803, "message": reason})

    def resumed(self) -> tuple[list[bytes], list[bytes]]:
        replay = [frame(method="initialized", params={}), *(frame(**each) for each in self._settings)]
        for uri in self._documents:
            with contextlib.suppress(*_MALFORMED):
                replay.append(frame(method="textDocument/didOpen", params={"textDocument": self._folded(uri)}))
        return replay, []

    def needs_daemon(self, data: bytes) -> bool:
        leaving = (["shutdown"], ["exit"], ["textDocument/didClose"], [self.CANCEL[0]], [self.STANDING])
        return not self.has_shut_down and methods(data) not in leaving

    def _answered(self, method: str, request: bytes, succeeded: bool) -> None:
        super()._answered(method, request, succeeded)
        self.has_shut_down |= method == "shutdown"

    def _client_notified(self, method: str, params: Any) -> None:
        if method == "exit":
            self.is_over = True
        elif method in ("workspace/didChangeConfiguration", "workspace/didChangeWorkspaceFolders"):
            if method == "workspace/didChangeConfiguration":
                self._settings = [each for each in self._settings if each["method"] != method]
            self._settings.append({"method": method, "params": params})
        elif method == "textDocument/didOpen":
            uri = params["textDocument"]["uri"]
            self._documents[uri], self._changes[uri] = params["textDocument"], []
        elif method == "textDocument/didChange":
            uri = params["textDocument"]["uri"]
            self._documents[uri]["version"] = params["textDocument"]["version"]
            changes = self._changes[uri]
            for change in params["contentChanges"]:
                if change.get("range") is None:
                    changes.clear()
                changes.append(change)
            if len(changes) > _MAX_UNFOLDED:
                self._folded(uri)
        elif method == "textDocument/didClose":
            del self._documents[params["textDocument"]["uri"]], self._changes[params["textDocument"]["uri"]]

    def _folded(self, uri: str) -> Json:
        from gateway.protocol.edits import apply_changes
        from gateway.protocol.positions import Text

        document, changes, self._changes[uri] = self._documents[uri], self._changes[uri], []
        document["text"] = apply_changes(Text(document["text"]), changes).string
        return document

    def _daemon_said(self, method: str, data: bytes) -> None:
        if method == "client/registerCapability":
            self._registrations |= {each["id"]: each["method"] for each in parse(data)["params"]["registrations"]}
        elif method == "client/unregisterCapability":
            for each in parse(data)["params"]["unregisterations"]:  # So the specification spells it.
                self._registrations.pop(each["id"], None)
        elif method == "$/progress":
            params = parse(data)["params"]
            if params["value"]["kind"] == "begin":
                self._progress.add(params["token"])
            elif params["value"]["kind"] == "end":
                self._progress.discard(params["token"])

    def _undone(self) -> list[bytes]:
        """The frames that end a lost daemon's progress and registrations in the editor."""
        told = [frame(method="$/progress", params={"token": each, "value": {"kind": "end"}}) for each in self._progress]
        if gone := [{"id": id, "method": method} for id, method in self._registrations.items()]:
            id = f"{REPLAY_ID}-{self._daemons_lost}"
            told.append(frame(id=id, method="client/unregisterCapability", params={"unregisterations": gone}))
        self._progress, self._registrations = set(), {}
        return told
