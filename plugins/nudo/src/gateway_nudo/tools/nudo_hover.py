"""`nudo_hover`: Nudo's command `nudo.hover`, whose columns count UTF-16 units from 0."""

from gateway.api import ToolResult, Workspace
from gateway_nudo.answers import answer
from gateway_nudo.server import open_file


async def nudo_hover(
    workspace: Workspace, file_path: str, line: int, column: int, include_inlays: bool = False
) -> ToolResult:
    """What Nudo infers at a position, as JSON. `line` and `column` count from 1."""
    file = await open_file(workspace, file_path)
    character = file.document.text.at(line, column)["character"]
    return answer(file, await file.text("nudo.hover", line=line, column=character, includeInlays=include_inlays))
