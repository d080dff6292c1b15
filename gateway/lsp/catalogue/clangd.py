"""clangd. It is silent on a text that it has seen, even if a header has changed."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from gateway.lsp.description import Json, LanguageServer, Recipe, Toolchain
from gateway.lsp.freshness import diagnostics
from gateway.lsp.freshness.documents import Document
from gateway.lsp.process.connection import Connection

_NEVER_INCLUDED: Final = re.compile(
    r"\.(md|rst|log|lock|ya?ml|toml|cmake|ninja|py|sh|rs|go|[jt]s|html|[oda]|so|dylib|gc(da|no)|sw[a-p])$|~$|^\."
)


def _includes(path: Path) -> bool:
    """`#include` takes any name, even from a macro. A wrong yes costs one parse of the file that is asked about."""
    return not _NEVER_INCLUDED.search(path.name) and not os.path.isdir(path)


async def _diagnose(connection: Connection, document: Document) -> list[Json]:
    """After a change it first reports, under the new version, what the old headers give. After an open it cannot."""
    if connection.documents.opened_at[document.path] != connection.documents.epoch:
        document = connection.documents.resend(document.path, reopen=True)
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
    recipe=Recipe(diagnose=_diagnose, toolchain=_toolchain, includes=_includes, includes_from_disk=True),
)
