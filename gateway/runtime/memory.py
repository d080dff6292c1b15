"""Giving the memory of a large text back to the system once it is freed."""

import contextlib
import ctypes
from typing import Final

_M_TRIM_THRESHOLD: Final = -1
_M_MMAP_THRESHOLD: Final = -3
_LARGE: Final = 8 << 20


def map_large_blocks() -> None:
    """Have glibc map each large block by itself.

    Left alone, it moves such blocks to the heap once it has freed one. There the next version of a file never quite
    fits the hole that the last has left, and the holes are not given back.
    """
    with contextlib.suppress(AttributeError):  # Other C libraries lack this function, and do not need it.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGE)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE)
