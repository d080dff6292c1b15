"""Traffic that looks faulty but that the specification allows: messages that cross, and rare corners."""

import pytest

from plugins.conformance.tests.fixtures import dynamic
from plugins.conformance.tests.fixtures.content import BOTH_RANGES, changes, items, of_document, published
from plugins.conformance.tests.fixtures.dynamic import BEGIN, CONFIRM, CREATED, create, progress
from plugins.conformance.tests.fixtures.scripts import (
    AT,
    EXIT,
    NAMED,
    SHUT_DOWN,
    TEXT,
    URI,
    answered,
    ask,
    at,
    change,
    client,
    did_open,
    edit,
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

TOKEN = [0, 0, 3, 0, 0]
QUESTION = server("window/showMessageRequest", {"type": 3, "message": "a"}, 2)
DELTA = ask("semanticTokens/full/delta", 7, previousResultId="a") + result(
    {"edits": [{"start": 5, "deleteCount": 5}]}, 7
)
TO_THE_END = 2**31 - 1
LINE = span(1, 0, TO_THE_END)
MEETING = [edit(1, 0, TO_THE_END), edit(1, 9, 9)]
DELETE = {"kind": "delete", "uri": URI}
TOO_LARGE = event("too-large", side="server", length=1 << 30)
REGISTER = dynamic.register("textDocument/hover", {"documentSelector": None})
WITHDRAWN = opened(hoverProvider=False) + REGISTER + dynamic.unregister("textDocument/hover")
CONFIRMED = result(None, 3, "client")
LEGAL = {
    "a request crosses the end of its registration": WITHDRAWN + ask() + CONFIRMED,
    "a feature is registered again": WITHDRAWN + CONFIRMED + REGISTER + ask(),
    "another registration stays": WITHDRAWN + dynamic.register("textDocument/hover", id="s") + CONFIRMED + ask(),
    "a response crosses a change": (
        opened() + ask() + change({"text": TEXT}) + result({"contents": "a", "range": span(0, 5, 6)})
    ),
    "diagnostics keep their old ranges": opened() + change({"text": TEXT}) + published(version=2, range=span(0, 5, 6)),
    "a feature is registered, not declared": opened(hoverProvider=False) + REGISTER + ask(),
    "a bare number asks for didSave": opened(textDocumentSync=2)
    + client("textDocument/didSave", NAMED | {"text": TEXT}),
    "a message needs no capability": ready("window") + server("window/showMessage", {"type": 3, "message": "a"}),
    "progress of a kind of its own": ready() + server("$/progress", {"token": "custom", "value": 7}),
    "telemetry is an array": ready() + server("telemetry/event", [1]),
    "history is missing": opened()
    + ask()
    + event("gap")
    + result(None, 77)
    + change({"text": ""}, uri="file:///other"),
    "a response was too large to read": opened() + ask() + TOO_LARGE + event("timeout", side="server", id=5),
    "the server ends after a response that was too large": opened()
    + ask()
    + TOO_LARGE
    + event("died", side="server", id=5),
    "didOpen was too large to read": ready() + event("too-large", side="client") + change({"text": ""}),
    "edits meet at the end of a line": answered("formatting", MEETING),
    "changes meet at the end of a line": answered("rename", {"changes": {URI: MEETING}}),
    "document changes meet at the end of a line": answered("rename", changes(of_document(*MEETING))),
    "edits meet at the end of the text": answered("formatting", [edit(0, 0, 0, 99), edit(2, 0, 0)]),
    "a completion's edits meet at the end of a line": (
        answered("completion", items(textEdit=MEETING[0], additionalTextEdits=MEETING[1:]))
    ),
    "linked ranges meet at the end of a line": answered(
        "linkedEditingRange", {"ranges": [span(1, 9, 99), span(1, 20, 30)]}
    ),
    "an insert range ends with the line too": (
        answered("completion", items(textEdit=BOTH_RANGES | {"insert": LINE, "replace": span(1, 0, 9)}))
    ),
    "a symbol's name ends with the line too": (
        answered("documentSymbol", [{"name": "a", "kind": 1, "range": span(1, 0, 9), "selectionRange": LINE}])
    ),
    "a link's name ends with the line too": (
        answered("definition", [{"targetUri": URI, "targetRange": span(1, 0, 9), "targetSelectionRange": LINE}])
    ),
    "a selection ends with the line, as its parent does": (
        answered("selectionRange", [{"range": LINE, "parent": {"range": span(1, 0, 9)}}])
    ),
    "a renamed folder brings a deleted file back": answered(
        "rename", changes(DELETE, {"kind": "rename", "oldUri": "file:///q", "newUri": "file:///p"}, of_document())
    ),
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
        (
            opened() + raw(b'Content-Length: 9\r\n\r\n{"id":7,}', "client") + result(None, 7),
            "body-not-json",
        ),
    ],
)
def test_a_fault_brings_no_false_alarm_after_it(script, rule):
    assert [finding.rule for finding in findings(script)] == [rule]


@pytest.mark.parametrize(
    ("script", "rule"),
    [
        (answered("formatting", [edit(1, 0, TO_THE_END), edit(1, 8, 8)]), "edits-overlap"),
        (answered("formatting", [edit(0, 0, TO_THE_END), edit(0, 9, 9)]), "edits-overlap"),  # The emoji counts as two.
        (answered("rename", {"changes": {"file:///closed": MEETING}}), "edits-overlap"),
        (
            answered(
                "rename",
                changes({"kind": "rename", "oldUri": "file:///q", "newUri": "file:///p"}, DELETE, of_document()),
            ),
            "edit-of-removed-file",
        ),
        (WITHDRAWN + CONFIRMED + ask(), "undeclared-server-capability"),
        (opened() + TOO_LARGE + ask() + event("timeout", side="server", id=5), "request-timeout"),
    ],
)
def test_an_excuse_goes_no_further_than_its_reason(script, rule):
    assert [finding.rule for finding in findings(script)] == [rule]
