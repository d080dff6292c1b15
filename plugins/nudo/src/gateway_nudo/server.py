"""Nudo's language server, and one file in it.

A failure that Nudo reports as ordinary text or as null is raised as an error.
"""

import re
from typing import Any, Final

import msgspec

from gateway.api import CallNext, Document, GatewayError, LanguageServer, LspMessage, Server, Workspace

DESCRIPTION: Final = LanguageServer(
    name="nudo",
    command=["nudo-lsp", "--stdio"],
    languages={".js": "javascript", ".mjs": "javascript", ".ts": "typescript"},
    root_markers=["package.json"],
    install="npm install --save-dev @nudojs/lsp",
    companion=True,
    diagnostics="push",  # A pull hides syntax errors, and comes from a cache that outlives a change to an import.
    only_with="@nudo:",
)

_EXECUTE: Final = "workspace/executeCommand"
_DIRECTIVE: Final = re.compile(r"@nudo:(?:case|mock|pure|skip|sample|returns|env|mock-module|as|replace)\b")
_PLACE: Final = re.compile(r"\((\d+):(\d+)\)$")
_NO_FUNCTION: Final = re.compile(r'Function ".*" not found', re.DOTALL)
_CASES: Final = re.compile(r'Function ".*" (?:already )?has (\d+) ')
_INSTEAD: Final = {
    "nudo.check": "get_diagnostics",
    "nudo.infer": "nudo_trace",
    "nudo.hover": "get_info_on_location",
}


class File:
    """A file that is open in the project's Nudo, for one call."""

    def __init__(self, workspace: Workspace, server: Server, document: Document) -> None:
        self.workspace, self.server, self.document = workspace, server, document
        self.name = workspace.name(document.path)

    def offers(self, command: str) -> bool:
        return command in (self.server.options(_EXECUTE) or {}).get("commands", ())

    async def run(self, command: str, **arguments: object) -> Any:
        """The result of a command about this file."""
        if not self.offers(command):
            instead = f", or use {_INSTEAD[command]}" if command in _INSTEAD else ""
            raise GatewayError(f"this version of Nudo does not advertise {command}: install one that does{instead}")
        given = {key: value for key, value in arguments.items() if value is not None}
        params = {"command": command, "arguments": [{"file": str(self.document.path), **given}]}
        # No command edits a file, and each may be repeated, so they need not take turns as in `Server.execute`.
        if (result := await self.server.request(_EXECUTE, params)) is None:
            raise GatewayError(f"Nudo gave no answer to {command} for {self.name}")
        return result

    async def text(self, command: str, **arguments: object) -> str:
        """The text that a command answers with, unless it tells of a failure."""
        result = await self.run(command, **arguments)
        text = "\n".join(block["text"] for block in result["content"])
        if text.startswith("Error: ") or result.get("isError"):
            raise self._failure(text.removeprefix("Error: "))
        if _NO_FUNCTION.fullmatch(text):
            raise GatewayError(f"{text} in {self.name}")
        return text

    async def count_cases(self, function: str) -> int:
        """The number of a function's cases. Raises if there is no such function."""
        counted = _CASES.match(await self.text("nudo.suggestCase", functionName=function))
        return int(counted[1]) if counted else 0

    async def diagnostics(self) -> list[dict[str, Any]]:
        """The file's diagnostics. Raises if Nudo has not analysed the file, since it then reports none."""
        diagnostics = await self.server.diagnostics(self.document.path)
        for message in (each["message"] for each in diagnostics):
            if message.startswith("Analysis error: "):
                raise self._failure(message.removeprefix("Analysis error: "))
        path = self.document.path
        if not diagnostics and (not DESCRIPTION.takes(path.name) or path.name.lower().endswith(".d.ts")):
            raise GatewayError(f"Nudo did not analyse {self.name}: it takes .js, .mjs and .ts files, and no .d.ts")
        if not diagnostics and not _DIRECTIVE.search(self.document.text.string):
            raise GatewayError(f"Nudo did not analyse {self.name}: add a directive, such as @nudo:case, to a function")
        return diagnostics

    def _failure(self, message: str) -> GatewayError:
        where = self.name
        if place := _PLACE.search(message):
            line, column = self.document.text.line_and_column({"line": int(place[1]) - 1, "character": int(place[2])})
            where += f":{line}:{column}"
        return GatewayError(f"Nudo cannot analyse {where}: {message}")


async def open_file(workspace: Workspace, file_path: str) -> File:
    path = workspace.path(file_path)
    workspace.text(path)  # This raises for a missing file, before a server is started for it.
    server = await workspace.named_server(DESCRIPTION.name, path)
    return File(workspace, server, await server.open(path, "javascript"))


async def mend_code_lens(message: LspMessage, call_next: CallNext) -> Any:
    """Mend the command of Nudo's code lenses.

    They select a case with a list of arguments, but Nudo takes only one object.
    """
    if message.method == _EXECUTE:
        match message.params:
            case {"command": "nudo.selectCase", "arguments": [str(uri), str(function), int(index), *_]}:
                arguments = [{"uri": uri, "functionName": function, "caseIndex": index}]
                message = msgspec.structs.replace(message, params=message.params | {"arguments": arguments})
    return await call_next(message)
