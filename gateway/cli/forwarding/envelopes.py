"""Reading of a frame only what a forwarder needs: most often its id and method, and never a large payload."""

import json
import re
from typing import Any, Final

Json = dict[str, Any]
Id = int | str

_SMALL: Final = 2048
_ENVELOPE: Final = re.compile(
    rb'(\s*\{(?:\s*"(?:jsonrpc|id|method)"\s*:\s*(?:"[^"\\]*"|\d+)\s*,){1,3}\s*"(?:params|result)"\s*:)'
)
_DECODER: Final = json.JSONDecoder(parse_constant=int)  # Which refuses NaN and Infinity, as the daemon does.

RESULT: Final = re.compile(rb'\{"jsonrpc":"2\.0","id":(\d+),"result":')
"""How the daemon spells its most frequent frame."""


def frame(**fields: object) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **fields}).encode()


def parse(data: bytes) -> Any:
    try:
        return _DECODER.decode(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def messages(data: bytes, *, id_comes_first: bool = False) -> list[Json]:
    """One message, or those of a batch. A large payload is left out, unless an id may stand behind it."""
    value = parse(head[1] + b"null}") if len(data) > _SMALL and (head := _ENVELOPE.match(data)) else None
    if value is None or not (id_comes_first or ("id" in value and ("method" in value or "result" in value))):
        value = parse(data)
    if isinstance(value, dict):
        return [value]
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def id_of(message: Json) -> Id | None:
    id = message.get("id")
    return id if type(id) in (int, str) else None


def methods(data: bytes) -> list[object]:
    return [message.get("method") for message in messages(data)]


def is_batch(data: bytes) -> bool:
    return data.lstrip().startswith(b"[")


def is_response(data: bytes) -> bool:
    return any("result" in each or "error" in each for each in messages(data))
