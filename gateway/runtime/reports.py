"""What recovery did, stored until some process has told it to a client of that project."""

import contextlib
import logging
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from gateway.runtime import files

log = logging.getLogger(__name__)


class _Report(msgspec.Struct):
    root: bytes
    sentence: str


def store(folder: Path, name: str, root: bytes, sentence: str) -> None:
    """Keep a sentence about the edit `name`, in place of an earlier one."""
    folder.mkdir(mode=0o700, exist_ok=True)
    draft = folder / f"{name}.draft"
    draft.write_bytes(msgspec.json.encode(_Report(root, sentence)))
    draft.replace(folder / f"{name}.json")


class Reports:
    """The reports that no client had been told when this object was made."""

    def __init__(self, folder: Path) -> None:
        self._untold: dict[Path, tuple[Path, str]] = {}
        for path in sorted(folder.glob("*.json")):
            try:
                with contextlib.suppress(FileNotFoundError):
                    report = msgspec.json.decode(path.read_bytes(), type=_Report)
                    self._untold[path] = Path(os.fsdecode(report.root)), report.sentence
            except (OSError, msgspec.DecodeError) as error:
                log.error("cannot read the report %s: %s", path, error)

    def take(self, roots: Sequence[Path]) -> list[str]:
        """The reports on edits in, above or under `roots`.

        Each is returned only once. If there is none, this does no I/O.
        """
        sentences = []
        for path, (edited, sentence) in list(self._untold.items()):
            if any(files.inside(edited, root) or files.inside(root, edited) for root in roots):
                del self._untold[path]
                try:
                    path.unlink()
                except FileNotFoundError:  # Another process has told it.
                    continue
                except OSError as error:
                    log.error("cannot remove the report %s, so it will be told again: %s", path, error)
                sentences.append(sentence)
        return sentences
