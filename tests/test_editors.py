"""Editors and agents on one server."""

import contextlib
import itertools
from unittest import mock

import pytest
import trio

from gateway.api import LSP, GatewayError, Peer, RpcError, hookimpl, path_to_uri
from gateway.lsp.editor import feed, requests
from gateway.lsp.editor.session import serve_editor
from gateway.protocol.jsonrpc import load
from gateway.runtime.tasks import Signal
from gateway.runtime.transports import Memory
from gateway.testing import ScriptedServer, open_gateway, write_files
from tests.support import program

PUSH_ONLY = {
    "textDocument": {"publishDiagnostics": {"versionSupport": True}},
    "workspace": {"configuration": True, "applyEdit": True, "workspaceEdit": {"documentChanges": True}},
    "window": {"workDoneProgress": True},
    "general": {"positionEncodings": ["utf-8", "utf-16"]},
}


class Editor:
    def __init__(self, root):
        self.root, self.heard, self.diagnostics, self.versions = root, [], {}, itertools.count(100)
        self.transport, self.far_end = Memory.pair()
        self.peer = Peer(self.transport, LSP, lambda request: self.hear(request.message), self.hear)
        self.news = Signal()

    def hear(self, message):
        self.heard.append((message.method, params := load(message.params)))
        if message.method == "textDocument/publishDiagnostics":
            self.diagnostics[params["uri"]] = [item["message"] for item in params["diagnostics"]]
        self.news.fire()
        if message.method == "workspace/configuration":
            return [{"from": "editor"} for _ in params["items"]]
        return {"applied": True} if message.method == "workspace/applyEdit" else None

    async def initialize(self, capabilities=PUSH_ONLY):
        hello = {"processId": None, "rootUri": path_to_uri(self.root), "capabilities": capabilities}
        self.greeting = await self.peer.request("initialize", hello)

    def uri(self, name):
        return name if ":" in name else path_to_uri(self.root / name)

    def open(self, name, text=None, language="python"):
        text = (self.root / name).read_text() if text is None else text
        item = {"uri": self.uri(name), "languageId": language, "version": next(self.versions), "text": text}
        self.peer.notify("textDocument/didOpen", {"textDocument": item})

    def type(self, name, line, character, text):
        at = {"line": line, "character": character}
        named = {"uri": self.uri(name), "version": (version := next(self.versions))}
        changes = [{"range": {"start": at, "end": at}, "text": text}]
        self.peer.notify("textDocument/didChange", {"textDocument": named, "contentChanges": changes})
        return version

    def tell(self, event, name):
        self.peer.notify(f"textDocument/{event}", {"textDocument": {"uri": self.uri(name)}})

    async def ask(self, method, name, **params):
        about = {"textDocument": {"uri": self.uri(name)}, "position": {"line": 0, "character": 0}}
        return await self.peer.request(f"textDocument/{method}", about | params)

    async def sees(self, name, holds):
        await self.news.until(lambda: self.uri(name) in self.diagnostics and holds(self.diagnostics[self.uri(name)]))

    def told(self, method):
        return [params for name, params in self.heard if name == method]


@contextlib.asynccontextmanager
async def connected(gateway, root, name="s", tap=lambda near, far: None):
    editor, core = Editor(root), gateway._gateway
    tap(editor.transport, editor.far_end)
    client = core.client()
    client.root = None
    async with trio.open_nursery() as nursery:
        nursery.start_soon(serve_editor, core.pool, name, client, editor.far_end)
        await nursery.start(editor.peer.run)
        yield editor
        editor.transport.close()


@contextlib.asynccontextmanager
async def editing(gateway, root, name="s", capabilities=PUSH_ONLY):
    async with connected(gateway, root, name) as editor:
        await editor.initialize(capabilities)
        editor.peer.notify("initialized", {})
        yield editor


