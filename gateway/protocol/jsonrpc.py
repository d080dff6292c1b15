"""JSON-RPC 2.0 messages. Only the envelope is decoded, so a payload can be relayed as it came."""

import json
import re
from typing import Any, Final

import msgspec
from msgspec import UNSET, Raw, UnsetType

from gateway.protocol.errors import INTERNAL_ERROR as INTERNAL_ERROR
from gateway.protocol.errors import INVALID_PARAMS as INVALID_PARAMS
from gateway.protocol.errors import INVALID_REQUEST as INVALID_REQUEST
from gateway.protocol.errors import METHOD_NOT_FOUND as METHOD_NOT_FOUND
from gateway.protocol.errors import PARSE_ERROR as PARSE_ERROR
from gateway.protocol.errors import Id as Id
from gateway.protocol.errors import MessageError as MessageError
from gateway.protocol.errors import RpcError as RpcError

Json = dict[str, Any]

_ABSENT: Final = Raw()
_SURROGATE: Final = re.compile("[\ud800-\udfff]")
_TOO_DEEP: Final = "the message is nested too deeply: send a flatter one"


class ErrorObject(msgspec.Struct):
    code: int = INTERNAL_ERROR
    message: str = ""
    data: Any = None


class Message(msgspec.Struct):
    """A request, a notification or a response. An absent `params` or `result` is an empty `Raw`."""

    id: Id | UnsetType | None = UNSET
    method: str | None = None
    params: Raw = _ABSENT
    result: Raw = _ABSENT
    error: ErrorObject | None = None


class RepairedMessage(Message):
    """A message in which each lone surrogate became U+FFFD, which has the same length in UTF-16."""


_messages = msgspec.json.Decoder(Message)
_encoder = msgspec.json.Encoder()


def decode(frame: bytes) -> Message:
    try:
        message = _messages.decode(frame)
    except RecursionError:
        raise MessageError(PARSE_ERROR, _TOO_DEEP, _leading_id(frame)) from None
    except (msgspec.DecodeError, UnicodeDecodeError):
        message = _decode_slowly(frame)
    if message.method is None and message.error is None and not message.result:
        id = None if message.id is UNSET else message.id
        raise MessageError(INVALID_REQUEST, "a message needs a method, a result or an error", id)
    return message


def _decode_slowly(frame: bytes) -> Message:
    """Say what is wrong with a frame, or accept it if only a lone surrogate escape was."""
    try:
        value = json.loads(frame.decode())
        repaired = _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False))
        return msgspec.json.decode(repaired, type=RepairedMessage)
    except msgspec.ValidationError as error:
        fields = value if isinstance(value, dict) else {}
        raise MessageError(
            INVALID_REQUEST,
            f"not a JSON-RPC message: {error}",
            fields["id"] if type(fields.get("id")) in (int, str) else None,
            is_response="method" not in fields and ("result" in fields or "error" in fields),
        ) from None
    except RecursionError:
        raise MessageError(PARSE_ERROR, _TOO_DEEP, _leading_id(frame)) from None
    except ValueError as error:
        raise MessageError(PARSE_ERROR, f"not JSON in UTF-8 ({error}): send one JSON object a message") from None


def _leading_id(frame: bytes) -> int | None:
    found = re.match(rb'[^{\[]*\{[^{\[]*?"id"\s*:\s*(\d{1,18})\s*,', frame[:512])
    return int(found[1]) if found else None


def split_batch(frame: bytes) -> list[bytes]:
    try:
        members = [bytes(member) for member in msgspec.json.decode(frame, type=list[Raw])]
    except (msgspec.DecodeError, RecursionError) as error:
        raise MessageError(PARSE_ERROR, f"not a batch of messages ({error})") from None
    if not members:
        raise MessageError(INVALID_REQUEST, "a batch needs at least one message")
    return members


def load(payload: Raw) -> Any:
    """The value of a `params` or `result`; None if it is absent."""
    try:
        return msgspec.json.decode(payload) if payload else None
    except RecursionError:
        raise RpcError(PARSE_ERROR, _TOO_DEEP) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise RpcError(PARSE_ERROR, f"not JSON in UTF-8 ({error})") from None


def dump(value: object) -> bytes:
    try:
        return _encoder.encode(value)
    except UnicodeEncodeError:  # A file name that is not UTF-8 reaches us with surrogates in it.
        return json.dumps(value, ensure_ascii=False, default=load).encode(errors="replace")


def call(method: str, params: object = None, id: Id | None = None) -> bytes:
    """Encode a request; or a notification, if there is no `id`."""
    message: dict[str, object] = {"jsonrpc": "2.0", "method": method}
    if id is not None:
        message["id"] = id
    if params is not None and not (isinstance(params, Raw) and not params):
        message["params"] = params
    return dump(message)


def success(id: Id, result: object) -> bytes:
    return dump({"jsonrpc": "2.0", "id": id, "result": result})


def failure(id: Id | UnsetType | None, error: RpcError) -> bytes:
    body: dict[str, object] = {"code": error.code, "message": error.message}
    if error.data is not None:
        body["data"] = error.data
    return dump({"jsonrpc": "2.0", **({} if id is UNSET else {"id": id}), "error": body})
