"""Which paths are no part of a project: what git ignores, and what is always a tool's own."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

RULE_FILES: Final = (".gitignore", ".ignore")
_NEVER_SOURCE: Final = frozenset({".git", ".hg", ".svn", ".jj", "node_modules", "__pycache__", ".cache"})
_NOT_SOURCE_MARKERS: Final = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")


class IgnoreRules:
    """The rules under one root, each file of them read once. Make a new one when any changes."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._chains: dict[str, list[tuple[str, GitIgnoreSpec]]] = {}

    def skips_folder(self, path: str) -> bool:
        return (
            os.path.basename(path) in _NEVER_SOURCE
            or any(os.access(f"{path}/{marker}", os.F_OK) for marker in _NOT_SOURCE_MARKERS)
            or self.ignores(path, "/")
        )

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


def _lines(path: Path) -> list[str]:
    try:
        lines = path.read_text("utf-8-sig", "surrogateescape").splitlines()
    except OSError:
        return []
    return [line for line in lines if line.strip() and not line.startswith("#")]


def _compiled(lines: list[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(lines)
    except ValueError:  # git passes over a malformed pattern, and keeps the rest.
        if len(lines) == 1:
            return GitIgnoreSpec([])
        return GitIgnoreSpec([pattern for line in lines for pattern in _compiled([line]).patterns])
