"""Reading source files, and telling by `stat` whether one may have changed."""

import codecs
import contextlib
import operator
import os
import stat
import time
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

import msgspec

from gateway.protocol.errors import GatewayError
from gateway.protocol.positions import Text

MAX_FILE: Final = 32 << 20
_PIECE: Final = 1 << 16

# File times move in ticks, so a second write within a tick can leave the stamp as it was.
_TICK_NS: Final = 50_000_000
_COARSE_TICK_NS: Final = 2_000_000_000
UNSURE: Final = -1
_identity: Final = operator.attrgetter("st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")
_texts: Final = weakref.WeakValueDictionary[Path, Text]()


class UnreadableFile(GatewayError):
    """A file is missing, too large, binary or not UTF-8."""


def stamp_of(status: os.stat_result) -> int:
    """A file's stamp: a number that changes when the file does.

    A file that was written a moment ago gets `UNSURE`, which matches no later stamp.
    """
    tick = _TICK_NS if status.st_ctime_ns % 1_000_000_000 else _COARSE_TICK_NS
    if abs(time.time_ns() - status.st_ctime_ns) < tick:
        return UNSURE
    return abs(hash(_identity(status)))


def stamp(path: Path | str) -> int | None:
    """The stamp of the file at a path; None if there is no such file."""
    try:
        return stamp_of(os.stat(path))
    except OSError:
        return None


def unchanged(path: Path | str, known: int | None) -> bool:
    if known is None:
        return not os.access(path, os.F_OK)
    try:
        return known == abs(hash(_identity(os.stat(path))))
    except OSError:
        return False


class Source(msgspec.Struct, frozen=True):
    """A file as it was read. The text is without the BOM."""

    text: Text
    bom: bool
    stamp: int


def read_bytes(path: Path | str) -> tuple[bytes, int]:
    """The content of a regular file, and its stamp from before the read."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableFile(f"{path} is not a file: name a source file")
        if status.st_size > MAX_FILE:
            raise UnreadableFile(f"{path} is over the limit of {MAX_FILE >> 20} MiB for a source file")
        before = stamp_of(status)
        with open(path, "rb", buffering=0) as file:
            return file.read(), before
    except FileNotFoundError:
        raise UnreadableFile(f"ENOENT: no such file or directory, open '{path}'; check the path") from None
    except (OSError, ValueError) as error:
        raise UnreadableFile(f"cannot read {path}: {error}") from None


def first_line(path: Path) -> str:
    """The start of a file's first line; empty unless the path is a file that can be read."""
    with contextlib.suppress(OSError, ValueError):
        if path.is_file():
            with open(path, "rb") as file:
                return file.readline(256).decode("utf-8-sig", "replace")
    return ""


def read_source(path: Path) -> Source:
    if source := _held_already(path):
        return source
    data, before = read_bytes(path)
    if b"\0" in data:
        raise UnreadableFile(f"{path} is binary, or text that is not UTF-8: name a source file in UTF-8")
    try:
        return _source(path, data, before, "strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UnreadableFile(f"{path} is not UTF-8 (see line {line}): convert it, for example with iconv") from None


def _source(path: Path, data: bytes, stamp: int, errors: str) -> Source:
    """Decode a file. All readers of one text get the same object, so it is split, outlined and held in memory once."""
    string = data.decode("utf-8-sig", errors)
    if (text := _texts.get(path)) is None or text.string != string:
        text = _texts[path] = Text(string)
    return Source(text, data.startswith(codecs.BOM_UTF8), stamp)


def _held_already(path: Path) -> Source | None:
    """The source of a long file, if its text is already in memory.

    The file is compared with that text a piece at a time, which spares two more copies of it.
    """
    if (text := _texts.get(path)) is None or len(text.string) <= _PIECE or "\0" in text.string or not path.is_file():
        return None
    with contextlib.suppress(OSError), open(path, "rb") as file:
        before, bom = stamp_of(os.fstat(file.fileno())), file.peek(3).startswith(codecs.BOM_UTF8)
        pieces = encoded(text.string, "utf-8-sig" if bom else "utf-8")
        if all(file.read(len(piece)) == piece for piece in pieces) and not file.read(1):
            return Source(text, bom, before)
    return None


def encoded(text: str, encoding: str = "utf-8") -> Iterator[bytes]:
    """The bytes of a text, a piece at a time."""
    return codecs.iterencode((text[at : at + _PIECE] for at in range(0, len(text), _PIECE)), encoding)


def expect(path: Path, text: Text) -> None:
    """Register a text that is about to be written, so that later readers of the file share this object."""
    _texts[path] = text


def inside(path: Path, folder: Path) -> bool:
    """Whether a path is a folder or lies under it. Many times faster than `Path.is_relative_to`."""
    return f"{path}/".startswith(f"{str(folder).rstrip('/')}/")


class RecentSources:
    """Files read lately, to quote lines from. Each use checks the stamp, so none is stale."""

    _MAX_CHARACTERS: Final = 2 << 20

    def __init__(self) -> None:
        self._sources: dict[str, Source] = {}
        self._size = 0

    def read(self, path: Path) -> Source:
        """A file's source, for showing and never for editing. Bytes that are not UTF-8 become U+FFFD."""
        if (source := self._sources.get(name := str(path))) and unchanged(name, source.stamp):
            return source
        self.forget([name])
        source = _held_already(path) or _source(path, *read_bytes(name), "replace")
        while self._size > self._MAX_CHARACTERS:
            self.forget([next(iter(self._sources))])
        self._sources[name] = source
        self._size += len(source.text.string)
        return source

    def forget(self, paths: Iterable[Path | str]) -> None:
        for path in paths:
            if source := self._sources.pop(str(path), None):
                self._size -= len(source.text.string)
