"""`nudo_what_if`: Nudo's command `nudo.whatIf`."""

from typing import Annotated

import msgspec

from gateway.api import GatewayError, ToolResult, Workspace
from gateway_nudo.answers import answer
from gateway_nudo.server import open_file


class Binding(msgspec.Struct):
    name: Annotated[str, "A top-level variable."]
    type: Annotated[str, "Such as `string`, `number | null` or `T.array(T.number)`."]


async def nudo_what_if(
    workspace: Workspace,
    file_path: str,
    target: Annotated[str, "The top-level variable whose type is wanted."],
    bindings: list[Binding] | None = None,
) -> ToolResult:
    """The type that a variable would have if other variables had the given types. Changes no file."""
    for binding in bindings or ():
        # Nudo pastes the type into a line comment, in the text that it runs.
        if len(f"{binding.type}.".splitlines()) > 1:
            raise GatewayError(f"write the type of {binding.name} on one line")
    file = await open_file(workspace, file_path)
    return answer(file, await file.text("nudo.whatIf", bindings=msgspec.to_builtins(bindings or []), target=target))
