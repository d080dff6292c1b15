"""One request as the function that serves it sees it: its client, its progress, and questions back to the client."""

import contextlib
import hashlib
import hmac
import os
from collections.abc import Mapping, Sequence
from typing import Any, Final

import msgspec
import trio

from gateway.mcp import revisions
from gateway.mcp.revisions import META
from gateway.protocol import jsonrpc
from gateway.protocol.errors import GatewayError
from gateway.protocol.jsonrpc import RpcError
from gateway.protocol.uris import uri_to_path
from gateway.runtime.clients import Client
from gateway.runtime.logs import LEVELS, LogLevel
from gateway.runtime.peer import Peer, Request

_CAPABILITY_FOR: Final = {
    "elicitation/create": "elicitation",
    "sampling/createMessage": "sampling",
    "roots/list": "roots",
}
_MAY_ASK: Final = ("tools/call", "prompts/get", "resources/read")
_ROOTS_SECONDS: Final = 5
_STATE_KEY: Final = os.urandom(32)

Question = tuple[str, Mapping[str, Any]]


class InputRequired(BaseException):
    """Ends a modern request so that the client can repeat it with answers. No `except Exception` in a tool stops it."""

    def __init__(self, result: dict[str, Any]) -> None:
        self.result = result


class CannotAsk(RpcError):
    """The client did not declare what a question needs, or its answers are malformed."""


class ClientState(msgspec.Struct):
    """What a connection knows of its client."""

    client: Client
    peer: Peer
    capabilities: dict[str, Any] = {}
    roots_announced: int = 0
    """How often the client has said that its roots changed."""
    roots_known_at: int | None = None
    """The value of `roots_announced` when the client was last asked for its roots."""


