"""Which files are not the project's, decided without git: tools' own folders, and what the ignore files match."""

import functools
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

RULE_FILES: Final = (".gitignore", ".ignore")
NEVER_SOURCE: Final = frozenset({".git", ".hg", ".svn", ".jj", "node_modules"})
_ENVIRONMENT_MARKERS: Final = ("pyvenv.cfg", "conda-meta")
_CACHES: Final = ("__pycache__", ".cache")
_CACHE_MARKER: Final = "CACHEDIR.TAG"
MARKERS: Final = (*_ENVIRONMENT_MARKERS, _CACHE_MARKER, ".git")
"""The names of the entries that can show that their folder is not part of the project."""


class IgnoreRules:
    """The ignore files of one folder, over those of the folders around it. They are read once, when first needed."""

    def __init__(self, folder: str, outer: "IgnoreRules | None") -> None:
        self._folder, self._outer = folder, outer

    def ignores(self, path: str) -> bool:
        """Whether the rules match a path. Give a folder's path with a final slash."""
        verdict = self._patterns.check_file(path[len(self._folder) + 1 :]).include if self._patterns else None
        return verdict if verdict is not None else self._outer is not None and self._outer.ignores(path)

    @functools.cached_property
    def _patterns(self) -> "GitIgnoreSpec | None":
        names = RULE_FILES if self._outer else (".git/info/exclude", *RULE_FILES)
        lines = [line for name in names for line in _lines(Path(self._folder, name))]
        return _compiled(lines) if lines else None


def ignores_itself(folder: str) -> bool:
    """Whether a folder's own `.gitignore` matches everything in it, as those that build tools write do."""
    return _lines(Path(folder, ".gitignore")) == ["*"]


def is_foreign(folder: str) -> bool:
    """Whether a folder holds installed dependencies or version control's data, or is another git worktree."""
    return (
        os.path.basename(folder) in NEVER_SOURCE
        or any(os.access(f"{folder}/{marker}", os.F_OK) for marker in _ENVIRONMENT_MARKERS)
        or repository_of_worktree(folder) is not None
    )


def is_cache(folder: str) -> bool:
    """Whether a folder looks like a tool's cache. The caller must still keep it if git tracks a file in it."""
    return os.path.basename(folder) in _CACHES or os.access(f"{folder}/{_CACHE_MARKER}", os.F_OK)


def repository_of_worktree(folder: Path | str) -> Path | None:
    """The `.git` folder of the repository of which `folder` is a linked worktree; None if it is not one."""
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
