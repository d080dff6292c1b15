"""`nudo_suggest_case`: Nudo's command `nudo.suggestCase`."""

from gateway.api import ToolResult, Workspace
from gateway_nudo.answers import answer
from gateway_nudo.server import open_file


async def nudo_suggest_case(workspace: Workspace, file_path: str, function_name: str) -> ToolResult:
    """@nudo:case directives for a function, made from the calls to it."""
    file = await open_file(workspace, file_path)
    return answer(file, await file.text("nudo.suggestCase", functionName=function_name))
