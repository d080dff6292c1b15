"""The gateway keeps the rules itself, as the client of real servers and as the server of editors."""

import pytest

from gateway.testing import open_gateway, write_files
from gateway_conformance.live.samples import SAMPLES
from plugins.conformance.tests.fixtures.findings_resource import findings
from plugins.conformance.tests.fixtures.scripts import CLIENT
from tests.support import program
from tests.test_editors import PUSH_ONLY, editing


@pytest.mark.parametrize(
    ("name", "command", "language", "capabilities"),
    [
        ("ty", "ty", "python", {}),
        ("pyright", "pyright-langserver", "python", CLIENT),
        ("typescript", "typescript-language-server", "typescript", PUSH_ONLY),
        ("gopls", "gopls", "go", CLIENT),
    ],
    ids=["ty", "pyright", "typescript", "gopls"],
)
async def test_the_gateways_own_traffic_has_no_findings(tmp_path, name, command, language, capabilities):
    program(command)
    sample = SAMPLES[language]
    write_files(tmp_path, sample.project | {sample.file: sample.text})
    file, other = sample.file, f"other{sample.file[-3:]}"
    async with open_gateway(tmp_path, "lsp_bridge", "conformance", servers=[name]) as gateway:

        async def work(symbol, new_name):
            target = {"file_path": file, "symbol": symbol}
            for tool in ("find_definition", "find_references", "get_info_on_location"):
                assert symbol in await gateway.call(tool, **target)
            for tool, arguments in {
                "find_symbol": {"query": symbol},
                "get_outline": {"file_path": file},
                "get_hierarchy": target | {"direction": "callers"},
                "get_completions": {"file_path": file, "line": 1, "column": 2},
                "get_code_actions": {"file_path": file, "start_line": 1},
                "check_edit": {"file_path": file, "old_text": '("a")', "new_text": "(1, 2)"},
                "format_file": {"file_path": file, "dry_run": True},
                "get_diagnostics": {"file_path": file},
            }.items():
                await gateway.result(tool, arguments)  # Not every server offers each.
            await gateway.call("rename_symbol", **target, new_name=new_name)

        await work("greet", "welcome")
        write_files(tmp_path, {other: "package main\n" * (language == "go")})
        await gateway.result("rename_file", {"file_path": other, "new_path": f"an{other}"})
        async with editing(gateway, tmp_path, name, capabilities) as editor:
            item = {
                "uri": editor.uri(file),
                "languageId": language,
                "version": 1,
                "text": (tmp_path / file).read_text(),
            }
            editor.peer.notify("textDocument/didOpen", {"textDocument": item})
            editor.type(file, 0, 0, "\n")
            await editor.ask("hover", file)
            await gateway.call("get_diagnostics", file_path=file)
            editor.tell("didClose", file)
            await editor.peer.request("shutdown")
            editor.peer.notify("exit")
        await gateway.call("restart_lsp_server")
        await work("welcome", "greet")
        found = await findings(gateway)
        assert int((await gateway.call("get_conformance_findings")).split()[-2]) > 50
    ours = [f for f in found if (f["side"] == "server") == f["connection"].startswith("editor of")]
    assert not ours, "\n".join(map(str, ours))
