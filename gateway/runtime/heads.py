"""Where a checkout's HEAD stands. It is read from git's files, since every client's arrival asks."""

import contextlib
import os
import re
from pathlib import Path

import msgspec


class GitHead(msgspec.Struct, frozen=True):
    top: Path
    """The folder of the checkout."""
    branch: str
    """The branch that is checked out; empty if HEAD is detached."""
    commit: str
    """HEAD's commit.

    It is empty if git's files do not say: before the first commit, or where git keeps its references in a table.
    """


def head_of(folder: Path) -> GitHead | None:
    """The HEAD of the checkout that holds a folder; None outside a checkout."""
    for top in (folder, *folder.parents):
        if os.access(private := top / ".git", os.F_OK):
            if not os.path.isdir(private):  # A worktree or a submodule.
                private = top / _read(private).removeprefix("gitdir: ")
            if not (head := _read(private / "HEAD")).startswith("ref: "):
                return GitHead(top, "", head)
            branch, common = head.removeprefix("ref: "), private / _read(private / "commondir")
            found = re.fullmatch(r"(\w+)", _read(common / branch)) or re.search(
                rf"(?m)^(\w+) {re.escape(branch)}$", _read(common / "packed-refs")
            )
            return GitHead(top, branch, found[1] if found else "")
    return None


def _read(path: Path) -> str:
    with contextlib.suppress(OSError, ValueError):
        return os.fsdecode(path.read_bytes()).strip()
    return ""
