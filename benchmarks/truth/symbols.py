"""Definitions and places, as the judges name them. Paths start at the root; lines and columns count from 1."""

from typing import NamedTuple


class Place(NamedTuple):
    path: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"


class Symbol(NamedTuple):
    dotted: str
    """Its name, after those of the classes that hold it."""
    place: Place
    """Where its name stands in its definition."""

    def __str__(self) -> str:
        return f"{self.dotted} ({self.place})"

    @property
    def name(self) -> str:
        return self.dotted.rpartition(".")[2]

    @property
    def target(self) -> dict[str, object]:
        """The arguments that name it to a tool."""
        return {"file_path": self.place.path, "line": self.place.line, "column": self.place.column}
