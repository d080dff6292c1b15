"""What hangs on a path besides code, and would break if it moved: symlinks, and git's submodules."""

import os
from collections.abc import Callable
from pathlib import Path

from gateway.api import Workspace
from gateway_lsp_bridge.editing.refactoring import refusal


def refuse_a_submodule(workspace: Workspace, old: Path) -> None:
    """Git keeps the path of a submodule or a worktree in files outside it."""
    for folder, folders, names in () if old.is_symlink() else os.walk(old):
        folders[:] = [name for name in folders if name != ".git"]
        if ".git" in names:
            reason = f"{workspace.name(Path(folder))} is a git submodule or worktree"
            raise refusal(reason, advice="move it with `git mv` or `git worktree move`")


async def refuse_dangling_links(workspace: Workspace, root: Path, moved: Callable[[Path], Path]) -> None:
    """`moved` gives where a file or folder will be."""
    dangling = []
    for link in filter(Path.exists, await workspace.links(root)):
        written = link.readlink()
        target, then = (Path(os.path.normpath(each.parent / written)) for each in (link, moved(link)))
        if then != moved(target):
            dangling.append(f"{workspace.name(link)} -> {written}")
    if dangling:
        raise refusal("a symlink would no longer lead to its file", dangling)
