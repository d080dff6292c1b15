"""What differs from a git commit, and what the commit holds. A failure gives git's cause in one line."""

import contextlib
import functools
import io
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Final

import msgspec

from gateway.api import GatewayError, Workspace, run
from gateway_lsp_bridge.impact.symlinks import Links

_LINK, _SUBMODULE = "120000", "160000"  # The modes of a symlink and a submodule in git.
_CAUSE: Final = re.compile(r"(?m)^\s*(?:fatal|error): (.*)")
_BLOB: Final = re.compile(rb"(\w+) blob (\d+)\n")
_WITH_A_PATH: Final = re.compile(rb"(symlink|dangling|loop|notdir) (\d+)\n")


class Blob(msgspec.Struct, frozen=True):
    """A file of a commit."""

    id: str
    """Git's name for the content.

    Empty for a symlink that leads out of the repository, whose content git does not have.
    """
    size: int
    repository: Path


async def changed_files(workspace: Workspace, root: Path, since: str) -> list[Path] | None:
    """The files under `root` that may differ from a commit. None where git cannot tell, so that all may."""
    git = functools.partial(_listed, workspace, root)
    options = "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none", "--relative", "-z"
    differences = await git("diff", *options, since, "--")
    files: list[Path] = []
    names = []
    for header, name in zip(differences[::2], differences[1::2], strict=True):
        old_mode, _, old_id, *_ = header.removeprefix(":").split()
        if old_mode == _LINK:  # The link may have led to a folder, and git lists no file of that.
            return None
        if old_mode != _SUBMODULE:
            names.append(name)
        elif (inner := await _in_submodule(workspace, root / name, old_id)) is None:
            return None
        else:
            files += inner
    # Git does not look at a file that is marked assume-unchanged or skip-worktree.
    marked = ((each[0], each[2:]) for each in await git("ls-files", "-v", "-z") if each[0] != "H")
    names += (name for mark, name in marked if mark == "h" or (mark in "Ss" and os.path.lexists(root / name)))
    untracked = await git("ls-files", "--others", "--exclude-standard", "-z")
    # Git lists an environment that nobody has told it to ignore.
    ignored = await workspace.ignored(root / name for name in untracked if not os.path.isdir(root / name))
    untracked = [name for name in untracked if root / name not in ignored]
    for path in (root / name for name in names + untracked):
        if not path.is_dir():
            files.append(path)
        elif workspace.root_of(path) in (root, *workspace.roots):  # A link or a repository; not another worktree.
            files += await workspace.files(path)
    if files:
        known = [each.partition("\t")[2] for each in await git("ls-files", "--stage", "-z") if each.startswith(_LINK)]
        links = Links(root / name for name in known + untracked)
        files += [name for path in files for name in links.other_names(path)]
    return files


async def _in_submodule(workspace: Workspace, folder: Path, commit: str) -> list[Path] | None:
    with contextlib.suppress(GatewayError):
        if (folder / ".git").exists():
            return await changed_files(workspace, folder, commit)
    return None


async def changed_outside(workspace: Workspace, root: Path, since: str) -> list[Path]:
    """The tracked files that differ in the rest of a repository of which `root` is a part."""
    if (root / ".git").exists():
        return []
    top = Path(os.path.normpath(root / await _said(workspace, root, "rev-parse", "--show-cdup")))
    options = "--name-only", "--no-renames", "--no-relative", "-z", since
    return [top / name for name in await _listed(workspace, root, "diff", *options, "--", ":/", ":(exclude).")]


async def mentioning_outside(workspace: Workspace, root: Path, words: Iterable[str]) -> list[Path]:
    """The files in the rest of the repository that hold one of some words. Empty if the repository ignores `root`."""
    with contextlib.suppress(GatewayError):  # Both commands fail if they find nothing.
        await _git(workspace, root, "check-ignore", "-q", ".")
        return []
    options = "--untracked", "--no-full-name", "--no-color", "-lwIFz", *(f"-e{word}" for word in words)
    with contextlib.suppress(GatewayError):
        names = await _listed(workspace, root, "grep", *options, "--", ":/", ":(exclude).")
        return [Path(os.path.normpath(root / name)) for name in names]
    return []


