"""Arguments against a tool's JSON schema.

Some clients, and `gateway call`, send every value as a string, so `converted` comes before `fault`.
"""

import difflib
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any, Final
from urllib.parse import unquote

import msgspec

_TYPES: Final = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_BOUNDS: Final[dict[str, tuple[Callable[[Any, Any], Any], str]]] = {
    "minimum": (operator.ge, "at least"),
    "maximum": (operator.le, "at most"),
    "exclusiveMinimum": (operator.gt, "more than"),
    "exclusiveMaximum": (operator.lt, "less than"),
}
_SIZES: Final[dict[type, tuple[str, str]]] = {
    str: ("Length", "characters"),
    list: ("Items", "items"),
    dict: ("Properties", "entries"),
}


class Schema:
    def __init__(self, root: Mapping[str, Any]) -> None:
        self._root = root

    def converted(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Strings become what the schema wants in their place, and a null that it refuses counts as left out."""
        result: dict[str, Any] = self._convert(self._root, arguments)
        return result

    def fault(self, arguments: object) -> str | None:
        """The first thing that is wrong with them."""
        return next(self._faults(self._root, arguments, ""), None)

    def _fits(self, schema: Any, value: object) -> bool:
        return next(self._faults(schema, value, ""), None) is None

    def _target(self, reference: str) -> Any:
        """A reference to another document is never fetched, and so allows anything."""
        if reference != "#" and not reference.startswith("#/"):
            return True
        schema: Any = self._root
        for step in unquote(reference).split("/")[1:]:
            schema = schema[int(step) if isinstance(schema, list) else step.replace("~1", "/").replace("~0", "~")]
        return schema

    def _convert(self, schema: Any, value: Any) -> Any:
        if not isinstance(schema, Mapping):
            return value
        if isinstance(value, str) and not self._fits(schema, value):
            decoded = _decoded(value)
            wanted = _listed(schema.get("type", []))
            if not isinstance(decoded, str) and "string" not in wanted:
                value = decoded
        for part in [*schema.get("allOf", ()), *([self._target(schema["$ref"])] if "$ref" in schema else [])]:
            value = self._convert(part, value)
        if (choices := schema.get("anyOf") or schema.get("oneOf")) and not self._fits(schema, value):
            attempts = (self._convert(choice, value) for choice in choices)
            value = next((attempt for attempt in attempts if self._fits(schema, attempt)), value)
        if isinstance(value, list):
            return [self._convert(_item_schema(schema, index), item) for index, item in enumerate(value)]
        if isinstance(value, dict):
            properties, others = schema.get("properties", {}), schema.get("additionalProperties")
            return {
                name: self._convert(properties.get(name, others), each)
                for name, each in value.items()
                if each is not None or self._fits(properties.get(name, True), None)
            }
        return value

    def _faults(self, schema: Any, value: Any, where: str) -> Iterator[str]:
        subject = where or "the arguments"
        if not isinstance(schema, Mapping):
            if schema is False:
                yield f"{subject} is not allowed"
            return
        kind = "integer" if isinstance(value, float) and value.is_integer() else _TYPES[type(value)]
        wanted = _listed(schema.get("type", kind))
        if kind not in wanted and not (kind == "integer" and "number" in wanted):
            yield f"{subject} must be of type {' or '.join(wanted)}, not {kind}"
        for choices in (schema.get("enum"), [schema["const"]] if "const" in schema else None):
            if choices is not None and _identity(value) not in map(_identity, choices):
                yield f"{subject} must be one of {', '.join(msgspec.json.encode(each).decode() for each in choices)}"
        yield from (f"{subject} must {demand}" for demand in _unmet_limits(schema, value))
        yield from self._combined(schema, value, where)
        if isinstance(value, dict):
            yield from self._members(schema, value, f"{where}." if where else "")
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from self._faults(_item_schema(schema, index), item, f"{where}[{index}]")
            if "contains" in schema and not any(self._fits(schema["contains"], item) for item in value):
                yield f"{subject} lacks the item that it must contain"

    def _combined(self, schema: Mapping[str, Any], value: object, where: str) -> Iterator[str]:
        subject, parts = where or "the arguments", list(schema.get("allOf", ()))
        if "$ref" in schema:
            parts.append(self._target(schema["$ref"]))
        if "if" in schema:
            parts.append(schema.get("then" if self._fits(schema["if"], value) else "else"))
        for part in parts:
            yield from self._faults(part, value, where)
        for keyword in ("anyOf", "oneOf"):
            faults = [next(self._faults(choice, value, where), None) for choice in schema.get(keyword, ())]
            if faults and all(faults):
                yield "; or ".join(filter(None, faults))
            elif keyword == "oneOf" and faults.count(None) > 1:
                yield f"{subject} must fit only one of its forms"
        if "not" in schema and self._fits(schema["not"], value):
            yield f"{subject} has a form that is ruled out"

    def _members(self, schema: Mapping[str, Any], value: dict[str, Any], prefix: str) -> Iterator[str]:
        properties, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
        for name, each in value.items():
            parts = [part for pattern, part in patterns.items() if _matches(pattern, name)]
            parts += [properties[name]] if name in properties else []
            if not parts and schema.get("additionalProperties") is False:
                near = difflib.get_close_matches(name, properties, 1)
                hint = f"did you mean {near[0]}?" if near else f"it takes {', '.join(properties) or 'none'}"
                yield f"unknown argument {prefix}{name}; {hint}"
            for part in parts or [schema.get("additionalProperties")]:
                yield from self._faults(part, each, prefix + name)
        required = schema.get("required")  # Hand-written schemas also have draft 3's `required: true`.
        if isinstance(required, list) and (missing := [prefix + name for name in required if name not in value]):
            yield f"missing {', '.join(missing)}"


def _unmet_limits(schema: Mapping[str, Any], value: Any) -> Iterator[str]:
    if type(value) in (int, float):
        for keyword, (holds, words) in _BOUNDS.items():
            if type(bound := schema.get(keyword)) in (int, float) and not holds(value, bound):
                yield f"be {words} {bound}"
        if (step := schema.get("multipleOf")) and Fraction(str(value)) % Fraction(str(step)):
            yield f"be a multiple of {step}"
    elif type(value) in _SIZES:
        suffix, unit = _SIZES[type(value)]
        if len(value) < schema.get("min" + suffix, 0):
            yield f"have at least {schema['min' + suffix]} {unit}"
        if len(value) > schema.get("max" + suffix, len(value)):
            yield f"have at most {schema['max' + suffix]} {unit}"
    if isinstance(value, str) and not _matches(schema.get("pattern", ""), value):
        yield f"match {schema['pattern']}"
    if isinstance(value, list) and schema.get("uniqueItems") and len(set(map(_identity, value))) < len(value):
        yield "not repeat an item"


def _item_schema(schema: Mapping[str, Any], index: int) -> Any:
    first, rest = schema.get("prefixItems", ()), schema.get("items")
    if isinstance(rest, list):  # As draft 7 wrote a tuple.
        first, rest = rest, schema.get("additionalItems")
    return first[index] if index < len(first) else rest


def _identity(value: object) -> object:
    """Equal and hashable as JSON values are equal: 1 is 1.0, and is not true."""
    if isinstance(value, list):
        return ("array", *map(_identity, value))
    if isinstance(value, dict):
        return frozenset((name, _identity(each)) for name, each in value.items())
    return isinstance(value, bool), value


def _matches(pattern: str, text: str) -> bool:
    try:
        return re.search(pattern, text) is not None
    except re.error:  # JavaScript's own syntax, such as \p{L}, is left to the tool.
        return True


def _listed(kinds: str | list[str]) -> list[str]:
    return [kinds] if isinstance(kinds, str) else kinds


def _decoded(text: str) -> object:
    try:
        return msgspec.json.decode(text.lower() if text in ("True", "False") else text)
    except msgspec.DecodeError:
        return text
