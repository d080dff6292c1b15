"""Carrying out an edit's steps on the disk: staging files where git does not see them, placing them, undoing that."""

import contextlib
import os
import shutil
from collections.abc import Collection, Iterable

from gateway.runtime.journal import Edit, Journal, Step


def make_folder(folder: bytes) -> None:
    os.mkdir(folder)
    with open(folder + b"/.gitignore", "xb") as file:
        file.write(b"*\n")


def stage(path: bytes, content: Iterable[bytes], like: bytes = b"") -> None:
    with open(path, "xb") as file:
        if like:
            status = os.stat(like)
            with contextlib.suppress(PermissionError):
                os.fchown(file.fileno(), status.st_uid, status.st_gid)
            shutil.copystat(like, path)  # The mode and extended attributes; the write below sets the time anew.
        file.writelines(content)
        file.flush()
        os.utime(file.fileno())
        os.fsync(file.fileno())


def back_up(step: Step, content: Iterable[bytes]) -> None:
    """Keep the target's old content: as a second link to it, which costs no write, or else as a copy."""
    if not step.in_place:
        with contextlib.suppress(OSError):
            os.link(step.target, step.backup)
            return
    stage(step.backup, content, like=step.target)


def put(source: bytes, step: Step) -> None:
    """Make `source` the step's target."""
    if step.in_place:
        with open(source, "rb") as new, open(step.target, "r+b") as file:
            shutil.copyfileobj(new, file)
            file.truncate()
    else:
        os.rename(source, step.target)


def undo(journal: Journal, taken: list[Step]) -> None:
    """Put back steps that are proved ours, the last first, so that what is left can be proved again after a crash."""
    for step in reversed(taken):
        journal.touch()
        if not step.source:
            if not os.listdir(step.target):  # A check may have left a build's output there.
                os.rmdir(step.target)
        elif step.backup:
            put(step.backup, step)
        else:
            os.rename(step.target, step.source)
    for step in taken:
        if step.backup:
            with contextlib.suppress(PermissionError):
                os.utime(step.target)  # With its old time, the restored file would look unchanged to a build.


def clear(edit: Edit, keep: Collection[bytes] = ()) -> None:
    """Remove the staged and the deleted files, except those in `keep`.

    Then remove the staging folders that are empty.
    """
    for step in edit.steps:
        for path in [step.target] if step.deletes else step.staged:
            if path in keep:
                continue
            if step.deletes and os.path.isdir(path) and not os.path.islink(path):
                shutil.rmtree(path)
            else:
                _remove(path)
    for folder in edit.staging:
        if os.path.isdir(folder) and set(os.listdir(folder)) <= {b".gitignore"}:
            _remove(folder + b"/.gitignore")
            os.rmdir(folder)


def _remove(path: bytes) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)
