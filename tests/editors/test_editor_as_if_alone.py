"""What an editor would get from a server of its own, it gets from a shared one. Each test is a way to miss that."""

import contextlib

import pytest
import trio

from gateway.api import RpcError, Text
from gateway.testing import ScriptedServer, open_gateway, write_files
from tests.test_editors import PUSH_ONLY, connected, echoing, editing, seen_by

START = {"line": 0, "character": 0}
SPAN = {"start": START, "end": START}
PUBLISH = "textDocument/publishDiagnostics"


def replace(editor, name, text):
    named = {"uri": editor.uri(name), "version": (version := next(editor.versions))}
    editor.peer.notify("textDocument/didChange", {"textDocument": named, "contentChanges": [{"text": text}]})
    return version


def push(server, uri, message):
    problems = [{"range": SPAN, "message": message}] if message else []
    server.notify(PUBLISH, {"uri": uri, "version": server.versions.get(uri), "diagnostics": problems})


def instance_of(agent):
    (instance,) = agent._gateway.pool.instances
    return instance


@contextlib.contextmanager
def on_trial(agent, path):
    instance = instance_of(agent)
    instance.begin_trial(agent, path, Text("on trial\n"))
    yield instance.connection
    instance.end_trial(path)


async def test_an_edit_has_the_editors_version_after_an_agents_trial(tmp_path):
    def rename(params):
        named = {"uri": (uri := params["textDocument"]["uri"]), "version": server.versions[uri] - behind}
        return {"documentChanges": [{"textDocument": named, "edits": []}]}

    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as editor:
        server.on("textDocument/rename", rename)
        editor.open("a.py")
        version, behind = editor.type("a.py", 0, 0, "x"), 0
        await seen_by(editor)
        with on_trial(agent, tmp_path / "a.py"):
            pass
        assert (await editor.ask("rename", "a.py"))["documentChanges"][0]["textDocument"]["version"] == version
        behind = 1  # An edit of the text on trial.
        with pytest.raises(RpcError, match="changed outside this editor"):
            await editor.ask("rename", "a.py")


async def test_a_push_that_a_trial_held_back_is_made_up_for(tmp_path):
    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as editor:
        editor.open("a.py")
        editor.open("b.py")
        await seen_by(editor)
        with on_trial(agent, tmp_path / "a.py") as connection:
            push(server, editor.uri("b.py"), "perhaps of the trial")
            await connection.until(lambda: connection.pushes.last)
            server.on("textDocument/didChange", lambda params: push(server, params["textDocument"]["uri"], "real"))
        await editor.sees("b.py", bool)
        assert "perhaps" not in str(editor.heard)


async def test_a_held_back_push_that_the_server_never_replaces_arrives_in_the_end(tmp_path):
    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as editor:
        editor.open("a.py")
        editor.open("b.py")
        await seen_by(editor)
        with on_trial(agent, tmp_path / "a.py") as connection:
            push(server, editor.uri("a.py"), "of the trial")
            push(server, editor.uri("b.py"), "said only once")
            await connection.until(lambda: len(connection.pushes.last) == 2)
        push(server, editor.uri("a.py"), "")
        await editor.sees("b.py", bool)
        assert "of the trial" not in str(editor.heard)


async def test_diagnostics_come_again_when_the_editor_reloads(tmp_path):
    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as editor:
        server.on("textDocument/didChange", lambda params: push(server, editor.uri("a.py"), "in the new text"))
        editor.open("a.py")
        await seen_by(editor)
        write_files(tmp_path, {"a.py": "new\n"})
        await editor.sees("a.py", bool)
        version = replace(editor, "a.py", "new\n")
        await seen_by(editor)
        assert [each.get("version") for each in editor.told(PUBLISH)] == [None, version]


async def test_a_buffer_is_not_decorated_by_another_text(tmp_path):
    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as editor:
        for method in ("semanticTokens/full", "inlayHint", "completion"):
            server.on(f"textDocument/{method}", lambda params: [])
            write_files(tmp_path, {"a.py": "old\n"})
            editor.open("a.py")
            assert await editor.ask(method, "a.py") == []
            write_files(tmp_path, {"a.py": "new\n"})
            with pytest.raises(RpcError) as refusal:
                await editor.ask(method, "a.py")
            assert refusal.value.code == -32801
            replace(editor, "a.py", "new\n")
            assert await editor.ask(method, "a.py") == []
            editor.tell("didClose", "a.py")


async def test_the_server_is_not_asked_about_a_buffer_whose_file_is_gone(tmp_path):
    async with echoing(tmp_path) as (_, agent), editing(agent, tmp_path) as editor:
        editor.open("a.py")
        await seen_by(editor)
        (tmp_path / "a.py").unlink()
        with pytest.raises(RpcError, match="changed outside this editor"):
            await seen_by(editor)
        editor.type("a.py", 0, 0, "kept ")
        assert await seen_by(editor) == "kept one\ntwo\n"