@contextlib.asynccontextmanager
async def echoing(root, *plugins):
    """A server whose hover is its own text of the document."""
    write_files(root, {"a.py": "one\ntwo\n", "b.py": "other\n"})
    server = ScriptedServer({"textDocumentSync": 2, "hoverProvider": True, "renameProvider": True})
    server.on("textDocument/hover", lambda params: {"contents": server.texts[params["textDocument"]["uri"]]})
    async with server.running():
        config = {
            "servers": {"s": {"command": server.command, "extensions": ["py"], "settings": {"x": {"by": "user"}}}}
        }
        async with open_gateway(root, "lsp_bridge", *plugins, config=config) as gateway:
            # What the gateway gives a faulty plugin or editor, a loaded machine may take.
            with mock.patch.object(requests, "_UNSENT_SECONDS", 90), mock.patch.object(feed, "_SETTINGS_SECONDS", 90):
                yield server, gateway


async def seen_by(who, name="a.py"):
    if isinstance(who, Editor):
        return (await who.ask("hover", name))["contents"]
    return await who.call("get_info_on_location", file_path=name, line=1, column=1)


@pytest.mark.parametrize("name", ["ty", "pyright"])
async def test_an_editor_and_an_agent_see_each_others_work(tmp_path, name):
    program({"ty": "ty", "pyright": "pyright-langserver"}[name])
    write_files(tmp_path, {"lib.py": "def total(n: int): ...\n", "main.py": "from lib import total\ntotal(1)\n"})
    async with open_gateway(tmp_path, "lsp_bridge") as agent, editing(agent, tmp_path, name) as editor:
        assert "diagnosticProvider" not in editor.greeting["capabilities"]
        editor.open("main.py")
        editor.type("main.py", 1, 7, ", 2")
        await editor.sees("main.py", bool)
        note, problem, _ = (await agent.call("get_diagnostics", file_path="main.py")).splitlines()
        assert note == "note: this uses an editor's unsaved text of main.py" and problem.startswith(
            "main.py:2:10: error"
        )
        with pytest.raises(GatewayError, match=r"main\.py has unsaved changes in an editor"):
            await agent.call("rename_symbol", symbol="total", new_name="sum")
        write_files(tmp_path, {"lib.py": "def total(n: int, m: int): ...\n"})
        await editor.sees("main.py", lambda messages: not messages)
        before = len(editor.told("textDocument/publishDiagnostics"))
        assert "1 problem added" in await agent.call("check_edit", file_path="lib.py", old_text=", m: int", new_text="")
        await editor.ask("hover", "main.py")
        assert not any(each["diagnostics"] for each in editor.told("textDocument/publishDiagnostics")[before:])
        editor.tell("didClose", "main.py")
        await editor.peer.request("shutdown")
        assert (await agent.call("get_diagnostics", file_path="main.py")).startswith("main.py:2:1: error")
        assert [each.name for each in agent._gateway.pool.status()] == [name]


async def test_the_servers_text_is_right_at_every_step(tmp_path):
    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as editor:
        editor.open("a.py")
        assert await seen_by(editor) == "one\ntwo\n"
        write_files(tmp_path, {"a.py": "new\nlines\nhere\n"})
        assert await seen_by(editor) == "new\nlines\nhere\n" and await seen_by(agent) == "new\nlines\nhere"
        editor.type("a.py", 1, 3, "😀")
        assert await seen_by(editor) == "one\ntwo😀\n"
        editor.type("a.py", 1, 5, "!")
        assert await seen_by(editor) == "one\ntwo😀!\n"
        assert "range" in [p for m, p in server.received if m == "textDocument/didChange"][-1]["contentChanges"][0]
        assert (await seen_by(agent)).startswith("note: ")
        write_files(tmp_path, {"a.py": "one\ntwo😀!\n"})
        assert await seen_by(agent) == "one\ntwo😀!"
        write_files(tmp_path, {"a.py": "last\n"})
        assert await seen_by(agent) == "last"


async def test_a_buffer_that_only_adapts_line_endings_is_not_unsaved(tmp_path):
    async with echoing(tmp_path) as (_, agent), editing(agent, tmp_path) as editor:
        write_files(tmp_path, {"a.py": "\ufeffone\r\ntwo"})
        editor.open("a.py", "one\ntwo\n")
        await seen_by(editor)
        assert await seen_by(agent) == "one\r\ntwo"
        editor.type("a.py", 2, 0, "\n")
        assert await seen_by(editor) == "one\ntwo\n\n"


