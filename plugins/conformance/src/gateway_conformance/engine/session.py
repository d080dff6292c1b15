"""What has happened on one connection so far. Rules read it; only `Session.advance` writes it, after they have run.

All that is remembered is bounded, or is given up when its request is answered or its document closed.
"""

import functools
import math
from typing import Any, Final, Literal

import msgspec

from gateway.api import Position
from gateway_conformance.engine.bounded_mapping import Recent
from gateway_conformance.engine.findings import OTHER, Entry, Side
from gateway_conformance.engine.mirror import CODECS, Applied, Mirror, identity
from gateway_conformance.spec.model import Method, Model
from gateway_conformance.spec.shapes import Mismatch, is_whole
from gateway_conformance.traces.frames import Frame

Id = int | float | str
Kind = Literal["request", "notification", "response", "other"]
Stage = Literal["new", "running", "ended"]

PROGRESS: Final[dict[tuple[Stage, str], Stage]] = {
    ("new", "begin"): "running",
    ("running", "report"): "running",
    ("running", "end"): "ended",
}
"""The legal steps of work done progress."""


def is_id(value: object) -> bool:
    return type(value) is str or is_whole(value)


@functools.lru_cache(1024)
def _keys(path: str) -> list[str]:
    return path.split(".")


def dig(value: Any, path: str) -> Any:
    """What lies at a dotted path; None if anything on the way is missing or no object."""
    for key in _keys(path):
        if type(value) is not dict:
            return None
        value = value.get(key)
    return value


def is_on(capability: object) -> bool:
    """An empty object declares a capability too."""
    return bool(capability) or capability == {}


class Call(msgspec.Struct):
    """A request that awaits its response."""

    id: Id
    method: str
    params: Any
    line: int
    t: float
    sound: bool
    """Whether its params have their type."""
    early: bool
    """Sent before `initialize`."""
    late: bool
    """Sent after `shutdown`."""
    cancelled_at: float | None = None
    has_partial_results: bool = False
    given_up: bool = False
    """Whether its lack of a response has been judged, or cannot be."""


class Token(msgspec.Struct):
    request: Call
    """`window/workDoneProgress/create`, or the request that carried it."""
    use: Literal["created", "workDoneToken", "partialResultToken"]
    answer: Literal["none", "result", "error"] = "none"
    stage: Stage = "new"
    percentage: float = 0
    is_shared: bool = False
    """Whether the token was given out again while in use, so that progress on it may belong to either use."""

    @property
    def is_in_use(self) -> bool:
        if self.use == "created":
            return self.stage != "ended" and self.answer != "error"
        return self.answer == "none"


class Message(msgspec.Struct):
    """An entry as rules see it."""

    session: "Session"
    entry: Entry
    sender: Side
    body: Any = None
    frame: Frame | None = None
    kind: Kind = "other"
    method: str = ""
    """A response has the method of its request."""
    spec: Method | None = None
    params: Any = None
    """A response has the params of its request."""
    result: Any = None
    request: Call | None = None
    sound: bool = True
    mismatches: list[Mismatch] = []
    structures: dict[str, list[Any]] = {}
    applied: list[Applied] = []
    spans: list[tuple[Mirror, Position, Position]] | None = None
    """Kept by the rules about positions, for one another."""

    def each(self, *names: str) -> list[Any]:
        """The values in it that have one of these types of the meta model."""
        return [value for name in names for value in self.structures.get(name, ())]

    @property
    def error_code(self) -> Any:
        return dig(self.body, "error.code")

    @property
    def document(self) -> Mirror | None:
        """The open document that the params name."""
        return self.session.document(dig(self.params, "textDocument.uri"))

    def settled(self, document: Mirror | None) -> Mirror | None:
        """The document, if its text is surely the one that this response is about."""
        if document and document.agreed and self.request and document.changed_at < self.request.line:
            return document
        return None


