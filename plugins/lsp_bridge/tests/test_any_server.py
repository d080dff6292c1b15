"""Servers that nobody has described, each with one way of being unusual that a real server has."""

import json
import sys

import pytest
import trio

from gateway.api import path_to_uri
from gateway.lsp.freshness import inquiry
from gateway.testing import ScriptedServer, open_gateway, write_files
from plugins.lsp_bridge.tests.projects import CLEAN, nothing_new
from plugins.lsp_bridge.tests.test_faults import AT, EVERYTHING, FILES, problem, pushing, scripted, span, uses
from tests.support import McpProcess, cli, commit_all

PUSH = "textDocument/publishDiagnostics"
BAD = "a.foo:1:1: error: bad word [s0]\n1 error in 1 file checked"
NEVER = "incomplete: s0 has never reported a problem, not even a deliberate one"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(inquiry, "PATIENCE_SECONDS", 1.5)


def unknown(root, server, **settings):
    return scripted(root, server, **{"diagnostics": "auto"} | settings)


def judge(text):
    lines = enumerate(text.split("\n"))
    return [problem("bad word", line=number) for number, line in lines if "bad" in line or ")]}" in line]


def on_text(server, handler):
    for method in ("textDocument/didOpen", "textDocument/didChange"):
        server.on(method, lambda params: handler(params["textDocument"]["uri"]))


def tried(server):
    return sum(")]}" in json.dumps(params) for _, params in server.received)


async def follows_the_disk(agent, root):
    for text, answer in [("def total\n", CLEAN), ("def sum\n", CLEAN), ("bad\n", BAD), ("bad \n", BAD), ("\n", CLEAN)]:
        write_files(root, {"a.foo": text})
        assert await agent.call("get_diagnostics", file_path="a.foo") == answer


def silent():
    """It pushes, without a version, only what differs from its last verdict."""
    server, last, queue = ScriptedServer(), {}, []

    async def publish_oldest():
        await trio.sleep(0.05)
        server.notify(PUSH, queue.pop(0))

    def changed(uri):
        before, last[uri] = last.get(uri, []), judge(server.texts[uri])
        queue.extend([{"uri": uri, "diagnostics": last[uri]}] * (last[uri] != before))
        return publish_oldest() if last[uri] != before else None

    on_text(server, changed)
    return server


async def test_one_that_is_silent_on_clean_files(tmp_path):
    async with unknown(tmp_path, silent()) as agent:
        await follows_the_disk(agent, tmp_path)


async def test_two_agents_take_turns_at_a_silent_one(tmp_path):
    files, answers = {f"{name}/{number}.foo": "bad\n" * (number % 2) for name in "xy" for number in range(4)}, []

    async def check(agent, folder):
        answers.append((await agent.call("get_diagnostics", file_path=folder)).splitlines()[-1])

    async with unknown(tmp_path, silent(), files=files) as agent, trio.open_nursery() as nursery:
        nursery.start_soon(check, agent, "x")
        nursery.start_soon(check, await agent.connect(), "y")
    assert answers == ["2 errors in 4 files checked"] * 2


async def test_a_file_that_a_silent_one_leaves_out_is_not_clean(tmp_path):
    server = silent()
    heard = server._handlers["textDocument/didChange"]
    server.on("textDocument/didChange", lambda params: None if "b.foo" in str(params) else heard(params))
    async with unknown(tmp_path, server) as agent:
        assert await agent.call("get_diagnostics", file_path="a.foo") == CLEAN
        assert (await agent.call("get_diagnostics", file_path="b.foo")).startswith(
            "incomplete: s0 did not report on b.foo, not even on a deliberate error"
        )


async def test_a_first_trial_in_a_folder_that_a_silent_one_leaves_out_does_not_condemn_it(tmp_path):
    server = silent()
    heard = server._handlers["textDocument/didChange"]
    server.on("textDocument/didChange", lambda params: None if "/gen/" in str(params) else heard(params))
    async with unknown(tmp_path, server, files=FILES | {"gen/a.foo": "\n"}) as agent:
        assert (await agent.call("get_diagnostics", file_path="gen/a.foo")).startswith(NEVER)
        assert await agent.call("get_diagnostics", file_path="a.foo") == CLEAN


