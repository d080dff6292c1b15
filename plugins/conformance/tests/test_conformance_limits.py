"""Each limit of docs/conformance.md, just under and just over, with a cap on memory."""

import json
import subprocess
import time

import trio

from gateway.api import LspFrame
from gateway.lsp import traffic
from gateway_conformance.observer import Observer
from gateway_conformance.tools import get_conformance_findings
from gateway_conformance.traces import frames
from plugins.conformance.tests.fixtures.capped import capped, conformance, in_own_process
from plugins.conformance.tests.fixtures.content import changes, of_document
from plugins.conformance.tests.fixtures.scripts import (
    EXIT,
    SHUT_DOWN,
    URI,
    answered,
    ask,
    at,
    client,
    event,
    findings,
    opened,
    raw,
    ready,
    result,
    server,
    span,
)
from tests.support import GATEWAY

MIB = 1 << 20


def faulty(size=0, method="window/logMessage"):
    """A message that a server may always send, but for one fault."""
    return json.dumps({"jsonrpc": "2.0", "method": method, "params": None}).encode().ljust(size)


def through_the_proxy(folder, stream, megabytes=400):
    """The rules that a server's output breaks, and the run of `check` on its record, which must agree."""
    (folder / "stream").write_bytes(stream)
    options = ("--record", "t", "--report", "report.txt", "--ignore", "server-exit-unasked")
    proxy = conformance(megabytes, "proxy", *options, "--", "cat", "stream", cwd=folder, input=b"")
    assert (proxy.returncode, proxy.stdout == stream) == (0, True), proxy.stderr
    check = conformance(megabytes, "check", "t", *options[-2:], cwd=folder, text=True)
    assert check.stdout == (folder / "report.txt").read_text()
    return check


def test_a_frame_of_64_mib_is_checked(tmp_path):
    check = through_the_proxy(tmp_path, frames.wrapped(faulty(64 * MIB)), 600)
    assert check.stdout.endswith("[params-null]\n1 error, 0 warnings\n")


def test_a_larger_frame_is_relayed_and_not_held_against_its_sender(tmp_path):
    large = frames.wrapped(b"Content-Length: 0\r\n\r\n".rjust(64 * MIB + 1))
    check = through_the_proxy(tmp_path, large + frames.wrapped(faulty()), 150)
    caveat, finding, total = check.stdout.splitlines()
    assert caveat == "incomplete: t:2: a message of the server is over our limit of 64 MiB, and was not checked"
    assert (finding.endswith("[params-null]"), total) == (True, "1 error, 0 warnings")
    assert conformance(150, "check", "t", "--ignore", "params-null", cwd=tmp_path).returncode == 3


def test_a_server_under_test_is_not_blamed_for_a_response_that_is_too_large():
    script = f"read _; printf 'Content-Length: {64 * MIB + 1}\\r\\n\\r\\n'; head -c {64 * MIB + 1} /dev/zero"
    run = conformance(150, "test", "--timeout", 200, "--", "sh", "-c", script, text=True)
    assert (run.returncode, run.stdout.endswith("0 errors, 0 warnings\n")) == (3, True), run.stdout
    assert run.stdout.startswith("incomplete: traffic:3: a message of the server is over our limit")


@in_own_process(200)
def test_a_header_may_take_8_kib():
    def found(size):
        rest = b" 2\r\nContent-Type: ".ljust(size - 4, b"a") + b"\r\n\r\n"
        stream = b"Content-Length:" + rest + b"{}" + frames.wrapped(faulty())
        script = [line for piece in frames.Splitter().feed(stream) for line in raw(piece)]
        return [finding.rule for finding in findings(ready() + script)]

    assert found(8192) == ["not-a-message", "jsonrpc-version", "params-null"]
    assert found(8193) == ["frame-cut-off", "stray-output", "params-null"]


def test_what_is_nested_deeply_is_checked_or_passed_over_but_never_blamed(tmp_path):
    def nested(depth):
        return frames.wrapped(
            b'{"jsonrpc":"2.0","method":"telemetry/event","params":%b}' % (b"[" * depth + b"]" * depth)
        )

    stream = b"".join(map(nested, [*range(940, 1001), 100_000]))
    assert through_the_proxy(tmp_path, stream).stdout.endswith("0 errors, 0 warnings\n")


@in_own_process(200)
def test_a_fault_is_found_100_levels_down():
    selection = {"range": span(1, 0, "five")}
    for _ in range(100):
        selection = {"range": span(1, 0, 5), "parent": selection}
    assert [finding.rule for finding in findings(answered("selectionRange", [selection]))] == ["wrong-type"]


