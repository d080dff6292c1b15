"""`nudo_select_case`: Nudo's command `nudo.selectCase`. Only a case that exists is selected."""

import json
from typing import Annotated

from gateway.api import GatewayError, ToolResult, Workspace
from gateway_nudo.answers import answer
from gateway_nudo.server import open_file


async def nudo_select_case(
    workspace: Workspace, file_path: str, function_name: str, case_index: Annotated[int, "From 0."]
) -> ToolResult:
    """Choose the case of a function that hover and diagnostics follow, for agents and the editor alike."""
    file = await open_file(workspace, file_path)
    cases = await file.count_cases(function_name)  # Nudo would store any name and any index.
    if not 0 <= case_index < cases:
        advice = f"case_index runs from 0 to {cases - 1}" if cases else "add one with @nudo:case"
        raise GatewayError(f"{function_name} has no case {case_index}: {advice}")
    return answer(file, json.dumps(await file.run("nudo.selectCase", functionName=function_name, caseIndex=case_index)))
