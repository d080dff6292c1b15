"""Settling the edits of processes that died.

An edit is undone whole, or not at all: once anybody has touched one of its files, the work has been carried on, and
undoing our part would break the project. Whatever is done is reported.
"""

import fcntl
import logging
import os
from pathlib import Path
from typing import BinaryIO, Final

import msgspec

from gateway.runtime import proof, reports, staging
from gateway.runtime.journal import Edit, Journal, Step
from gateway.runtime.proof import Holds
from gateway.runtime.reports import Reports

log = logging.getLogger(__name__)

_MAX_NAMES: Final = 5
_HEADINGS: Final = {Holds.NEW: "with the edit", Holds.OLD: "without it", Holds.OTHER: "changed otherwise"}


class Outcome(msgspec.Struct):
    """What became of an unfinished edit."""

    text: str
    keep: set[bytes] = set()
    """The files that must not be cleared away, since there may be no other copy. `text` names them."""


def recover(journals: Path) -> Reports:
    """Settle the edits of processes that died. Returns all untold reports, which lie in a folder beside `journals`."""
    folder = journals.with_name("reports")
    for path in journals.glob("*"):
        try:
            with open(path, "rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # An empty journal may belong to a living writer that has not locked it yet. One that is gone has just
                # been settled.
                if path.stat().st_size:
                    _settle(file, path, folder)
                    path.unlink()
        except (OSError, msgspec.DecodeError) as error:
            if not isinstance(error, BlockingIOError) and path.exists():
                log.error("cannot settle the interrupted edit in %s: %s", path, error)
    return Reports(folder)


def _settle(file: BinaryIO, path: Path, folder: Path) -> None:
    if (journal := Journal.read(file)) is None:
        return
    root = journal.edit.root

    def report(text: str) -> None:
        sentence = _one_line(f"the gateway stopped during an edit in {os.fsdecode(root)}; {text}")
        log.warning("%s", sentence)
        reports.store(folder, path.stem, root, sentence)

    try:
        outcome = _stands(journal.edit) if path.suffix == ".done" else _resolve(journal)
    except OSError as error:
        report(f"it may be half written, and cannot be undone ({error}): mend that, and restart the gateway")
        raise
    report(outcome.text)
    staging.clear(journal.edit, outcome.keep)


def _resolve(journal: Journal) -> Outcome:
    edit = journal.edit
    if (proof.is_whole(edit.steps) and not edit.on_trial) or not (taken := proof.proved_steps(journal, edit.steps)):
        return left_alone(journal)
    staging.undo(journal, taken)
    if not (restored := [step for step in taken if step.source]):
        return left_alone(journal)
    return Outcome(f"the part that was written has been undone, in {_listed(edit, restored)}")


def left_alone(journal: Journal) -> Outcome:
    """The outcome if nothing is undone.

    It says which files hold the edit, and where the files that it removed are kept.
    """
    edit = journal.edit
    contents = proof.contents(edit.steps)
    groups = {kind: steps for kind in Holds if (steps := [step for step, holds in contents if holds is kind])}
    if set(groups) == {Holds.NEW}:
        text = _stands(edit).text + ("; it has not passed its check" if edit.on_trial else "")
    elif set(groups) == {Holds.OLD}:
        text = "no file holds any of it"
    else:
        lists = "; ".join(f"{_HEADINGS[kind]}: {_listed(edit, steps)}" for kind, steps in groups.items())
        text = f"nothing was undone, as its files seem to have been touched since; {lists}"
    kept = {step.target: step for step in edit.steps if step.deletes}
    begun_in_place = {step.backup for step in edit.steps[: journal.announced + 1] if step.in_place}
    # A file that was being rewritten in place may be half written, so its backup is kept.
    kept |= {step.backup: step for step in groups.get(Holds.OTHER, ()) if step.backup in begun_in_place}
    kept = {path: step for path, step in kept.items() if os.path.lexists(path)}
    for path, step in kept.items():  # This list is never shortened, since nothing else tells which kept file is which.
        text += f"; the old {_relative(edit, step.places[0])} is kept as {_relative(edit, path)}"
    return Outcome(text, set(kept))


def _stands(edit: Edit) -> Outcome:
    return Outcome(f"it is complete and stands, in {_listed(edit, [step for step in edit.steps if step.source])}")


def _listed(edit: Edit, steps: list[Step]) -> str:
    names = [_name(edit, step) for step in steps[:_MAX_NAMES]]
    return ", ".join(names) + (f" and {len(steps) - len(names)} more" if len(steps) > len(names) else "")


def _name(edit: Edit, step: Step) -> str:
    if step.deletes:
        return f"{_relative(edit, step.source)} (deletion)"
    return " -> ".join(_relative(edit, path) for path in step.places)


def _relative(edit: Edit, path: bytes) -> str:
    return os.fsdecode(os.path.relpath(path, os.path.realpath(edit.root)))


def _one_line(text: str) -> str:
    """The text as one valid line. A file's name may hold a line break, or bytes that are not text."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