async def test_a_reload_that_a_second_write_overtakes_is_not_unsaved(tmp_path):
    async with echoing(tmp_path) as (_, agent), editing(agent, tmp_path) as editor:
        editor.open("a.py")
        for text in ("first\n", "second\n"):
            await seen_by(editor)
            write_files(tmp_path, {"a.py": text})
        replace(editor, "a.py", "first\n")
        assert await seen_by(editor) == "second\n" and await seen_by(agent) == "second"
        replace(editor, "a.py", "second\n")
        replace(editor, "a.py", "first\n")  # An undo, which is the user's own work.
        assert await seen_by(editor) == "first\n"


@pytest.mark.parametrize("blank", ["", "\n"])
async def test_an_empty_buffer_does_not_hide_a_file_that_appears(tmp_path, blank):
    async with echoing(tmp_path) as (_, agent), editing(agent, tmp_path) as editor:
        editor.open("new.py", blank)
        assert await seen_by(editor, "new.py") == blank
        write_files(tmp_path, {"new.py": "written\n"})
        assert await seen_by(agent, "new.py") == "written"


async def test_a_save_mends_the_text_of_an_editor_that_miscounts(tmp_path):
    async with echoing(tmp_path) as (_, agent), editing(agent, tmp_path) as editor:
        sync = editor.greeting["capabilities"]["textDocumentSync"]
        assert sync == {"openClose": True, "change": 2, "save": {"includeText": True}}
        editor.open("a.py", "😀ab\n")
        editor.type("a.py", 0, 3, "c")  # In code points, as lsp-mode 8.0.0 counts: the end of the line.
        write_files(tmp_path, {"a.py": "😀abc\n"})
        editor.peer.notify("textDocument/didSave", {"textDocument": {"uri": editor.uri("a.py")}, "text": "😀abc\n"})
        editor.type("a.py", 0, 0, "x")
        assert await seen_by(editor) == "x😀abc\n"


async def test_a_registration_does_not_take_the_text_out_of_saves(tmp_path):
    saves = {"id": "r", "method": "textDocument/didSave", "registerOptions": {"includeText": False}}
    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as editor:
        await server.request("client/registerCapability", {"registrations": [saves]})
        await editor.news.until(lambda: editor.told("client/registerCapability"))
        (told,) = editor.told("client/registerCapability")
        assert told["registrations"][0]["registerOptions"] == {"includeText": True}


async def test_typing_that_overtakes_a_save_is_kept(tmp_path):
    async with echoing(tmp_path) as (_, agent), editing(agent, tmp_path) as editor:
        editor.open("a.py", "saved\n")
        editor.type("a.py", 0, 0, "un")
        write_files(tmp_path, {"a.py": "saved\n"})
        editor.peer.notify("textDocument/didSave", {"textDocument": {"uri": editor.uri("a.py")}, "text": "saved\n"})
        assert await seen_by(editor) == "unsaved\n"


async def test_a_command_keeps_its_place_and_does_not_wait_for_an_earlier_one(tmp_path):
    async def command(params):
        await (trio.sleep_forever() if params["command"] == "slow" else trio.lowlevel.checkpoint())

    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as editor:
        server.on("workspace/executeCommand", command)
        editor.open("a.py")
        for _ in range(20):
            answer = editor.peer.ask("workspace/executeCommand", {"command": "quick"})
            editor.type("a.py", 0, 0, "x")
            await answer.result()
            await seen_by(editor)
            assert [method for method, _ in server.received[-3:-1]] == [
                "workspace/executeCommand",
                "textDocument/didChange",
            ]
        editor.peer.ask("workspace/executeCommand", {"command": "slow"})
        with trio.fail_after(60):
            await editor.peer.request("workspace/executeCommand", {"command": "quick"})


async def test_every_request_is_answered_before_shutdown_is(tmp_path):
    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as editor:
        server.on("workspace/symbol", lambda params: trio.sleep_forever())
        slow = editor.peer.ask("workspace/symbol", {"query": ""})
        await editor.peer.request("shutdown")
        assert not editor.peer._pending
        with pytest.raises(RpcError, match="shut down"):
            await slow.result()


async def test_an_editor_gets_no_form_that_only_the_gateway_declared(tmp_path):
    def symbol(name, *children):
        return {"name": name, "kind": 5, "range": SPAN, "selectionRange": SPAN, "children": children}

    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as editor:
        server.on("textDocument/documentSymbol", lambda params: [symbol("Cart", symbol("total"))])
        editor.open("a.py")
        place = {"kind": 5, "location": {"uri": editor.uri("a.py"), "range": SPAN}}
        assert await editor.ask("documentSymbol", "a.py") == [
            {"name": "Cart", **place},
            {"name": "total", "containerName": "Cart", **place},
        ]
        await server.request("workspace/inlayHint/refresh")
        await seen_by(editor)
        assert not editor.told("workspace/inlayHint/refresh")


