"""examples/quiet, with real servers, for an agent and for editors that do and do not pull."""

import importlib
import tomllib

import pytest

from gateway.testing import ScriptedServer, open_gateway, write_files
from tests.kit.pages import blocks
from tests.support import REPOSITORY, program
from tests.test_editors import editing

FAULT = "size: int = 'large'\n"
FILES = {
    "marked.py": f"{FAULT}\r\n\r\n\r\n# @generated",  # On the fifth line,
    "gen/listed.py": FAULT,
    "own.py": f"{FAULT}\n\n\n\n# @generated\n",  # and on the sixth.
}
CONFIG = tomllib.loads(blocks("examples/quiet/README.md", "toml")[0])


@pytest.fixture
def quiet(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "examples/quiet/src")
    return importlib.import_module("gateway_quiet")


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_generated_files_are_quiet_for_everyone(tmp_path, quiet, server):
    program({"ty": "ty", "pyright": "pyright-langserver"}[server])
    write_files(tmp_path, FILES)
    async with (
        open_gateway(tmp_path, "lsp_bridge", quiet, config=CONFIG, servers=[server]) as agent,
        editing(agent, tmp_path, server) as editor,
    ):
        for name in FILES:
            editor.open(name)
        for name in FILES:
            await editor.sees(name, lambda messages, name=name: bool(messages) == (name == "own.py"))
        *problems, count = (await agent.call("get_diagnostics", file_path=".")).splitlines()
        assert problems[0].startswith("own.py:1:13: error") and count == "1 error in 3 files checked"
        pushes = editor.told("textDocument/publishDiagnostics")
        assert {push["uri"] for push in pushes if push["diagnostics"]} == {editor.uri("own.py")}

        (tmp_path / "marked.py").write_text(FAULT)
        assert "marked.py:1:13: error" in await agent.call("get_diagnostics", file_path="marked.py")


async def test_an_editor_that_pulls(tmp_path, quiet):
    write_files(tmp_path, FILES)
    nowhere = {"line": 0, "character": 0}
    report = {"kind": "full", "items": [{"range": {"start": nowhere, "end": nowhere}, "message": "wrong"}]}
    server = ScriptedServer({"diagnosticProvider": {"interFileDependencies": False, "workspaceDiagnostics": True}})
    server.on("textDocument/diagnostic", lambda params: report)
    everything = {"items": [report | {"uri": (tmp_path / name).as_uri(), "version": None} for name in FILES]}
    server.on("workspace/diagnostic", lambda params: everything)
    async with server.running():
        config = CONFIG | {"servers": {"s": {"command": server.command, "extensions": ["py"]}}}
        async with (
            open_gateway(tmp_path, quiet, config=config) as agent,
            editing(agent, tmp_path, capabilities={"textDocument": {"diagnostic": {}}}) as editor,
        ):
            assert [len((await editor.ask("diagnostic", name))["items"]) for name in FILES] == [0, 0, 1]
            reports = await editor.peer.request("workspace/diagnostic", {"previousResultIds": []})
            assert [len(each["items"]) for each in reports["items"]] == [0, 0, 1]