async def test_agents_that_came_first_do_not_notice_the_restart(tmp_path):
    async with echoing(tmp_path) as (server, agent):
        await agent.call("open_document", file_path="b.py")
        async with editing(agent, tmp_path) as editor:
            assert await seen_by(agent) == "one\ntwo" and path_to_uri(tmp_path / "b.py") in server.texts
            hello = [params for method, params in server.received if method == "initialize"][-1]["capabilities"]
            assert hello["general"]["positionEncodings"] == ["utf-16"] and "codeAction" in hello["textDocument"]
            assert await server.request("workspace/configuration", {"items": [{"section": "x"}]}) == [
                {"from": "editor", "by": "user"}
            ]
            await editor.peer.request("shutdown")
        assert await seen_by(agent) == "one\ntwo" and server.starts == 2


async def test_two_editors_share_ids_documents_and_the_last_word(tmp_path):
    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as second:
        async with editing(agent, tmp_path) as first:
            for editor, name in [(first, "a.py"), (second, "a.py"), (second, "b.py")]:
                editor.open(name)
            answers = {}

            async def hover(editor, name):
                answers[name] = await seen_by(editor, name)

            async with trio.open_nursery() as nursery:  # Both use the same id.
                nursery.start_soon(hover, first, "a.py")
                nursery.start_soon(hover, second, "b.py")
            assert answers == {"a.py": "one\ntwo\n", "b.py": "other\n"}
            for editor, letter in [(second, "2"), (first, "1")]:
                editor.type("a.py", 0, 0, letter)
                assert await seen_by(editor) == f"{letter}one\ntwo\n"
        await server.until(lambda: server.texts[second.uri("a.py")] == "2one\ntwo\n")
        opened = [p["textDocument"]["uri"] for m, p in server.received if m == "textDocument/didOpen"]
        assert server.starts == 1 and len(opened) == len(set(opened))
        async with editing(agent, tmp_path, capabilities={}):
            assert server.starts == 2


async def test_edits_carry_the_editors_version_or_are_refused(tmp_path):
    def rename(params):
        named = {"uri": (uri := params["textDocument"]["uri"]), "version": server.versions[uri]}
        return {"documentChanges": [{"textDocument": named, "edits": []}]}

    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as editor:
        server.on("textDocument/rename", rename)
        editor.open("a.py")
        editor.open("b.py")
        version = editor.type("a.py", 0, 0, "x")
        assert (await editor.ask("rename", "a.py"))["documentChanges"][0]["textDocument"]["version"] == version
        await seen_by(editor, "b.py")
        write_files(tmp_path, {"b.py": "rewritten\n"})
        with pytest.raises(RpcError, match="changed outside this editor"):
            await editor.ask("rename", "b.py")


async def test_an_editor_gets_its_own_spelling_and_tokens_back(tmp_path):
    root, link = tmp_path / "real", tmp_path / "link"
    link.symlink_to(root)

    def references(params):
        server.notify("$/progress", {"token": params["workDoneToken"], "value": {"kind": "begin", "title": "x"}})
        server.notify("$/progress", {"token": params["workDoneToken"], "value": {"kind": "end"}})
        return [{"uri": params["textDocument"]["uri"]}, {"uri": path_to_uri(root / "b.py")}]

    async with echoing(root) as (server, agent), editing(agent, link) as editor:
        server.on("textDocument/references", references)
        editor.open("a.py")
        assert await editor.ask("references", "a.py", workDoneToken=7) == [
            {"uri": editor.uri(n)} for n in ("a.py", "b.py")
        ]
        assert [each["token"] for each in editor.told("$/progress")] == [7, 7]
        assert await seen_by(agent) == "one\ntwo" and list(server.texts) == [path_to_uri(root / "a.py")]


