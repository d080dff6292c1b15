"""`nudo_trace`: Nudo's command `nudo.trace`."""

from gateway.api import ToolResult, Workspace
from gateway_nudo.answers import answer
from gateway_nudo.server import open_file


async def nudo_trace(workspace: Workspace, file_path: str, function_name: str) -> ToolResult:
    """A function's inputs and output for each of its cases, in the order of their indexes."""
    file = await open_file(workspace, file_path)
    return answer(file, await file.text("nudo.trace", functionName=function_name))
