"""What differs from a git revision."""

import os
from pathlib import Path

from gateway.api import GatewayError, Text, Workspace, run


async def changed_files(workspace: Workspace, root: Path, since: str) -> list[Path] | None:
    """Changed, deleted and untracked files under `root`. None where git cannot tell, so that all may have changed."""

    async def git(*arguments: str) -> list[str]:
        return [os.fsdecode(name) for name in (await _git(workspace, root, *arguments)).split(b"\0") if name]

    if since.startswith("-"):
        raise GatewayError(f"since is a git revision, not {since}")
    try:
        changed = await git("diff", "--name-only", "--no-renames", "--relative", "-z", since, "--")
        if not (root / ".git").exists() and not await git("ls-files", "-z", "--", "."):
            return None  # A repository further up, which ignores or does not know this folder.
    except GatewayError as error:
        if since == "HEAD":
            return None
        raise GatewayError(f"cannot compare with {since}: {error}") from None
    files: list[Path] = []
    for name in changed + await git("ls-files", "--others", "--exclude-standard", "-z"):
        path = root / name
        if not path.is_dir():
            files.append(path)
        elif workspace.root_of(path) == root:  # A submodule; not another worktree.
            files += await workspace.files(path)
    return files


async def commit_of(workspace: Workspace, root: Path, revision: str) -> str | None:
    """What a name such as HEAD stands for now."""
    try:
        return (await _git(workspace, root, "rev-parse", "--verify", f"{revision}^{{commit}}")).decode().strip()
    except GatewayError:
        return None


async def text_at(workspace: Workspace, path: Path, revision: str) -> Text | None:
    """None if the revision has no such file."""
    try:
        data = await _git(workspace, path.parent, "cat-file", "blob", f"{revision}:./{path.name}")
    except GatewayError:
        return None
    return Text(data.decode("utf-8-sig", "replace"))


async def _git(workspace: Workspace, folder: Path, *arguments: str) -> bytes:
    env = {key: value for key, value in workspace.client.env.items() if key not in ("GIT_DIR", "GIT_INDEX_FILE")}
    return await run(["git", *arguments], cwd=folder, env=env | {"GIT_OPTIONAL_LOCKS": "0"})
