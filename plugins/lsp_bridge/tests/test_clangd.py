"""The limit on errors that clangd has by default, and an order of messages that makes it hang."""

import json
import sys

import pytest

from gateway.testing import ScriptedServer, open_gateway, write_files
from plugins.lsp_bridge.tests.projects import project
from plugins.lsp_bridge.tests.test_faults import EVERYTHING


@pytest.mark.skipif(sys.platform == "darwin", reason="there clangd's settings cannot be moved")
async def test_all_errors_of_a_file_are_reported_and_the_users_settings_still_hold(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    root, code = tmp_path / "shop", "".join(f"int coin{number} = absent;\n" for number in range(30))
    build = [{"directory": str(root), "file": "a.c", "command": "cc -c a.c"}]
    files = {"a.c": f"{code}int own = OWN;\n", "compile_commands.json": json.dumps(build)}
    async with project(root, files, "clangd") as agent:
        assert (await agent.call("get_diagnostics", file_path="a.c")).endswith("\n31 errors in 1 file checked")
        write_files(tmp_path, {"config/clangd/config.yaml": "CompileFlags:\r\n  Add: [-DOWN=1]"})
        assert (await agent.call("get_diagnostics", file_path="a.c")).endswith("\n30 errors in 1 file checked")


async def test_a_file_is_not_changed_before_the_first_report_on_it(tmp_path):
    server = ScriptedServer(EVERYTHING)
    server.on("textDocument/hover", lambda params: {"contents": server.texts[params["textDocument"]["uri"]]})

    async def hover_after(name):
        write_files(tmp_path, {"a.c": f"int {name};\n"})
        assert name in await agent.call("get_info_on_location", file_path="a.c", line=1, column=5)

    async with server.running():
        config = {"servers": {"clangd": {"command": server.command, "indexing": False}}}
        async with open_gateway(tmp_path, "lsp_bridge", config=config) as agent:
            await hover_after("first")
            await hover_after("second")
            assert "textDocument/didChange" not in dict(server.received)
            ((uri, version),) = server.versions.items()
            server.notify("textDocument/publishDiagnostics", {"uri": uri, "version": version, "diagnostics": []})
            await server.request("workspace/workspaceFolders")
            await hover_after("third")
            assert "textDocument/didChange" in dict(server.received)