@pytest.mark.parametrize("declared", [False, True])
async def test_a_status_becomes_a_message_unless_the_editor_asked_for_it(tmp_path, declared):
    server, status = ScriptedServer(), "experimental/serverStatus"
    capabilities = PUSH_ONLY | {"experimental": {"serverStatusNotification": declared}}
    async with server.running():
        config = {"servers": {"rust-analyzer": {"command": server.command}}}
        async with (
            open_gateway(tmp_path, "lsp_bridge", config=config) as agent,
            editing(agent, tmp_path, "rust-analyzer", capabilities) as editor,
        ):
            await server.request("workspace/configuration", {"items": []})  # The editor is initialized.
            for health, quiescent in [("ok", False), ("error", False), ("error", True)]:
                server.notify(status, {"health": health, "quiescent": quiescent, "message": "no workspace"})
            await server.request("workspace/configuration", {"items": []})
            assert len(editor.told(status)) == 3 * declared
            assert editor.told("window/showMessage") == [{"type": 1, "message": "no workspace"}] * (not declared)


async def test_an_editors_folders_outlive_a_crash_and_the_root_stays(tmp_path):
    method = "workspace/didChangeWorkspaceFolders"
    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as editor:
        root, more = ({"uri": editor.uri(name), "name": name} for name in ("", "more"))
        editor.peer.notify(method, {"event": {"added": [more], "removed": [root]}})
        editor.open("a.py")
        for starts in (1, 2):
            await server.until(lambda starts=starts: server.starts == starts and server.texts)
            assert (method, {"event": {"added": [more], "removed": []}}) in server.received
            server.received.clear()
            server.crash()


async def test_settings_that_an_editor_can_only_push_answer_the_servers_question(tmp_path):
    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path, capabilities={}) as editor:
        editor.peer.notify("workspace/didChangeConfiguration", {"settings": {"x": {"deep": {"size": 1}}}})
        await server.until(lambda: "deep" in str(server.received))
        items = [{"section": "x"}, {"section": "x.deep.size"}, {"section": "y"}]
        answer = await server.request("workspace/configuration", {"items": items})
        assert answer == [{"by": "user", "deep": {"size": 1}}, 1, None]


async def test_an_editors_folders_leave_with_the_last_editor_that_has_them(tmp_path):
    method, more = "workspace/didChangeWorkspaceFolders", {"uri": (tmp_path / "more").as_uri(), "name": "more"}
    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as one, editing(agent, tmp_path) as two:
        two.open("a.py")
        for editor in (one, two):
            editor.peer.notify(method, {"event": {"added": [more], "removed": []}})
        await seen_by(two)
        await one.peer.request("shutdown")
        await seen_by(two)
        assert [params["event"] for name, params in server.received if name == method] == [
            {"added": [more], "removed": []}
        ]
        await two.peer.request("shutdown")
        await server.until(lambda: (method, {"event": {"added": [], "removed": [more]}}) in server.received)


async def test_an_edit_for_another_editors_unsaved_text_is_not_applied_to_the_disks(tmp_path):
    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as one, editing(agent, tmp_path) as two:
        edit = {"changes": {two.uri("b.py"): [{"range": SPAN, "newText": "x"}]}}
        server.on("textDocument/rename", lambda params: edit)
        server.on("workspace/executeCommand", lambda params: server.request("workspace/applyEdit", {"edit": edit}))
        one.open("a.py")
        two.open("b.py")
        await seen_by(two, "b.py")
        assert await one.ask("rename", "a.py") == edit
        two.type("b.py", 0, 0, "typed\n")
        await seen_by(two, "b.py")
        with pytest.raises(RpcError, match=r"b\.py has unsaved changes in another editor"):
            await one.ask("rename", "a.py")
        assert not (await one.peer.request("workspace/executeCommand", {"command": "x"}))["applied"]


async def test_an_edit_that_a_trial_overlapped_is_refused(tmp_path):
    def formatting(params):
        with on_trial(agent, tmp_path / "a.py"):
            return [{"range": SPAN, "newText": "of either text"}]

    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as editor:
        server.on("textDocument/formatting", formatting)
        editor.open("a.py")
        with pytest.raises(RpcError, match="try again"):
            await editor.ask("formatting", "a.py")


