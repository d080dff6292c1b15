"""Editors' texts, kept apart from the disk's and from any server's.

LSP has no flag for it, so a buffer is unsaved when it differs from what it was when it last agreed with the disk.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Final

import msgspec

from gateway.protocol.errors import GatewayError
from gateway.protocol.positions import Text
from gateway.runtime import files

_WRITES_KEPT: Final = 8


class _Buffer(msgspec.Struct):
    text: Text
    saved: str | None = None
    disk_stamp: int | None = files.UNSURE
    disk: str | None = None
    missed: list[int] = []
    """Hashes of the texts that the disk has had since the buffer was saved. A reload may bring any of them."""


class Buffers:
    """The buffers of all editors. An unsaved one wins over the disk; among several, the last typed in."""

    def __init__(self) -> None:
        self._buffers: dict[Path, dict[object, _Buffer]] = {}
        self._listeners: list[Callable[[object], None]] = []

    @contextlib.contextmanager
    def listen(self, listener: Callable[[object], None]) -> Iterator[None]:
        """Call `listener` with each editor that opens, changes or closes a document."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def update(self, editor: object, path: Path, text: Text) -> None:
        """The editor has opened or changed a document."""
        buffers = self._buffers.setdefault(path, {})
        buffer = buffers[editor] = buffers.pop(editor, _Buffer(text))
        buffer.text = text
        _compare_with_disk(path, buffer)
        self._tell(editor)

    def saved(self, editor: object, path: Path, text: str) -> None:
        if buffer := self._buffers.get(path, {}).get(editor):
            _compare_with_disk(path, buffer)
            if buffer.disk is not None:  # For a file that is not UTF-8, the editor's text is the only one.
                buffer.saved, buffer.missed = text, []

    def written(self, paths: Iterable[Path]) -> None:
        """Files have changed on disk."""
        for path in paths:
            for buffer in self._buffers.get(path, {}).values():
                _compare_with_disk(path, buffer)

    def close(self, editor: object, path: Path) -> None:
        if (buffers := self._buffers.get(path, {})).pop(editor, None) and not buffers:
            del self._buffers[path]
        self._tell(editor)

    def _tell(self, editor: object) -> None:
        for listener in self._listeners:
            listener(editor)

    def unsaved(self, path: Path) -> Text | None:
        if not self._buffers:
            return None
        for buffer in reversed(self._buffers.get(path, {}).values()):
            if buffer.text.string != buffer.saved:
                _compare_with_disk(path, buffer)  # An editor sends no didSave unless the server asked for it.
                if buffer.text.string != buffer.saved:
                    return buffer.text
        return None

    def unsaved_paths(self) -> list[Path]:
        return list(filter(self.unsaved, self._buffers))


def _compare_with_disk(path: Path, buffer: _Buffer) -> None:
    """Note a buffer as saved if it is the disk's text: exactly, or as editors adapt a text that they have just read."""
    text = buffer.text.string
    if not files.unchanged(path, buffer.disk_stamp):
        before, was_missing = buffer.disk, buffer.disk_stamp is None
        buffer.disk, buffer.disk_stamp = None, files.stamp(path)
        with contextlib.suppress(GatewayError):
            buffer.disk = files.read_source(path).text.string
        if buffer.disk != before and buffer.disk is not None:
            buffer.missed = [*buffer.missed, hash(_loosely(buffer.disk))][-_WRITES_KEPT:]
            if same_lines(buffer.disk, text):
                buffer.saved, buffer.missed = text, []
            elif was_missing and buffer.saved is None and not _loosely(text):  # Opened before there was a file.
                buffer.saved = text
    if text == buffer.disk:
        buffer.saved, buffer.missed = text, []
    elif buffer.missed and (reloaded := hash(_loosely(text))) in buffer.missed:
        while reloaded in buffer.missed:
            del buffer.missed[0]
        buffer.saved = text


def same_lines(one: str, other: str) -> bool:
    """Whether a position means the same in both. Editors adapt line endings, and some add a final one."""
    return one == other or _loosely(one) == _loosely(other)


def _loosely(string: str) -> str:
    return string.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n")
