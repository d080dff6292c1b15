"""A function's annotations as a JSON schema, and the way from JSON that fits it to the annotated types."""

from __future__ import annotations

import collections.abc
import dataclasses
import datetime
import enum
import inspect
import pathlib
import types
import typing
from collections.abc import Callable
from typing import Any, NamedTuple

_SCALARS: dict[object, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
}
_FROM_TEXT: dict[object, tuple[dict[str, str], Callable[[str], object]]] = {
    pathlib.Path: ({}, pathlib.Path),
    datetime.date: ({"format": "date"}, datetime.date.fromisoformat),
    datetime.datetime: ({"format": "date-time"}, lambda t: datetime.datetime.fromisoformat(t.replace("Z", "+00:00"))),
}
_LISTS = (list, collections.abc.Sequence, collections.abc.Iterable, collections.abc.Collection)
_UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))
_ABSENT = inspect.Parameter.empty


class Shape(NamedTuple):
    schema: dict[str, Any]
    build: Callable[[Any], Any] = lambda value: value


class Field(NamedTuple):
    name: str
    hint: Any
    required: bool
    default: Any = _ABSENT


def of_function(function: Callable[..., Any]) -> Shape:
    """`build` turns arguments into a call's `(args, kwargs)`. Raises `TypeError` for what JSON cannot express."""
    parameters = inspect.signature(function).parameters.values()
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    # Only the parameters' own: a return type may name what is imported for type checkers alone.
    annotated = types.SimpleNamespace(
        __annotations__={p.name: p.annotation for p in named if p.annotation is not _ABSENT}
    )
    hints = typing.get_type_hints(annotated, inspect.unwrap(function).__globals__, include_extras=True)
    record = _record(
        [Field(p.name, hints.get(p.name, _guess(p.default)), p.default is _ABSENT, p.default) for p in named], dict, ()
    )
    if not any(each.kind is each.VAR_KEYWORD for each in parameters):
        record.schema["additionalProperties"] = False

    def build(arguments: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        keywords = record.build(arguments)
        return [keywords.pop(p.name, p.default) for p in named if p.kind is p.POSITIONAL_ONLY], keywords

    return Shape(record.schema, build)


def _guess(default: object) -> type:
    return type(default) if isinstance(default, (bool, int, float, list, dict)) else str


def _shape(hint: Any, enclosing: tuple[type, ...]) -> Shape:
    origin, members = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Annotated:
        inner = _shape(members[0], enclosing)
        notes = [note if isinstance(note, str) else getattr(note, "description", None) for note in members[1:]]
        description = " ".join(filter(None, notes))
        return Shape({**inner.schema, "description": description}, inner.build) if description else inner
    if getattr(origin, "_name", "") in ("Required", "NotRequired"):
        return _shape(members[0], enclosing)
    if alias := getattr(hint, "__value__", None) or getattr(hint, "__supertype__", None):
        return _shape(alias, _within(hint, enclosing))
    if origin in _UNIONS:
        choices = [_shape(member, enclosing) for member in members if member is not type(None)]
        return choices[0] if len(choices) == 1 else _either(choices)
    if origin is typing.Literal:
        return Shape(_choice(members))
    if hint in (Any, object):
        return Shape({})
    if hint in _SCALARS:
        return Shape({"type": _SCALARS[hint]}, hint) if hint in (int, float) else Shape({"type": _SCALARS[hint]})
    if hint in _FROM_TEXT:
        return Shape({"type": "string", **_FROM_TEXT[hint][0]}, _FROM_TEXT[hint][1])
    if origin in (*_LISTS, set, frozenset, tuple):
        return _array(origin, members, enclosing)
    if origin in (dict, collections.abc.Mapping):
        key, value = (_shape(member, enclosing) for member in members or (str, Any))
        schema = {"type": "object", "properties": {}, "additionalProperties": value.schema or True}
        return Shape(schema, lambda given: {key.build(name): value.build(each) for name, each in given.items()})
    if isinstance(hint, type) and issubclass(hint, enum.Enum):
        return Shape(_choice([member.value for member in hint]), hint)
    return _record(_fields(hint), hint, _within(hint, enclosing))


def _within(hint: Any, enclosing: tuple[type, ...]) -> tuple[type, ...]:
    if hint in enclosing:
        raise TypeError(f"{hint.__name__} contains itself, so it has no flat schema: use dict")
    return (*enclosing, hint)


def _either(choices: list[Shape]) -> Shape:
    def build(value: Any) -> Any:
        kind = {**_SCALARS, list: "array", dict: "object"}[type(value)]
        fitting = [c for c in choices if c.schema.get("type") == kind and value in c.schema.get("enum", [value])]
        return fitting[0].build(value) if fitting else value

    return Shape({"anyOf": [choice.schema for choice in choices]}, build)


def _array(origin: Any, members: tuple[Any, ...], enclosing: tuple[type, ...]) -> Shape:
    items = [_shape(member, enclosing) for member in members if member is not ...] or [Shape({})]
    item = items[0] if all(each.schema == items[0].schema for each in items) else _either(items)
    schema: dict[str, Any] = {"type": "array", "items": item.schema}
    if origin is tuple and members and ... not in members:
        schema["minItems"] = schema["maxItems"] = len(members)
    return Shape(schema, lambda given: (list if origin in _LISTS else origin)(map(item.build, given)))


def _choice(values: collections.abc.Sequence[object]) -> dict[str, Any]:
    kinds = {_SCALARS.get(type(value)) for value in values}
    if None in kinds:
        raise TypeError(f"the choices {values} are not all text, numbers or booleans")
    return {**({"type": kinds.pop()} if len(kinds) == 1 else {}), "enum": list(values)}


def _fields(hint: Any) -> list[Field]:
    """The fields of a dataclass, a TypedDict or a pydantic model."""
    if isinstance(models := getattr(hint, "model_fields", None), dict):
        return [
            Field(field.alias or name, typing.Annotated[field.annotation, field], field.is_required(), field.default)
            for name, field in models.items()
        ]
    if dataclasses.is_dataclass(hint):
        hints = typing.get_type_hints(hint, include_extras=True)
        return [
            Field(f.name, hints[f.name], f.default is f.default_factory is dataclasses.MISSING, f.default)
            for f in dataclasses.fields(hint)
            if f.init
        ]
    if hasattr(hint, "__required_keys__"):
        hints = typing.get_type_hints(hint, include_extras=True)
        return [Field(name, each, name in hint.__required_keys__) for name, each in hints.items()]
    name = getattr(hint, "__name__", hint)
    raise TypeError(f"JSON cannot express {name}: use text, numbers, booleans, choices, or lists and records of them")


def _record(fields: list[Field], make: Callable[..., Any], enclosing: tuple[type, ...]) -> Shape:
    shapes, properties = {}, {}
    for field in fields:
        try:
            shapes[field.name] = _shape(field.hint, enclosing)
        except TypeError as error:
            raise TypeError(f"{field.name}: {error}") from None
        default = field.default.value if isinstance(field.default, enum.Enum) else field.default
        shown = type(default) in (str, int, bool) or (type(default) is float and abs(default) < float("inf"))
        properties[field.name] = {**shapes[field.name].schema, **({"default": default} if shown else {})}
    # Schemas say nothing of null, which several clients refuse. What may be None may be left out.
    nullable = {field.name: None for field in fields if field.required and _takes_none(field.hint)}
    required = [field.name for field in fields if field.required and field.name not in nullable]

    def build(given: dict[str, Any]) -> Any:
        built = {name: shapes[name].build(value) if name in shapes else value for name, value in given.items()}
        return make(**{**nullable, **built})

    return Shape({"type": "object", "properties": properties, **({"required": required} if required else {})}, build)


def _takes_none(hint: Any) -> bool:
    origin, members = typing.get_origin(hint), typing.get_args(hint)
    return _takes_none(members[0]) if origin is typing.Annotated else origin in _UNIONS and type(None) in members
