"""A function's annotations as a JSON schema, and as the check of its arguments.

Schemas keep to what every client takes: one `type` a value, no `$ref`, no unions, `items` on every array.
"""

import contextlib
import difflib
import enum
import inspect
import types
import typing
from collections.abc import Callable, Container, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Final, Literal

import msgspec

from gateway.protocol.errors import GatewayError

Schema = dict[str, Any]

_SCALARS: Final[dict[object, str]] = {str: "string", Path: "string", int: "integer", float: "number", bool: "boolean"}
_BOUNDS: Final = {"ge": "minimum", "le": "maximum", "pattern": "pattern", "description": "description"}


class ArgumentError(GatewayError):
    """The arguments of a call do not fit."""


class Parameters:
    """What a function takes: arguments from the client, and values of the `provided` types from us."""

    def __init__(self, function: Callable[..., object], provided: Container[type]) -> None:
        hints = typing.get_type_hints(function, include_extras=True)
        self.provided: dict[str, type] = {}
        self.is_async = inspect.iscoroutinefunction(function)
        self._types: dict[str, Any] = {}
        # The pairs of argument and type for which a value needs no conversion.
        self._plain: set[tuple[str, type]] = set()
        properties: dict[str, Schema] = {}
        required = []
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"parameter {parameter} cannot be passed by name")
            hint = hints.get(name, str)
            if isinstance(hint, type) and hint in provided:
                self.provided[name] = hint
                continue
            try:
                properties[name] = schema_of(hint)
            except TypeError as error:
                raise TypeError(f"parameter {name}: {error}") from None
            self._types[name] = hint
            self._plain.update((name, kind) for kind in (str, int, bool) if hint in (kind, kind | None))
            if parameter.default is parameter.empty:
                required.append(name)
            elif isinstance(parameter.default, str | int | float) and parameter.default not in ("", False):
                properties[name]["default"] = parameter.default
        self.schema = _object(properties, required)

    def check(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments as their annotated types. A null counts as left out."""
        checked = {}
        for name, value in arguments.items():
            if (name, type(value)) in self._plain:
                checked[name] = value
            elif name not in self._types:
                near = [each for each in self._types if name in each] or difflib.get_close_matches(name, self._types, 1)
                hint = f"did you mean {near[0]}?" if near else f"it takes {', '.join(self._types) or 'none'}"
                raise ArgumentError(f"unknown argument {name}; {hint}")
            elif value is not None:
                checked[name] = self._convert(name, value)
        if missing := [name for name in self.schema.get("required", ()) if name not in checked]:
            raise ArgumentError(f"missing {', '.join(missing)}")
        return checked

    def _convert(self, name: str, value: Any) -> Any:
        schema = self.schema["properties"][name]
        if isinstance(value, str) and schema["type"] in ("array", "object"):  # Some clients send all as strings.
            with contextlib.suppress(msgspec.DecodeError, RecursionError):
                value = msgspec.json.decode(value)
        try:
            return msgspec.convert(value, self._types[name], strict=False, dec_hook=_path)
        except msgspec.ValidationError as error:
            choices = f" (one of {', '.join(map(str, schema['enum']))})" if "enum" in schema else ""
            raise ArgumentError(f"{name}: {error}{choices}") from None


def _path(kind: type, value: object) -> Path:
    if kind is not Path or not isinstance(value, str):
        raise TypeError("Expected `str`")
    return Path(value)


def schema_of(hint: Any, enclosing: tuple[type, ...] = ()) -> Schema:
    """The JSON schema for an annotation.

    Raises `TypeError` if the portable subset cannot express it. In `Annotated`, a string is the description.
    """
    origin, members = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        schema = schema_of(members[0], enclosing)
        for note in members[1:]:
            if isinstance(note, str):
                schema["description"] = note
            elif isinstance(note, msgspec.Meta):
                schema |= {key: getattr(note, own) for own, key in _BOUNDS.items() if getattr(note, own) is not None}
        return schema
    if origin in (typing.Union, types.UnionType):
        choices = [member for member in members if member is not types.NoneType]
        if len(choices) > 1:
            raise TypeError(f"many clients refuse a union such as {hint}: use one type")
        return schema_of(choices[0], enclosing)
    if origin is Literal:
        return _choice(members)
    if (origin or hint) in (list, set, frozenset, Sequence) or (origin is tuple and members[1:] == (...,)):
        return {"type": "array", "items": schema_of(members[0] if members else str, enclosing)}
    if (origin or hint) in (dict, Mapping):
        return _object({}, [])
    if hint in _SCALARS:
        return {"type": _SCALARS[hint]}
    if isinstance(hint, enum.EnumMeta):
        return _choice([member.value for member in typing.cast("type[enum.Enum]", hint)])
    return _record(hint, enclosing)


def _record(hint: Any, enclosing: tuple[type, ...]) -> Schema:
    from msgspec.inspect import type_info

    fields = getattr(type_info(hint), "fields", None)
    if fields is None or hint in enclosing:
        raise TypeError(f"{hint} has no flat schema: use text, numbers, booleans, literals, lists or records of them")
    hints = typing.get_type_hints(hint, include_extras=True)
    return _object(
        {field.encode_name: schema_of(hints[field.name], (*enclosing, hint)) for field in fields},
        [field.encode_name for field in fields if field.required],
    )


def _choice(values: Sequence[object]) -> Schema:
    if len({type(value) for value in values}) != 1:
        raise TypeError(f"the choices {values} must have one type")
    return schema_of(type(values[0])) | {"enum": list(values)}


def _object(properties: dict[str, Schema], required: list[str]) -> Schema:
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})
