"""What the files of a large tool folder offered in the last run, so that a first list need not wait for them all.

An entry stands in for a file only while that loads, and only while all the code that it imported is unchanged. It is
only ever listed: a call waits for the file itself.
"""

import contextlib
import hashlib
import json
import os
import time
from pathlib import Path
from typing import Final

import msgspec

from gateway.api import Host
from gateway_reloader.tool_origins import Offer

_KEPT_SECONDS: Final = 30 * 24 * 3600


class Entry(msgspec.Struct):
    digests: dict[str, str | None]
    """The digest of each file that was imported, and None for each that was sought in vain."""
    offers: list[Offer]


class LastRun:
    """The entries of one folder, by file name. `key` is whatever else decides what its files offer."""

    def __init__(self, host: Host, key: object) -> None:
        self._host, self._name = host, hashlib.sha256(ascii(key).encode()).hexdigest()[:24]

    @property
    def _path(self) -> Path:
        return self._host.state_folder() / self._name

    def read(self) -> dict[str, Entry]:
        try:
            return msgspec.convert(json.loads(self._path.read_bytes()), dict[str, Entry])
        except (OSError, ValueError, RecursionError):
            return {}

    def write(self, entries: dict[str, Entry]) -> None:
        """Replace the entries, and delete those of folders that are long out of use. A failure costs only time."""
        with contextlib.suppress(OSError, RecursionError):
            draft = (path := self._path).with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(msgspec.to_builtins(entries)))
            draft.replace(path)
            for other in path.parent.iterdir():
                if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    other.unlink()
