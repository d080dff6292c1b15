"""Snippets, which servers write for an attached editor, reach an agent's files as plain code."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.api import GatewayError, Text
from gateway.lsp.calls.plans import Plan
from gateway.protocol.snippets import plain_text


@pytest.mark.parametrize(
    ("snippet", "text"),
    [
        ("let $0name = ${1}1;", "let name = 1;"),
        ("f(${1:a, ${2:b}}) { }", "f(a, b) { }"),
        ("$1 = ${1:x}; ${1} ${0:y}$0", "x = x; x y"),
        (r"${1|a\,\|\\$},b|} $1", r"a,|\$} a,|\$}"),
        ("${TM_SELECTED_TEXT:body}", "body"),
        (r"\$0 \${1:x\} \\$0 \n", r"$0 ${1:x} \ \n"),
        ("$ $(a) ${ ${1:open $é \\", "$ $(a) ${ ${1:open $é \\"),
        ("${1:" * 5000 + "x" + "}" * 5000, "x"),
    ],
    ids=range(8),
)
def test_a_snippet_becomes_its_defaults(snippet, text):
    assert plain_text(snippet) == text


@given(st.lists(st.text("$}{\\:|,/1a\n😀"), min_size=3, max_size=3))
def test_escaped_code_comes_through_unchanged(parts):
    before, inside, after = (re.sub(r"[$}\\]", r"\\\g<0>", part) for part in parts)
    assert plain_text(f"{before}${{1:{inside}}}${{0}}{after}") == "".join(parts)


def planned(root, *edits):
    (path := root / "a.txt").write_text("abc")
    change = {"textDocument": {"uri": path.as_uri(), "version": None}, "edits": edits}
    (edited,) = Plan({"documentChanges": [change]}, lambda path: Text("abc")).files
    return edited.after, edited.edits


def at(start, end):
    return {"range": {"start": {"line": 0, "character": start}, "end": {"line": 0, "character": end}}}


def test_only_an_edit_that_says_it_is_a_snippet_is_read_as_one(tmp_path):
    assert planned(
        tmp_path,
        at(0, 1) | {"newText": r"${1:A}\$", "insertTextFormat": 2},
        at(1, 2) | {"snippet": {"kind": "snippet", "value": "B$0"}, "annotationId": "x"},
        at(2, 3) | {"newText": r"${1:C}\$", "insertTextFormat": 1, "annotationId": "x"},
        at(3, 3) | {"newText": "$0", "insertTextFormat": 2},
    ) == (r"A$B${1:C}\$", 3)


@pytest.mark.parametrize("snippet", ["$CLIPBOARD", "${TM_FILENAME}", "${TM_FILENAME/(.*)/$1/}", "${1/a/b/}"])
def test_an_edit_that_only_an_editor_can_fill_in_is_refused(tmp_path, snippet):
    with pytest.raises(GatewayError, match=r"nothing was written: .* only an editor can fill in"):
        planned(tmp_path, at(0, 1) | {"snippet": {"kind": "snippet", "value": snippet}})
