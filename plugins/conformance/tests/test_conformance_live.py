"""`proxy` and `server`, as real processes under an editor that follows a script."""

import base64
import itertools
import json
import signal
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway_conformance.live.server import COMMAND, DONE, MARK
from gateway_conformance.spec.model import shipped
from gateway_conformance.traces import frames
from plugins.conformance.tests.fixtures.editor import Editor, Typist
from plugins.conformance.tests.fixtures.scripts import CLIENT, URI, WORDS
from tests.support import cli, descendants, survivors

GOOD = frames.wrapped(b'{"jsonrpc":"2.0",\r\n"method":"custom"}')
PIECES = [
    b"a banner\n",
    GOOD,
    b"content-length: 2\n\n{}",
    b"X-One: 1\r\nContent-Length: 3\r\n\r\n\xff\x00}",
    b"Content-Length: many\r\n\r\n{}",
    GOOD,
    GOOD[:-3],
]


@given(st.lists(st.integers(0, len(b"".join(PIECES)))))
def test_a_stream_is_split_alike_however_it_arrives(cuts):
    stream, splitter = b"".join(PIECES), frames.Splitter()
    cuts = [0, *sorted(cuts), len(stream)]
    pieces = [piece for start, end in itertools.pairwise(cuts) for piece in splitter.feed(stream[start:end])]
    assert [*pieces, splitter.rest()] == PIECES


def test_the_proxy_passes_on_every_byte_and_its_report_is_what_check_finds(tmp_path):
    stream = b"".join([frames.wrapped(json.dumps({"jsonrpc": "2.0", "method": "x" * 3_000_000}).encode()), *PIECES])
    with Editor.recording(tmp_path, "proxy", "--", "cat") as editor:
        assert editor.process.communicate(stream)[0] == stream
        assert editor.process.returncode == 0
    first, *lines, last = editor.lines()
    assert (first, last["event"], last["code"]) == ({"t": 0, "event": "start", "version": 1}, "client-eof", 0)
    faulty = [base64.b64decode(line["raw"]) for line in lines if "raw" in line and line["from"] == "client"]
    assert faulty == [piece for piece in PIECES if piece != GOOD]
    assert {"stray-output", "frame-cut-off", "body-not-utf8"} < set(editor.findings())
    assert cli("conformance", "check", editor.trace, "--format", "json").stdout == editor.report.read_text()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_proxy_leaves_a_whole_record_and_no_process(tmp_path, how):
    with Editor.recording(tmp_path, "proxy", "--", *WORDS, "stays") as editor:
        editor.initialize({})
        editor.request("shutdown")
        family = descendants(editor.process.pid)
        editor.send(method="exit", params=None)
        editor.process.send_signal(how)
        assert editor.findings() == ["params-null"]
        assert len(family) >= 2
        assert not survivors(family, 30)
    *_, exit, ending = editor.lines()
    assert (exit["message"]["method"], ending["event"], ending["code"]) == ("exit", "signal", how)


def test_a_killed_proxy_records_what_a_busy_server_had_kept_it_from_reading(tmp_path):
    with Editor.recording(tmp_path, "proxy", "--", "sleep", "600") as editor:
        editor.send(method="custom", params=["x" * 70_000])  # More than the server's pipe holds.
        deadline = time.monotonic() + 60
        while not (editor.trace.exists() and editor.trace.stat().st_size > 70_000) and time.monotonic() < deadline:
            time.sleep(0.02)
        editor.send(method="exit")
        editor.process.kill()
        editor.findings()
    assert [line["message"]["method"] for line in editor.lines() if "message" in line] == ["custom", "exit"]


def test_the_proxy_ends_as_its_server_does(tmp_path):
    with Editor.recording(tmp_path, "proxy", "--", sys.executable, "-c", "print('last words'); exit(7)") as editor:
        assert (editor.process.stdout.read(), editor.process.wait()) == (b"last words\n", 7)
    assert editor.findings() == ["stray-output", "server-exit-unasked"]


def test_lsp_touchstones_spelling_works():
    run = cli("conformance", "proxy", "run-proxy", "--server-command-args", "echo", "--record", "-n", input="")
    assert (run.returncode, run.stdout) == (0, "--record -n\n")


