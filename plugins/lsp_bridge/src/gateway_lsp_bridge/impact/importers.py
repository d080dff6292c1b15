"""A table from keys to the files that seek them, at eight bytes an entry, since a large project has very many."""

import bisect
from array import array
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Final

_BUCKETS: Final = 256
_FILE_BITS: Final = 24
_KEY_MASK: Final = (1 << 40) - 1


class Importers:
    """The files that seek each key. Only a hash of a key is held: a collision gives a file too many, which is safe."""

    def __init__(self) -> None:
        self._buckets = [array("Q") for _ in range(_BUCKETS)]
        """Each bucket is sorted. An entry is a key's hash, followed by the number of a file."""
        self._files: list[Path] = []

    def add(self, path: Path, keys: Iterable[Hashable]) -> None:
        self._files.append(path)
        for key in keys:
            bucket, start = self._place(key)
            bisect.insort(bucket, start + len(self._files) - 1)

    def remove(self, path: Path, keys: Iterable[Hashable]) -> None:
        for key in keys:
            bucket, span = self._span(key)
            for at in reversed(span):
                if self._file(bucket[at]) == path:
                    del bucket[at]
                    break

    def of(self, key: Hashable) -> list[Path]:
        bucket, span = self._span(key)
        return [self._file(bucket[at]) for at in span]

    def _place(self, key: Hashable) -> tuple["array[int]", int]:
        code = hash(key)
        return self._buckets[code % _BUCKETS], (code // _BUCKETS & _KEY_MASK) << _FILE_BITS

    def _span(self, key: Hashable) -> tuple["array[int]", range]:
        bucket, start = self._place(key)
        return bucket, range(bisect.bisect_left(bucket, start), bisect.bisect_left(bucket, start + (1 << _FILE_BITS)))

    def _file(self, entry: int) -> Path:
        return self._files[entry & ((1 << _FILE_BITS) - 1)]