async def test_one_that_repeats_its_verdict_on_an_unchanged_text(tmp_path):
    server, last = ScriptedServer(), {}

    def cached(text):
        if text not in last:
            last.clear()
            last[text] = judge(text) + [problem("unknown name")] * ("total" not in (tmp_path / "a.foo").read_text())
        return last[text]

    pushing(server, lambda text: cached(text) if "use" in text else [])
    async with unknown(tmp_path, server, caches_by_text=True) as agent:
        assert await agent.call("get_diagnostics", file_path="b.foo") == CLEAN
        write_files(tmp_path, {"a.foo": "def sum\n"})
        assert "unknown name" in await agent.call("get_diagnostics", file_path="b.foo")


async def test_a_change_of_its_root_marker_puts_all_its_files_at_risk(tmp_path):
    write_files(tmp_path, FILES | {"foo.conf": "lenient"})
    commit_all(tmp_path)
    server = ScriptedServer()
    pushing(server, lambda text: [])
    async with scripted(tmp_path, server, root_markers=["foo.conf"]) as agent:
        write_files(tmp_path, {"foo.conf": "strict"})
        assert await agent.call("get_diagnostics") == nothing_new(2)


async def test_one_that_pushes_about_another_file_before_it_registers_for_pulls(tmp_path):
    server = ScriptedServer({"hoverProvider": True})
    server.on("textDocument/hover", lambda it: server.notify(PUSH, it["textDocument"] | {"diagnostics": []}))
    server.on("textDocument/diagnostic", lambda params: {"kind": "full", "items": []})

    async def register(uri):
        if uri.endswith("b.foo"):
            await trio.sleep(0.2)
            pulls = {"id": "pulls", "method": "textDocument/diagnostic"}
            await server.request("client/registerCapability", {"registrations": [pulls]})

    on_text(server, register)
    async with scripted(tmp_path, server, deadline=10, diagnostics="pull") as agent:
        await agent.call("get_info_on_location", **AT)
        assert await agent.call("get_diagnostics", file_path="b.foo") == CLEAN


async def test_one_without_diagnostics_is_waited_for_once_and_is_tried_again_when_it_speaks(tmp_path):
    server = ScriptedServer()
    async with unknown(tmp_path, server) as agent:
        for _ in range(2):
            assert (await agent.call("get_diagnostics", file_path="a.foo")).startswith(NEVER)
            await agent.call("restart_lsp_server")
        assert tried(server) == 1
        pushing(server, judge)
        with trio.fail_after(20):
            while await agent.call("get_diagnostics", file_path="b.foo") != CLEAN:
                await trio.sleep(0.05)


@pytest.mark.parametrize("mode", ["auto", "none"])
async def test_data_whose_server_has_no_diagnostics_is_skipped_and_the_rest_is_whole(tmp_path, mode):
    write_files(tmp_path, {"README.md": "# Shop\n", "a.py": "x = 1\n"})
    commit_all(tmp_path)
    async with ScriptedServer().running() as server:
        config = {"servers": {"s": {"command": server.command, "extensions": ["md"], "diagnostics": mode}}}
        async with open_gateway(tmp_path, "lsp_bridge", config=config | {"use": ["ty"]}) as agent:
            skipped = "1 skipped by the server (README.md)"
            assert await agent.call("get_diagnostics", file_path=".") == f"{CLEAN}; {skipped}"
            write_files(tmp_path, {"README.md": "# Our shop\n"})
            assert await agent.call("get_diagnostics") == nothing_new(0, f"; {skipped}")


