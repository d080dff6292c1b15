"""How one language's files find each other. Every default errs on the wide side."""

import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Final

import msgspec

from gateway.protocol.positions import Text
from gateway.syntax.facts import Facts
from gateway.syntax.locator import Locator


class Anything(enum.Enum):
    ANYTHING = enum.auto()


ANYTHING: Final = Anything.ANYTHING
"""Stands in place of an import's keys, to say that the import may mean any file."""


class Extract(msgspec.Struct, frozen=True):
    """The code within a file of another format, such as a notebook."""

    language: str
    code: str
    origins: Sequence[int]
    """For each character of the code, its offset in the file. The offsets never decrease."""
    plain: str = ""
    """The code as a checker should get it, with the same lines.

    It is set if the format allows more than the language does.
    """
    tolerated: str = ""
    """A pattern for the checker's messages about things that this format allows."""


class Modules:
    """Says which files import which. It serves one project for one call, and its methods may run in a thread.

    Imports and files are matched by keys, which are any strings. `keys_sought` gives an import's keys, and `keys_of` a
    file's. A key too many costs a check; one too few hides an error.
    """

    embeds: ClassVar[bool] = False
    """Whether `embedded` can find anything. Only then are all files read for it."""

    extracts: ClassVar[bool] = False
    """Whether the language's files are no code themselves, but hold what `extracted` finds."""

    imports_any_file: ClassVar[bool] = False
    """Whether an import may name a file of any language, or of none."""

    locator: ClassVar[type[Locator] | None] = None
    """Finds the imported files that lie beyond the watched tree. Without one, their changes go unnoticed."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    def imports(cls, data: bytes, read: Callable[[], Facts]) -> Iterable[str | Anything]:
        """What a file imports, each as one line for `keys_sought`. `read` gives the facts of `data`."""
        return [ANYTHING if each.written is None else each.written for each in read().imports]

    @classmethod
    def extracted(cls, text: str) -> Extract | None:
        """The code that a file holds; None if it cannot be read."""
        return None

    def public_names(self) -> Iterable[str]:
        """The words by which code outside the root imports from it, besides the name of its folder."""
        return ()

    def keys_of(self, path: Path) -> Iterable[str]:
        """The keys under which a file can be imported.

        The file may be deleted, or be in another language that this one can use.
        """
        return ()

    def reach(self, path: Path, key: str) -> str:
        """The folder outside which `key` never means this file, with a final slash.

        It is empty if there is no such limit.
        """
        return ""

    def keys_sought(self, importer: Path, written: str) -> Iterable[str] | Anything:
        return ANYTHING

    def reaches_all(self, deleted: Path) -> bool:
        """Whether a file that is gone may have served files that did not import it."""
        return False

    def is_one_module(self, source: Path, other: Path) -> bool:
        """Whether two files define the same names: a source and its declarations, or versions for two platforms."""
        return False

    def is_foreign(self, facts: Facts, qualifier: str, source: Path) -> bool:
        """Whether, in the code of `facts`, a word before a dot surely means another module than that of `source`."""
        return False

    def example_frame(self, source: Path, code: str, number: int) -> str:
        """A text for the end of a file, in which an example's `code` has the names that it has when it is run.

        `CODE` stands for the lines, and `number` tells it from the file's other frames. Empty if there is none.
        """
        return ""

    def may_be_built(self, path: Path) -> bool:
        """Whether a compiler makes files with such a name from the language's sources."""
        return False

    def may_be_copy(self, path: Path) -> bool:
        """Whether a file that git ignores, and that is named like one of the project's, may be a build's copy of it."""
        return True

    @classmethod
    def embedded(cls, code: str) -> Iterable[tuple[int, str]]:
        """The files that code takes in as it compiles: the offset and text of each path, which is empty if computed."""
        return ()

    def edits_for_move(
        self, texts: Mapping[Path, Text], old: Path, new: Path
    ) -> Mapping[Path, list[dict[str, Any]]] | None:
        """The `TextEdit`s that keep the imports in `texts` right when a file or folder moves.

        With None, the server is asked.
        """
        return None

    def moves_along(self, old: Path, new: Path) -> Iterable[tuple[Path, Path]]:
        """The other files and folders that belong to a module which moves, each with its new path.

        They need not exist.
        """
        return ()

    def built_entries(self, path: Path) -> Iterable[tuple[Path, str]]:
        """The manifests that name the build output of a file, or of a folder's files.

        Each comes with the text that names it.
        """
        return ()

    def keeps(self, importer: Path, written: str) -> bool:
        """Whether an import stays as it is when its file moves, whatever a server proposes."""
        return False

    def meanings(self, literal: str, written: str) -> Iterable[str]:
        """The files that a relative path in code may mean besides `literal`, as when its extension is left out."""
        return ()

    def respelled(self, written: str, target: Path, path: str) -> str | None:
        """The new text of an import that was `written` and meant `target`, which now has the relative `path`.

        None if the import may not start at its own file, so that only a server can rewrite it.
        """
        return None

    def would_hide(self, module: Path, statement: str) -> bool:
        """Whether an import that leads elsewhere would lead to a new module at this path."""
        return False

    def may_name(self, module: Path, before: str, after: str, *, in_code: bool) -> bool:
        """Whether a module's name, between two pieces of a line, may mean that module and not a namesake."""
        return True