class Session:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.hello: dict[str, Any] | None = None
        """The params of `initialize`."""
        self.client: Any = None
        self.server: Any = None
        """The capabilities; None until they are known."""
        self.encoding = "utf-16"
        self.trace = "off"
        self.ready = self.initialized = self.shut_down = self.exited = False
        self.shutdown: Call | None = None
        self.exit_was_orderly = False
        self.exited_at = math.inf
        self.pending: dict[Side, Recent[Id, Call]] = {"client": Recent(), "server": Recent()}
        self.answered: dict[Side, Recent[Id, int]] = {"client": Recent(), "server": Recent()}
        self.unread: set[Side] = set()
        """Who has sent something that could not be read, and that the other side may have understood."""
        self.opened: dict[str, str] = {}
        """The spelling of each open document's or notebook's URI."""
        self.documents: dict[str, Mirror] = {}
        """The open documents whose text is known."""
        self.newest: Recent[str, int] = Recent()
        """The highest version that each document has had, in any of its openings."""
        self.tokens: Recent[Id, Token] = Recent()
        self.registrations: Recent[str, set[str]] = Recent()
        """The methods that are registered under each id."""
        self.withdrawn: Recent[str, bool] = Recent()
        """The methods that were ever unregistered, as a static one can be by its id; true once the client knows."""
        self.ever_registered: Recent[str, dict[str, Any]] = Recent()
        """All options that each method has had. A message may cross an unregistration, so they are kept."""
        self.results: Recent[tuple[str, str], int | None] = Recent()
        """The length of the semantic tokens, by document and result id."""
        self.announced: set[tuple[str, Any]] = set()
        """Values of enumerations that are newer than the model."""

    def document(self, uri: object) -> Mirror | None:
        return self.documents.get(identity(uri)) if type(uri) is str else None

    def lacks(self, path: str) -> bool:
        """Whether the client is known not to have declared a capability."""
        return self.client is not None and not is_on(dig(self.client, path))

    def omits(self, path: str, value: object) -> bool:
        """Whether the client is known not to have listed a value in a capability."""
        return self.client is not None and not (type(listed := dig(self.client, path)) is list and value in listed)

    def advance(self, m: Message) -> None:
        if m.kind == "response":
            self._answer(m)
        elif m.kind == "other":
            if m.entry.event in ("timeout", "died") and m.request:
                m.request.given_up = True
            elif m.entry.event == "too-large" and (side := m.entry.details.get("side")) in ("client", "server"):
                self.lose(side)
                for waiting in self.pending[OTHER[side]].values():  # It may have been the response to any.
                    waiting.given_up = True
        else:
            call = self._ask(m) if m.kind == "request" else None
            if m.sender == "client":
                self._follow_lifecycle(m, call)
            if m.sound and m.spec:
                self._follow(m, call)

    def awaited(self, m: Message) -> Call | None:
        """The request that an event names by its `side` and `id`."""
        id, side = m.entry.details.get("id"), m.entry.details.get("side")
        return (
            self.pending[OTHER[side]].get(id) if side in ("client", "server") and is_id(id) and id is not None else None
        )

    def _ask(self, m: Message) -> Call | None:
        if not is_id(id := m.body["id"]):
            self.unread.add(m.sender)
            return None
        early, late = self.hello is None and m.method != "initialize", self.shutdown is not None
        call = Call(id, m.method, m.params, m.entry.line, m.entry.t, m.sound, early, late)
        if id in self.pending[m.sender]:  # Nobody can tell which of the two a response is for.
            self.unread.add(m.sender)
            del self.pending[m.sender][id]
            return call
        self.pending[m.sender].put(id, call)
        if type(m.params) is dict:
            for use in ("workDoneToken", "partialResultToken"):
                if use in m.params and is_id(token := m.params[use]):
                    self._give_out(token, Token(call, use))
        return call

    def _give_out(self, name: Id, token: Token) -> None:
        if earlier := self.tokens.get(name):
            is_repeat = earlier.use == token.use == "created" and earlier.stage == "new"
            token.is_shared = earlier.is_shared or (earlier.is_in_use and not is_repeat)
        self.tokens.put(name, token)

    def sole_use(self, name: Id) -> Token | None:
        """What progress on a token is about, if that is sure."""
        return token if (token := self.tokens.get(name)) and not token.is_shared else None

    def _answer(self, m: Message) -> None:
        if (call := m.request) is None:
            return
        del self.pending[OTHER[m.sender]][call.id]
        self.answered[OTHER[m.sender]].put(call.id, m.entry.line)
        failed = m.body.get("error") is not None
        for key in ("token", "workDoneToken", "partialResultToken") if type(call.params) is dict else ():
            if is_id(name := call.params.get(key)) and (token := self.tokens.get(name)) and token.request is call:
                token.answer = "error" if failed else "result"
        call.params = None
        if call is self.shutdown:
            self.shut_down = True
        elif m.method == "initialize" and not self.ready:
            self._agree(m, failed)
        elif m.method == "client/registerCapability" and failed and call.sound:
            for registration in m.params["registrations"]:
                self._unregister(registration)
        elif m.method == "client/unregisterCapability" and not failed and call.sound:
            in_force = {method for methods in self.registrations.values() for method in methods}
            for method in {entry["method"] for entry in m.params["unregisterations"]} - in_force:
                self.withdrawn.put(method, True)
        elif type(m.result) is dict and type(result_id := m.result.get("resultId")) is str:
            self._keep_result(m, result_id)

    def _agree(self, m: Message, failed: bool) -> None:
        if failed:  # The client may try again.
            self.hello = None
            return
        self.ready = True
        self.server = capabilities if type(capabilities := dig(m.result, "capabilities")) is dict else None
        chosen = dig(self.server, "positionEncoding")
        self.encoding = chosen if type(chosen) is str else "utf-16"

    def _keep_result(self, m: Message, result_id: str) -> None:
        if "semanticTokens" not in m.method or type(uri := dig(m.params, "textDocument.uri")) is not str:
            return
        if m.method.endswith("/range") and (identity(uri), result_id) in self.results:
            return  # A delta builds on the full result of that id.
        is_streamed = "partialResultToken" in m.params and not (m.result.get("data") or m.result.get("edits"))
        size, is_whole_result = None, m.sound and not is_streamed and not m.method.endswith("/range")
        if is_whole_result and type(m.result.get("data")) is list:
            size = len(m.result["data"])
        elif is_whole_result and (before := self.previous_size(m)) is not None and m.each("SemanticTokensDelta"):
            size = before + sum(len(edit.get("data", ())) - edit["deleteCount"] for edit in m.result["edits"])
        self.results.put((identity(uri), result_id), size)

    def previous_size(self, m: Message) -> int | None:
        """The length of the semantic tokens that a delta builds on."""
        uri, previous = dig(m.params, "textDocument.uri"), dig(m.params, "previousResultId")
        return self.results.get((identity(uri), previous)) if type(uri) is type(previous) is str else None

    def _follow_lifecycle(self, m: Message, call: Call | None) -> None:
        match m.method:
            case "initialize" if self.hello is None:
                self.hello = m.params if type(m.params) is dict else {}
                self.client = found if type(found := self.hello.get("capabilities")) is dict else None
                self.trace = self.hello.get("trace") or "off"
                self.announced = {(wrong.type, wrong.value) for wrong in m.mismatches if wrong.kind == "enum"}
            case "initialized":
                self.initialized = True
            case "shutdown" if self.hello is not None:
                self.shutdown = self.shutdown or call
            case "exit" if not self.exited:
                self.exited, self.exit_was_orderly = True, self.shutdown is not None
                self.exited_at = m.entry.t
            case "$/setTrace" if dig(m.params, "value") != "off":
                self.trace = "messages"  # Never back to off: a trace may cross the request to stop.
            case "textDocument/didOpen" | "notebookDocument/didOpen" if uri := subject(m):
                self._open(m, uri)
            case "textDocument/didClose" | "notebookDocument/didClose" if uri := subject(m):
                self.opened.pop(identity(uri), None)
                self.documents.pop(identity(uri), None)
            case "textDocument/didChange" if uri := subject(m):
                self._note_version(m, uri)

    def _open(self, m: Message, uri: str) -> None:
        self.opened[identity(uri)] = uri
        self.documents.pop(identity(uri), None)
        if m.sound and m.method == "textDocument/didOpen" and self.encoding in CODECS and self._is_told_of_changes():
            item = m.params["textDocument"]
            mirror = Mirror(uri, item["version"], item["text"], self.encoding, m.entry.line)
            mirror.edited = identity(uri) in self.newest
            self.documents[identity(uri)] = mirror
        self._note_version(m, uri)

    def _is_told_of_changes(self) -> bool:
        """A server may ask for `didOpen` alone. The text then changes without a word."""
        sync = dig(self.server, "textDocumentSync")
        return type(sync) is not dict or bool(sync.get("change")) or "textDocument/didChange" in self.ever_registered

    def _note_version(self, m: Message, uri: str) -> None:
        if is_whole(version := dig(m.params, "textDocument.version")):
            self.newest.put(identity(uri), max(version, self.newest.get(identity(uri), version)))
            if document := m.document:
                document.version = version

    def change(self, m: Message) -> None:
        """Apply a `didChange` to the text. This alone comes before the rules, for each change builds on the last."""
        if (document := m.document) and not m.sound:
            del self.documents[identity(document.uri)]
        elif document:
            document.changed_at = m.entry.line
            m.applied = [applied for change in m.params["contentChanges"] if (applied := document.apply(change))]

    def _follow(self, m: Message, call: Call | None) -> None:
        match m.method:
            case "$/progress" if token := self.sole_use(m.params["token"]):
                self._progress(token, m.params["value"])
            case "$/cancelRequest" if cancelled := self.pending[m.sender].get(m.params["id"]):
                cancelled.cancelled_at = m.entry.t
            case "window/workDoneProgress/create" if call:
                self._give_out(m.params["token"], Token(call, "created"))
            case "client/registerCapability":
                for registration in m.params["registrations"]:
                    methods = self.registrations.get(registration["id"], set())
                    self.registrations.put(registration["id"], methods | {registration["method"]})
                    self._note_options(registration["method"], registration.get("registerOptions"))
                    if registration["method"] in self.withdrawn:
                        self.withdrawn[registration["method"]] = False
            case "client/unregisterCapability":
                for registration in m.params["unregisterations"]:
                    self.withdrawn.put(registration["method"], False)
                    self._unregister(registration)

    def _note_options(self, method: str, options: Any) -> None:
        granted = {key: value for key, value in options.items() if is_on(value)} if type(options) is dict else {}
        self.ever_registered.put(method, self.ever_registered.get(method, {}) | granted)

    def _unregister(self, registration: dict[str, Any]) -> None:
        if others := self.registrations.pop(registration["id"], set()) - {registration["method"]}:
            self.registrations.put(registration["id"], others)

    def _progress(self, token: Token, value: Any) -> None:
        if token.use == "partialResultToken":
            token.request.has_partial_results = True
            return
        # After an illegal step, go where its sender thinks it is, so that one fault makes one finding.
        token.stage = "ended" if value["kind"] == "end" else "running"
        if value["kind"] != "end":
            token.percentage = value.get("percentage", 0 if value["kind"] == "begin" else token.percentage)

    def lose(self, sender: Side) -> None:
        """A message could not be read. It may have been a change."""
        self.unread.add(sender)
        if sender == "client":
            self.documents.clear()

    def forgot(self, side: Side) -> bool:
        """Whether a request of this side may be unknown to us."""
        return side in self.unread or self.pending[side].overflowed


def subject(m: Message) -> str:
    """The URI of the document or notebook that a notification is about."""
    uri = dig(m.params, "notebookDocument.uri" if m.method.startswith("notebook") else "textDocument.uri")
    return uri if type(uri) is str else ""
