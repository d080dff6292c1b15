"""Orders of messages that make clangd hang, which a script can hold still for."""

from gateway.testing import ScriptedServer, open_gateway, write_files
from plugins.lsp_bridge.tests.test_faults import EVERYTHING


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
