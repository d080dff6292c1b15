"""`gateway conformance check` and `rules`, and traces as people really save them."""

import io
import json
from xml.etree import ElementTree

import pytest

from gateway.api import UsageError
from gateway_conformance.rules import RULES
from gateway_conformance.spec.model import from_meta_model
from gateway_conformance.traces import traces
from plugins.conformance.scripts.rules_page import PAGE, page
from plugins.conformance.tests.fixtures.scripts import SHUT_DOWN, ask, at, client, event, opened, position, ready
from tests.support import cli, shared

SPLIT = [line for id in (5, 6, 7) for line in ask(id=id, position=position(0, 5))]
FAULTY = opened() + SPLIT + event("signal", code=9)


def saved(script):
    return "".join(json.dumps({"t": 0} | line, ensure_ascii=False) + "\n" for line in script).encode()


def check(tmp_path, script, *options):
    (tmp_path / "t.jsonl").write_bytes(script if isinstance(script, bytes) else saved(script))
    return cli("conformance", "check", "t.jsonl", *options, cwd=tmp_path)


def read(data):
    trace = traces.Trace(io.BytesIO(data), "t")
    return [(finding.line, finding.rule) for finding in traces.check(trace)], trace.incomplete


def test_text_groups_repeats(tmp_path):
    run = check(tmp_path, FAULTY)
    assert (run.returncode, run.stdout.splitlines()) == (
        1,
        [
            "t.jsonl:5: error: client: textDocument/hover params.position.character: "
            "0:5 is inside a character in utf-16 [position-inside-character]",
            "  and 2 more, on lines 6, 7",
            "t.jsonl:8: warning: client: the client left without shutdown or exit [no-shutdown]",
            "3 errors, 1 warning",
        ],
    )


def test_json_lists_each_finding_and_warnings_fail_only_when_strict(tmp_path):
    options = ("--ignore", "Position-Inside-Character, batch,", "--format", "json")
    run = check(tmp_path, FAULTY, *options)
    message = "the client left without shutdown or exit"
    assert (run.returncode, json.loads(run.stdout)) == (
        0,
        [{"line": 8, "side": "client", "rule": "no-shutdown", "severity": "warning", "message": message, "path": []}],
    )
    assert check(tmp_path, FAULTY, *options, "--strict").returncode == 1


def test_junit_has_a_case_for_each_rule_and_holds_any_text(tmp_path):
    run = check(tmp_path, client("<a>\x1b[2J\x00&") + FAULTY, "--format", "junit")
    suite = ElementTree.fromstring(run.stdout).find("testsuite")
    assert len(suite) == int(suite.get("tests")) == len(RULES)
    failures = {case.get("name"): case[0].text for case in suite if case.find("failure") is not None}
    assert failures.keys() == {"message-before-initialize", "position-inside-character"}
    assert r"<a>\x1b[2J\x00&" in failures["message-before-initialize"]


def test_several_traces_and_connections_are_judged_apart(tmp_path):
    both = [line | {"connection": name} for line in ready() + event("client-eof") for name in "ab"]
    (tmp_path / "u.jsonl").write_bytes(saved(both))
    found = json.loads(check(tmp_path, FAULTY, "u.jsonl", "--format", "json").stdout)
    assert [(f["file"], f.get("connection"), f["line"]) for f in found if f["rule"] == "no-shutdown"] == [
        ("t.jsonl", None, 8),
        ("u.jsonl", "a", 7),
        ("u.jsonl", "b", 8),
    ]
    assert len(found) == 6


