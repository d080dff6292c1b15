"""Each rule against its two fixtures, and the engine against traffic that is broken in every way."""

import contextlib
import copy
import functools
import json
import operator
import random
import re
from pathlib import Path

import pytest

import gateway_conformance.rules
from gateway_conformance.engine import mirror
from gateway_conformance.engine.engine import Checker
from gateway_conformance.engine.findings import Entry
from gateway_conformance.rules import RULES
from gateway_conformance.spec.model import shipped
from plugins.conformance.tests.fixtures import dynamic
from plugins.conformance.tests.fixtures.content import published
from plugins.conformance.tests.fixtures.scripts import (
    CASES,
    URI,
    answered,
    ask,
    change,
    did_open,
    edit,
    findings,
    opened,
    position,
    ready,
    result,
    span,
)


def rules(script):
    return {finding.rule for finding in findings(script)}


def test_every_rule_is_explained_and_has_fixtures():
    assert len(RULES) >= 100
    assert CASES.keys() == RULES.keys()
    assert all(rule.summary and rule.explanation and rule.section for rule in RULES.values())


def test_each_structure_that_a_rule_looks_at_is_a_trigger_and_so_gathered():
    sources = "".join(path.read_text() for path in Path(gateway_conformance.rules.__file__).parent.glob("[a-z]*.py"))
    named = set(re.findall(r'"([A-Z]\w+)"', sources)) & shipped().types.keys()
    assert len(named) > 20
    assert named <= {trigger for rule in RULES.values() for trigger in rule.on}


@pytest.mark.parametrize("rule", CASES)
def test_one_fixture_breaks_the_rule_and_the_other_does_not(rule):
    bad, good, beside = CASES[rule]
    assert rules(bad) - beside == {rule}
    assert rules(good) - beside == set()
    for finding in findings(bad):  # Its path leads into the message, up to a last key that may be missing.
        functools.reduce(operator.getitem, finding.path[:-1], bad[finding.line - 1].get("message"))


@pytest.mark.parametrize(
    ("script", "rule", "side", "field"),
    [
        (
            answered("completion", {"isIncomplete": False, "items": [{"label": "a"}, {"label": 1}]}),
            *("wrong-type", "server", "result.items[1].label"),
        ),
        (answered("definition", [{"uri": URI}]), "missing-property", "server", "result[0].range"),
        (answered("diagnostic", {"kind": "", "items": []}), "wrong-type", "server", "result.kind"),
        (
            opened() + change({"range": {"start": position(0, 0)}, "text": ""}),
            *("missing-property", "client", "params.contentChanges[0].range.end"),
        ),
        (
            opened() + change({"range": span(0, 0, 0), "text": "😀"}, {"range": span(0, 0, 1), "text": ""}),
            *("position-inside-character", "client", "params.contentChanges[1].range.end.character"),
        ),
        (
            answered("rename", {"changes": {URI: [edit(0, 7, 9)]}}, positionEncoding="utf-8"),
            *("position-inside-character", "server", f"result.changes.{URI}[0].range.start.character"),
        ),
        (
            opened() + published(version=1, range=span(0, 5, 6)),
            "position-inside-character",
            "server",
            "params.diagnostics[0].range.start.character",
        ),
        (dynamic.CREATED + dynamic.progress("begin"), "missing-property", "server", "params.value.title"),
        (
            ready() + dynamic.register("workspace/didChangeWatchedFiles", {}),
            *("missing-property", "server", "params.registrations[0].registerOptions.watchers"),
        ),
    ],
)
def test_a_finding_stands_at_its_field(script, rule, side, field):
    (finding,) = findings(script)
    assert (finding.rule, finding.side, finding.field) == (rule, side, field)


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            if key != "capabilities" or "textDocument" not in value[key]:
                yield from places(value[key])


ODD = [None, True, 0, -1, 1.0, 1.5, 2**40, "", "begin", "create", "\ud83d", [], [None], [{}], {}, {"range": 1}]
STRANGERS = ["range", "kind", "position", "positions", "edits", "data", "items", "insert", "start", "textDocument"]


def test_no_value_anywhere_makes_the_engine_fail():
    choose = random.Random(5).choice
    for bad, _, _ in CASES.values():
        plain = json.dumps(bad[1:])
        for _ in range(12):
            script = bad[:1] + (rest := json.loads(plain))
            spots = [spot for line in rest[-2:] for spot in places(line.get("message"))]
            with contextlib.suppress(IndexError):
                holder, key = choose(spots)
                holder[choose([key, key, choose(STRANGERS)]) if isinstance(holder, dict) else key] = copy.copy(
                    choose(ODD)
                )
            assert all(finding.rule in RULES for finding in findings(script))


def test_a_value_that_is_nested_very_deeply_is_passed_over():
    selection = {"range": span(1, 0, 5)}
    for _ in range(5000):
        selection = {"range": span(1, 0, 5), "parent": selection}
    checker = Checker()
    for number, line in enumerate(answered("selectionRange", [selection]), 1):
        assert checker.take(Entry(number, sender=line["from"], message=line["message"])) == []


def test_a_file_of_one_long_line_is_not_encoded_again_for_each_token():
    mirror.encoded.cache_clear()
    script = ready() + did_open(text="a😀 " * 5000) + ask("semanticTokens/full")
    assert findings(script + result({"data": [0, 4, 3, 0, 0] * 4999})) == []
    assert mirror.encoded.cache_info().misses == 1


def test_a_token_below_the_last_line_is_outside_the_text():
    assert rules(answered("semanticTokens/full", {"data": [9, 0, 1, 0, 0]})) == {"token-outside-text"}
