"""The top level of one file: what it defines and imports, what each statement needs, and the edits of its imports."""

import abc
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import msgspec

from gateway.syntax.facts import Facts, Span
from gateway.syntax.modules import Modules

Splice = tuple[int, int, str]
"""The start and end of some code, and the text that takes its place."""


class Imported(msgspec.Struct, frozen=True, kw_only=True):
    """One thing that an import takes."""

    module: Path | str
    """The imported file, if it is the project's; or else the module's name as it is written."""
    member: str = ""
    """The imported name. It is empty for the module itself, and `*` for all of the module's names."""
    local: str = ""
    """The name that the importer gives it. For a module, that may be dotted."""
    is_type: bool = False
    """Whether the import is only for types, and so loads nothing when the program runs."""
    is_export: bool = False
    """Whether the importer re-exports it."""
    binds: bool = True
    """Whether the importer's own code can use it."""
    is_nested: bool = False
    """Whether the import stands in a function, or under a condition."""
    written: str = ""
    """The module as this import spells it. A new import of it is spelled in that manner."""
    remark: str = ""
    """The comment after it, such as one for a type checker, with the white space before that."""
    span: Span = (0, 0)

    @property
    def is_eager(self) -> bool:
        """Whether it loads its module whenever the importer loads."""
        return not (self.is_type or self.is_nested)


class Mention(msgspec.Struct, frozen=True):
    """A use of a name that the code around it does not bind."""

    names: Sequence[str]
    """The name, and the members that are taken from it."""
    at: int
    when: Literal["load", "call", "never"]
    """When the name is evaluated: as the file loads, only when a function is called, or only by a type checker."""
    is_run: bool = False
    """Whether the code that it names may also be run at that time."""
    is_write: bool = False
    is_annotation: bool = False
    """It stands in an annotation that is kept as text, but that a class or a decorator may work out at any time."""


class Statement(msgspec.Struct, frozen=True, kw_only=True):
    span: Span
    defines: Sequence[str] = ()
    exports: Sequence[tuple[str, str]] = ()
    """The names that the statement exports, each with the file's own name for it."""
    imports: Sequence[Imported] = ()
    """The statement's imports, except those that take effect only when a function is called."""
    is_plain: bool = False
    """Whether the statement only defines one name, and does so unconditionally."""
    is_type: bool = False
    """Whether it defines only a type, which does not exist when the program runs."""
    is_hoisted: bool = False
    """Whether it takes effect before all statements that are not hoisted."""
    has_hooks: bool = False
    """Its code may run without a call, as a metaclass's does when a class is defined."""


