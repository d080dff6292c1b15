"""clangd. It is silent on a text that it has seen, even if a header has changed, unless a rebuild is forced."""

from collections.abc import Mapping
from pathlib import Path
from typing import Final

from gateway.lsp import diagnostics
from gateway.lsp.connection import Connection
from gateway.lsp.description import Json, LanguageServer, Recipe, Toolchain
from gateway.lsp.documents import Document


async def _diagnose(connection: Connection, document: Document) -> list[Json]:
    # A plain change may be checked against old headers, so only the answer to a forced one counts.
    forced = connection.memory.setdefault("forced", {})
    epoch = connection.documents.epoch
    if forced.get(document.path) != (epoch, document.version):
        document = connection.documents.resend(document.path, forceRebuild=True, wantDiagnostics=True)
        forced[document.path] = epoch, document.version
    return await diagnostics.pushed(connection, document)


def _toolchain(root: Path, env: Mapping[str, str]) -> Toolchain:
    return Toolchain(marks=[root / "build/compile_commands.json"])


SERVER: Final = LanguageServer(
    name="clangd",
    command=["clangd"],
    languages={
        **dict.fromkeys([".c", ".h"], "c"),
        **dict.fromkeys([".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"], "cpp"),
        ".m": "objective-c",
        ".cu": "cuda",
    },
    root_markers=["compile_commands.json", "compile_flags.txt", ".clangd", "CMakeLists.txt"],
    install="pip install clangd",
    settings_files=["compile_commands.json", "compile_flags.txt", ".clangd"],
    indexing="indexing",
    needs_open_files=True,  # Its index does not follow the disk, and without a compilation database there is none.
    recipe=Recipe(diagnose=_diagnose, toolchain=_toolchain),
)
