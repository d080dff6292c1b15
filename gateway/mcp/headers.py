"""The HTTP headers that mirror a modern request. A proxy may act on them, so they must say what the body says."""

import base64
import re
from collections.abc import Iterator, Mapping
from typing import Any, Final

from gateway.mcp import revisions
from gateway.mcp.registry import Registry
from gateway.mcp.session import check_modern
from gateway.protocol.jsonrpc import RpcError

VERSION: Final = "mcp-protocol-version"

_NAMED_BY: Final = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
_ENCODED: Final = re.compile(r"=\?base64\?(.*)\?=")
_NUMBER: Final = re.compile(r"-?\d{1,30}(\.0*)?")


def check(registry: Registry, headers: Mapping[str, str], method: str | None, params: dict[str, Any]) -> None:
    """Raise the `RpcError` for a request whose headers or `_meta` are not in order. Header names are in lower case."""
    _compare(headers, VERSION, params["_meta"][revisions.META + "protocolVersion"])
    check_modern(params["_meta"])
    _compare(headers, "mcp-method", method)
    if method in _NAMED_BY and isinstance(name := params.get(_NAMED_BY[method]), str):
        _compare(headers, "mcp-name", name)
        if method == "tools/call" and (tool := registry.tools.get(name)) and tool.offer.input_schema:
            for header, value in _mirrored(tool.offer.input_schema, params.get("arguments")):
                _compare(headers, f"mcp-param-{header.lower()}", value)


def _mirrored(schema: Mapping[str, Any], arguments: object) -> Iterator[tuple[str, object]]:
    for name, about in schema.get("properties", {}).items():
        if isinstance(about, Mapping):
            value = arguments.get(name) if isinstance(arguments, dict) else None
            if "x-mcp-header" in about:
                yield about["x-mcp-header"], value
            yield from _mirrored(about, value)


def _compare(headers: Mapping[str, str], name: str, value: object) -> None:
    given = headers.get(name)
    if not (given is None if value is None else given is not None and _says(given, value)):
        fault = "is missing" if given is None else "does not agree with the body"
        raise RpcError(revisions.HEADER_MISMATCH, f"the header {name} {fault}")


def _says(header: str, value: object) -> bool:
    if not header.isascii():
        return False
    if encoded := _ENCODED.fullmatch(header):
        try:
            header = base64.b64decode(encoded[1], validate=True).decode()
        except ValueError:
            return False
    if isinstance(value, bool):
        return header == str(value).lower()
    if isinstance(value, int | float) and _NUMBER.fullmatch(header):
        return int(header.partition(".")[0]) == value
    return header == str(value)
