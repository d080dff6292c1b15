"""Which root a file belongs to. A monorepo is one root; a git worktree is its own; `/` and home are none."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Final

from gateway.protocol.uris import as_path
from gateway.runtime.files import inside
from gateway.runtime.ignore import repository_of_worktree

_DEPENDENCY: Final = re.compile(
    r"/(site-packages|dist-packages|lib/python3\.\d+t?|node_modules|\.cargo/registry)/|/pkg/mod/.*@v"
)


def is_too_wide(folder: Path) -> bool:
    return inside(Path(os.path.realpath(os.path.expanduser("~"))), folder)


def is_dependency(path: Path, root: Path) -> bool:
    return _DEPENDENCY.search(str(path).removeprefix(str(root))) is not None


def outside_dependencies(folder: Path, root: Path) -> str:
    """A folder under a root, cut off where an installed dependency begins."""
    found = _DEPENDENCY.search(f"{folder}/", len(str(root)))
    return str(folder)[: found.start()] if found else str(folder)


def root_of(path: Path, client_root: Path | None, markers: Collection[str]) -> Path | None:
    """The root for a file or folder. A path in no project, such as a library's source, gets the client's root."""
    if client_root and inside(path, client_root):
        return root_within(path, client_root)
    if client_root and is_dependency(path, client_root):
        return client_root
    folders = [folder for folder in (path, *path.parents) if folder.is_dir() and not is_too_wide(folder)]
    repositories = (folder for folder in folders if (folder / ".git").exists())
    marked = (folder for folder in reversed(folders) if any((folder / marker).exists() for marker in markers))
    return next(repositories, None) or next(marked, None) or client_root or next(iter(folders), None)


def root_within(path: Path, root: Path) -> Path:
    """The root of a path under `root`: a worktree that lies between them, or else `root` itself."""
    folder, top = str(path), len(str(root))
    while len(folder) > top:
        if os.access(f"{folder}/.git", os.F_OK) and repository_of_worktree(folder):
            return Path(folder)
        folder = folder.rpartition("/")[0]
    return root


def plainly_under(root: Path, name: str) -> Path | None:
    """The path for a name that leads straight down from a root, with no link on the way; None for any other name."""
    path = str(root).rstrip("/")
    for part in name.removeprefix(f"{path}/").split("/"):
        if part in ("", ".", "..") or os.path.islink(path := f"{path}/{part}"):
            return None
    return as_path(path)


def writable_roots(root: Path) -> list[Path]:
    """A root, and the same folder in each other worktree of its repository."""
    if (top := _checkout_of(root)) is None:
        return [root]
    repository = repository_of_worktree(top) or top / ".git"
    links = [
        file.parent / file.read_text(errors="surrogateescape").strip() for file in repository.glob("worktrees/*/gitdir")
    ]
    tops = [link.resolve().parent for link in links] + ([repository.parent] if repository.name == ".git" else [])
    return [root, *(other / root.relative_to(top) for other in tops)]


def in_worktree_of(folder: Path, root: Path) -> Path:
    """A root; or, if `folder` lies in another worktree of its repository, the same folder there."""
    top = _checkout_of(folder)
    return next((each for each in writable_roots(root) if _checkout_of(each) == top), root)


def _checkout_of(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
