"""`gateway conformance test`, on a scripted server with one fault at a time, and on a real one."""

import json

import pytest

from gateway_conformance.live import server_runs
from gateway_conformance.live.client import Layout
from gateway_conformance.live.output import Output
from gateway_conformance.live.samples import subject_of
from gateway_conformance.spec.model import shipped
from plugins.conformance.tests.fixtures.scripts import WORDS
from tests.support import cli

FAULTS = {
    "banner": "stray-output",
    "bare-lf": "header-line-ending",
    "length-in-characters": "content-length-wrong",
    "no-jsonrpc": "jsonrpc-version",
    "drops-null": "response-empty",
    "null-error": "result-and-error",
    "answers-twice": "response-repeated",
    "serves-anything": "dollar-request-served",
    "early-request": "server-message-too-early",
    "serves-before-initialize": "request-before-initialize-served",
    "serves-after-shutdown": "request-after-shutdown-served",
    "shutdown-result": "wrong-type",
    "ends-at-shutdown": "server-exit-unasked",
    "exit-code": "exit-code",
    "stays": "exit-ignored",
    "dies": "server-died",
    "hangs": "request-timeout",
    "unoffered-encoding": "position-encoding-not-offered",
    "false-capability": "declared-method-not-found",
    "markdown": "undeclared-markup-kind",
    "undeclared-progress": "progress-undeclared",
    "no-begin": "progress-without-begin",
    "wrong-type": "wrong-type",
    "bad-enum": "enum-value",
    "path-for-uri": "invalid-uri",
    "reversed-range": "range-reversed",
    "overlap": "edits-overlap",
    "short-token": "token-data-length",
    "token-type": "token-type-unknown",
    "ignores-encoding": "position-encoding-ignored",
    "reads-characters": "position-encoding-ignored",
    "reports-characters": "position-encoding-ignored",
    "changes-characters": "position-encoding-ignored",
}
WAITED_FOR = ("hangs", "stays", "length-in-characters")


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_fault_is_caught(fault, monkeypatch):
    monkeypatch.setattr("gateway_conformance.live.client.LINGER", 5 if fault == "ends-at-shutdown" else 0)
    output = Output(shipped(), frozenset())
    with subject_of([*WORDS, fault], None, None, None, None, 5 if fault in WAITED_FOR else 60) as subject:
        await server_runs.run(subject, output)
    assert FAULTS[fault] in {finding.rule for finding in output.findings if finding.side == "server"}


def test_a_correct_server_has_no_findings_and_the_client_breaks_only_what_it_means_to(tmp_path):
    run = cli("conformance", "test", "--strict", "--record", tmp_path / "trace", "--", *WORDS)
    assert (run.returncode, run.stdout.splitlines()) == (
        0,
        [
            "tested wörds 1 on sample.py (python)",
            "positions after emoji were compared in utf-16, utf-8, utf-32",
            "0 errors, 0 warnings",
        ],
    )
    findings = json.loads(cli("conformance", "check", tmp_path / "trace", "--format", "json").stdout)
    assert [(finding["connection"], finding["rule"]) for finding in findings] == [
        ("run #before-initialize", "message-before-initialize"),
        ("run #before-initialize", "exit-without-shutdown"),
        ("run #after-shutdown", "message-after-shutdown"),
        ("run #error-paths", "missing-property"),
        ("run #error-paths", "missing-property"),
    ]


def test_a_death_is_told_with_the_servers_last_words_and_ends_the_run():
    run = cli("conformance", "test", "--", *WORDS, "dies")
    assert run.returncode == 1
    assert run.stdout.startswith("incomplete: the server ended during textDocument/hover")
    assert "exited with status 1" in run.stdout
    assert "out of luck" in run.stdout
    assert run.stdout.endswith("1 error, 0 warnings\n")


def test_the_users_own_file_is_asked_about_and_left_as_it_was(tmp_path):
    (file := tmp_path / "a.words").write_bytes(content := "\ufeffapple\r\n'🍎🍎🍎🍎🍎🍎' apple\r\n".encode())
    run = cli("conformance", "test", "--file", file, "--format", "json", "--", *WORDS, "reads-characters")
    assert {finding["rule"] for finding in json.loads(run.stdout)} == {"position-encoding-ignored"}
    assert "on a.words (words)" in run.stderr
    assert file.read_bytes() == content


@pytest.mark.parametrize("last", [True, False])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_the_twin_of_a_line_ends_as_the_files_lines_do(ending, last):
    layout = Layout.of(f"apple{ending}'🍎' apple" + ending * last)
    assert (layout.lines[1], layout.line, layout.column) == (f"'x' apple{ending}", 1, 4)


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["--", "no-such-program"], "cannot run no-such-program"),
        (["--language", "cobol", "--", *WORDS], "there is no sample in cobol"),
        (["--initialization-options", "{", "--", *WORDS], "is not JSON"),
    ],
)
def test_wrong_usage_is_explained(arguments, told):
    run = cli("conformance", "test", *arguments)
    assert (run.returncode, told in run.stderr) == (2, True)
