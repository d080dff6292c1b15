"""Wrapping language servers: real ones, under a real editor too, and a scripted one for what they cannot show."""

import contextlib
import json
import subprocess
import sys

import msgspec
import pytest
import trio

from gateway.api import LSP, HeaderFraming, Peer, Pipes, RpcError, spawn
from gateway.testing import ScriptedServer, write_files
from tests.support import GATEWAY, program


class Editor:
    def __init__(self, child):
        self.child, self.heard = child, []
        self.peer = Peer(Pipes(child.stdout, child.stdin, HeaderFraming()), LSP, self._asked, self._hear)
        self.request, self.notify = self.peer.request, self.peer.notify

    def _hear(self, message):
        self.heard.append((message.method, msgspec.json.decode(message.params) if message.params else None))

    def _asked(self, request):
        self._hear(request.message)
        return [None] * len(self.heard[-1][1]["items"]) if request.method == "workspace/configuration" else None

    async def hears(self, method, wanted=lambda params: True):
        while not (found := [each for each in self.heard if each[0] == method and wanted(each[1])]):
            await trio.sleep(0.01)
        self.heard.remove(found[0])
        return found[0][1]

    async def initialize(self, root, **capabilities):
        hello = {"processId": None, "rootUri": root.as_uri(), "capabilities": capabilities}
        result = await self.request("initialize", hello)
        self.notify("initialized", {})
        return result

    def open(self, uri, text):
        self.notify(
            "textDocument/didOpen", {"textDocument": {"uri": uri, "languageId": "python", "version": 1, "text": text}}
        )

    def insert(self, uri, version, line, character, text):
        at = {"line": line, "character": character}
        changes = [{"range": {"start": at, "end": at}, "text": text}]
        self.notify(
            "textDocument/didChange", {"textDocument": {"uri": uri, "version": version}, "contentChanges": changes}
        )


@contextlib.asynccontextmanager
async def editing(root, *command):
    wrapper = [GATEWAY, "reload", "--include", "launch.py", "--drain", "0", "--", *command]
    async with spawn(wrapper, cwd=root) as child, trio.open_nursery() as nursery:
        editor = Editor(child)
        await nursery.start(editor.peer.run)
        yield editor
        nursery.cancel_scope.cancel()


def launcher(root, *command):
    write_files(root, {"launch.py": f"import os; os.execv({command[0]!r}, {list(command)!r})"})


async def test_real_servers_through_an_edit_a_broken_edit_and_its_repair(tmp_path):
    """The edit makes ty into pyright, whose words differ. The document exists only in the editor."""
    uri = (tmp_path / "unsaved.py").as_uri()

    async def hover(line):
        place = {"textDocument": {"uri": uri}, "position": {"line": line, "character": 0}}
        return (await editor.request("textDocument/hover", place))["contents"]["value"]

    launcher(tmp_path, program("ty"), "server")
    async with editing(tmp_path, sys.executable, "launch.py") as editor:
        await editor.initialize(tmp_path)
        editor.open(uri, "a = len('😀')\n")
        editor.insert(uri, 2, 0, 13, " / 2")
        assert "float" in await hover(0)
        launcher(tmp_path, program("pyright-langserver"), "--stdio")
        assert await hover(0) == "(variable) a: float"
        write_files(tmp_path, {"launch.py": "import ("})
        with pytest.raises(RpcError, match=r"(?s)exited with status 1.*SyntaxError"):
            await hover(0)
        await editor.hears("window/showMessage", lambda params: "SyntaxError" in params["message"])
        editor.insert(uri, 3, 1, 0, "b = str(a)\n")
        launcher(tmp_path, program("ty"), "server")
        assert (await hover(1)).strip() == "str"
        assert await editor.request("shutdown") is None
        editor.notify("exit")
        assert await editor.child.wait() == 0


