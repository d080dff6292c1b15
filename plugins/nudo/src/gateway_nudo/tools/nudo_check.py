"""`nudo_check`: Nudo's command `nudo.check`."""

from gateway.api import ToolResult, Workspace
from gateway_nudo.answers import Format, answer
from gateway_nudo.server import open_file


async def nudo_check(workspace: Workspace, file_path: str, format: Format = "text") -> ToolResult:
    """Check a JavaScript file against its inferred types and its @nudo: directives."""
    file = await open_file(workspace, file_path)
    return answer(file, await file.text("nudo.check", format=format))
