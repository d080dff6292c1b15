"""Which paths are no part of a project: what git ignores, and what is always a tool's own."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

RULE_FILES: Final = (".gitignore", ".ignore")
_NEVER_SOURCE: Final = frozenset({".git", ".hg", ".svn", ".jj", "node_modules", "__pycache__", ".cache"})
_NOT_SOURCE_MARKERS: Final = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")
MARKERS: Final = (*_NOT_SOURCE_MARKERS, ".git")
"""Entries that can put their folder out of the project."""


class IgnoreRules:
    """The rules under one root, each file of them read once. Make a new one when any changes."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._chains: dict[str, list[tuple[str, GitIgnoreSpec]]] = {}

    def ignores(self, path: str, suffix: str = "") -> bool:
        for folder, rules in self._chain(os.path.dirname(path)):
            verdict = rules.check_file(path[len(folder) + 1 :] + suffix).include
            if verdict is not None:
                return verdict
        return False

    def _chain(self, folder: str) -> "list[tuple[str, GitIgnoreSpec]]":
        """The rules that hold in a folder, the nearest first."""
        if folder not in self._chains:
            at_top = len(folder) <= len(self._root)
            names = (".git/info/exclude", *RULE_FILES) if at_top else RULE_FILES
            lines = [line for name in names for line in _lines(Path(folder, name))]
            own = [(folder, _compiled(lines))] if lines else []
            self._chains[folder] = own + ([] if at_top else self._chain(os.path.dirname(folder)))
        return self._chains[folder]


def is_foreign(folder: str) -> bool:
    """Whether a folder is a tool's own, or another git worktree."""
    return (
        os.path.basename(folder) in _NEVER_SOURCE
        or any(os.access(f"{folder}/{marker}", os.F_OK) for marker in _NOT_SOURCE_MARKERS)
        or repository_of_worktree(folder) is not None
    )


def repository_of_worktree(folder: Path | str) -> Path | None:
    """The `.git` folder of which this is a linked worktree; None if it is none."""
    if not os.path.isfile(link := f"{folder}/.git"):
        return None
    try:
        private = Path(folder, Path(link).read_text(errors="surrogateescape").removeprefix("gitdir:").strip()).resolve()
    except (OSError, ValueError):
        return None
    return private.parent.parent if private.parent.name == "worktrees" else None


def _lines(path: Path) -> list[str]:
    try:
        lines = path.read_text("utf-8-sig", "surrogateescape").splitlines() if path.is_file() else []
    except OSError:
        return []
    return [line for line in lines if line.strip() and not line.startswith("#")]


def _compiled(lines: list[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error):  # git passes over a malformed pattern, and keeps the rest.
        if len(lines) == 1:
            return GitIgnoreSpec([])
        return GitIgnoreSpec([pattern for line in lines for pattern in _compiled([line]).patterns])
