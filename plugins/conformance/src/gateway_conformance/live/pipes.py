"""Pipes to a peer whose bytes are taken as they come, frames or not."""

import contextlib
import os
import select
from collections.abc import Iterator
from typing import Final

_MOST_LEFT: Final = 256
"""Reads of what is left in a pipe, so that a writer who never stops cannot hold up the end."""


class Unframed:
    """A framing for `Pipes` that passes bytes on as they come."""

    def feed(self, data: bytes) -> Iterator[bytes]:
        if data:
            yield data

    def wrap(self, frame: bytes) -> bytes:
        return frame


def hang_up(descriptor: int) -> None:
    """Close a pipe, but keep its number taken until its owner closes that."""
    with open(os.devnull, "wb") as nothing:
        os.dup2(nothing.fileno(), descriptor, inheritable=False)


def left_in(descriptor: int) -> Iterator[bytes]:
    """What can be read without waiting."""
    with contextlib.suppress(OSError):
        for _ in range(_MOST_LEFT):
            if not (select.select([descriptor], [], [], 0)[0] and (data := os.read(descriptor, 1 << 18))):
                return
            yield data
