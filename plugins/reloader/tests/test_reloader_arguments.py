import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway_reloader.arguments import Schema

names = st.sampled_from("abc")
small = st.integers(0, 3)
values = st.recursive(
    st.none() | st.booleans() | small | st.sampled_from([1.0, 1.5, "", "a", "ab", "1"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=5,
)
kinds = st.sampled_from(["null", "boolean", "integer", "number", "string", "array", "object"])
plain = {
    "type": kinds | st.lists(kinds, min_size=1, max_size=3, unique=True),
    "enum": st.lists(values, min_size=1, max_size=3),
    "const": values,
    "pattern": st.sampled_from(["^a", "b$"]),
    "required": st.lists(names, unique=True),
    "uniqueItems": st.booleans(),
    "multipleOf": st.integers(1, 3),
} | dict.fromkeys(
    [
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "minLength",
        "maxLength",
        "minItems",
        "maxProperties",
    ],
    small,
)


def some_of(keywords):
    chosen = st.lists(st.sampled_from(sorted(keywords)), max_size=2, unique=True)
    return chosen.flatmap(lambda keys: st.fixed_dictionaries({key: keywords[key] for key in keys}))


def nested(inner):
    single = dict.fromkeys(["items", "additionalProperties", "not", "contains", "if", "then", "else"], inner)
    several = dict.fromkeys(["anyOf", "oneOf", "allOf", "prefixItems"], st.lists(inner, min_size=1, max_size=2))
    return some_of(single | several | dict.fromkeys(["properties", "patternProperties"], st.dictionaries(names, inner)))


schemas = st.recursive(st.booleans() | some_of(plain), nested, max_leaves=4)


@given(schemas, st.lists(values, min_size=5, max_size=5))
def test_the_verdict_is_jsonschemas_and_what_fits_is_left_alone(inner, samples):
    root = {"properties": {"x": {"$ref": "#/$defs/x"}}, "$defs": {"x": inner}}
    for value in samples:
        fits = jsonschema.Draft202012Validator(root).is_valid({"x": value})
        assert (Schema(root).fault({"x": value}) is None) == fits
        assert not fits or Schema(root).converted({"x": value}) == {"x": value}


@pytest.mark.parametrize(
    ("schema", "sent", "received"),
    [
        ({"type": "integer"}, "12", 12),
        ({"type": "number"}, "-1.5e1", -15.0),
        ({"type": "boolean"}, "False", False),
        ({"type": "string"}, "12", "12"),
        ({"type": ["string", "integer"]}, "12", "12"),
        ({"enum": [1, 2]}, "2", 2),
        ({"type": "array", "items": {"type": "integer"}}, '["1", 2]', [1, 2]),
        ({"type": "object", "properties": {"a": {"type": "boolean"}}}, '{"a": "true"}', {"a": True}),
        ({"anyOf": [{"type": "null"}, {"type": "array", "items": {"type": "integer"}}]}, '["3"]', [3]),
    ],
)
def test_a_string_becomes_what_the_schema_wants(schema, sent, received):
    converted = Schema({"properties": {"x": schema}}).converted({"x": sent})["x"]
    assert (converted, type(converted)) == (received, type(received))


def test_a_fault_says_where_and_what():
    schema = Schema({"properties": {"rows": {"items": {"properties": {"n": {"minimum": 1}}, "required": ["n"]}}}})
    assert schema.fault({"rows": [{"n": 1}, {"n": 0}]}) == "rows[1].n must be at least 1"
    assert schema.fault({"rows": [{}]}) == "missing rows[0].n"