def test_a_reports_name_decides_its_form_in_any_letter_case(tmp_path):
    cli("conformance", "proxy", "--report", tmp_path / "REPORT.TXT", "--", "cat", input="")
    assert (tmp_path / "REPORT.TXT").read_text() == "0 errors, 0 warnings\n"


def test_a_record_that_cannot_be_written_is_refused_at_once(tmp_path):
    run = cli("conformance", "proxy", "--record", tmp_path / "no/such", "--", "cat", input="")
    assert (run.returncode, "cannot write" in run.stderr) == (2, True)


@pytest.mark.parametrize("text", ["plain\r\ntext", "a = '😀😀😀 and more'\n"])
@pytest.mark.parametrize("offered", [["utf-16"], ["utf-16", "utf-8"], ["utf-8", "utf-32"]])
def test_the_server_sends_all_that_an_editor_declared_and_leaves_its_text_as_it_was(tmp_path, offered, text):
    with Typist.recording(tmp_path, "server") as editor:
        assert (
            editor.initialize(CLIENT | {"general": {"positionEncodings": offered}})["positionEncoding"] == offered[-1]
        )
        editor.send(method="$/setTrace", params={"value": "verbose"})
        editor.open(text, offered[-1])
        editor.tour()
        editor.leave()
    assert (editor.findings(), editor.text) == ([], text)
    theirs = {name for name, method in shipped().methods.items() if method.sender == "server"}
    assert theirs - {message.get("method") for message in editor.heard} == set()


def registered(editor):
    calls = [message["params"] for message in editor.heard if message.get("method") == "client/registerCapability"]
    return [call["registrations"][0]["method"] for call in calls]


def test_the_server_registers_each_method_that_the_editor_lets_it(tmp_path):
    some = {"synchronization": {"dynamicRegistration": True, "didSave": True}, "hover": {}}
    methods = []
    for capabilities in (CLIENT, {"textDocument": some | {"semanticTokens": CLIENT["textDocument"]["semanticTokens"]}}):
        with Typist.recording(tmp_path, "server") as editor:
            editor.initialize(capabilities)
            editor.open("text\n", "utf-8")
            editor.tour()
            editor.leave()
        assert editor.findings() == []
        methods.append({*registered(editor)})
    assert len(methods[0]) == 47
    assert methods[1] == {
        f"textDocument/{name}" for name in ("didOpen", "didChange", "didSave", "didClose", "semanticTokens")
    }


def test_an_editor_that_answers_no_registration_is_asked_once(tmp_path):
    with Typist.recording(tmp_path, "server", "--timeout", "0.1") as editor:
        editor.initialize({"textDocument": {"synchronization": {"dynamicRegistration": True}}})
        editor.open("text\n", "utf-16")
        while editor.read().get("params", {}).get("message") != DONE:
            pass
        editor.leave()
    assert (editor.findings(), len(registered(editor))) == (["request-timeout"], 1)


def test_the_server_sends_nothing_undeclared_and_finds_an_editor_that_counts_wrongly(tmp_path):
    with Typist.recording(tmp_path, "server") as editor:
        editor.initialize({"workspace": {"applyEdit": True}})
        editor.open("a = '😀 and more'\n", "utf-32")
        editor.serve_until(lambda message: message.get("method") == "workspace/applyEdit")
        editor.leave()
    assert editor.findings() == ["applied-edit-differs"]
    assert {message["method"] for message in editor.heard if "method" in message} == {
        *("window/logMessage", "window/showMessage", "telemetry/event", "workspace/applyEdit")
    }


def test_the_servers_code_action_makes_an_edit_that_stays(tmp_path):
    with Typist.recording(tmp_path, "server") as editor:
        editor.initialize({"workspace": {"applyEdit": True}})
        editor.open("😀 text\n", "utf-16")
        editor.tour()
        start = {"line": 0, "character": 0}
        place = {"textDocument": {"uri": URI}, "range": {"start": start, "end": start}, "context": {"diagnostics": []}}
        (action,) = editor.request("textDocument/codeAction", **place)
        editor.request("workspace/executeCommand", command=COMMAND, arguments=action["arguments"])
        editor.serve_until(lambda message: message.get("method") == "workspace/applyEdit")
        editor.process.kill()
        assert (editor.findings(), editor.text) == (["no-shutdown"], f"😀{MARK} text\n")
