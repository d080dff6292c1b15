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
"""In place of keys: the import may mean any file."""


class Extract(msgspec.Struct, frozen=True):
    """The code within a file of another format, such as a notebook."""

    language: str
    code: str
    origins: Sequence[int]
    """For each character of the code, its offset in the file. They never fall."""
    plain: str = ""
    """The code for a checker, with the same lines, if the format allows more than the language does."""
    tolerated: str = ""
    """A pattern for the messages about what is no fault in this format."""


class Modules:
    """For one project, for the length of a call. Its methods may run in a thread.

    An import and the file that it means meet in a key, which is any string: `keys_sought` gives an importer's, and
    `keys_of` a file's. A key too many costs a check; one too few hides an error.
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
        """The keys under which a file can be imported. It may be deleted, or of a language that this one can use."""
        return ()

    def reach(self, path: Path, key: str) -> str:
        """The folder, with a final slash, outside which no importer means a file by one of its keys. Empty for none."""
        return ""

    def keys_sought(self, importer: Path, written: str) -> Iterable[str] | Anything:
        return ANYTHING

    def reaches_all(self, deleted: Path) -> bool:
        """Whether a file that is gone may have served files that did not import it."""
        return False

    def is_one_module(self, source: Path, other: Path) -> bool:
        """Whether two files define the same names: as a source and its declarations do, or two for other platforms."""
        return False

    def is_foreign(self, facts: Facts, qualifier: str, source: Path) -> bool:
        """Whether, in the code of `facts`, a word before a dot surely means another module than that of `source`."""
        return False

    def may_be_built(self, path: Path) -> bool:
        """Whether a compiler makes files with such a name from the language's sources."""
        return False

    @classmethod
    def embedded(cls, code: str) -> Iterable[tuple[int, str]]:
        """The files that code takes in as it compiles: the offset and text of each path, which is empty if computed."""
        return ()

    def edits_for_move(
        self, texts: Mapping[Path, Text], old: Path, new: Path
    ) -> Mapping[Path, list[dict[str, Any]]] | None:
        """The `TextEdit`s that keep the imports in `texts` right when a file or folder moves. None asks the server."""
        return None

    def moves_along(self, old: Path, new: Path) -> Iterable[tuple[Path, Path]]:
        """The files and folders that are one module with a file or folder that moves, if they exist; and where to."""
        return ()

    def built_entries(self, path: Path) -> Iterable[tuple[Path, str]]:
        """Each manifest that names the build of a file, or of a file in a folder, with the words by which it does."""
        return ()

    def keeps(self, importer: Path, written: str) -> bool:
        """Whether an import stays as it is when its file moves, whatever a server proposes."""
        return False

    def meanings(self, literal: str, written: str) -> Iterable[str]:
        """The files that a relative path in code may mean besides `literal`, as when its extension is left out."""
        return ()

    def respelled(self, written: str, target: Path, path: str) -> str | None:
        """What an import becomes that was `written` and meant `target`, which now has the relative `path`.

        None if the import may not start at its own file, so that only a server can rewrite it.
        """
        return None

    def would_hide(self, module: Path, statement: str) -> bool:
        """Whether an import that leads elsewhere would lead to a new module at this path."""
        return False

    def may_name(self, module: Path, before: str, after: str, *, in_code: bool) -> bool:
        """Whether a module's name, between two pieces of a line, may mean that module and not a namesake."""
        return True
