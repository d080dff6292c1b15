"""The five tools of Nudo's retired MCP server, with its names, arguments and texts. They are not listed."""

import json
from typing import Final

from gateway.api import GatewayError, Tool, ToolResult, Workspace
from gateway_nudo.answers import answer
from gateway_nudo.server import open_file
from gateway_nudo.tools.nudo_suggest_case import nudo_suggest_case
from gateway_nudo.tools.nudo_trace import nudo_trace
from gateway_nudo.tools.nudo_what_if import Binding, nudo_what_if


async def what_if(workspace: Workspace, file: str, bindings: list[Binding], target: str) -> ToolResult:
    return await nudo_what_if(workspace, file, target, bindings)


async def trace(workspace: Workspace, file: str, functionName: str) -> ToolResult:
    return await nudo_trace(workspace, file, functionName)


async def suggest_case(workspace: Workspace, file: str, functionName: str) -> ToolResult:
    return await nudo_suggest_case(workspace, file, functionName)


async def check(workspace: Workspace, file: str) -> ToolResult:
    opened = await open_file(workspace, file)
    if opened.offers("nudo.check"):  # Unlike diagnostics, this command works on a file without a directive.
        issues = json.loads(await opened.text("nudo.check", format="json"))["issues"]
        errors = [(each.get("line") or 1, each["message"]) for each in issues if each["severity"] == "error"]
    else:
        found = await opened.diagnostics()
        errors = [(each["range"]["start"]["line"] + 1, each["message"]) for each in found if each["severity"] == 1]
    lines = [f"Line {line}: {message}" for line, message in errors]
    return answer(opened, "\n".join(lines) or "No type errors found")


async def type_at(workspace: Workspace, file: str, line: int, column: int) -> ToolResult:
    """Its `column` counts UTF-16 units from 0, as LSP does."""
    if line < 1 or column < 0:
        raise GatewayError(f"here lines count from 1 and columns from 0, so there is no {line}:{column}")
    opened = await open_file(workspace, file)
    params = opened.document.params({"line": line - 1, "character": column})
    if hover := await opened.server.request("textDocument/hover", params):
        return answer(opened, hover["contents"]["value"].removeprefix("```nudo\n").partition("\n```")[0])
    await opened.diagnostics()  # This raises if Nudo has not analysed the file, which also leaves it without a hover.
    return answer(opened, "unknown")


TOOLS: Final = [
    Tool(function, f"nudo-{function.__name__.replace('_', '-')}", writes=False, listed=False)
    for function in (what_if, check, type_at, suggest_case, trace)
]
