"""Preparing a server for a question whose answer may lie anywhere in the project."""

from typing import Any, Final

from gateway.api import Document, GatewayError, Server, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.symbols.targets import Target, word_at

REFERENCES: Final = "textDocument/references"


async def covered(workspace: Workspace, target: Target, method: str) -> tuple[Server, dict[str, Any], str]:
    """The server, the params and the word for a question about a target.

    The server has been shown the files that it would overlook. With no `method`, it is the file's main server.
    """
    server = await workspace.server(target.path, method)
    document = await target.document(server)
    if not (word := word_at(document, target.position)):
        raise GatewayError(f"there is no name at {answers.place(workspace, target.path, target.position)}")
    await cover(workspace, server, document, word)
    return server, await target.params(server), word


async def cover(workspace: Workspace, server: Server, document: Document, word: str) -> None:
    if foreign := await server.cover(document, word):
        names = answers.some([workspace.name(path) for path in foreign])
        workspace.caveats.append(f"`{word}` also stands in {names}, which is not UTF-8")
