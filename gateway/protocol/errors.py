"""The failures that are told to a user as they are, without a traceback.

The forwarders use this module, `framing`, `positions` and `edits`, so these import only the standard library.
"""

from typing import Any, Final

PARSE_ERROR: Final = -32700
INVALID_REQUEST: Final = -32600
METHOD_NOT_FOUND: Final = -32601
INVALID_PARAMS: Final = -32602
INTERNAL_ERROR: Final = -32603
REQUEST_FAILED: Final = -32803

Id = int | str


class GatewayError(Exception):
    """A failure whose message says what failed, on what, and what to do."""


class UsageError(GatewayError):
    """The command line or the configuration is wrong."""


class Incomplete(GatewayError):
    """No whole answer can be given; the message is the reason."""


class RpcError(GatewayError):
    """The error of a JSON-RPC response, received or to be sent."""

    def __init__(self, code: int, message: str, data: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.data = data


class MessageError(RpcError):
    """A frame is not a JSON-RPC message. `id` is the message's id, if that could still be read."""

    def __init__(self, code: int, message: str, id: Id | None = None, *, is_response: bool = False) -> None:
        super().__init__(code, message)
        self.id = id
        self.is_response = is_response
