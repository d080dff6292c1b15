"""What keeps the memory of a long connection bounded."""

from typing import Final, TypeVar

REMEMBERED: Final = 10_000

K = TypeVar("K")
V = TypeVar("V")


class Recent(dict[K, V]):
    """A mapping that forgets the older half of its entries when it is full."""

    overflowed = False

    def put(self, key: K, value: V) -> None:
        self[key] = value
        if len(self) > REMEMBERED:
            self.overflowed = True
            for old in list(self)[: REMEMBERED // 2]:
                del self[old]
