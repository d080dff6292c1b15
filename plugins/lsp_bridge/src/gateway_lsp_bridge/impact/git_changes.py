"""What differs from a git revision."""

import contextlib
import functools
import os
from pathlib import Path

from gateway.api import GatewayError, Text, Workspace, run
from gateway_lsp_bridge.impact.symlinks import Links

_LINK, _SUBMODULE = "120000", "160000"  # Their modes in git.


async def changed_files(workspace: Workspace, root: Path, since: str) -> list[Path] | None:
    """Changed, deleted and untracked files under `root`. None where git cannot tell, so that all may have changed."""
    if since.startswith("-"):
        raise GatewayError(f"since is a git revision, not {since}")
    try:
        return await _changed(workspace, root, await _start(workspace, root, since))
    except GatewayError as error:
        if since == "HEAD":
            return None
        raise GatewayError(f"cannot compare with {since}: {error}") from None


async def _changed(workspace: Workspace, root: Path, since: str) -> list[Path] | None:
    git = functools.partial(_listed, workspace, root)
    options = "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none", "--relative", "-z"
    differences = await git("diff", *options, since, "--")
    if not (root / ".git").exists() and not await git("ls-files", "-z", "--", "."):
        return None  # A repository further up, which ignores or does not know this folder.
    files: list[Path] = []
    names = []
    for header, name in zip(differences[::2], differences[1::2], strict=True):
        old_mode, _, old_id, *_ = header.removeprefix(":").split()
        if old_mode == _LINK:  # It may have led to a folder, and git lists no file of that.
            return None
        if old_mode != _SUBMODULE:
            names.append(name)
        elif (inner := await _in_submodule(workspace, root / name, old_id)) is None:
            return None
        else:
            files += inner
    untracked = await git("ls-files", "--others", "--exclude-standard", "-z")
    # Git lists an environment that nobody has told it to ignore.
    ignored = await workspace.ignored(root / name for name in untracked if not os.path.isdir(root / name))
    untracked = [name for name in untracked if root / name not in ignored]
    for path in (root / name for name in names + untracked):
        if not path.is_dir():
            files.append(path)
        elif workspace.root_of(path) == root:  # A link or a repository; not another worktree.
            files += await workspace.files(path)
    if deleted := [path for path in files if not os.path.lexists(path)]:
        known = [each.partition("\t")[2] for each in await git("ls-files", "--stage", "-z") if each.startswith(_LINK)]
        links = Links(root / name for name in known + untracked)
        files += (name for path in deleted for name in links.other_names(path))
    return files


async def _in_submodule(workspace: Workspace, folder: Path, commit: str) -> list[Path] | None:
    with contextlib.suppress(GatewayError):
        if (folder / ".git").exists():
            return await _changed(workspace, folder, commit)
    return None


async def changed_outside(workspace: Workspace, root: Path, since: str) -> list[Path]:
    """The tracked files that differ in the rest of a repository of which `root` is a part."""
    if (root / ".git").exists():
        return []
    top = root / os.fsdecode(await _git(workspace, root, "rev-parse", "--show-cdup")).strip()
    options = "--name-only", "--no-renames", "--no-relative", "-z", await _start(workspace, root, since)
    return [top / name for name in await _listed(workspace, root, "diff", *options, "--", ":/", ":(exclude).")]


async def commit_of(workspace: Workspace, root: Path, revision: str) -> str | None:
    """What a name such as HEAD stands for now."""
    try:
        commit = f"{await _start(workspace, root, revision)}^{{commit}}"
        return (await _git(workspace, root, "rev-parse", "--verify", commit)).decode().strip()
    except GatewayError:
        return None


async def time_of(workspace: Workspace, root: Path, revision: str) -> int:
    """When it was committed; 0 if it is no commit."""
    if (commit := await commit_of(workspace, root, revision)) is None:
        return 0
    return int(await _git(workspace, root, "log", "-1", "--no-show-signature", "--format=%ct", commit, "--"))


async def text_at(workspace: Workspace, path: Path, revision: str) -> Text | None:
    """None if the revision has no such file."""
    try:
        data = await _git(workspace, path.parent, "cat-file", "blob", f"{revision}:./{path.name}")
    except GatewayError:
        return None
    return Text(data.decode("utf-8-sig", "replace"))


async def _start(workspace: Workspace, root: Path, revision: str) -> str:
    """Of a range such as `main...HEAD`. Given the range itself, `git diff` would leave out what is not committed."""
    if ".." not in revision and not revision.endswith(("^!", "^-")):
        return revision
    ends = (await _git(workspace, root, "rev-parse", revision, "--")).decode(errors="replace").split()
    return next((end[1:] for end in ends if end.startswith("^")), revision)


async def _listed(workspace: Workspace, folder: Path, *arguments: str) -> list[str]:
    return [os.fsdecode(name) for name in (await _git(workspace, folder, *arguments)).split(b"\0") if name]


async def _git(workspace: Workspace, folder: Path, *arguments: str) -> bytes:
    env = {key: value for key, value in workspace.client.env.items() if key not in ("GIT_DIR", "GIT_INDEX_FILE")}
    return await run(["git", *arguments], cwd=folder, env=env | {"GIT_OPTIONAL_LOCKS": "0"})
