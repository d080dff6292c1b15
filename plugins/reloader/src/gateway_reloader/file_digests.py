"""Whether given files still hold what they held, wherever they lie. It asks the disk, so it needs no watcher."""

import hashlib
import os
import stat
import time
from collections.abc import Mapping
from typing import Final

# File times move in ticks, of up to two seconds: the stamp of a younger file may survive another write.
_TICK_NS: Final = 2_000_000_000

Stamp = tuple[int, int, int, int]


def stamp_of(path: str) -> Stamp | None:
    """What changes when a file is written; None unless the path is a regular file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (
        (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if stat.S_ISREG(status.st_mode)
        else None
    )


def digest_of(path: str) -> str | None:
    try:
        with open(path, "rb") as file:
            return hashlib.sha1(file.read(), usedforsecurity=False).hexdigest()
    except OSError:
        return None


class Sources:
    """The files that some running code was read from."""

    def __init__(self, digests: Mapping[str, str | None] = {}) -> None:
        self.digests = dict(digests)
        self._vouching: dict[str, Stamp] = {}
        self._torn = False

    def add(self, path: str, digest: str | None) -> None:
        self._torn |= self.digests.setdefault(path, digest) != digest

    def differs(self, path: str) -> bool:
        now, stamp = time.time_ns(), stamp_of(path)
        if stamp is not None and self._vouching.get(path) == stamp:
            return False
        if (stamp and digest_of(path)) != self.digests[path]:
            return True
        if stamp and abs(now - stamp[3]) > _TICK_NS:
            self._vouching[path] = stamp
        return False

    def outdated(self) -> bool:
        return self._torn or any(map(self.differs, self.digests))
