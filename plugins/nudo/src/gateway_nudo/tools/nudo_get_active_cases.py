"""`nudo_get_active_cases`: Nudo's command `nudo.getActiveCases`."""

import json

from gateway.api import ToolResult, Workspace
from gateway_nudo.answers import answer
from gateway_nudo.server import open_file


async def nudo_get_active_cases(workspace: Workspace, file_path: str) -> ToolResult:
    """The chosen case of each function in a file, as JSON. A function that is not listed follows case 0."""
    file = await open_file(workspace, file_path)
    return answer(file, json.dumps(await file.run("nudo.getActiveCases"), ensure_ascii=False))