async def commit_of(workspace: Workspace, root: Path, revision: str) -> str:
    """What a name such as HEAD stands for now. A range such as `main...HEAD` stands for its start."""
    if revision.startswith("-"):
        raise GatewayError(f"since is a git revision, not {revision}")
    ends = (await _said(workspace, root, "rev-parse", revision, "--")).split()
    start = next((end[1:] for end in ends if end.startswith("^")), ends[0])
    return await _said(workspace, root, "rev-parse", "--verify", f"{start}^{{commit}}")


async def last_switch(workspace: Workspace, root: Path) -> str:
    """The commit that was HEAD just after the branch was last switched; empty if git keeps no such log."""
    return await _said(workspace, root, "log", "-g", "-1", "--grep-reflog=^checkout: ", "--format=%H", "HEAD", "--")


async def time_of(workspace: Workspace, root: Path, commit: str) -> int:
    """The time at which a commit was made. Raises unless git can compare `root` with it."""
    if not (root / ".git").exists() and not await _listed(workspace, root, "ls-files", "-z", "--", "."):
        raise GatewayError("git tracks no file in this folder")
    return int(await _said(workspace, root, "log", "-1", "--no-show-signature", "--format=%ct", commit, "--"))


async def blobs(workspace: Workspace, root: Path, commit: str, paths: Sequence[Path]) -> dict[Path, Blob]:
    """The blobs of those of `paths` that a commit has, through symlinks and in submodules too."""
    found = {path: Blob("", 0, root) for path in paths if "\n" in str(path)}  # Git takes one name a line.
    top = next((folder for folder in (root, *root.parents) if _is_top(folder)), root)
    asked = [path for path in paths if path not in found and str(path).startswith(f"{top}/")]
    names = (f"{commit}:./{os.path.relpath(path, root)}" for path in asked)
    output = await _batch(workspace, root, names, "--batch-check", "--follow-symlinks")
    inner: dict[Path, list[Path]] = {}
    for path in asked:
        if blob := _BLOB.fullmatch(line := output.readline()):
            found[path] = Blob(blob[1].decode(), int(blob[2]), root)
        elif link := _WITH_A_PATH.fullmatch(line):
            output.read(int(link[2]) + 1)
            found |= {path: Blob("", 0, root)} if link[1] == b"symlink" else {}
        elif folder := next((it for it in reversed(path.parents) if root in it.parents and _is_top(it)), None):
            inner.setdefault(folder, []).append(path)
    for folder, own in inner.items():
        if entry := await _listed(workspace, root, "ls-tree", "-z", commit, "--", str(folder.relative_to(root))):
            with contextlib.suppress(GatewayError):
                found |= await blobs(workspace, folder, entry[0].split()[2], own)
    return found


async def contents(workspace: Workspace, wanted: Sequence[Blob]) -> dict[Blob, bytes]:
    found = {}
    for repository in {blob.repository for blob in wanted}:
        own = [blob for blob in wanted if blob.repository == repository]
        output = await _batch(workspace, repository, (blob.id for blob in own), "--batch")
        for blob in own:
            if not _BLOB.fullmatch(output.readline()):
                raise GatewayError(f"git no longer has the object {blob.id}")
            found[blob] = output.read(blob.size + 1)[:-1]
    return found


def _is_top(folder: Path) -> bool:
    return os.access(folder / ".git", os.F_OK)


async def _batch(workspace: Workspace, folder: Path, names: Iterable[str], *options: str) -> io.BytesIO:
    asked = b"".join(os.fsencode(name) + b"\n" for name in names)
    return io.BytesIO(await _git(workspace, folder, "cat-file", *options, stdin=asked) if asked else b"")


async def _said(workspace: Workspace, folder: Path, *arguments: str) -> str:
    return os.fsdecode(await _git(workspace, folder, *arguments)).strip()


async def _listed(workspace: Workspace, folder: Path, *arguments: str) -> list[str]:
    return [os.fsdecode(name) for name in (await _git(workspace, folder, *arguments)).split(b"\0") if name]


async def _git(workspace: Workspace, folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    env = {key: value for key, value in workspace.client.env.items() if key not in ("GIT_DIR", "GIT_INDEX_FILE")}
    try:
        ours = {"GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
        return await run(["git", *arguments], cwd=folder, env=env | ours, stdin=stdin)
    except GatewayError as error:
        cause = _CAUSE.search(str(error))
        raise GatewayError(f"git says: {cause[1]}" if cause else " ".join(str(error).split())[:300]) from None
