"""Fitting a server's handshake and registrations to one editor.

The gateway declares more to a server than the editor did, and needs more of the editor than the server may. That
difference is made up here; `forms` and `edit_forms` do the same for answers.
"""

from collections.abc import Mapping
from typing import Any, Final

from gateway.protocol.jsonrpc import Json

STATUS: Final = "experimental/serverStatus"
# Without this support, the specification allows the editor to be told only a boolean.
_OPTIONS_NEED: Final = {
    "renameProvider": ("rename", "prepareSupport"),
    "codeActionProvider": ("codeAction", "codeActionLiteralSupport"),
}
_MESSAGE_TYPES: Final = {"error": 1, "warning": 2}


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def offered(capabilities: Json, editor: Json, *, pulls: bool) -> Json:
    """A server's capabilities, as an editor is told them.

    We ask for each save with its text: it is the one sign that a buffer is saved, and it mends our copy of a buffer
    whose editor has miscounted a change.
    """
    told = {key: value for key, value in capabilities.items() if pulls or key != "diagnosticProvider"}
    for provider, support in _OPTIONS_NEED.items():
        if isinstance(told.get(provider), dict) and not dig(editor, "textDocument", *support):
            told[provider] = True
    if sync := told.get("textDocumentSync"):  # A server that declares no sync registers what it wants later.
        options = sync if isinstance(sync, dict) else {"openClose": True, "change": sync}
        told["textDocumentSync"] = options | {"save": {"includeText": True}}
    return told


def registered(registration: Json) -> Json:
    """A server's registration, as an editor is told it.

    In VS Code, the last registration for saves applies to all files.
    """
    if registration["method"] != "textDocument/didSave":
        return registration
    options = registration.get("registerOptions") or {"documentSelector": None}
    return registration | {"registerOptions": options | {"includeText": True}}


def complaint(status: Json) -> Json | None:
    """The `showMessage` that a server would send in place of a status, had we not asked for those."""
    if (kind := _MESSAGE_TYPES.get(status.get("health", ""))) and status.get("message"):
        return {"type": kind, "message": status["message"]}
    return None
