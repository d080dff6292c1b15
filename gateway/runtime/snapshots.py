"""What lies at some paths and under them, exactly enough to tell later whether anybody has touched it."""

import contextlib
import hashlib
import os
import stat
from collections import Counter
from collections.abc import Collection
from typing import Final

import msgspec

from gateway.runtime.files import encoded


class Identity(msgspec.Struct, frozen=True, array_like=True):
    """One state of one file. A rename keeps it; a write does not, even of the same content."""

    inode: int
    mtime_ns: int
    size: int
    mode: int


FOLDER: Final = Identity(0, 0, 0, stat.S_IFDIR)
"""The identity of every folder. A change to a folder shows in the identities of its entries."""

Snapshot = dict[bytes, Identity]


def snapshot(paths: Collection[bytes]) -> Snapshot:
    """The identities of those of `paths` that exist, and of all under them. Symlinks are not followed."""
    found: Snapshot = {}
    spellings = Counter(path.lower() for path in paths)
    pending = [path for path in paths if spellings[path.lower()] == 1 or _is_spelled_so(path)]
    while pending:
        if (path := pending.pop()) in found:
            continue
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                found[path] = FOLDER
                pending += (path + b"/" + name for name in os.listdir(path))
            else:
                found[path] = Identity(status.st_ino, status.st_mtime_ns, status.st_size, status.st_mode)
    return found


def _is_spelled_so(path: bytes) -> bool:
    """Whether a path exists in this letter case, which some file systems ignore."""
    folder, name = os.path.split(path)
    return os.path.lexists(path) and name in os.listdir(folder)


def relocate(state: Snapshot, source: bytes, target: bytes) -> dict[bytes, bytes]:
    """Apply a rename to a snapshot. Returns the old path for each new one."""
    if source not in state:
        return {}
    under = [path for path in state if path.startswith(source + b"/")] if state[source] == FOLDER else []
    origins = {target + path[len(source) :]: path for path in (source, *under)}
    state.update({new: state.pop(old) for new, old in origins.items()})
    return origins


def digest(text: str, encoding: str = "utf-8") -> bytes:
    """What `digest_of` gives for a file with this text."""
    state = hashlib.sha256()
    for piece in encoded(text, encoding):
        state.update(piece)
    return state.digest()


def digest_of(path: bytes) -> bytes | None:
    """The digest of a file's content; None if no file is there."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def content_of(path: bytes) -> bytes:
    with open(path, "rb") as file:
        return file.read()
