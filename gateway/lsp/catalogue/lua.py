"""lua-language-server. Its pushes have no version, come in instalments, and are absent for a clean file."""

from typing import Final

from gateway.lsp.description import Json, LanguageServer, Recipe
from gateway.lsp.freshness.documents import Document
from gateway.lsp.process.capabilities import PULL
from gateway.lsp.process.connection import Connection
from gateway.runtime.tree import Change


async def _diagnose(connection: Connection, document: Document) -> list[Json]:
    """Its answer to a pull is always `unchanged`, but comes after the last push of a whole check."""
    await connection.peer.request(PULL, document.params())
    push = connection.pushes.last.get(document.path)
    return push.items() if push else []


SERVER: Final = LanguageServer(
    name="lua",
    command=["lua-language-server", "--preview"],  # The flag turns pulling on.
    languages={".lua": "lua"},
    root_markers=[".luarc.json", ".luarc.jsonc"],
    install="brew install lua-language-server",
    settings_files=[".luarc.json{,c}"],
    indexing="Loading workspace",
    recipe=Recipe(diagnose=_diagnose, reopens=[Change.CREATED, Change.CHANGED]),
)