@pytest.mark.parametrize("is_pulled", [False, True])
async def test_clean_is_not_known_until_a_problem_has_been_seen(tmp_path, is_pulled):
    def only_words(text):
        return [problem("bad word")] * ("bad" in text)

    server = ScriptedServer({"diagnosticProvider": {}} if is_pulled else {})
    server.on("textDocument/diagnostic", lambda it: {"items": only_words(server.texts[it["textDocument"]["uri"]])})
    if not is_pulled:
        pushing(server, only_words)
    async with unknown(tmp_path, server) as agent:
        assert (await agent.call("get_diagnostics", file_path="a.foo")).startswith(NEVER)
        write_files(tmp_path, {"a.foo": "bad\n"})
        assert await agent.call("get_diagnostics", file_path="a.foo") == BAD
        assert await agent.call("get_diagnostics", file_path="b.foo") == CLEAN


async def test_pulled_and_pushed_problems_are_merged(tmp_path):
    server = ScriptedServer({"diagnosticProvider": {}})
    pushing(server, lambda text: [problem("pushed"), problem("both")], delay=0.2)
    server.on("textDocument/diagnostic", lambda p: {"kind": "full", "items": [problem("pulled"), problem("both")]})
    async with unknown(tmp_path, server) as agent:
        answer = await agent.call("get_diagnostics", file_path="a.foo")
    assert [line.split()[2] for line in answer.splitlines()[:-1]] == ["pulled", "both", "pushed"]


@pytest.mark.parametrize("first", ["stale", "instalment"])
async def test_one_that_pushes_twice_for_a_version(tmp_path, first):
    server, last = ScriptedServer(), {}

    async def publish(uri, version, items):
        before, last[uri] = last.get(uri, []), items
        server.notify(PUSH, {"uri": uri, "version": version, "diagnostics": before if first == "stale" else []})
        await trio.sleep(0.15)
        server.notify(PUSH, {"uri": uri, "version": version, "diagnostics": items})

    on_text(server, lambda uri: publish(uri, server.versions[uri], judge(server.texts[uri])))
    async with unknown(tmp_path, server) as agent:
        await follows_the_disk(agent, tmp_path)


@pytest.mark.parametrize("is_open", [False, True])
async def test_one_that_judges_a_dependent_before_the_changed_file(tmp_path, is_open):
    server, known = ScriptedServer(), {"a.foo": "def total\n"}

    async def publish(uri, text):
        is_definition = uri.endswith("a.foo")
        await trio.sleep(0.2 if is_definition else 0.01)
        known["a.foo"] = text if is_definition else known["a.foo"]
        unknown_name = [problem("unknown name")] * ("total" not in known["a.foo"] and not is_definition)
        server.notify(PUSH, {"uri": uri, "diagnostics": judge(text) + unknown_name})

    on_text(server, lambda uri: publish(uri, server.texts[uri]))
    async with unknown(tmp_path, server) as agent:
        for name in ["b.foo", "a.foo"][: 1 + is_open]:
            assert await agent.call("get_diagnostics", file_path=name) == CLEAN
        for text in ("def sum\n", "def total\n"):
            write_files(tmp_path, {"a.foo": text})
            assert ("unknown name" in await agent.call("get_diagnostics", file_path="b.foo")) == ("sum" in text)


async def test_one_that_pushes_before_it_has_read_the_project_and_again_unasked(tmp_path):
    server, loaded = ScriptedServer(), set()

    async def publish(uri, items, delay):
        await trio.sleep(delay)
        server.notify(PUSH, {"uri": uri, "diagnostics": items})

    async def load(params):
        server.notify("$/progress", {"token": "t", "value": {"kind": "begin", "title": "Indexing"}})
        await trio.sleep(0.3)
        loaded.add(server.starts)
        server.notify("$/progress", {"token": "t", "value": {"kind": "end"}})

    def changed(uri):
        return publish(uri, judge(server.texts[uri]), 0.6) if server.starts in loaded else publish(uri, [], 0)

    server.on("initialized", load)
    on_text(server, changed)
    async with unknown(tmp_path, server, files={"a.foo": "bad\n"}, indexing=True) as agent:
        for _ in range(2):  # The second time, no trial has the file judged anew.
            assert await agent.call("get_diagnostics", file_path="a.foo") == BAD
            await agent.call("restart_lsp_server")
        await agent.call("get_diagnostics", file_path="a.foo")
        server.on("textDocument/didSave", lambda it: publish(it["textDocument"]["uri"], judge("bad"), 0))
        write_files(tmp_path, {"a.foo": "def total\n"})
        assert await agent.call("get_diagnostics", file_path="a.foo") == CLEAN