async def test_the_state_is_replayed_and_what_the_old_process_left_is_taken_back(tmp_path):
    server = ScriptedServer({"textDocumentSync": 2, "positionEncoding": "utf-8"})
    server.on("sync", lambda params: None)
    async with server.running(), editing(tmp_path, *server.command) as editor:
        await editor.initialize(
            tmp_path,
            general={"positionEncodings": ["utf-8", "utf-16"]},
            textDocument={"hover": {"dynamicRegistration": True}},
            workspace={"inlayHint": {"refreshSupport": True}},
        )
        folder = {"uri": "file:///added", "name": "added"}
        editor.notify("workspace/didChangeWorkspaceFolders", {"event": {"added": [folder], "removed": []}})
        for level in (1, 2):
            editor.notify("workspace/didChangeConfiguration", {"settings": {"level": level}})
        editor.open("file:///closed.py", "")
        editor.notify("textDocument/didClose", {"textDocument": {"uri": "file:///closed.py"}})
        editor.open("file:///a.py", "éa")
        editor.insert("file:///a.py", 2, 0, 2, "-")
        await editor.request("sync")
        server.notify("textDocument/publishDiagnostics", {"uri": "file:///a.py", "diagnostics": [{"message": "old"}]})
        server.notify("$/progress", {"token": "t", "value": {"kind": "begin", "title": "Indexing"}})
        await server.request("client/registerCapability", {"registrations": [{"id": "r", "method": "m"}]})
        before = len(server.received)
        server.capabilities |= {"textDocumentSync": 1, "hoverProvider": True, "renameProvider": True}
        write_files(tmp_path, {"launch.py": "saved"})
        editor.insert("file:///a.py", 3, 0, 0, "+")
        await editor.request("sync")

        replay = dict(server.received[before:])
        assert [method for method in replay if method not in ("shutdown", "exit")] == [
            *("initialize", "initialized", "workspace/didChangeConfiguration"),
            *("textDocument/didOpen", "textDocument/didChange", "sync"),
        ]
        assert replay["initialize"]["workspaceFolders"] == [folder]
        assert replay["initialize"]["capabilities"]["general"]["positionEncodings"] == ["utf-8"]
        assert replay["workspace/didChangeConfiguration"] == {"settings": {"level": 2}}
        opened = {"uri": "file:///a.py", "languageId": "python", "version": 2, "text": "é-a"}
        assert replay["textDocument/didOpen"] == {"textDocument": opened}
        assert replay["textDocument/didChange"]["contentChanges"] == [{"text": "+é-a"}]
        heard = dict(editor.heard)
        assert heard["client/unregisterCapability"] == {"unregisterations": [{"id": "r", "method": "m"}]}
        assert heard["$/progress"] == {"token": "t", "value": {"kind": "end"}}
        assert heard["textDocument/publishDiagnostics"]["diagnostics"] == []
        assert [each["method"] for each in heard["client/registerCapability"]["registrations"]] == [
            "textDocument/hover"
        ]
        assert "textDocument/rename" in heard["window/showMessage"]["message"]
        assert "workspace/inlayHint/refresh" in heard


async def test_a_capability_gained_in_the_middle_of_the_handshake_is_registered(tmp_path):
    server = ScriptedServer()
    async with server.running(), editing(tmp_path, *server.command) as editor:
        await editor.request("initialize", {"capabilities": {"textDocument": {"hover": {"dynamicRegistration": True}}}})
        server.capabilities["hoverProvider"] = True
        write_files(tmp_path, {"launch.py": "saved"})
        editor.notify("initialized", {})
        assert (await editor.hears("client/registerCapability"))["registrations"][0]["method"] == "textDocument/hover"


async def test_a_request_in_flight_is_answered(tmp_path):
    async def never(params):
        write_files(tmp_path, {"launch.py": "saved"})
        await trio.sleep_forever()

    server = ScriptedServer()
    server.on("slow", never)
    async with server.running(), editing(tmp_path, *server.command) as editor:
        await editor.initialize(tmp_path)
        with pytest.raises(RpcError, match="restarted before it answered") as raised:
            await editor.request("slow")
        assert raised.value.code == -32801


def test_neovim_keeps_its_client_from_a_broken_first_start_to_an_answer(tmp_path):
    launcher(tmp_path, program("ty"), "server")
    (tmp_path / "launch.py").rename(tmp_path / "mended")
    command = [GATEWAY, "reload", "--", sys.executable, "launch.py"]
    script = f"""
        vim.cmd.edit("a.py")
        vim.api.nvim_buf_set_lines(0, 0, -1, false, {{ "unsaved = str(1)" }})
        local id = vim.lsp.start({{ cmd = vim.json.decode([[{json.dumps(command)} ]]), root_dir = vim.fn.getcwd() }})
        local client = vim.lsp.get_client_by_id(id)
        assert(vim.wait(90000, function() return client.initialized end))
        assert(not client:supports_method("textDocument/hover"))
        os.rename("mended", "launch.py")
        assert(vim.wait(90000, function() return client:supports_method("textDocument/hover") end))
        local place = vim.lsp.util.make_position_params(0, client.offset_encoding)
        io.write(client:request_sync("textDocument/hover", place, 90000).result.contents.value)
    """
    write_files(tmp_path, {"launch.py": "import (", "script.lua": script})
    state = [f"XDG_{kind}_HOME={tmp_path}/nvim" for kind in ("STATE", "CACHE", "DATA")]
    editor = ["env", *state, program("nvim"), "--clean", "-n", "-l", "script.lua"]
    done = subprocess.run(editor, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "```python\nstr\n```", done.stderr
