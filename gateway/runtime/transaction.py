"""Changing many files as one: all is staged and checked first, and a failure or a crash is undone.

A journal names every step before the first is taken. Whoever finds one whose writer has died undoes it, except where a
file has been changed again since.
"""

import contextlib
import fcntl
import hashlib
import logging
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec

from gateway.protocol.errors import GatewayError

log = logging.getLogger(__name__)


class Rewrite(msgspec.Struct):
    path: Path
    before: bytes
    after: bytes


class Create(msgspec.Struct):
    path: Path
    content: bytes


class Move(msgspec.Struct):
    path: Path
    to: Path | None
    """None deletes."""


Operation = Rewrite | Create | Move


class _Step(msgspec.Struct):
    """Rename `source` to `target`; without a source, make the folder `target`. Paths are bytes, as on disk."""

    target: bytes
    source: bytes = b""
    digest: bytes = b""
    """Of the content that we put there, if it is ours."""
    backup: bytes = b""
    in_place: bool = False
    """The file has hard links, which a rename would cut."""
    deletes: bool = False


def commit(operations: Sequence[Operation], journals: Path, *, anchor: Path) -> None:
    """Take all operations, in order, or none. New and deleted files wait in the nearest folder, at most `anchor`."""
    mark = os.urandom(6).hex()
    pairs = _steps(operations, mark, anchor)
    steps = [step for step, _ in pairs]
    journal = journals / f"{mark}.json"
    try:
        journals.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(journal, "xb", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                file.write(msgspec.json.encode(steps) + b"\n")
                _carry_out(pairs)
                journal = journal.rename(journal.with_suffix(".done"))
            except BaseException:
                _abandon(steps, journal)
                raise
            with contextlib.suppress(OSError):  # The edit stands; the next start clears up.
                _clear_away(steps, done=True)
                journal.unlink()
    except OSError as error:
        raise GatewayError(f"nothing was written: {error}") from None


def _abandon(steps: list[_Step], journal: Path) -> None:
    try:
        _undo(steps)
    except OSError as error:
        raise GatewayError(
            f"the edit failed and is only partly undone ({error}): mend that, and restart the gateway to undo the rest"
        ) from None
    _clear_away(steps, done=False)
    journal.unlink()


def recover(journals: Path) -> None:
    """Settle the transactions of processes that died."""
    for journal in journals.glob("*"):
        try:
            with open(journal, "rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                record = file.read()
                steps = msgspec.json.decode(record, type=list[_Step]) if record.endswith(b"\n") else []
                if steps and journal.suffix != ".done":
                    log.warning("undoing an edit of %s that was interrupted", os.fsdecode(steps[0].target))
                    _undo(steps)
                _clear_away(steps, done=journal.suffix == ".done")
                if record:  # An empty one may be a living writer's, not yet locked.
                    journal.unlink()
        except (BlockingIOError, FileNotFoundError):
            continue
        except (OSError, msgspec.DecodeError) as error:
            log.error("cannot settle the interrupted edit in %s: %s", journal, error)


def _steps(operations: Sequence[Operation], mark: str, anchor: Path) -> list[tuple[_Step, Operation | None]]:
    pairs: list[tuple[_Step, Operation | None]] = []
    moved = {each.path for each in operations if isinstance(each, Move)}
    made: set[Path] = set()

    def aside(near: Path, role: str) -> bytes:
        steady = (f for f in near.parents if f.is_dir() and not moved.intersection((f, *f.parents)))
        return os.fsencode(next(steady, anchor) / f".gateway-{mark}-{len(pairs)}.{role}")

    def make_parents(path: Path) -> None:
        for folder in reversed(path.parents):
            if folder not in made and (not folder.is_dir() or folder in moved):
                made.add(folder)
                pairs.append((_Step(os.fsencode(folder)), None))

    for each in operations:
        here = os.fsencode(each.path)
        if isinstance(each, Rewrite):
            linked = each.path.stat().st_nlink > 1
            step = _Step(here, aside(each.path, "new"), _digest(each.after), aside(each.path, "old"), linked)
        elif isinstance(each, Create):
            make_parents(each.path)
            step = _Step(here, aside(each.path, "new"), _digest(each.content))
        elif each.to is None:
            step = _Step(aside(each.path, "old"), here, deletes=True)
        else:
            make_parents(each.to)
            step = _Step(os.fsencode(each.to), here)
        pairs.append((step, each))
    return pairs


def _carry_out(pairs: list[tuple[_Step, Operation | None]]) -> None:
    for step, operation in pairs:
        if isinstance(operation, Rewrite):
            _stage(step.backup, operation.before, like=step.target)
            _stage(step.source, operation.after, like=step.target)
        elif isinstance(operation, Create):
            _stage(step.source, operation.content)
    for _, operation in pairs:
        if isinstance(operation, Rewrite) and _digest_of(operation.path) != _digest(operation.before):
            raise GatewayError(f"nothing was written: {operation.path} changed meanwhile; call again")
    for step, _ in pairs:
        if not step.source:
            os.makedirs(step.target, exist_ok=True)
        elif not step.backup and os.path.lexists(step.target) and not _differ_in_case(step.source, step.target):
            raise GatewayError(f"nothing was written: {os.fsdecode(step.target)} exists")
        else:
            _put(step.source, step)


def _differ_in_case(source: bytes, target: bytes) -> bool:
    """Whether the two are one file, on a file system that ignores letter case."""
    return source.lower() == target.lower() and os.path.samefile(source, target)


def _stage(path: bytes, content: bytes, like: bytes = b"") -> None:
    with open(path, "xb") as file:
        if like:
            status = os.stat(like)
            with contextlib.suppress(PermissionError):
                os.fchown(file.fileno(), status.st_uid, status.st_gid)
            shutil.copystat(like, path)  # The mode and extended attributes; the write below sets the time anew.
        file.write(content)
        file.flush()
        os.utime(file.fileno())
        os.fsync(file.fileno())


def _put(source: bytes, step: _Step) -> None:
    if step.in_place:
        with open(step.target, "r+b") as file:
            file.write(_read(source))
            file.truncate()
    else:
        os.rename(source, step.target)


def _undo(steps: list[_Step]) -> None:
    for step in reversed(steps):
        if not step.source:
            with contextlib.suppress(OSError):
                os.rmdir(step.target)
        elif not os.path.lexists(step.target) or (step.digest and not _is_ours(step)):
            continue
        elif step.backup:
            if os.path.exists(step.backup):
                _put(step.backup, step)
        elif not os.path.lexists(step.source):
            os.rename(step.target, step.source)


def _clear_away(steps: list[_Step], *, done: bool) -> None:
    for step in steps:
        for path in (step.digest and step.source, step.backup, step.target if step.deletes and done else b""):
            if path and os.path.isdir(path) and not os.path.islink(path):
                shutil.rmtree(path)
            elif path and os.path.lexists(path):
                os.unlink(path)


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _digest_of(path: Path) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _is_ours(step: _Step) -> bool:
    """Whether the target holds what we wrote; or, written in place, the first part of that over the old content."""
    if not os.path.isfile(step.target):
        return False
    if _digest(now := _read(step.target)) == step.digest:
        return True
    if not (step.in_place and os.path.exists(step.source) and os.path.exists(step.backup)):
        return False
    new, old = _read(step.source), _read(step.backup)
    written = next((at for at, (a, b) in enumerate(zip(now, new, strict=False)) if a != b), min(len(now), len(new)))
    return now != old and now[written:] == old[written:]


def _read(path: bytes) -> bytes:
    with open(path, "rb") as file:
        return file.read()