class Call:
    """The request being served. A function gets it by annotating a parameter with this type."""

    def __init__(self, state: ClientState, request: Request, params: dict[str, Any], revision: str) -> None:
        self.client = state.client
        self.revision = revision
        self._state, self._request, self._params = state, request, params
        self._meta: dict[str, Any] = params.get("_meta") or {}
        self._modern = revision == revisions.MODERN
        self._progress = -1.0
        self._asked = 0
        self._answers: dict[str, Any] | None = None
        self._over = False
        self._caveats: Sequence[str] = ()
        self._notices: list[str] = []
        self._loop = trio.lowlevel.current_trio_token()

    @property
    def client_capabilities(self) -> Mapping[str, Any]:
        return self._meta[META + "clientCapabilities"] if self._modern else self._state.capabilities

    def progress(self, message: str = "", done: float | None = None, total: float | None = None) -> None:
        """Report progress, if the client asked for it. `done` must rise; left out, it counts the reports."""
        done = self._progress + 1 if done is None else done
        if (token := self._meta.get("progressToken")) is None or done <= self._progress:
            return
        self._progress = done
        params = {"progressToken": token, "progress": done}
        if total is not None:
            params["total"] = total
        if message and self.revision >= revisions.SINCE_ANNOTATIONS:
            params["message"] = message
        self._notify("notifications/progress", params)

    def log(self, level: LogLevel, message: str, logger: str = "gateway") -> None:
        """Send a log message to this client alone, if it asked for that level."""
        wanted = self._meta.get(META + "logLevel") if self._modern else self.client.log_level
        if wanted and LEVELS[level] >= LEVELS[wanted]:
            self._notify("notifications/message", {"level": level, "logger": logger, "data": message})

    async def ask(self, method: str, params: Mapping[str, Any] | None = None, *, key: str = "") -> Any:
        """Put `elicitation/create`, `sampling/createMessage` or `roots/list` to the client, and return its result.

        With a modern client the function runs again from its start for each question, so ask before any side effect.
        """
        self._asked += 1
        key = key or f"question_{self._asked}"
        return (await self.ask_all({key: (method, params or {})}))[key]

    async def ask_all(self, questions: Mapping[str, Question]) -> dict[str, Any]:
        """As `ask`, for several questions in one round. Both mappings have the same keys."""
        for method, params in questions.values():
            _require(self.client_capabilities, method, params)
        if self._modern:
            if self._request.method not in _MAY_ASK:
                raise GatewayError(f"a client cannot be asked during {self._request.method}")
            return self._answers_in_request(questions)
        peer, send = self._state.peer, self._request.send
        return {key: jsonrpc.load(await peer.ask(*question, send).result()) for key, question in questions.items()}

    async def _learn_roots(self) -> None:
        """Bring `client.mcp_roots` up to date, if they matter. A client that does not answer has none."""
        announced = self._state.roots_announced
        known = self._request.method not in _MAY_ASK if self._modern else self._state.roots_known_at == announced
        if known or self.client.root or "roots" not in self.client_capabilities:
            return
        roots = []
        with trio.move_on_after(_ROOTS_SECONDS), contextlib.suppress(RpcError, LookupError, TypeError):
            answer = await self.ask("roots/list", key="roots")
            roots = [path for root in answer["roots"] if (path := uri_to_path(root["uri"])) and path.is_dir()]
        self.client.mcp_roots, self._state.roots_known_at = roots, None if self._modern else announced

    def _answers_in_request(self, questions: Mapping[str, Question]) -> dict[str, Any]:
        # Earlier answers are tied to this very call, so that a yes to one thing cannot pass for a yes to another.
        about = [self._request.method, *(self._params.get(key) or None for key in ("name", "uri", "arguments"))]
        purpose = msgspec.json.encode(about, order="sorted")
        if self._answers is None:
            given = self._params.get("inputResponses") or {}
            if not isinstance(given, dict) or not all(isinstance(answer, dict) for answer in given.values()):
                raise CannotAsk(jsonrpc.INVALID_PARAMS, "inputResponses maps each key to a result object")
            self._answers = given | _unseal(purpose, self._params.get("requestState"))
        answers = self._answers
        open_questions = {key: {"method": m, "params": p} for key, (m, p) in questions.items() if key not in answers}
        if open_questions:
            state = _seal(purpose, msgspec.json.encode(answers).decode())
            raise InputRequired(
                {"resultType": "input_required", "inputRequests": open_questions, "requestState": state}
            )
        return {key: answers[key] for key in questions}

    def _notify(self, method: str, params: dict[str, Any]) -> None:
        def send() -> None:
            if not self._over:
                self._request.send(jsonrpc.call(method, params))

        if trio.lowlevel.in_trio_run():
            send()
        elif not self._over:
            self._loop.run_sync_soon(send)


def _require(capabilities: Mapping[str, Any], method: str, params: Mapping[str, Any]) -> None:
    if (needed := _CAPABILITY_FOR.get(method)) is None:
        raise GatewayError(f"a client cannot be asked {method}: ask one of {', '.join(_CAPABILITY_FOR)}")
    declared = capabilities.get(needed)
    parts = {*declared} if isinstance(declared, dict) else set()
    part = "tools" if needed == "sampling" and ("tools" in params or "toolChoice" in params) else None
    if needed == "elicitation":
        # A client from before there were modes declares none, and takes forms.
        part, parts = params.get("mode", "form"), parts & {"form", "url"} or {"form"}
    if declared is None or (part and part not in parts):
        reason = f"this needs a client with the capability {needed}" + (f".{part}" if part else "")
        required: dict[str, object] = {needed: {part: {}} if part else {}}
        raise CannotAsk(revisions.MISSING_CAPABILITY, reason, {"requiredCapabilities": required})


def _seal(purpose: bytes, state: str) -> str:
    return hmac.new(_STATE_KEY, purpose + state.encode(), hashlib.sha256).hexdigest() + state


def _unseal(purpose: bytes, sealed: object) -> dict[str, Any]:
    """Verify and decode the answers of earlier rounds, which travel through the client."""
    if sealed is None:
        return {}
    if not isinstance(sealed, str) or not hmac.compare_digest(_seal(purpose, sealed[64:]).encode(), sealed.encode()):
        raise CannotAsk(
            jsonrpc.INVALID_PARAMS, "requestState is from another call, or from before a restart: call again without it"
        )
    return msgspec.json.decode(sealed[64:], type=dict[str, Any])