async def test_a_late_editor_catches_up_and_a_crash_is_replayed(tmp_path):
    registration = {"id": "r", "method": "textDocument/formatting"}
    watcher = {"id": "w", "method": "workspace/didChangeWatchedFiles", "registerOptions": {"watchers": []}}
    async with echoing(tmp_path) as (server, agent):
        async with editing(agent, tmp_path) as early:
            await server.request("client/registerCapability", {"registrations": [registration, watcher]})
            await server.request("window/workDoneProgress/create", {"token": "t"})
            server.notify("$/progress", {"token": "t", "value": {"kind": "begin", "title": "Indexing"}})
            problem = {"range": {end: {"line": 0, "character": 0} for end in ("start", "end")}, "message": "bad"}
            server.notify("textDocument/publishDiagnostics", {"uri": early.uri("b.py"), "diagnostics": [problem]})
            await early.sees("b.py", bool)
        async with editing(agent, tmp_path) as late:
            await late.sees("b.py", bool)
            await late.news.until(lambda: late.told("$/progress"))
            assert late.told("client/registerCapability") == [{"registrations": [registration]}]
            late.open("a.py")
            late.type("a.py", 0, 0, "typed ")
            late.peer.notify("workspace/didChangeConfiguration", {"settings": {"y": 1}})
            await seen_by(late)
            server.received.clear()
            server.crash()
            await server.until(lambda: server.starts == 2 and server.texts)
            assert await seen_by(late) == "typed one\ntwo\n"
            assert ("workspace/didChangeConfiguration", {"settings": {"y": 1, "x": {"by": "user"}}}) in server.received
            assert late.told("client/unregisterCapability") and late.told("$/progress")[-1]["value"] == {"kind": "end"}
            assert late.diagnostics[late.uri("b.py")] == []


async def test_an_apply_edit_goes_to_the_editor_that_runs_the_command(tmp_path):
    async with echoing(tmp_path) as (server, agent), editing(agent, tmp_path) as idle, editing(agent, tmp_path) as busy:
        server.on("workspace/executeCommand", lambda params: server.request("workspace/applyEdit", {"edit": {}}))
        assert await busy.peer.request("workspace/executeCommand", {"command": "x"}) == {"applied": True}
        assert busy.told("workspace/applyEdit") and not idle.told("workspace/applyEdit")


async def test_an_editor_that_misbehaves_harms_nobody(tmp_path):
    async with echoing(tmp_path) as (_, agent), editing(agent, tmp_path) as editor:
        editor.type("a.py", 0, 0, "never opened")
        editor.peer.notify("textDocument/didOpen", {"textDocument": 5})
        editor.transport.send(b"\xff junk")
        editor.open("b.py")
        editor.transport.send(
            b'{"jsonrpc":"2.0","method":"textDocument/didChange","params":{"textDocument":{"uri":"%b","version":200},'
            b'"contentChanges":[{"text":"half \\ud83d"}]}}' % editor.uri("b.py").encode()
        )
        assert await seen_by(editor, "b.py") == "half \ufffd"
        with pytest.raises(RpcError, match="cannot come now"):
            await editor.peer.request("initialize", {})
        assert (await seen_by(agent)).endswith("one\ntwo")


async def test_interceptors_keep_the_order_and_serve_both_kinds_of_client(tmp_path):
    class Shouting:
        @hookimpl
        def gateway_lsp_interceptors(self):
            async def shout(message, call_next):
                await trio.sleep(0.01)
                result = await call_next(message)
                return {"contents": result["contents"].upper()} if message.method.endswith("hover") else result

            return [shout]

    async with echoing(tmp_path, Shouting()) as (_, agent), editing(agent, tmp_path) as editor:
        editor.open("a.py")
        about = {"textDocument": {"uri": editor.uri("a.py")}, "position": {"line": 0, "character": 0}}
        before = editor.peer.ask("textDocument/hover", about)
        editor.type("a.py", 0, 0, "x")
        assert load(await before.result()) == {"contents": "ONE\nTWO\n"}
        assert await seen_by(editor) == "XONE\nTWO\n" and (await seen_by(agent)).endswith("XONE\nTWO")