class Namespace(abc.ABC):
    """The top level of one text. Each edit is for this text alone, so read its result before you make another.

    `planned` is a file that counts as existing, though it may not yet. Where the code shows no style of its own, new
    code takes the style of `like`.
    """

    own_names: ClassVar[Collection[str]] = ()
    """The names that mean something else in each file."""

    chooses_exports: ClassVar[bool] = False
    """Whether a module's members are only the names that it exports, and not all of its names."""

    loads_packages: ClassVar[bool] = False
    """Whether `loaded_with` depends on a module's folder, so that a move can change the order of loading."""

    def __init__(
        self, facts: Facts, path: Path, modules: Modules, planned: Path | None = None, like: "Namespace | None" = None
    ) -> None:
        self.facts, self.path, self.modules, self.planned, self.like = facts, path, modules, planned, like

    @property
    @abc.abstractmethod
    def statements(self) -> Sequence[Statement]: ...

    @property
    @abc.abstractmethod
    def imports(self) -> Sequence[Imported]:
        """All of the file's imports, at any depth."""

    @abc.abstractmethod
    def mentions(self, statement: Statement) -> Sequence[Mention]: ...

    @property
    @abc.abstractmethod
    def copies_imports(self) -> bool:
        """Whether an import takes its names' values at once, so that they must be defined by then."""

    @property
    @abc.abstractmethod
    def published(self) -> Collection[str]:
        """The names that the file offers to other projects. `*` stands for all that its wildcard imports pass on."""

    @abc.abstractmethod
    def adding(self, imported: Imported, instead_of: Imported | None = None) -> Sequence[Splice]:
        """The edits that add an import: among similar ones, or beside the one that it will replace.

        Raises a `GatewayError` if the file cannot import that module.
        """

    @abc.abstractmethod
    def dropping(self, imported: Imported) -> Sequence[Splice]: ...

    def deferring(self, imported: Imported, mentions: Sequence[Mention]) -> Sequence[Splice]:
        """The edits that put an import into each function with one of the mentions.

        Empty if that would not serve them all.
        """
        return ()

    def adding_above(self, imported: Imported, statement: Statement | None) -> Sequence[Splice]:
        """An import that takes effect just before a statement, or with None after all of them. Empty if none can."""
        return ()

    def exporting(self, name: str) -> Sequence[Splice]:
        """The edits that let other files import one of this file's definitions."""
        return ()

    def respelling(self, imported: Imported, importer: "Namespace") -> Sequence[Splice]:
        """The edits that make a nested import mean the same in another file."""
        return ()

    @abc.abstractmethod
    def passes_on(self, name: str) -> bool:
        """Whether a wildcard import of this file takes a name."""

    @property
    def opening(self) -> str:
        """The directives at the file's top that change what all of its code means."""
        return ""

    def loaded_with(self, module: Path) -> Sequence[Path]:
        """The files that an import of a module loads, in order."""
        return [module]

    def preamble(self, statement: Statement) -> Sequence[Imported]:
        """The imports that change what a statement means, and that it must take to another file."""
        return ()

    @property
    def end(self) -> int:
        """The offset at which a new definition goes."""
        return len(self.facts.code)

    def removing(self, span: Span) -> Splice:
        """The removal of a statement, with its line if nothing but a comment is left on that."""
        code, mask = self.facts.code, self.facts.mask
        start, end = self._line_start(span[0]), self._line_end(span[1])
        if code[start : span[0]].strip() or mask[span[1] : end].strip(f"{Facts.COMMENT}; \t\r\n"):
            return span[0], len(code) - len(code[span[1] :].lstrip("; \t")), ""
        above, below = code[:start], code[end:]
        gap_above, gap_below = len(above) - len(above.rstrip("\r\n")), len(below) - len(below.lstrip("\r\n"))
        if not above:
            return start, end + gap_below, ""
        # Of the two runs of blank lines around the statement, the shorter is removed.
        blank_above = gap_above - (2 if above.endswith("\r\n") else 1)
        return start - (blank_above if not below else min(blank_above, gap_below)), end, ""

    def _line_start(self, offset: int) -> int:
        return self.facts.code.rfind("\n", 0, offset) + 1

    def _line_end(self, offset: int) -> int:
        """The offset after the line ending of the line that holds `offset`."""
        return self.facts.mask.find("\n", offset) + 1 or len(self.facts.code)

    def _in_order(self, new: str, key: Any, run: Sequence[tuple[Span, Any]]) -> Splice:
        """The edit that inserts a statement into a run, after the last one whose key sorts before `key`."""
        code = self.facts.code
        earlier = [span for span, other in run if other <= key]
        start, end = earlier[-1] if earlier else run[0][0]
        indent, at = code[self._line_start(start) : start], self._line_end(end)
        if indent.strip() or self.facts.mask[end:at].strip(f"{Facts.COMMENT}; \t\r\n"):
            return start, start, f"{new.rstrip(';')}; "
        if not earlier:
            return start, start, f"{new}\n{indent}"
        return at, at, "\n" * (not code.endswith("\n", 0, at)) + f"{indent}{new}\n"

    def _run(self, statements: Sequence[Span], one: Span) -> list[Span]:
        """The run of `statements` that holds `one`. Other code or a blank line ends a run."""
        runs: list[list[Span]] = []
        for each in statements:
            gap = self.facts.mask[runs[-1][-1][1] : each[0]] if runs else "x"
            is_apart = gap.strip(f"{Facts.COMMENT}; \t\r\n") or re.search(r"\n[ \t\r]*+\n", gap)
            runs += [[]] if is_apart else []
            runs[-1].append(each)
        return next(run for run in runs if one in run)

    def _listing(self, brackets: Span, items: Sequence[Span], *, add: str = "", drop: Span | None = None) -> Splice:
        """The edit that adds a name to a list between brackets, or drops one. A sorted list stays sorted."""
        new: list[tuple[int | None, str]] = [
            (n, self.facts.code[slice(*it)]) for n, it in enumerate(items) if it != drop
        ]
        if add:
            texts = [text for _, text in new]
            keys: Sequence[Callable[[str], Any]] = (
                str,
                str.lower,
                lambda text: (not text.split()[0].isupper(), text[0].islower(), text.lower()),
            )
            key = next((key for key in keys if texts == sorted(texts, key=key)), None)
            new.insert(sum(key(text) < key(add) for text in texts) if key else len(new), (None, add))
        return *brackets, self.facts.relisted(brackets, items, new)
