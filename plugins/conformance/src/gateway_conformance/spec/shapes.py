"""Whether a value has a type of the meta model, and if not, where and why.

`Shapes.test` is compiled and quick, and gathers the structures that rules look at. `Shapes.mismatches` is slow, and
runs only for a value that failed. Properties that a type does not name are always allowed.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any, Final, Literal, NamedTuple

from gateway_conformance.spec.model import Model, Type, spelled

Path = tuple[str | int, ...]
Found = list[tuple[str, Any]]
Test = Callable[[Any, Found], bool]

UNKNOWN_VALUE: Final = "?"
"""Stands in `Found` for a value outside its enumeration, which leaves the shape intact."""

_MOST: Final = 2**31 - 1
_LEAST: Final = {"integer": -(2**31), "uinteger": 0}
_URI: Final = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:(?!\\)")
_JSON_KINDS: Final[dict[str, tuple[type, ...]]] = {
    "null": (type(None),),
    "boolean": (bool,),
    **dict.fromkeys(("integer", "uinteger", "decimal"), (int, float)),
    **dict.fromkeys(("string", "RegExp", "URI", "DocumentUri"), (str,)),
}


class Mismatch(NamedTuple):
    kind: Literal["type", "null", "missing", "range", "enum", "uri"]
    path: Path
    text: str
    value: Any = None
    type: str = ""


def shown(value: object) -> str:
    """A value for a message: as JSON, on one line, and short."""
    if isinstance(value, dict | list) and value:
        return "an object" if isinstance(value, dict) else "an array"
    text = json.dumps(value[:100] if isinstance(value, str) else value, ensure_ascii=False)
    return (text if len(text) <= 100 else text[:99] + "…").encode(errors="backslashreplace").decode()


def is_whole(value: object) -> bool:
    """JSON has one kind of number, so 1.0 is an integer."""
    return type(value) is int or (type(value) is float and value.is_integer())


class Shapes:
    def __init__(self, model: Model, gathered: Collection[str]) -> None:
        self.model, self._gathered = model, gathered
        self._tests: dict[str | int, Test] = {}

    def test(self, shape: Type) -> Test:
        """The test for a type's name, or for a shape that lives as long as the model."""
        key = shape if isinstance(shape, str) else id(shape)
        if key not in self._tests:
            # A type may hold itself, and is then looked up once it is there.
            self._tests[key] = lambda value, found: self._tests[key](value, found)
            self._tests[key] = self._compile(shape)
        return self._tests[key]

    def _compile(self, shape: Type, name: str = "") -> Test:
        match shape:
            case str() if shape in self.model.types:
                return self._compile(self.model.types[shape], shape)
            case str():
                return _base(shape)
            case dict():
                return self._structure(shape, name)
            case ["array", element]:
                return self._array(element)
            case ["map", key, item]:
                keys, items = self.test(key), self.test(item)
                return lambda value, found: (
                    type(value) is dict and all(keys(k, found) and items(v, found) for k, v in value.items())
                )
            case ["tuple", *parts]:
                tests = [*map(self.test, parts)]
                return lambda value, found: (
                    type(value) is list
                    and len(value) == len(tests)
                    and all(test(part, found) for test, part in zip(tests, value, strict=True))
                )
            case ["or", *_]:
                return self._union(self.model.choices(shape))
            case ["is", literal]:
                return lambda value, found: bool(value == literal)
            case ["enum", base, *values]:
                return _enumeration(_base(base), frozenset(values))
        return _base(shape[1])

    def _structure(self, shape: dict[str, Any], name: str) -> Test:
        fields = self.model.fields(shape)
        tests = {key: self.test(type) for key, (type, _) in fields.items()}
        required = frozenset(key for key, (_, needed) in fields.items() if needed)
        gathered = name in self._gathered

        def test(value: Any, found: Found) -> bool:
            if type(value) is not dict or not value.keys() >= required:
                return False
            for key, item in value.items():
                if key in tests and not tests[key](item, found):
                    return False
            if gathered:
                found.append((name, value))
            return True

        return test

    def _array(self, element: Type) -> Test:
        each, counts = self.test(element), element == "uinteger"

        def test(value: Any, found: Found) -> bool:
            if type(value) is not list:
                return False
            if counts and {*map(type, value)} == {int}:  # Semantic tokens come by the hundred thousand.
                return bool(min(value) >= 0 and max(value) <= _MOST)
            for item in value:  # noqa: SIM110 (a generator costs more than the test)
                if not each(item, found):
                    return False
            return True

        return test

    def _union(self, choices: list[Type]) -> Test:
        tests = [(self.test(choice), self._claims_over(choice, choices)) for choice in choices]

        def test(value: Any, found: Found) -> bool:
            mark = len(found)
            for choice, claims in tests:
                if claims and type(value) is dict and any(value.keys() >= keys for keys in claims):
                    continue
                if choice(value, found):
                    return True
                del found[mark:]
            return False

        return test

    def _claims_over(self, choice: Type, choices: list[Type]) -> list[set[str]]:
        """The sets of keys that mark an object as a richer choice than this one.

        Without them a change with a broken `range` would pass as a change of the whole text.
        """
        known, required = self._keys(choice)
        others = [self._keys(other)[1] for other in choices]
        return [keys for keys in others if required and keys > required and not (keys - required) & known]

    def _keys(self, choice: Type) -> tuple[set[str], set[str]]:
        shape = self.model.resolved(choice)
        fields = self.model.fields(shape) if isinstance(shape, dict) else {}
        return set(fields), {key for key, (_, needed) in fields.items() if needed}

    def mismatches(self, wanted: Type, value: Any, path: Path) -> Iterator[Mismatch]:
        found: Found = []
        if self.test(wanted)(value, found) and all(name != UNKNOWN_VALUE for name, _ in found):
            return
        if not self._is_of_kind(wanted, value):
            text = f"{shown(value)} where {spelled(wanted)} is required"
            yield Mismatch("null" if value is None else "type", path, text)
            return
        match shape := self.model.resolved(wanted):
            case dict():
                for key, (field, needed) in self.model.fields(shape).items():
                    if key in value:
                        yield from self.mismatches(field, value[key], (*path, key))
                    elif needed:
                        yield Mismatch("missing", (*path, key), f"{spelled(wanted)} lacks its required `{key}`")
            case ["array", element]:
                for index, item in enumerate(value):
                    yield from self.mismatches(element, item, (*path, index))
            case ["map", keys, items]:
                for key, item in value.items():
                    yield from self.mismatches(keys, key, (*path, key))
                    yield from self.mismatches(items, item, (*path, key))
            case ["tuple", *parts] if len(parts) == len(value):
                for index, part in enumerate(parts):
                    yield from self.mismatches(part, value[index], (*path, index))
            case ["or", *_]:
                fitting = [choice for choice in self.model.choices(shape) if self._is_of_kind(choice, value)]
                yield from self.mismatches(max(fitting, key=lambda choice: self._likeness(choice, value)), value, path)
            case ["enum", base, *_] if is_whole(value) or base == "string":
                text = f"{shown(value)} is not a value of {spelled(wanted)}"
                yield Mismatch("enum", path, text, value, spelled(wanted))
            case "integer" | "uinteger" | ["open", "integer" | "uinteger", *_] if is_whole(value):
                yield Mismatch("range", path, f"{shown(value)} is outside the range of {spelled(wanted)}")
            case "URI" | "DocumentUri":
                yield Mismatch("uri", path, f"{shown(value)} is not a URI: it has no scheme")
            case _:
                yield Mismatch("type", path, f"{shown(value)} where {spelled(wanted)} is required")

    def _is_of_kind(self, wanted: Type, value: Any) -> bool:
        """Whether the value is the right one of JSON's six kinds."""
        match shape := self.model.resolved(wanted):
            case dict() | ["map", *_]:
                return type(value) is dict
            case ["array" | "tuple", *_]:
                return type(value) is list
            case ["or", *choices]:
                return any(self._is_of_kind(choice, value) for choice in choices)
            case ["is", literal]:
                return type(value) is type(literal)
            case str():
                return shape not in _JSON_KINDS or type(value) in _JSON_KINDS[shape]
        return self._is_of_kind(shape[1], value)

    def _likeness(self, choice: Type, value: Any) -> tuple[int, int]:
        """How much a value looks like one choice of a union, to tell which its sender meant."""
        shape = self.model.resolved(choice)
        if isinstance(shape, list) and shape[0] == "array" and value:
            return self._likeness(shape[1], value[0])
        if not isinstance(shape, dict) or not isinstance(value, dict):
            return 0, 0
        fields = self.model.fields(shape)
        present = [key for key in fields if key in value]
        tagged = sum(fields[key][0] == ["is", value[key]] for key in present)
        lacking = sum(needed and key not in value for key, (_, needed) in fields.items())
        sound = sum(self.test(fields[key][0])(value[key], []) for key in present)
        return 100 * tagged + 2 * len(present) - lacking, sound


def _base(name: str) -> Test:
    if name in _LEAST:
        least = _LEAST[name]
        return lambda value, found: (type(value) is int or is_whole(value)) and least <= value <= _MOST
    if name in ("URI", "DocumentUri"):
        return lambda value, found: type(value) is str and _URI.match(value) is not None
    if kinds := _JSON_KINDS.get(name):
        return lambda value, found: type(value) in kinds
    return lambda value, found: True


def _enumeration(base: Test, values: frozenset[object]) -> Test:
    def test(value: Any, found: Found) -> bool:
        if not base(value, found):
            return False
        if value not in values:
            found.append((UNKNOWN_VALUE, value))
        return True

    return test
