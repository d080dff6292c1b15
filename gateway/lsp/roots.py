"""Which project a file belongs to. A monorepo is one root; a git worktree is its own; `/` and home are none."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Final

from gateway.runtime.files import inside
from gateway.runtime.ignore import repository_of_worktree

_DEPENDENCY: Final = re.compile(r"/(site-packages|dist-packages|node_modules|\.cargo/registry)/|/pkg/mod/.*@v")


def is_too_wide(folder: Path) -> bool:
    return inside(Path(os.path.realpath(os.path.expanduser("~"))), folder)


def is_dependency(path: Path, root: Path) -> bool:
    return _DEPENDENCY.search(str(path).removeprefix(str(root))) is not None


def root_of(path: Path, client_root: Path | None, markers: Collection[str]) -> Path | None:
    """The root for a file or folder. What belongs to no project, as a library's source, goes to the client's root."""
    if client_root and inside(path, client_root):
        folder, top = str(path), len(str(client_root))
        while len(folder) > top:
            if os.access(f"{folder}/.git", os.F_OK) and repository_of_worktree(folder):
                return Path(folder)
            folder = os.path.dirname(folder)
        return client_root
    if client_root and is_dependency(path, client_root):
        return client_root
    folders = [folder for folder in (path, *path.parents) if folder.is_dir() and not is_too_wide(folder)]
    repositories = (folder for folder in folders if (folder / ".git").exists())
    marked = (folder for folder in reversed(folders) if any((folder / marker).exists() for marker in markers))
    return next(repositories, None) or next(marked, None) or client_root or next(iter(folders), None)


def writable_roots(root: Path) -> list[Path]:
    """A root, and the same folder in each other worktree of its repository."""
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)
    if top is None:
        return [root]
    repository = repository_of_worktree(top) or top / ".git"
    links = [
        file.parent / file.read_text(errors="surrogateescape").strip() for file in repository.glob("worktrees/*/gitdir")
    ]
    tops = [link.resolve().parent for link in links] + ([repository.parent] if repository.name == ".git" else [])
    return [root, *(other / root.relative_to(top) for other in tops)]