async def test_one_that_wants_to_hear_of_created_and_deleted_files(tmp_path):
    wanted = {"filters": [{"scheme": "file", "pattern": {"glob": "**/*.{foo,bar}", "matches": "file"}}]}
    server = ScriptedServer(EVERYTHING | {"workspace": {"fileOperations": {"didCreate": wanted, "didDelete": wanted}}})
    known = {path_to_uri(tmp_path / name) for name in FILES}
    server.on("workspace/didCreateFiles", lambda params: known.update(each["uri"] for each in params["files"]))
    server.on("workspace/didDeleteFiles", lambda it: known.difference_update(each["uri"] for each in it["files"]))
    server.on("textDocument/references", lambda params: [{"uri": uri, "range": span()} for uri in sorted(known)])
    async with unknown(tmp_path, server) as agent:
        await agent.call("find_references", **AT)
        write_files(tmp_path, {"c.foo": "use total\n", "other.txt": ""})
        assert (await agent.call("find_references", **AT)).endswith("3 references in 3 files")
        (tmp_path / "b.foo").unlink()
        assert (await agent.call("find_references", **AT)).endswith("c.foo:1:5: use total\n2 references in 2 files")


async def test_one_that_reads_the_project_once_and_watches_nothing(tmp_path):
    server, known = ScriptedServer(EVERYTHING), set()

    def read(params):
        known.clear()
        known.update(path.name for path in tmp_path.glob("*.foo"))

    server.on("initialized", read)
    on_text(server, lambda uri: known.add(uri.rpartition("/")[2]))
    server.on("textDocument/references", lambda params: uses(tmp_path, sorted(known)))
    async with unknown(tmp_path, server) as agent:
        await agent.call("find_references", **AT)
        write_files(tmp_path, {"c.foo": "use total\n"})
        assert (await agent.call("find_references", **AT)).endswith("3 references in 3 files")
        (tmp_path / "b.foo").unlink()
        assert (await agent.call("find_references", **AT)).endswith("c.foo:1:5: use total\n2 references in 2 files")


async def test_one_that_hides_a_file_which_it_first_meets_in_an_event(tmp_path):
    server, is_visible = ScriptedServer(EVERYTHING), dict.fromkeys(FILES, True)

    def met(uri, visibly):
        is_visible.setdefault(uri.rpartition("/")[2], visibly)

    on_text(server, lambda uri: met(uri, True))
    server.on("workspace/didChangeWatchedFiles", lambda params: met(params["changes"][0]["uri"], False))
    server.on("textDocument/references", lambda params: uses(tmp_path, filter(is_visible.get, is_visible)))
    async with unknown(tmp_path, server) as agent:
        await agent.call("find_references", **AT)
        write_files(tmp_path, {"c.foo": "use total\n"})
        assert (await agent.call("find_references", **AT)).endswith("3 references in 3 files")


async def test_one_that_names_functions_with_their_arity(tmp_path):
    server = ScriptedServer(EVERYTHING)
    symbol = {"name": "total/1", "kind": 12, "range": span(0, 0), "selectionRange": span()}
    server.on("textDocument/documentSymbol", lambda params: [symbol] * ("a.foo" in str(params)))
    server.on("textDocument/references", lambda params: uses(tmp_path))
    async with unknown(tmp_path, server) as agent:
        assert await agent.call("find_symbol", query="total") == "a.foo:1:5: def total [function total]\n1 symbol"
        assert (await agent.call("find_references", symbol="total")).endswith("2 references in 2 files")


