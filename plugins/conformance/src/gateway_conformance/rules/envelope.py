"""Rules about one JSON-RPC message, whatever its method and whatever came before."""

from typing import Any, Final

from gateway_conformance.engine.session import Message, is_id
from gateway_conformance.rule import Fault, Faults, error, warning
from gateway_conformance.spec.shapes import is_whole, shown

_DEFINED_CODES: Final = {-32700, -32600, -32601, -32602, -32603, -32800, -32801, -32802, -32803}


def _fields(m: Message) -> dict[str, Any]:
    return m.body if type(m.body) is dict else {}


def _is_call(m: Message) -> bool:
    return m.kind in ("request", "notification")


@error("baseProtocol", "message")
def batch(m: Message) -> Faults:
    """A frame holds a batch.

    JSON-RPC has batches, but LSP leaves them out: each message has a frame of its own.
    """
    if type(m.body) is list:
        yield Fault(f"the frame holds an array of {len(m.body)} messages")


@error("abstractMessage", "message")
def not_a_message(m: Message) -> Faults:
    """A body is no request, notification or response.

    A message is an object with a `method`, or with an `id` and an outcome.
    """
    if type(m.body) is not list and not _fields(m).keys() & {"method", "id", "result", "error"}:
        yield Fault(f"{shown(m.body)} is no JSON-RPC message")


@error("abstractMessage", "message")
def jsonrpc_version(m: Message) -> Faults:
    """`jsonrpc` is missing or is not "2.0".

    Every message carries it, as a string.
    """
    if type(m.body) is dict and m.body.get("jsonrpc") != "2.0":
        found = shown(m.body["jsonrpc"]) if "jsonrpc" in m.body else "missing"
        yield Fault(f'`jsonrpc` is {found}, not "2.0"', m.body, "jsonrpc")


@error("requestMessage", "message")
def method_not_string(m: Message) -> Faults:
    """`method` is not a string.

    A response has no `method` at all, not even a null one.
    """
    if type(_fields(m).get("method", "")) is not str:
        yield Fault(f"`method` is {shown(m.body['method'])}", m.body, "method")


@error("requestMessage", "message")
def request_id_invalid(m: Message) -> Faults:
    """A request's id is neither a string nor an integer of 32 bits.

    A notification leaves `id` out; it does not set it to null.
    """
    if m.kind == "request":
        id = m.body["id"]
        if not (type(id) is str or (is_whole(id) and -(2**31) <= id < 2**31)):
            yield Fault(f"the id is {shown(id)}", m.body, "id")


@error("requestMessage", "message")
def params_null(m: Message) -> Faults:
    """`params` is null.

    When present it is an object or an array. A call without parameters leaves it out.
    """
    if _is_call(m) and m.body.get("params", ()) is None:
        yield Fault("`params` is null: leave it out", m.body, "params")


@error("requestMessage", "message")
def params_not_structured(m: Message) -> Faults:
    """`params` is a string, a number or a boolean.

    It is an object, or for a custom method an array.
    """
    if _is_call(m) and m.params is not None and type(m.params) not in (dict, list):
        yield Fault(f"`params` is {shown(m.params)}", m.body, "params")


@warning("requestMessage", "message")
def call_with_outcome(m: Message) -> Faults:
    """A message has both a `method` and a `result` or an `error`.

    Receivers tell a call from a response by these keys, and not all by the same one.
    """
    for key in ("result", "error"):
        if _is_call(m) and key in m.body:
            yield Fault(f"the message has both `method` and `{key}`", m.body, key)


@error("responseMessage", "message")
def response_id_invalid(m: Message) -> Faults:
    """A response has no usable id.

    It repeats its request's id. Null is only for an error about a request whose id could not be read.
    """
    fields = _fields(m)
    if "method" in fields or not fields.keys() & {"result", "error"}:
        return
    if "id" not in fields:
        yield Fault("the response has no id", m.body, "id")
    elif not is_id(fields["id"]) and not (fields["id"] is None and "error" in fields):
        yield Fault(f"the response's id is {shown(fields['id'])}", m.body, "id")


@error("responseMessage", "message")
def response_empty(m: Message) -> Faults:
    """A response has neither `result` nor `error`.

    `result` is required on success, as null if there is nothing to say. Serializers that drop nulls cause this.
    """
    if m.kind == "response" and "result" not in m.body and "error" not in m.body:
        yield Fault("the response has neither `result` nor `error`", m.body, "result")


@error("responseMessage", "message")
def result_and_error(m: Message) -> Faults:
    """A response has both `result` and `error`.

    It has exactly one of them; the other is absent, not null.
    """
    if m.kind == "response" and "result" in m.body and "error" in m.body:
        yield Fault("the response has both `result` and `error`", m.body, "error")


@error("responseMessage", "message")
def error_malformed(m: Message) -> Faults:
    """An `error` lacks an integer `code` or a string `message`.

    Both are required. Any integer will do.
    """
    if m.kind != "response" or "error" not in m.body:
        return
    if type(failure := m.body["error"]) is not dict:
        if "result" not in m.body:
            yield Fault(f"`error` is {shown(failure)}, not an object", m.body, "error")
    elif not is_whole(failure.get("code")):
        yield Fault("the error has no integer `code`", failure, "code")
    elif type(failure.get("message")) is not str:
        yield Fault("the error has no string `message`", failure, "message")


@warning("responseMessage", "message")
def error_code_reserved(m: Message) -> Faults:
    """An error's code lies in a reserved range and has no meaning yet.

    JSON-RPC keeps -32768 to -32100 and LSP keeps -32899 to -32800 for later versions.
    """
    code = m.error_code
    if is_whole(code) and code not in _DEFINED_CODES and (-32768 <= code <= -32100 or -32899 <= code <= -32800):
        yield Fault(f"the code {code} is reserved", m.body, "error", "code")
