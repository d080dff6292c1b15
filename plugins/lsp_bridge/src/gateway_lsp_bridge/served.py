"""Sorting a project's files by their languages, and by the servers that can speak about them."""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

from gateway.api import NoServer, Server, UnreadableFile, Workspace
from gateway_lsp_bridge.answers import count
from gateway_lsp_bridge.symbols.sheets import Sheet


def code_among(workspace: Workspace, root: Path, paths: Iterable[Path]) -> list[Path]:
    """The files of a project that are not data or markup."""
    languages = workspace.languages(root)
    return [path for path in paths if languages.of(path).kind != "data"]


def holds_tests(workspace: Workspace, path: Path, code: str | None = None) -> bool:
    """Whether a test runner finds tests in a file, by its path and by its `code`, which is the disk's by default."""
    name = f"/{workspace.name(path)}"
    marks = [mark for where, mark in workspace.language(path).test_files.items() if re.search(where, name)]
    return any(not mark or re.search(mark, workspace.text(path).string if code is None else code) for mark in marks)


async def lines_with_errors(workspace: Workspace, server: Server, path: Path) -> set[int] | None:
    """The lines of a file that have an error, counted from 0. None if the server skips the file."""
    said = len(workspace.caveats)
    report = await server.report(path)
    del workspace.caveats[said:]  # They are about its problems, which the agent has not asked for.
    errors = (each["range"] for each in report.items if each.get("severity", 1) == 1)
    return None if report.skipped else {n for it in errors for n in range(it["start"]["line"], it["end"]["line"] + 1)}


def import_word(workspace: Workspace, path: Path) -> str:
    """The word that an import of this file or folder holds."""
    return path.name if path.is_dir() else workspace.language(path).import_word(path)


def served_among(workspace: Workspace, paths: Iterable[Path]) -> list[Path]:
    """The files for which a server is installed, those of one server together."""
    return [path for group in by_server(workspace, paths)[0] for path in group]


def stand_in(workspace: Workspace, path: Path) -> Path:
    """The name under which a server gets a file's code: for a notebook, that of a source file beside it."""
    with contextlib.suppress(UnreadableFile):
        return Sheet(workspace, path).path if workspace.language(path).modules_type.extracts else path
    return path


def by_server(
    workspace: Workspace, paths: Iterable[Path], *, stand_ins: bool = False
) -> tuple[list[list[Path]], list[str]]:
    """The files, in groups that share their servers; and sentences about the code for which no server is installed.

    With `stand_ins`, a notebook goes with the files of its code's language.
    """
    groups: dict[tuple[object, ...], list[Path]] = {}
    unserved: dict[str, int] = {}
    for path in paths:
        named = stand_in(workspace, path) if stand_ins else path
        try:
            groups.setdefault((workspace.project_of(named), *workspace.server_names(named)), []).append(path)
        except NoServer as error:
            if workspace.language(path).kind == "code":
                unserved[str(error)] = unserved.get(str(error), 0) + 1
    return list(groups.values()), [f"{count(number, 'file')} left out: {why}" for why, number in unserved.items()]
