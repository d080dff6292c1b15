"""Changing many files as one: all is staged and checked first, and a failure is undone.

A journal names every step before the first is taken, so that `recovery` can settle the edit after a crash.
"""

import contextlib
import fcntl
import functools
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import msgspec

from gateway.protocol.errors import GatewayError
from gateway.runtime import proof, recovery, staging
from gateway.runtime.files import encoded
from gateway.runtime.journal import Edit, Journal, Step
from gateway.runtime.snapshots import digest, digest_of, snapshot


class Rewrite(msgspec.Struct):
    """A change of one file's text.

    The texts are encoded a piece at a time, so a large file is never held as bytes too.
    """

    path: Path
    before: str
    after: str
    encoding: str = "utf-8"


class Create(msgspec.Struct):
    path: Path
    content: str


class Move(msgspec.Struct):
    path: Path
    to: Path | None
    """The new path; None deletes the file."""


Operation = Rewrite | Create | Move


class NotTakenBack(GatewayError):
    """An edit failed its trial, but could not be undone."""


@contextlib.contextmanager
def written(operations: Sequence[Operation], journals: Path, *, anchor: Path, on_trial: bool = False) -> Iterator[None]:
    """Carry out all operations, in order, or none. `anchor` is the root of their project.

    They are taken back if the block raises; and if they are `on_trial`, also after a crash within it.
    """
    mark = os.urandom(6).hex()
    path = journals / f"{mark}.json"
    begun: list[Step] = []
    with contextlib.ExitStack() as stack:
        with _nothing_written():
            pairs = _steps(_by_real_paths(operations), mark, anchor)
            steps = [step for step, _ in pairs]
            aside = [each for step in steps for each in ([step.target] if step.deletes else step.staged)]
            edit = Edit(2, os.fsencode(anchor), steps, sorted(set(map(os.path.dirname, aside))), on_trial)
            journals.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = stack.enter_context(open(path, "xb", buffering=0))
            fcntl.flock(file, fcntl.LOCK_EX)
            journal = Journal(file, edit)
            with _abandoned_on_failure(journal, begun, path):
                _prepare(journal, pairs)
                _carry_out(journal, begun)
        try:
            yield
        except BaseException as cause:
            if (obstacle := _take_back(journal, path)) and isinstance(cause, GatewayError):
                why = str(cause).removeprefix("nothing was written: ")
                raise NotTakenBack(f"it was refused, but could not be taken back ({obstacle}): {why}") from None
            raise
        with _nothing_written(), _abandoned_on_failure(journal, begun, path):
            path = path.rename(path.with_suffix(".done"))
        _clear(edit, path)


@contextlib.contextmanager
def _nothing_written() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GatewayError(f"nothing was written: {error}") from None


def _by_real_paths(operations: Sequence[Operation]) -> list[Operation]:
    """The operations with linked folders resolved, so that each file has one path. A link that moves stays as it is."""
    moved = {each.path for each in operations if isinstance(each, Move)}

    @functools.cache
    def real_folder(folder: Path) -> Path:
        if folder == folder.parent:
            return folder
        return folder.resolve() if folder not in moved and folder.is_symlink() else real(folder)

    def real(path: Path) -> Path:
        parent = path.parent
        return path if real_folder(parent) == parent else real_folder(parent) / path.name

    return [
        Move(real(each.path), each.to and real(each.to))
        if isinstance(each, Move)
        else msgspec.structs.replace(each, path=real(each.path))
        for each in operations
    ]


