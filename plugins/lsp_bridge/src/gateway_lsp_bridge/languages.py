"""Sorting a project's files by the servers that can speak about them."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Final

from gateway.api import NoServer, Workspace
from gateway_lsp_bridge.answers import count

C_FAMILY: Final = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".m", ".cu", ".inc")
HEADERS: Final = (".h", ".hh", ".hpp", ".hxx")
SCRIPTS: Final = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
GO_EMBED: Final = re.compile(r"//go:embed([ \t].*)")
"""A directive that names files and folders, with or without quotes."""
_NAMED_BY_FOLDER: Final = ("__init__", "index", "mod")
_NAMED_IN_FULL: Final = (*C_FAMILY, ".sh", ".bash")
_NOT_CODE: Final = frozenset(
    [
        ".json",
        ".jsonc",
        ".yaml",
        ".yml",
        ".toml",
        ".md",
        ".html",
        ".htm",
        ".css",
        ".scss",
        ".less",
        ".tex",
        ".txt",
        ".cmake",
        ".dockerfile",
    ]
)


def is_code(path: Path) -> bool:
    """False for data, markup and build files: they define no names for code, and need no server to be called clean."""
    return bool(path.suffix) and path.suffix.lower() not in _NOT_CODE


def is_source(workspace: Workspace, path: Path) -> bool:
    """Code in a language that some known server is for."""
    return is_code(path) and any(
        each.language_of(path.name) for each in workspace.descriptions(workspace.root_of(path))
    )


def import_word(path: Path) -> str:
    """The word that an import of this file or folder holds."""
    if path.is_dir() or path.suffix in _NAMED_IN_FULL or not is_code(path):
        return path.name
    if path.stem in _NAMED_BY_FOLDER or path.suffix == ".go":
        return path.parent.name
    return path.name.partition(".")[0] or path.name


def by_server(workspace: Workspace, paths: Iterable[Path]) -> tuple[list[list[Path]], list[str]]:
    """The files in groups that share their servers; and, in words, the code for which none is installed."""
    groups: dict[tuple[object, ...], list[Path]] = {}
    unserved: dict[str, int] = {}
    for path in paths:
        try:
            groups.setdefault((workspace.root_of(path), *workspace.server_names(path)), []).append(path)
        except NoServer as error:
            if error.is_source and is_code(path):
                unserved[str(error)] = unserved.get(str(error), 0) + 1
    return list(groups.values()), [f"{count(number, 'file')} left out: {why}" for why, number in unserved.items()]