@in_own_process(200)
def test_how_often_a_rule_reports_in_one_message():
    def counts(script, most):
        return [len(findings(script(count))) for count in (most, most + 1)]

    def registrations(count):
        listed = [{"id": str(id), "method": "workspace/symbol"} for id in range(count)]
        return ready("workspace.symbol") + server("client/registerCapability", {"registrations": listed}, 2)

    def unanswered(count):
        asked = [line for id in range(count) for line in ask(id=100 + id)]
        return opened() + asked + SHUT_DOWN + EXIT + event("server-exit", code=0)

    assert counts(lambda count: answered("references", [{"uri": URI, "range": span(1, 2, 1)}] * count), 1) == [1, 1]
    assert counts(lambda count: answered("references", [{"uri": URI}] * count), 10) == [10, 10]
    assert counts(lambda count: answered("references", [{"uri": URI}] * (count - 1) + [7]), 50) == [11, 10]
    assert counts(registrations, 10) == [10, 10]
    assert counts(unanswered, 20) == [20, 20]


@in_own_process(200)
def test_a_request_of_the_last_two_seconds_may_stay_unanswered():
    def found(seconds):
        return len(findings(opened() + ask() + at(seconds, SHUT_DOWN + EXIT + event("client-eof"))))

    assert (found(2), found(2.001)) == (0, 1)


@in_own_process(300)
def test_10000_requests_tokens_and_registrations_are_remembered():
    def request(id):
        return client("custom", {}, id) + result(None, id)

    def token(id):
        return client("custom", {"workDoneToken": id}, id) + result(None, id)

    def registration(id):
        return server("client/registerCapability", {"registrations": [{"id": str(id), "method": "a"}]}, id)

    stranger = {"unregisterations": [{"id": "none", "method": "a"}]}
    for one, before, last, rule in [
        (request, 1, result(None, 10), "response-repeated"),  # `initialize` is a request too.
        (token, 0, server("$/progress", {"token": 10, "value": {"kind": "end"}}), "progress-after-response"),
        (registration, 0, server("client/unregisterCapability", stranger, 2), "unregistration-unknown"),
    ]:
        for count, expected in [(10_000, {rule}), (10_001, set())]:
            script = ready() + [line for id in range(10, 10 + count - before) for line in one(id)] + last
            assert {finding.rule for finding in findings(script)} - {"progress-without-begin"} == expected, rule


@in_own_process(300)
def test_an_edit_of_50000_files_is_checked():
    moves = [{"kind": "rename", "oldUri": f"file:///p/{n}", "newUri": f"file:///q/{n}"} for n in range(50_000)]
    assert findings(answered("rename", changes(*moves, of_document()))) == []


def test_a_server_is_ended_after_ten_seconds_of_silence_or_two_without_its_output():
    def started(script, **pipes):
        command = capped(200, GATEWAY, "conformance", "proxy", "--", "sh", "-c", script)
        return subprocess.Popen(command, stdout=subprocess.PIPE, **pipes)

    began = time.monotonic()
    with (
        started("sleep 600", stdin=subprocess.DEVNULL) as silent,
        started("for n in 1 2 3 4 5 6; do sleep 2; echo $n; done", stdin=subprocess.DEVNULL) as talking,
        started("exec sleep 600 >&-", stdin=subprocess.PIPE) as mute,
    ):
        assert (mute.wait(), time.monotonic() - began >= 2) == (1, True)
        assert (silent.wait(), time.monotonic() - began >= 10) == (1, True)
        assert (talking.stdout.read().split()[-1], talking.wait()) == (b"6", 0)


async def nothing_to_wait_for():
    pass


@in_own_process(200)
async def test_the_daemon_keeps_1000_kinds_and_answers_in_pages():
    observer = Observer(frozenset({"server-message-too-early"}), nothing_to_wait_for)

    def observe(method):
        observer.observe(LspFrame("s #1", "server", faulty(method=method), 1))

    for number in range(1000):
        observe(f"m{number}")
    *shown, more, total = (await get_conformance_findings.tool(observer).function()).split("\n")
    assert 8800 < sum(len(line) + 20 for line in shown) <= 9000
    assert more == f"{1000 - len(shown)} more: call again with offset={len(shown)}"
    assert total == "1000 errors, 0 warnings in 1000 messages"

    observe("m" * 9000)
    caveat, _, more, _ = (await get_conformance_findings.tool(observer).function()).split("\n")
    assert (caveat, more[-8:]) == ("incomplete: the 1 oldest kinds of finding are forgotten", "offset=1")
    assert len(json.loads(await observer.read())) == 1000


@in_own_process(400)
async def test_checking_may_fall_32_mib_behind():
    async def answer(behind):
        observer = Observer(frozenset(), lambda: queue.caught_up())
        queue = traffic.Observer(observer.observe)
        for size in (behind, 0):
            queue.offer(LspFrame("s #1", "server", faulty(size), 1))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(queue.run)
            await queue.caught_up()
            queue.offer(LspFrame("s #1", "server", faulty(), 1))
            text = await get_conformance_findings.tool(observer).function()
            nursery.cancel_scope.cancel()
        return text.startswith("incomplete: traffic came faster"), text.rpartition(" in ")[2]

    assert await answer(32 * MIB) == (False, "3 messages")
    assert await answer(32 * MIB + 1) == (True, "2 messages")
