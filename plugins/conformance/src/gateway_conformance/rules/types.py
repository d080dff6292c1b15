"""Rules about params and results that do not have the type that the meta model gives them."""

from typing import Final

from gateway_conformance.engine.session import Message
from gateway_conformance.rule import Fault, Faults, error, warning

_MOST: Final = 10


def _of_kind(m: Message, kind: str) -> Faults:
    for mismatch in m.mismatches:
        if mismatch.kind == kind:
            yield Fault(mismatch.text, m.body, *mismatch.path)


@error("languageServerProtocol", "mismatch", most=_MOST)
def wrong_type(m: Message) -> Faults:
    """A value has the wrong type.

    Params, results, partial results, progress and registration options are all checked. Unknown properties are allowed.
    """
    return _of_kind(m, "type")


@error("languageServerProtocol", "mismatch", most=_MOST)
def unexpected_null(m: Message) -> Faults:
    """A value is null where its type does not list null.

    An optional property is left out, not set to null.
    """
    return _of_kind(m, "null")


@error("languageServerProtocol", "mismatch", most=_MOST)
def missing_property(m: Message) -> Faults:
    """An object lacks a required property.

    It has to be there even if it is zero, false, empty or null.
    """
    return _of_kind(m, "missing")


@error("baseTypes", "mismatch", most=_MOST)
def integer_out_of_range(m: Message) -> Faults:
    """An integer does not fit its type.

    Both `integer` and `uinteger` end at 2^31 - 1, and `uinteger` starts at 0. Neither -1 nor 2^32 - 1 means "the end".
    """
    return _of_kind(m, "range")


@error("uri", "mismatch", most=_MOST)
def invalid_uri(m: Message) -> Faults:
    """A URI has no scheme.

    A path or an empty string is not a URI. A file is named as `file:///path`.
    """
    return _of_kind(m, "uri")


@error("enumerations", "mismatch", most=_MOST)
def enum_value(m: Message) -> Faults:
    """A value is not one of its enumeration's.

    Most enumerations start at 1, so a zero that stands for "unset" is a common cause. Open enumerations take any
    value, and so does one whose value the client announced.
    """
    for wrong in m.mismatches:
        if (
            wrong.kind == "enum"
            and not _is_announcement(m, wrong.path)
            and (wrong.type, wrong.value) not in m.session.announced
        ):
            yield Fault(wrong.text, m.body, *wrong.path)


def _is_announcement(m: Message, path: tuple[str | int, ...]) -> bool:
    return m.method == "initialize" and path[:2] == ("params", "capabilities")


@warning("enumerations", "mismatch")
def enum_value_announced(m: Message) -> Faults:
    """The client's capabilities list a value that this version of the protocol does not have.

    A server should ignore it, but those with strict parsers refuse the whole `initialize`.
    """
    for wrong in m.mismatches:
        if wrong.kind == "enum" and _is_announcement(m, wrong.path):
            yield Fault(wrong.text, m.body, *wrong.path)


@error("messageDocumentation", "message")
def params_missing(m: Message) -> Faults:
    """A method that takes params is called without.

    Even `initialized` takes an empty object.
    """
    if m.kind != "response" and m.spec and m.spec.params not in (None, "LSPAny") and "params" not in m.body:
        yield Fault(f"{m.method} needs params", m.body, "params")


@warning("shutdown", "request", "notification")
def params_on_method_without_params(m: Message) -> Faults:
    """A method that takes no params is called with some.

    Strict receivers refuse even an empty object, so that `shutdown` fails.
    """
    if m.spec and m.spec.params is None and m.params is not None:
        yield Fault(f"{m.method} takes no params", m.body, "params")
