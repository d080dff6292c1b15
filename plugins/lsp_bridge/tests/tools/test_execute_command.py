"""execute_command."""

import json

import pytest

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
