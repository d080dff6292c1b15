"""Finding files by content. A search is done once, and from then on only the files that changed are read again."""

import functools
import os
import re
from collections.abc import Callable, Collection, Hashable, Iterable
from operator import attrgetter
from pathlib import Path
from typing import Any, Final, TypeVar

import msgspec
import trio

from gateway.runtime.files import UnreadableFile, read_bytes
from gateway.runtime.tree import Changes, Tree

T = TypeVar("T")

_KEPT: Final = 128
_MAX_UNREAD: Final = 10_000
_INLINE_FILES: Final = 16
_SNIFFED: Final = 8000  # The bytes at a file's start that show whether it is binary. Git looks at as many.


class _Search(msgspec.Struct):
    ignored: bool
    text_only: bool
    found: dict[Path, Any] | None = None
    unread: set[Path] = set()
    lock: trio.Lock = msgspec.field(default_factory=trio.Lock)


class Searches:
    """The recent searches of one tree.

    The owner must pass the tree's changes to `note`. `name_of` gives the name that is tested for a file, which for a
    script has its language's extension.
    """

    def __init__(self, tree: Tree, name_of: Callable[[Path], str] = attrgetter("name")) -> None:
        self._tree, self._name_of = tree, name_of
        self.unreadable: dict[Path, str] = {}
        """The project's files that a search had to pass over, with the reason."""
        self._binary: set[str] = set()
        self._searches: dict[Hashable, _Search] = {}
        tree._listen_to_verdicts(lambda paths: self._read_again([*map(Path, paths)]) if self._searches else None)

    def note(self, changes: Changes) -> None:
        self._read_again(changes)

    def _read_again(self, paths: Collection[Path]) -> None:
        for path in paths if self._binary or self.unreadable else ():
            self._binary.discard(str(path))
            self.unreadable.pop(path, None)
        for key, search in list(self._searches.items()):
            search.unread.update(paths)
            if len(search.unread) > _MAX_UNREAD:
                del self._searches[key]

    async def find(
        self,
        key: Hashable,
        named: Callable[[str], object],
        extract: Callable[[bytes], T],
        *,
        ignored: bool = False,
        text_only: bool = False,
    ) -> dict[Path, T]:
        """What `extract` finds, where it finds anything, in the files that pass `named` and are `ignored` or not.

        `key` stands for the other arguments. With `text_only`, a binary file is read only once for all searches.
        """
        search = self._searches[key] = self._searches.pop(key) if key in self._searches else _Search(ignored, text_only)
        if len(self._searches) > _KEPT:
            del self._searches[next(iter(self._searches))]
        if search.found is None or search.unread:
            async with search.lock:
                await self._update(search, named, extract)
        return dict(search.found or {})

    async def paths(self, named: Callable[[str], object]) -> list[str]:
        """The files that pass `named`, ignored ones among them."""
        found = await self._tree.paths(lambda name: "." not in name or named(name))
        return [path for path in found if "." in os.path.basename(path) or named(self._name_of(Path(path)))]

    async def _update(self, search: _Search, named: Callable[[str], object], extract: Callable[[bytes], T]) -> None:
        found, search.found = search.found, None  # If this is cancelled, the next search starts afresh.
        unread, search.unread = search.unread, set()
        paths = await self.paths(named) if found is None else [str(it) for it in unread if named(self._name_of(it))]
        if len(paths) > _INLINE_FILES:
            hits = await trio.to_thread.run_sync(self._read, paths, extract, search, abandon_on_cancel=True)
        else:
            hits = self._read(paths, extract, search)
        search.found = {path: value for path, value in (found or {}).items() if path not in unread} | hits

    def _read(self, paths: Iterable[str], extract: Callable[[bytes], T], search: _Search) -> dict[Path, T]:
        hits, ignored = {}, search.ignored
        for path in paths:
            # Few are ignored and few match: the rarer test comes first.
            if ignored and not (self._tree.ignores(path) and self._tree.watches(path)):
                continue
            if search.text_only and path in self._binary:
                continue
            try:
                data = read_bytes(path)[0]
            except UnreadableFile as error:
                if os.path.isfile(path) and not self._tree.ignores(path):
                    self.unreadable[Path(path)] = str(error)
                continue
            if search.text_only and b"\0" in data[:_SNIFFED]:
                self._binary.add(path)
            elif (value := extract(data)) and (ignored or not self._tree.ignores(path)):
                hits[Path(path)] = value
        return hits


@functools.lru_cache(_KEPT)
def has_word(word: str) -> Callable[[bytes], bool]:
    """A test for a whole word."""
    needle = word.encode()
    whole = re.compile(rb"%b(?<!\w%b)(?!\w)" % (re.escape(needle), re.escape(needle)))
    return lambda data: needle in data and whole.search(data) is not None


def is_not_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return True
    return False
