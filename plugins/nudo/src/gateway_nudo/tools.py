"""One tool for each of Nudo's commands. Arguments are ours; results are Nudo's, unchanged."""

import json
from typing import Annotated, Literal

import msgspec

from gateway.api import GatewayError, ToolResult, Workspace
from gateway_nudo.server import File, open_file

Format = Annotated[Literal["text", "json"], "`text` puts a summary before the JSON."]


class Binding(msgspec.Struct):
    name: Annotated[str, "A top-level variable."]
    type: Annotated[str, "Such as `string`, `number | null` or `T.array(T.number)`."]


async def nudo_check(workspace: Workspace, file_path: str, format: Format = "text") -> ToolResult:
    """Check a JavaScript file against its inferred types and its @nudo: directives."""
    file = await open_file(workspace, file_path)
    return answer(file, await file.text("nudo.check", format=format))


async def nudo_infer(
    workspace: Workspace,
    file_path: str,
    functions: Annotated[list[str] | None, "Only these."] = None,
    format: Format = "text",
) -> ToolResult:
    """The inferred types of a JavaScript file's functions, case by case."""
    file = await open_file(workspace, file_path)
    text = await file.text("nudo.infer", functions=functions or None, format=format)
    for function in functions or ():  # It is a filter, in which an unknown name would just match nothing.
        if f'"name": {json.dumps(function, ensure_ascii=False)}' not in text:
            await file.count_cases(function)
    return answer(file, text)


async def nudo_hover(
    workspace: Workspace, file_path: str, line: int, column: int, include_inlays: bool = False
) -> ToolResult:
    """What Nudo infers at a position, as JSON. `line` and `column` count from 1."""
    file = await open_file(workspace, file_path)
    character = file.document.text.at(line, column)["character"]
    return answer(file, await file.text("nudo.hover", line=line, column=character, includeInlays=include_inlays))


async def nudo_what_if(
    workspace: Workspace,
    file_path: str,
    target: Annotated[str, "The top-level variable whose type is wanted."],
    bindings: list[Binding] | None = None,
) -> ToolResult:
    """The type that a variable would have if other variables had the given types. Changes no file."""
    for binding in bindings or ():
        if len(f"{binding.type}.".splitlines()) > 1:  # Nudo pastes it into a line comment, in the text that it runs.
            raise GatewayError(f"write the type of {binding.name} on one line")
    file = await open_file(workspace, file_path)
    return answer(file, await file.text("nudo.whatIf", bindings=msgspec.to_builtins(bindings or []), target=target))


async def nudo_trace(workspace: Workspace, file_path: str, function_name: str) -> ToolResult:
    """A function's inputs and output for each of its cases, in the order of their indexes."""
    file = await open_file(workspace, file_path)
    return answer(file, await file.text("nudo.trace", functionName=function_name))


async def nudo_suggest_case(workspace: Workspace, file_path: str, function_name: str) -> ToolResult:
    """@nudo:case directives for a function, made from the calls to it."""
    file = await open_file(workspace, file_path)
    return answer(file, await file.text("nudo.suggestCase", functionName=function_name))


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


async def nudo_get_active_cases(workspace: Workspace, file_path: str) -> ToolResult:
    """The chosen case of each function in a file, as JSON. A function that is not listed follows case 0."""
    file = await open_file(workspace, file_path)
    return answer(file, json.dumps(await file.run("nudo.getActiveCases"), ensure_ascii=False))


def answer(file: File, text: str) -> ToolResult:
    """A note is a block of its own, so that JSON stays JSON."""
    texts = [text]
    if file.document.path in file.workspace.unsaved():
        texts.append(f"note: this uses an editor's unsaved text of {file.name}")
    return ToolResult([{"type": "text", "text": each} for each in texts])
