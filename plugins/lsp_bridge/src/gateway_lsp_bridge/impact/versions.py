"""The content that files had at a baseline. What git does not hold is kept in a temporary file without a name."""

import hashlib
import os
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import BinaryIO, Final

import msgspec

from gateway.api import Workspace
from gateway_lsp_bridge.impact import git_changes
from gateway_lsp_bridge.impact.git_changes import Blob

LARGEST: Final = 32 << 20
"""The size of the largest file that we keep. No server is given a larger one."""
_PIECE: Final = 1 << 20


class Kept(msgspec.Struct, frozen=True):
    """A file's old content, which we hold."""

    id: str
    size: int
    offset: int
    length: int


class Stamp(msgspec.Struct, frozen=True):
    """A file's old content, which nobody holds. Without an `id`, we cannot even tell whether the file has changed."""

    id: str = ""


Version = Blob | Kept | Stamp | None
"""A file's content at a baseline; None if there was no such file."""


def is_available(version: Version) -> bool:
    return version is None or (not isinstance(version, Stamp) and bool(version.id) and version.size <= LARGEST)


def stamp(path: Path) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return Stamp(f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")


def read(path: Path) -> bytes | None:
    """A file's content; None unless it is a file that can be read and kept."""
    try:
        return path.read_bytes() if path.is_file() and path.stat().st_size <= LARGEST else None
    except OSError:
        return None


def is_same(version: Version, path: Path, unsaved: bytes | None) -> bool:
    """Whether a file, or its `unsaved` text, is still that version."""
    if version is None:
        return unsaved is None and not os.path.isfile(path)
    if isinstance(version, Stamp):
        return unsaved is None and version == stamp(path)
    data = read(path) if unsaved is None else unsaved
    return data is not None and _id(data, like=version.id) == version.id


def _id(data: bytes, like: str = "") -> str:
    """The id that git would give `data` as a blob, in a repository whose ids are `like` this one."""
    digest = hashlib.new("sha256" if len(like) == 64 else "sha1", b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


class Store:
    def __init__(self) -> None:
        self._descriptor, name = tempfile.mkstemp(prefix="gateway-")
        os.unlink(name)
        weakref.finalize(self, os.close, self._descriptor)
        self._end = 0

    def keep(self, data: bytes) -> Kept:
        packed, offset = zlib.compress(data, 1), self._end
        self._end += len(packed)
        if os.pwrite(self._descriptor, packed, offset) < len(packed):
            raise OSError("the temporary folder is full")
        return Kept(_id(data), len(data), offset, len(packed))

    def save(self, file: BinaryIO) -> None:
        """Append all contents to a file. It blocks."""
        for offset in range(0, self._end, _PIECE):
            file.write(os.pread(self._descriptor, _PIECE, offset))

    def load(self, file: BinaryIO) -> int:
        """Fill an empty store with what `save` wrote, and return its length. It blocks."""
        with open(self._descriptor, "wb", closefd=False) as own:
            shutil.copyfileobj(file, own)
            self._end = own.tell()
        return self._end

    def keep_files(self, paths: Iterable[Path], budget: float = float("inf")) -> dict[Path, Version]:
        """Keep the present versions of some files.

        Past a `budget` of bytes, only their stamps are kept. This blocks.
        """
        found: dict[Path, Version] = {}
        for path in paths:
            if (data := read(path) if budget > 0 else None) is None:
                found[path] = None if os.path.isdir(path) else stamp(path)
            else:
                found[path], budget = self.keep(data), budget - len(data)
        return found

    async def contents(self, workspace: Workspace, versions: Mapping[Path, Version]) -> dict[Path, bytes | None]:
        """The contents of those `versions` that are available."""
        blobs = [each for each in versions.values() if isinstance(each, Blob) and is_available(each)]
        from_git = await git_changes.contents(workspace, blobs)
        found: dict[Path, bytes | None] = {}
        for path, version in versions.items():
            if isinstance(version, Kept):
                found[path] = zlib.decompress(os.pread(self._descriptor, version.length, version.offset))
            elif is_available(version):
                found[path] = from_git[version] if isinstance(version, Blob) else None
        return found