def test_a_bom_crlf_blank_lines_and_unknown_keys_change_nothing():
    clean = saved(FAULTY)
    assert read(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n") + b"\r\n \n") == read(clean) == read(clean.rstrip())
    assert read(saved([line | {"new": 1} for line in FAULTY] + event("new"))) == read(clean)
    assert read(saved([line | {"connection": None} for line in FAULTY[:2]] + FAULTY[2:])) == read(clean)
    assert read(b"\n" + clean)[0] == [(line + 1, rule) for line, rule in read(clean)[0]]


def test_a_trace_that_is_cut_off_anywhere_is_checked_that_far_and_says_so(tmp_path):
    data = saved(FAULTY)
    whole, _ = read(data)
    for size in [*range(data.index(b"didOpen"), len(data) - 1, 7), data.index("😀".encode()) + 2]:
        found, incomplete = read(data[:size])
        assert "cut off" in incomplete
        assert found == [(line, rule) for line, rule in whole if line <= data[: size + 1].count(b"\n")]
    run = check(tmp_path, data[:-50])
    assert run.stdout.startswith("incomplete: t.jsonl is cut off in line 7")
    assert run.stdout.endswith("2 errors, 0 warnings\n") and run.returncode == 1
    assert check(tmp_path, data[: data.index(b"didOpen")]).returncode == 3


def test_a_time_that_no_clock_gives_is_passed_over():
    script = opened() + at(10**400, ask()) + at(0.5, event("timeout", side="server", id=5) + event("closed"))
    assert read(saved(script)) == ([(6, "request-timeout")], "")


def test_a_trace_with_a_gap_is_not_called_clean(tmp_path):
    run = check(tmp_path, opened() + event("gap") + SPLIT + event("closed"))
    assert (run.returncode, run.stdout.startswith("incomplete: t.jsonl:5: messages are missing")) == (3, True)


@pytest.mark.parametrize(
    ("data", "told"),
    [
        (b"", "t:1: not a trace"),
        (b"hello\n", "t:1: line 1 is not part of a trace: it is not JSON"),
        (b'{\n  "a": 1\n}\n', "t:1: .*each line must be one whole object"),
        (saved(ready()) + b"{oops\n" + saved(SHUT_DOWN), "t:4: "),
        (saved(ready()) + b'{"jsonrpc": "2.0"}\n', "t:4: .* no `message`"),
        (b'{"from": "editor", "message": {}}', "t:1: .*`from`"),
        (b'{"from": "client", "raw": "%"}', "t:1: .*base64"),
        (saved(ready()).decode().encode("utf-16"), "t:1: .*UTF-16"),
        (saved(ready()).replace(b"\n", b"\r"), "t:1: .*CR alone"),
        (saved(ready()) + b'{"event": "signal",}', "t:4: "),
        (b"[" * 100_000, "t:1: .*nested too deeply"),
    ],
    ids=range(11),
)
def test_what_is_no_trace_is_refused_with_its_line(data, told):
    with pytest.raises(UsageError, match=told):
        read(data)


def test_wrong_usage_is_explained(tmp_path):
    run = check(tmp_path, FAULTY, "--ignore", "no-shutdwn")
    assert (run.returncode, "did you mean no-shutdown?" in run.stderr) == (2, True)
    run = check(tmp_path, FAULTY, "--meta-model", "t.jsonl")
    assert (run.returncode, "t.jsonl is not LSP's metaModel.json" in run.stderr) == (2, True)


def test_another_meta_model_decides_the_types(tmp_path):
    meta = json.loads(shared("spec/lsp/metaModel.json").read_bytes())
    hover = next(structure for structure in meta["structures"] if structure["name"] == "HoverParams")
    hover["properties"].append({"name": "depth", "type": {"kind": "base", "name": "uinteger"}})
    (tmp_path / "meta.json").write_text(json.dumps(meta))
    run = check(tmp_path, opened() + ask(), "--meta-model", "meta.json", "--format", "json")
    assert [(f["rule"], f["path"]) for f in json.loads(run.stdout)] == [("missing-property", ["params", "depth"])]


def meta_model(*aliases, extends=()):
    hover = {"method": "textDocument/hover", "messageDirection": "clientToServer", "params": reference("P")}
    structure = {"name": "P", "documentation": "é", "properties": [], "extends": extends}
    types = {"structures": [structure], "typeAliases": aliases, "enumerations": []}
    meta = {"metaData": {"version": "3.17.0"}, "requests": [hover], "notifications": []} | types
    return json.dumps(meta, indent=1, ensure_ascii=False).encode()


def reference(name):
    return {"kind": "reference", "name": name}


def test_a_meta_model_may_have_a_bom_and_crlf_and_name_no_capabilities():
    hover = from_meta_model(b"\xef\xbb\xbf" + meta_model().replace(b"\n", b"\r\n"), "m").methods["textDocument/hover"]
    assert (hover.params, hover.client, hover.server) == ("P", "textDocument.hover", "hoverProvider")


@pytest.mark.parametrize(
    ("data", "told"),
    [
        (meta_model({"name": "A", "type": reference("A")}), "defined as itself"),
        (meta_model({"name": "A", "type": {"kind": "or", "items": [reference("A")]}}), "defined as itself"),
        (meta_model(extends=[reference("P")]), "defined as itself"),
        (meta_model({"name": "A", "type": {"kind": "Base", "name": "null"}}), "'Base' is no kind of type"),
    ],
    ids=range(4),
)
def test_a_meta_model_that_means_nothing_is_refused(data, told):
    with pytest.raises(UsageError, match=told):
        from_meta_model(data, "m")


def test_the_rules_are_listed_and_their_page_is_current():
    listed = json.loads(cli("conformance", "rules", "--json").stdout)
    assert [rule["id"] for rule in listed] == list(RULES)
    assert all(rule["severity"] and rule["summary"] and "#" in rule["spec"] for rule in listed)
    assert PAGE.read_text(encoding="utf-8") == page(), "run `make docs`"
