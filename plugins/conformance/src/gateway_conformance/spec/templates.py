"""Values made from the meta model, each of which has its type: params, options, and the capabilities of a client."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final, Literal

from gateway.api import path_to_uri
from gateway_conformance.spec.model import Model, Type

Preset = Literal["everything", "static", "nothing"]

_BASES: Final[dict[str, Any]] = {"string": "", "integer": 0, "uinteger": 0, "decimal": 0, "boolean": False}
_USUAL: Final[dict[str, Any]] = {"tabSize": 4, "insertSpaces": True, "includeDeclaration": True}
_GIVEN: Final[dict[str, Any]] = {
    "tokenTypes": ["array", "SemanticTokenTypes"],
    "tokenModifiers": ["array", "SemanticTokenModifiers"],
}
_LISTS: Final = {
    "itemDefaults": ["commitCharacters", "editRange", "insertTextFormat", "insertTextMode", "data"],
    "properties": ["documentation", "detail", "additionalTextEdits", "edit", "command", "tooltip", "location.range"],
}


def template(model: Model, type: Type, known: Mapping[str, Any], optional: bool = False) -> Any:
    """A value of a type. `known` has values for some names of types and of fields, `DocumentUri` and `URI` among them.

    A list is empty unless its element is known, or `optional` asks for all that can be said.
    """

    def made(type: Type, within: tuple[str, ...]) -> Any:
        if isinstance(type, str):
            if type in known:
                return known[type]
            within = (*within, type)
        match shape := model.resolved(type):
            case dict():
                return {
                    name: field(name, inner, within)
                    for name, (inner, required) in model.fields(shape).items()
                    if required or (optional and inner not in within)
                }
            case ["array", element]:
                is_known = isinstance(element, str) and element in known
                return [made(element, within)] if is_known or (optional and element not in within) else []
            case ["map", *_]:
                return {}
            case ["tuple", *items]:
                return [made(item, within) for item in items]
            case ["or", first, *_]:
                return made(first, within)
            case ["is", value] | ["enum" | "open", _, value, *_]:
                return value
        return known.get(str(shape), _BASES.get(str(shape)))

    def field(name: str, type: Type, within: tuple[str, ...]) -> Any:
        usual = known.get(name, _USUAL.get(name))
        return usual if usual is not None and str(type) in _BASES else made(type, within)

    return made(type, ())


def everything(model: Model, type: Type = "ClientCapabilities") -> Any:
    """The capabilities of a client that takes all that the model has."""
    match shape := model.resolved(type):
        case dict():
            fields = model.fields(shape)
            wanted = [key for key in fields if key not in ("experimental", "regularExpressions", "markdown")]
            return {key: _LISTS.get(key) or everything(model, _GIVEN.get(key, fields[key][0])) for key in wanted}
        case ["array", element]:
            values = model.resolved(element)
            return values[2:] if isinstance(values, list) else []
        case ["or", *choices]:
            return everything(model, choices[-1]) or True  # Strict parsers refuse `{}` for `true`.
        case ["enum" | "open", _, first, *_]:
            return first
    return {"boolean": True, "string": ""}.get(str(shape), 5000)


def initialize(model: Model, root: Path, preset: Preset, encoding: str, options: Mapping[str, Any]) -> dict[str, Any]:
    capabilities = {} if preset == "nothing" else everything(model)
    if preset == "static":
        capabilities = _static(capabilities)
    if capabilities or encoding != "utf-16":
        capabilities.setdefault("general", {})["positionEncodings"] = [*dict.fromkeys([encoding, "utf-16"])]
    params = {"processId": os.getpid(), "clientInfo": {"name": "gateway-conformance"}, "rootUri": path_to_uri(root)}
    if preset != "nothing":
        params["workspaceFolders"] = folders(root)
    return params | ({"initializationOptions": options} if options else {}) | {"capabilities": capabilities}


def _static(capabilities: Any) -> Any:
    if not isinstance(capabilities, dict):
        return capabilities
    return {key: _static(value) for key, value in capabilities.items() if key != "dynamicRegistration"}


def folders(root: Path) -> list[dict[str, str]]:
    return [{"uri": path_to_uri(root), "name": root.name}]
