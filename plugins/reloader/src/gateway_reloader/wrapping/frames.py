"""JSON-RPC frames, for the few messages that the wrapper writes itself. All others pass as they came."""

from typing import Any, Final

import msgspec

from gateway.api import Message

INVALID_REQUEST: Final = -32600
METHOD_NOT_FOUND: Final = -32601
INTERNAL_ERROR: Final = -32603

Id = int | str
Json = dict[str, Any]


def call(method: str, params: object = None, id: Id | None = None) -> bytes:
    """A request, or without an id a notification."""
    absent = params is None or (isinstance(params, msgspec.Raw) and not params)
    return _frame({"method": method} | ({} if id is None else {"id": id}) | ({} if absent else {"params": params}))


def success(id: object, result: object) -> bytes:
    return _frame({"id": id, "result": result})


def failure(id: object, code: int, message: str) -> bytes:
    return _frame({"id": id, "error": {"code": code, "message": message}})


def renumbered(response: Message, id: Id) -> bytes:
    if response.error is None:
        return success(id, response.result)
    return _frame({"id": id, "error": msgspec.structs.asdict(response.error)})


def members(batch: bytes) -> list[bytes]:
    """The frames in a batch; none if it is not one."""
    try:
        return [bytes(each) for each in msgspec.json.decode(batch, type=list[msgspec.Raw])] if batch[:1] == b"[" else []
    except (msgspec.DecodeError, RecursionError):
        return []


def fields(payload: msgspec.Raw) -> Json:
    """A `params` or `result` that is an object. Any other is the other side's to refuse, and counts as empty here."""
    try:
        return msgspec.json.decode(payload, type=Json)
    except (ValueError, RecursionError):
        return {}


def at(value: Any, *keys: str) -> Any:
    """What lies down a path of keys; None if the path ends early."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _frame(message: Json) -> bytes:
    return msgspec.json.encode({"jsonrpc": "2.0"} | message)
