"""execute_command."""

import contextlib
import json

import pytest
import trio

from gateway.api import RpcError
from gateway.testing import ScriptedServer, open_gateway, write_files
from plugins.lsp_bridge.tests.projects import PRESERVE, project, sources


@pytest.mark.parametrize("ignored", ["", "empty.ts"])
async def test_an_empty_file_that_was_there_before_a_command_stays(tmp_path, ignored):
    files = {"src/x.ts": "export function g() {}\n", "src/empty.ts": ""}
    refactoring = {"file": f"{tmp_path}/src/x.ts", "refactor": "Move to file", "action": "Move to file"}
    refactoring |= {"startLine": 1, "startOffset": 1, "endLine": 1, "endOffset": 23}
    refactoring |= {"interactiveRefactorArguments": {"targetFile": f"{tmp_path}/src/empty.ts"}}
    command = {"command": "_typescript.applyRefactoring", "arguments": json.dumps([refactoring])}
    async with project(tmp_path, files | PRESERVE | {".gitignore": ignored}, "typescript") as agent:
        answer = await agent.result("execute_command", command | {"file_path": "src/x.ts", "dry_run": True})
    assert "src/empty.ts" in answer.text and sources(tmp_path) == files, answer.text


@contextlib.asynccontextmanager
async def commanding(root, command, **config):
    """A server whose one command is the given function of the server."""
    write_files(root, {"a.py": "x = 1\n", "old.py": ""})
    server = ScriptedServer({"executeCommandProvider": {"commands": ["make"]}})
    server.on("workspace/executeCommand", lambda params: command(server))
    async with server.running():
        config["servers"] = {"s": {"command": server.command, "extensions": ["py"]}}
        async with open_gateway(root, "lsp_bridge", config=config) as agent:
            yield agent


def make(*targets):
    return {"command": "make", "file_path": "a.py", "arguments": json.dumps([{"targets": targets}])}


def names(root):
    return {path.name for path in root.iterdir()}


@pytest.mark.parametrize("ending", ["error", "crash", "silence"])
async def test_a_command_that_fails_loses_its_empty_files_and_no_others(tmp_path, ending):
    async def command(server):
        write_files(tmp_path, {"path.py": "", "uri.py": "", "old.py": "", "filled.py": "y = 2\n", "unknown.py": ""})
        if ending == "error":
            raise RpcError(-32603, "no luck")
        if ending == "crash":
            server.crash()
        await trio.sleep_forever()

    targets = [*(str(tmp_path / name) for name in ("path.py", "old.py", "filled.py")), (tmp_path / "uri.py").as_uri()]
    async with commanding(tmp_path, command, deadline=3 if ending == "silence" else 60) as agent:
        answer = await agent.result("execute_command", make(*targets))
    assert answer.is_error and answer.text.endswith("nothing shows that make made them: unknown.py"), answer.text
    assert names(tmp_path) == {"a.py", "old.py", "filled.py", "unknown.py"}


@pytest.mark.parametrize("named_by", ["arguments", "edit"])
async def test_a_command_that_is_cancelled_leaves_no_empty_file(tmp_path, named_by):
    new, start, call, cancelled = tmp_path / "new.py", {"line": 0, "character": 0}, trio.CancelScope(), trio.Event()

    async def command(server):
        new.touch()
        call.cancel()
        await (cancelled.wait() if named_by == "edit" else trio.sleep_forever())
        edits = [{"range": {"start": start, "end": start}, "newText": "y = 2\n"}]
        await server.request("workspace/applyEdit", {"edit": {"changes": {new.as_uri(): edits}}})

    async with commanding(tmp_path, command) as agent:
        with call:
            await agent.result("execute_command", make(*[str(new)] * (named_by == "arguments")))
        await agent.request("ping")  # The gateway has heard of the cancellation.
        cancelled.set()
        await agent.result("format_file", {"file_path": "a.py"})  # Edits take turns, so the command is over.
        assert call.cancelled_caught and names(tmp_path) == {"a.py", "old.py"}
