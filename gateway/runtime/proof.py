"""What the disk shows of an interrupted edit. Nothing here writes.

Steps are proved ours only if every file of the edit is exactly as those steps left it. Equal content is no proof, since
whoever finishes an edit by hand writes the same.
"""

import enum
import itertools
import operator
import os
from collections import defaultdict
from typing import Final

from gateway.runtime.journal import Journal, Step
from gateway.runtime.snapshots import FOLDER, Snapshot, content_of, digest_of, relocate, snapshot

_MOMENT_NS: Final = 1_000_000_000
"""How long after the writer's last sign of life its current step can still have changed a file."""


class Holds(enum.Enum):
    """Which content a file has now, whoever put it there."""

    NEW = enum.auto()
    OLD = enum.auto()
    OTHER = enum.auto()


def contents(steps: list[Step]) -> list[tuple[Step, Holds]]:
    """What the file of each step holds, wherever later steps have moved it. Steps that make folders are left out."""
    return _rewound(steps)[0]


def is_whole(steps: list[Step]) -> bool:
    """Whether the edit is complete: every file has the content that the steps give it."""
    return all(holds is Holds.NEW for _, holds in contents(steps))


def proved_steps(journal: Journal, steps: list[Step]) -> list[Step] | None:
    """The steps that we provably took.

    None if there is no proof, or if somebody has touched a file of `steps` since.
    """
    alive_ns, before = journal.touched_ns(), journal.before
    if journal.edit.format == 1:
        alive_ns = _end_of_staging(steps, alive_ns)
        before = _inferred_snapshot(steps, alive_ns + _MOMENT_NS)
    if before is None:
        return None
    replay, taken = _Replay(steps, before, alive_ns + _MOMENT_NS), []
    for number, step in enumerate(steps):
        if not replay.differences or (step.is_traceless and number > journal.announced):
            break
        if replay.take(step):
            taken.append(step)
    if replay.differences or any(step.backup and digest_of(step.backup) != step.old_digest for step in taken):
        return None
    # A later step of ours proves the one before it. The last may have been taken by hand, which only its time can show.
    if taken and taken[-1].is_traceless and os.lstat(taken[-1].target).st_ctime_ns > alive_ns + _MOMENT_NS:
        return None
    return taken


class _Replay:
    """Simulates steps on a snapshot, and keeps the paths at which the result differs from the disk."""

    def __init__(self, steps: list[Step], before: Snapshot, deadline_ns: int) -> None:
        places = {path for step in steps for path in step.places}
        self._before, self._deadline_ns = before, deadline_ns
        self._now = snapshot(places)
        self._expected = {path: identity for path, identity in before.items() if _is_under(path, places)}
        self._digests = {before.get(step.target): step.old_digest for step in steps if step.backup}
        self._digests |= {before.get(step.source): step.digest for step in steps if step.digest}
        self._written_in_place: dict[int, Step] = {}
        self._links: dict[int, list[bytes]] = defaultdict(list)
        for path, identity in self._now.items():
            self._links[identity.inode].append(path)
        self.differences = {path for path in {*self._now, *self._expected} if not self._agrees(path)}

    def take(self, step: Step) -> bool:
        """Simulate one step, and return whether it changes anything."""
        changed = [step.target]
        if not step.source:
            if step.target in self._expected:
                return False
            self._expected[step.target] = FOLDER
        elif step.in_place:
            self._written_in_place[inode := self._before[step.target].inode] = step
            changed = self._links[inode]
        elif step.digest:
            self._expected[step.target] = self._before[step.source]
        else:
            origins = relocate(self._expected, step.source, step.target)
            changed = [*origins, *origins.values()]
        self.differences.difference_update(changed)
        self.differences.update(path for path in changed if not self._agrees(path))
        return True

    def _agrees(self, path: bytes) -> bool:
        expected, now = self._expected.get(path), self._now.get(path)
        if expected is None or now is None:
            return expected is now
        if step := self._written_in_place.get(expected.inode):
            is_same_file = (now.inode, now.mode) == (expected.inode, expected.mode)
            return is_same_file and now.mtime_ns <= self._deadline_ns and _is_partly_copied(path, step)
        return now == expected and (expected not in self._digests or digest_of(path) == self._digests[expected])


def _is_under(path: bytes, places: set[bytes]) -> bool:
    while path and path not in places:
        path = path.rpartition(b"/")[0]
    return bool(path)


def _is_partly_copied(path: bytes, step: Step) -> bool:
    """Whether a file has some or all of the new content written over the old.

    After an interrupted undo it may be the other way round.
    """
    if not all(map(os.path.isfile, step.staged)):
        return False
    now, new, old = content_of(path), content_of(step.source), content_of(step.backup)
    for upper, lower in (new, old), (old, new):
        copied = sum(itertools.takewhile(bool, map(operator.eq, now, upper)))
        if now == upper or now[copied:] == lower[copied:]:
            return True
    return False


def _rewound(steps: list[Step]) -> tuple[list[tuple[Step, Holds]], Snapshot]:
    """What each step's file holds, and a snapshot of the disk with each step that looks taken put back."""
    state = snapshot({path for step in steps for path in (*step.places, *step.staged)})
    on_disk = {path: path for path in state}
    found = []
    for step in reversed(steps):
        if not step.source:
            if state.get(step.target) == FOLDER and not any(path.startswith(step.target + b"/") for path in state):
                del state[step.target]
            continue
        if step.digest:
            digest = digest_of(on_disk[step.target]) if step.target in state else None
            is_old = digest == step.old_digest or not step.old_digest
            holds = Holds.NEW if digest == step.digest else Holds.OLD if is_old else Holds.OTHER
            looks_taken = holds is Holds.NEW and not step.in_place
        else:
            looks_taken = step.source not in state and (step.deletes or step.target in state)
            holds = Holds.NEW if looks_taken else Holds.OLD if step.source in state else Holds.OTHER
        if looks_taken:
            on_disk |= {new: on_disk[old] for new, old in relocate(state, step.target, step.source).items()}
            if step.backup in state:
                state[step.target], on_disk[step.target] = state[step.backup], step.backup
        found.append((step, holds))
    return found[::-1], state


def _end_of_staging(steps: list[Step], begun_ns: int) -> int:
    """The time at which we staged the last file.

    We stage files in quick succession, so a time after a pause is somebody else's write.
    """
    staged = snapshot([path for step in steps for path in step.staged])
    end_ns = begun_ns
    for mtime_ns in sorted(identity.mtime_ns for identity in staged.values()):
        if end_ns < mtime_ns <= end_ns + _MOMENT_NS:
            end_ns = mtime_ns
    return end_ns


def _inferred_snapshot(steps: list[Step], deadline_ns: int) -> Snapshot | None:
    """The snapshot that a journal of format 1 lacks; None if a file is missing, or was written after the deadline."""
    before = _rewound(steps)[1]
    # A staged file that is still there was not renamed into place, whatever its target holds.
    before |= snapshot([path for step in steps for path in step.staged])
    needed = [path for step in steps for path in (*step.staged, *(step.places if step.backup else ()))]
    is_untouched = all(identity.mtime_ns <= deadline_ns for identity in before.values())
    return before if is_untouched and all(path in before for path in needed) else None
