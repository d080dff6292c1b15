"""Recordings of real editors and servers, against labels that a model gave them."""

import json

from gateway_conformance.spec import model
from gateway_conformance.traces import traces
from tests.support import shared

LABELS_OF = {"context-undeclared": "completion-context-undeclared", "unexpected-null": "wrong-type"}
# Clients that declare no set of completion kinds do get the newer ones, which the labels overlook.
UNLABELLED = {"undeclared-kind"}


def findings(name):
    with shared(f"traces/{name}").open("rb") as lines:
        found = traces.check(trace := traces.Trace(lines, name))
    assert not trace.incomplete
    return found


def test_the_findings_are_the_labels():
    labels = json.loads(shared("traces/findings.json").read_text())
    expected = {
        (label["trace"], line, label["side"], label["kind"], label["severity"])
        for label in labels["findings"]
        if not label.get("needs_reader")
        for line in label["all_lines"]
    }
    found = {
        (name, finding.line, finding.side, LABELS_OF.get(finding.rule, finding.rule), finding.severity)
        for name in labels["traces"]
        for finding in findings(name)
        if finding.rule not in UNLABELLED
    }
    assert len(expected) > 300
    assert found == expected


def test_the_shipped_table_holds_the_facts_of_the_meta_model():
    theirs, ours = model.from_meta_model(shared("spec/lsp/metaModel.json").read_bytes(), ""), model.shipped()
    assert (ours.version, ours.methods, ours.types) == (theirs.version, theirs.methods, theirs.types)