async def test_one_whose_progress_starts_late(tmp_path):
    server, indexed = ScriptedServer(EVERYTHING), []

    async def index(*delays):
        for delay in delays:
            await trio.sleep(delay)
            server.notify("$/progress", {"token": "t", "value": {"kind": "begin", "title": "Indexing"}})
            await trio.sleep(0.1)
            server.notify("$/progress", {"token": "t", "value": {"kind": "end"}})
        indexed[:] = sorted(path.name for path in tmp_path.glob("*.foo"))

    server.on("initialized", lambda params: indexed.clear() or index(1.2, 0.2))
    server.on("workspace/didChangeWatchedFiles", lambda params: index(0.2))
    server.on("textDocument/references", lambda params: uses(tmp_path, indexed))
    async with unknown(tmp_path, server, indexing=True) as agent:
        for number in (2, 4):  # First while nothing is known of it, then as it is remembered.
            assert (await agent.call("find_references", **AT)).endswith(f"{number} references in {number} files")
            write_files(tmp_path, {f"c{number}.foo": "use total\n"})
            assert (await agent.call("find_references", **AT)).endswith(f"references in {number + 1} files")
            write_files(tmp_path, {f"d{number}.foo": "use total\n"})
            await agent.call("restart_lsp_server")


async def test_an_edit_is_not_tried_in_memory_on_trust(tmp_path):
    server = ScriptedServer()
    pushing(server, judge)
    async with unknown(tmp_path, server) as agent:
        answer = await agent.call("check_edit", file_path="a.foo", old_text="def", new_text="fun")
    assert answer.startswith("incomplete: s0 may see a.foo only as it is saved")


async def test_what_was_found_out_outlasts_the_gateway_but_not_the_program(tmp_path):
    root, program, server = tmp_path / "project", tmp_path / "server", ScriptedServer()
    pushing(server, judge)

    def check():
        with McpProcess("serve", "--config", tmp_path / "gateway.toml", cwd=root) as agent:
            agent.initialize()
            return agent.call("get_diagnostics", file_path="a.foo")

    write_files(root, FILES)
    write_files(
        tmp_path, {"gateway.toml": f'[servers.s]\ncommand = ["{program}"]\nextensions = ["foo"]\nindexing = false'}
    )
    async with server.running():
        for version, trials in [(1, 1), (None, 1), (22, 2)]:
            if version:
                program.write_text(f"#!/bin/sh\n# {version}\nexec {' '.join(server.command)}\n")
                program.chmod(0o755)
            assert (await trio.to_thread.run_sync(check), tried(server)) == (CLEAN, trials)


def test_doctor_tries_a_server_of_an_unknown_language_on_a_file_of_the_project(tmp_path):
    config = (
        f'[servers.mine]\ncommand = ["{sys.prefix}/bin/ty", "server"]\nextensions = ["pyw"]\nlanguage_id = "python"\n'
    )
    write_files(
        tmp_path, {"gateway.toml": f'{config}indexing = false\ndiagnostics = "pull"', "shop/a.pyw": "x = 1\r\n"}
    )
    run = cli("doctor", "--server", "mine", "--config", tmp_path / "gateway.toml", cwd=tmp_path / "shop")
    assert (run.returncode, run.stdout.splitlines()[-2:]) == (0, ["  diagnostics: works", "  check_edit: works"])


def test_doctor_shows_a_wrong_answer(tmp_path):
    write_files(tmp_path, {"gateway.toml": "[servers.ty]\ncounts_characters = true\n", "shop/a.py": ""})
    run = cli("doctor", "--server", "ty", "--config", tmp_path / "gateway.toml", cwd=tmp_path / "shop")
    assert run.returncode == 1 and "  diagnostics: works\n" in run.stdout
    assert "  references: wrong\n    expected lib.py:1:5" in run.stdout and "\n    main.py:3:17: " in run.stdout