def _steps(operations: Sequence[Operation], mark: str, anchor: Path) -> list[tuple[Step, Operation | None]]:
    pairs: list[tuple[Step, Operation | None]] = []
    moved = {each.path for each in operations if isinstance(each, Move)}
    made: set[Path] = set()

    @functools.cache
    def staging_folder(near: Path) -> Path:
        """The folder in which to stage a file.

        It lies in the nearest folder that the edit does not move, and so on the same file system.
        """
        steady = (f for f in (near, *near.parents) if f.is_dir() and not moved.intersection((f, *f.parents)))
        return next(steady, anchor) / f".gateway-{mark}"

    def aside(path: Path, role: str) -> bytes:
        return os.fsencode(f"{staging_folder(path.parent)}/{len(pairs)}.{role}")

    def make_parents(path: Path) -> None:
        for folder in reversed(path.parents):
            if folder not in made and (not folder.is_dir() or folder in moved):
                made.add(folder)
                pairs.append((Step(os.fsencode(folder)), None))

    for each in operations:
        here = os.fsencode(each.path)
        if isinstance(each, Rewrite):
            new, old, linked = aside(each.path, "new"), aside(each.path, "old"), each.path.stat().st_nlink > 1
            step = Step(
                here,
                new,
                digest(each.after, each.encoding),
                old,
                in_place=linked,
                old_digest=digest(each.before, each.encoding),
            )
        elif isinstance(each, Create):
            make_parents(each.path)
            step = Step(here, aside(each.path, "new"), digest(each.content))
        elif each.to is None:
            step = Step(aside(each.path, "old"), here, deletes=True)
        else:
            make_parents(each.to)
            step = Step(os.fsencode(each.to), here)
        pairs.append((step, each))
    return pairs


def _prepare(journal: Journal, pairs: list[tuple[Step, Operation | None]]) -> None:
    journal.begin()
    for folder in journal.edit.staging:
        staging.make_folder(folder)
    for step, operation in pairs:
        if isinstance(operation, Rewrite):
            staging.back_up(step, encoded(operation.before, operation.encoding))
            staging.stage(step.source, encoded(operation.after, operation.encoding), like=step.target)
        elif isinstance(operation, Create):
            staging.stage(step.source, encoded(operation.content))
    journal.record(snapshot({path for step, _ in pairs for path in (step.source, step.target) if path}))
    for step, _ in pairs:
        if step.backup and digest_of(step.target) != step.old_digest:
            raise GatewayError(f"nothing was written: {os.fsdecode(step.target)} changed meanwhile; call again")


def _carry_out(journal: Journal, begun: list[Step]) -> None:
    for number, step in enumerate(journal.edit.steps):
        if step.source and not step.backup and _is_in_the_way(step):
            raise GatewayError(f"nothing was written: {os.fsdecode(step.target)} exists")
        if step.is_traceless:
            journal.announce(number)
        begun.append(step)
        if step.source:
            staging.put(step.source, step)
        else:
            os.makedirs(step.target, exist_ok=True)


def _is_in_the_way(step: Step) -> bool:
    """Whether the target exists, and is not the source itself on a file system that ignores letter case."""
    return os.path.lexists(step.target) and not (
        step.source.lower() == step.target.lower() and os.path.samefile(step.source, step.target)
    )


@contextlib.contextmanager
def _abandoned_on_failure(journal: Journal, begun: list[Step], path: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        _abandon(journal, begun, path)
        raise


def _abandon(journal: Journal, begun: list[Step], path: Path) -> None:
    """Undo a failed edit. Only the files of the `begun` steps count: a change to another may be why it failed."""
    try:
        journal.touch()
        taken = proof.proved_steps(journal, begun) if begun else []
        left = recovery.left_alone(journal) if taken is None else None
        staging.undo(journal, taken or [])
    except OSError as error:
        raise GatewayError(
            f"the edit failed and is only partly undone ({error}): mend that, and restart the gateway to undo the rest"
        ) from None
    _clear(journal.edit, path, left.keep if left else ())
    if left:
        raise GatewayError(f"the edit failed part of the way; {left.text}")


def _take_back(journal: Journal, path: Path) -> str:
    """Undo a whole edit, unless that would lose what somebody has written since. Returns the reason if it did not."""
    steps = journal.edit.steps
    try:
        if not proof.is_whole(steps):
            left = recovery.left_alone(journal)
            _clear(journal.edit, path, left.keep)
            return left.text
        staging.undo(journal, steps)
    except OSError as error:
        return f"{error}: mend that, and restart the gateway to undo the rest"
    _clear(journal.edit, path)
    return ""


def _clear(edit: Edit, path: Path, keep: Collection[bytes] = ()) -> None:
    with contextlib.suppress(OSError):  # The next start clears up.
        staging.clear(edit, keep)
        path.unlink()
