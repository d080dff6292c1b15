"""Which project a file belongs to. A monorepo is one root; a git worktree is its own; `/` and home are none."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Final

from gateway.runtime.files import inside

_DEPENDENCY_FOLDERS: Final = ("/site-packages/", "/dist-packages/", "/node_modules/", "/.cargo/registry/", "/pkg/mod/")


def is_too_wide(folder: Path) -> bool:
    return inside(Path(os.path.realpath(os.path.expanduser("~"))), folder)


def is_dependency(path: Path, root: Path) -> bool:
    below = str(path).removeprefix(str(root))
    return any(part in below for part in _DEPENDENCY_FOLDERS)


def root_of(path: Path, client_root: Path | None, markers: Collection[str]) -> Path | None:
    """The root for a file or folder. What belongs to no project, as a library's source, goes to the client's root."""
    if client_root and inside(path, client_root):
        folder, top = str(path), len(str(client_root))
        while len(folder) > top:
            if os.access(f"{folder}/.git", os.F_OK) and repository_of_worktree(Path(folder)):
                return Path(folder)
            folder = os.path.dirname(folder)
        return client_root
    if client_root and is_dependency(path, client_root):
        return client_root
    folders = [folder for folder in (path, *path.parents) if folder.is_dir() and not is_too_wide(folder)]
    repositories = (folder for folder in folders if (folder / ".git").exists())
    marked = (folder for folder in reversed(folders) if any((folder / marker).exists() for marker in markers))
    return next(repositories, None) or next(marked, None) or client_root or next(iter(folders), None)


def repository_of_worktree(folder: Path) -> Path | None:
    """The `.git` folder of which this is a linked worktree; None if it is none."""
    try:
        link = (folder / ".git").read_text(errors="surrogateescape").removeprefix("gitdir:").strip()
    except OSError:
        return None
    private = (folder / link).resolve()
    return private.parent.parent if private.parent.name == "worktrees" else None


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