async def test_edits_are_not_asked_for_in_parts_and_reports_carry_the_editors_version(tmp_path):
    def reports(params):
        report = {"items": [{"uri": uri, "version": server.versions[uri], "kind": "full", "items": []}]}
        server.notify("$/progress", {"token": params["partialResultToken"], "value": report})
        return report

    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as editor:
        server.on("textDocument/codeAction", lambda params: [{"title": key, "command": "x"} for key in params])
        server.on("workspace/diagnostic", reports)
        editor.open("a.py")
        uri, version = editor.uri("a.py"), editor.type("a.py", 0, 0, "x")
        assert "partialResultToken" not in str(await editor.ask("codeAction", "a.py", partialResultToken=1))
        whole = await editor.peer.request("workspace/diagnostic", {"partialResultToken": 1})
        assert whole["items"][0]["version"] == version and editor.told("$/progress") == [{"token": 1, "value": whole}]


async def test_each_editor_has_its_own_untitled_document(tmp_path):
    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as one, editing(agent, tmp_path) as two:
        server.on(
            "textDocument/didOpen", lambda params: push(server, *map(params["textDocument"].get, ("uri", "text")))
        )
        for editor, text in ((one, "first"), (two, "second")):
            editor.open("untitled:1", text)
            await editor.sees("untitled:1", bool)
        assert [await seen_by(each, "untitled:1") for each in (one, two)] == ["first", "second"]
        assert (one.diagnostics, two.diagnostics) == ({"untitled:1": ["first"]}, {"untitled:1": ["second"]})
        await one.peer.request("shutdown")
        two.type("untitled:1", 0, 0, "the ")
        assert await seen_by(two, "untitled:1") == "the second" and list(server.texts.values()) == ["the second"]


async def test_a_file_that_is_open_under_two_names_has_two_texts(tmp_path):
    async with echoing(tmp_path) as (_, agent), editing(agent, tmp_path) as editor:
        (tmp_path / "link.py").symlink_to("a.py")
        editor.open("a.py")
        editor.open("link.py")
        assert await seen_by(editor) == "one\ntwo\n"
        editor.type("link.py", 0, 0, "link ")
        editor.type("a.py", 0, 0, "real ")
        assert await seen_by(editor) == "real one\ntwo\n"
        with pytest.raises(RpcError, match="open twice"):
            await seen_by(editor, "link.py")
        editor.tell("didClose", "a.py")
        assert await seen_by(editor, "link.py") == "link one\ntwo\n"


async def test_a_server_may_ask_the_user_before_it_answers_initialize(tmp_path):
    async def initialize(params):
        await server.request("window/showMessageRequest", {"type": 3, "message": "Trust this project?"})
        return {"capabilities": server.capabilities}

    async with echoing(tmp_path) as (server, agent):
        server.on("initialize", initialize)
        async with editing(agent, tmp_path) as editor:
            editor.open("a.py")
            await seen_by(editor)
            server.crash()
            await server.until(lambda: server.starts == 2 and server.texts)
            assert await seen_by(editor) == "one\ntwo\n"
            assert len(editor.told("window/showMessageRequest")) == len(editor.told("window/showMessage")) == 1


async def test_the_server_is_answered_when_an_editor_leaves_before_initialized(tmp_path):
    async with echoing(tmp_path) as (server, agent):
        async with connected(agent, tmp_path) as editor:
            await editor.initialize()
            asked = server._peer.ask("window/showDocument", {"uri": editor.uri("a.py")})
            await server.request("workspace/workspaceFolders")
        assert bytes(await asked.result()) == b'{"success":false}'


async def test_progress_whose_token_is_older_than_the_editor_is_shown(tmp_path):
    async with echoing(tmp_path) as (server, agent), connected(agent, tmp_path) as editor:
        await editor.initialize()
        await server.request("window/workDoneProgress/create", {"token": "t"})
        editor.peer.notify("initialized", {})
        editor.open("a.py")
        await seen_by(editor)
        for kind in ("begin", "end"):
            server.notify("$/progress", {"token": "t", "value": {"kind": kind}})
        await editor.news.until(lambda: len(editor.told("$/progress")) == 2)
        assert [method for method, _ in editor.heard] == ["window/workDoneProgress/create", *["$/progress"] * 2]


async def test_an_answer_keeps_its_place_among_the_servers_messages(tmp_path):
    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as editor:
        server.on("test/ask", lambda params: None)
        server.on("test/tell", lambda params: server.notify("test/told"))
        for round in range(1, 21):
            editor.peer.ask("test/ask").then(lambda outcome: editor.heard.append(("answer", None)))
            editor.peer.notify("test/tell")
            await editor.news.until(lambda round=round: len(editor.told("test/told")) == round)
        assert [method for method, _ in editor.heard] == ["answer", "test/told"] * 20


async def test_a_request_that_a_crash_cuts_off_is_answered(tmp_path):
    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as editor:
        server.on("workspace/symbol", lambda params: (server.crash(), trio.sleep_forever())[1])
        with pytest.raises(RpcError, match="starting again"):
            await editor.peer.request("workspace/symbol", {"query": ""})
