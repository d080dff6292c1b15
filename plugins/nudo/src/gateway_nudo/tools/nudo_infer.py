"""`nudo_infer`: Nudo's command `nudo.infer`. A function that the file lacks is an error."""

import json
from typing import Annotated

from gateway.api import ToolResult, Workspace
from gateway_nudo.answers import Format, answer
from gateway_nudo.server import open_file


async def nudo_infer(
    workspace: Workspace,
    file_path: str,
    functions: Annotated[list[str] | None, "Only these."] = None,
    format: Format = "text",
) -> ToolResult:
    """The inferred types of a JavaScript file's functions, case by case."""
    file = await open_file(workspace, file_path)
    text = await file.text("nudo.infer", functions=functions or None, format=format)
    # Nudo uses the names as a filter, in which an unknown name would just match nothing.
    for function in functions or ():
        if f'"name": {json.dumps(function, ensure_ascii=False)}' not in text:
            await file.count_cases(function)
    return answer(file, text)
