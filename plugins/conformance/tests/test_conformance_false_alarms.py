"""Traffic that looks faulty but that the specification allows: messages that cross, and rare corners."""

import pytest

from plugins.conformance.tests.fixtures import dynamic
from plugins.conformance.tests.fixtures.content import published
from plugins.conformance.tests.fixtures.dynamic import BEGIN, CONFIRM, CREATED, create, progress
from plugins.conformance.tests.fixtures.scripts import (
    AT,
    EXIT,
    SHUT_DOWN,
    URI,
    answered,
    ask,
    client,
    did_open,
    event,
    findings,
    opened,
    position,
    raw,
    ready,
    result,
    server,
    span,
)


def at(t, script):
    return [line | {"t": t} for line in script]


TOKEN = [0, 0, 3, 0, 0]
QUESTION = server("window/showMessageRequest", {"type": 3, "message": "a"}, 2)
DELTA = ask("semanticTokens/full/delta", 7, previousResultId="a") + result(
    {"edits": [{"start": 5, "deleteCount": 5}]}, 7
)
LEGAL = {
    "both sides pick the same token": (
        CREATED + did_open() + BEGIN + ask(workDoneToken="t") + progress("report") + result(None) + progress("end")
    ),
    "a token for partial results is also the server's": (
        CREATED + did_open() + ask("references", partialResultToken="t") + BEGIN
    ),
    "the end of cancelled work crosses the next use of its token": (
        opened()
        + ask(workDoneToken="t")
        + BEGIN
        + client("$/cancelRequest", {"id": 5})
        + ask(id=6, workDoneToken="t")
        + progress("end")
    ),
    "a delta builds on streamed tokens": (
        opened()
        + ask("semanticTokens/full", partialResultToken="p")
        + server("$/progress", {"token": "p", "value": {"data": [*TOKEN, 1, 0, 3, 0, 0]}})
        + result({"resultId": "a", "data": []})
        + DELTA
    ),
    "tokens of a range have the id of the full ones": (
        opened(
            semanticTokensProvider={
                "legend": {"tokenTypes": ["a"], "tokenModifiers": []},
                "full": {"delta": True},
                "range": True,
            }
        )
        + ask("semanticTokens/full")
        + result({"resultId": "a", "data": [*TOKEN, 1, 0, 3, 0, 0]})
        + ask("semanticTokens/range", 6, range=span(0, 0, 3))
        + result({"resultId": "a", "data": TOKEN}, 6)
        + DELTA
    ),
    "diagnostics of the file on disk cross didOpen": opened() + published(range=span(0, 5, 6)),
    "the text changes, and the server does not want to hear of it": (
        opened(textDocumentSync={"openClose": True})
        + client("textDocument/hover", AT | {"position": position(0, 5)}, 5)
    ),
    "a static capability is unregistered and then registered": (
        ready(foldingRangeProvider={"id": "r", "documentSelector": None})
        + dynamic.unregister("textDocument/foldingRange")
        + dynamic.register("textDocument/foldingRange", {"documentSelector": None})
    ),
    "a text edit has a property of its own that is called kind": answered(
        "rename", {"documentChanges": [{"kind": "rename", "textDocument": {"uri": URI, "version": 1}, "edits": []}]}
    ),
    "a person takes long to confirm an edit": (
        ready() + server("workspace/applyEdit", {"edit": {}}, 2) + at(30, event("timeout", side="client", id=2))
    ),
    "a cancellation crosses exit, and the server is slow to end": (
        ready()
        + QUESTION
        + at(10, SHUT_DOWN + EXIT + server("$/cancelRequest", {"id": 2}))
        + at(15, event("server-exit", code=0))
    ),
}


@pytest.mark.parametrize("name", LEGAL)
def test_legal_traffic_has_no_finding(name):
    assert findings(LEGAL[name]) == []


@pytest.mark.parametrize(
    ("script", "rule"),
    [
        (CREATED + BEGIN + create(id=2) + CONFIRM + progress("end"), "progress-token-reused"),
        (opened() + ask() + raw(b'Content-Length: 9\r\n\r\n{"id":5,}') + ask(), "body-not-json"),
    ],
)
def test_a_fault_brings_no_false_alarm_after_it(script, rule):
    assert [finding.rule for finding in findings(script)] == [rule]
