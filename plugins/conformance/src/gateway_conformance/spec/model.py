"""The facts of LSP's meta model: each method's direction, types and capabilities, and each type's shape.

A type is written as a name, as an object of its fields (`"name?"` is optional, `"..."` lists what it extends), or as
`["array", T]`, `["map", K, V]`, `["tuple", T...]`, `["or", T...]`, `["is", VALUE]`, `["enum", T, VALUE...]` or
`["open", T, VALUE...]`, an enumeration that allows other values too.
"""

import functools
import json
from importlib import resources
from typing import Any, Final, Literal

import msgspec

from gateway.api import UsageError

Type = str | list[Any] | dict[str, Any]

_SENDERS: Final = {"clientToServer": "client", "serverToClient": "server", "both": "both"}
_TYPED: Final = {
    "params": "params",
    "result": "result",
    "partialResult": "partial",
    "registrationOptions": "options",
}
_NAMED: Final = {"clientCapability": "client", "serverCapability": "server", "registrationMethod": "registered_as"}


class Method(msgspec.Struct, frozen=True):
    sender: Literal["client", "server", "both"]
    params: Type | None = None
    result: Type | None = None
    """None for a notification."""
    partial: Type | None = None
    options: Type | None = None
    """The type of its `registerOptions`."""
    client: str = ""
    """The dotted path of the client's capability."""
    server: str = ""
    registered_as: str = ""


class Model(msgspec.Struct, frozen=True, eq=False):
    version: str
    methods: dict[str, Method]
    types: dict[str, Type]

    def fields(self, structure: dict[str, Any]) -> dict[str, tuple[Type, bool]]:
        """Each field's type and whether it is required, inherited ones included."""
        fields: dict[str, tuple[Type, bool]] = {}
        for parent in structure.get("...", ()):
            if isinstance(inherited := self.resolved(parent), dict):
                fields |= self.fields(inherited)
        own = {name: type for name, type in structure.items() if name != "..."}
        return fields | {name.removesuffix("?"): (type, name[-1] != "?") for name, type in own.items()}

    def registered(self, name: str) -> Method | None:
        """The method whose options and capabilities go with a registration's `method`."""
        if (method := self.methods.get(name)) and method.options:
            return method
        return next((method for method in self.methods.values() if method.registered_as == name), None)

    def resolved(self, type: Type) -> Type:
        """The shape that a name stands for. A base type stays its name."""
        return self.resolved(self.types[type]) if isinstance(type, str) and type in self.types else type

    def choices(self, type: Type) -> list[Type]:
        """The members of a union, and of the unions in it. Any other type is its own one choice."""
        shape = self.resolved(type)
        if isinstance(shape, list) and shape[0] == "or":
            return [choice for member in shape[1:] for choice in self.choices(member)]
        return [type]


@functools.cache
def shipped() -> Model:
    return msgspec.json.decode(resources.files(__package__).joinpath("lsp.json").read_bytes(), type=Model)


def from_meta_model(data: bytes, name: str) -> Model:
    try:
        model = msgspec.convert(condensed(json.loads(data)), Model)
        for shape in model.types.values():  # A type that is defined as itself fails here, and not in every message.
            model.choices(shape)
            model.fields(shape if isinstance(shape, dict) else {})
    except RecursionError:
        raise UsageError(f"{name} is not LSP's metaModel.json: a type is defined as itself, or too deeply") from None
    except (ValueError, KeyError, TypeError, AttributeError, msgspec.ValidationError) as error:
        raise UsageError(f"{name} is not LSP's metaModel.json ({type(error).__name__}: {error})") from None
    if not any(method.client or method.server for method in model.methods.values()):
        # Before 3.18 a meta model names no capabilities. Without them `test` and `server` would ask nothing.
        for key in model.methods.keys() & shipped().methods.keys():
            ours = shipped().methods[key]
            model.methods[key] = msgspec.structs.replace(model.methods[key], client=ours.client, server=ours.server)
    return model


def condensed(meta: dict[str, Any]) -> dict[str, Any]:
    """A meta model in our form."""
    methods = {
        method["method"]: {"sender": _SENDERS[method["messageDirection"]]}
        | {ours: _type(method[theirs]) for theirs, ours in _TYPED.items() if theirs in method}
        | {ours: method[theirs] for theirs, ours in _NAMED.items() if theirs in method}
        for method in [*meta["requests"], *meta["notifications"]]
    }
    types: dict[str, Type] = {structure["name"]: _structure(structure) for structure in meta["structures"]}
    types |= {alias["name"]: _type(alias["type"]) for alias in meta["typeAliases"]}
    for enumeration in meta["enumerations"]:
        kind = "open" if enumeration.get("supportsCustomValues") else "enum"
        values = [entry["value"] for entry in enumeration["values"]]
        types[enumeration["name"]] = [kind, enumeration["type"]["name"], *values]
    types.pop("LSPAny", None)  # Every JSON value is one, so it counts as a base type.
    return {
        "version": meta["metaData"]["version"],
        "methods": dict(sorted(methods.items())),
        "types": dict(sorted(types.items())),
    }


def _structure(structure: dict[str, Any]) -> dict[str, Any]:
    parents = [_type(parent) for parent in [*structure.get("extends", ()), *structure.get("mixins", ())]]
    fields = {field["name"] + "?" * field.get("optional", 0): _type(field["type"]) for field in structure["properties"]}
    return ({"...": parents} if parents else {}) | fields


def _type(type: dict[str, Any]) -> Type:
    match type["kind"]:
        case "base" | "reference":
            return str(type["name"])
        case "array":
            return ["array", _type(type["element"])]
        case "map":
            return ["map", _type(type["key"]), _type(type["value"])]
        case "or" | "tuple" as kind:
            return [kind, *map(_type, type["items"])]
        case "and":
            return {"...": [*map(_type, type["items"])]}
        case "literal":
            return _structure(type["value"])
        case "stringLiteral" | "integerLiteral" | "booleanLiteral":
            return ["is", type["value"]]
    raise ValueError(f"{type['kind']!r} is no kind of type")


def spelled(type: Type) -> str:
    """A type as the specification would write it."""
    match type:
        case str():
            return type
        case ["array", element]:
            return f"({spelled(element)})[]" if " | " in spelled(element) else f"{spelled(element)}[]"
        case ["or", *choices]:
            return " | ".join(map(spelled, choices))
        case ["tuple", *items]:
            return f"[{', '.join(map(spelled, items))}]"
        case ["is", *values] | ["enum", _, *values]:
            return " | ".join(map(json.dumps, values))
        case ["open", base, *_]:
            return spelled(base)
    return "an object"
