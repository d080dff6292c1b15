"""The facts that can be read from one text. Each is computed when it is first asked for. Offsets count characters."""

import abc
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import ClassVar

import msgspec

from gateway.syntax import head, lists
from gateway.syntax.head import Head, Heads

Span = tuple[int, int]


class Import(msgspec.Struct, frozen=True):
    written: str | None
    """The module or path, without quotes. None if it is computed, so that it may be anything."""
    at: int


class Definition(msgspec.Struct, frozen=True):
    """A whole statement, member or item that defines names."""

    span: Span
    """The whole definition, with keywords such as `export`. Its decorators may or may not be included."""
    names: list[Span]
    bases: list[int]
    """For a type, the offsets of the names of the types that it derives from."""
    kind: str
    """The grammar's name for this kind of node."""
    container: Span
    """The span of the list, block or file that holds the definition."""
    owner: Span | None
    """The name of the method's type, for a method that stands outside that type."""
    is_type: bool
    is_item: bool
    """Whether it is an item of a list with commas."""
    is_alone: bool
    """Whether it is the only statement of its block."""


class Lookup(msgspec.Struct, frozen=True):
    """Code that takes a member from a value or a type by a key, as `options["color"]` does."""

    span: Span
    source: Span
    key: Span | None
    """The key; None if the lookup spreads all members into a call, as `**options` does."""


class Facts(abc.ABC):
    """The comments, strings, imports and definitions of one text. `Language.read` returns this."""

    COMMENT: ClassVar[str] = head.COMMENT
    STRING: ClassVar[str] = head.STRING
    is_parsed: ClassVar[bool]
    """Whether a grammar has read the text. Without one there are no `definitions`, `docstrings` or `roles`."""

    def __init__(self, code: str, heads: Heads) -> None:
        self.code, self._heads = code, heads

    @property
    @abc.abstractmethod
    def mask(self) -> str:
        """The code with each character of a comment or string, even a line end, as `COMMENT` or `STRING`."""

    @property
    @abc.abstractmethod
    def imports(self) -> Sequence[Import]: ...

    @property
    @abc.abstractmethod
    def import_statements(self) -> Sequence[Span]: ...

    @property
    def declares_globals(self) -> bool:
        """Whether it defines names that other files use without importing it."""
        return False

    @property
    def definitions(self) -> Sequence[Definition]:
        """All definitions, in the order of the text. An outer one comes before those that it holds."""
        return ()

    @property
    def docstrings(self) -> Sequence[Span]:
        """The strings that are documentation, and so are indented with the code."""
        return ()

    @property
    def roles(self) -> Mapping[int, str]:
        """The role that the query gives each name, by the name's offset. The role of `@role.exported` is `exported`."""
        return {}

    def with_role(self, role: str) -> Sequence[Span]:
        return ()

    def with_trait(self, trait: str) -> Collection[int]:
        """The offsets of the words that the query gives a trait: `sealed` for `@trait.sealed`."""
        return ()

    @property
    def lookups(self) -> Sequence[Lookup]:
        return ()

    @abc.abstractmethod
    def is_sure(self, start: int = 0, end: int | None = None) -> bool:
        """Whether the facts about a part of the code can be trusted. They cannot be near a syntax error."""

    def near(self, offset: int) -> "Facts":
        """The facts of just the part of a long text that holds an offset. No other part is parsed."""
        return self

    def shrink(self) -> None:
        """Free the syntax tree. It is made again if a fact is asked for that is not yet known."""
        return

    def masked(self, start: int, end: int) -> str:
        """A slice of `mask`."""
        return self.mask[max(start, 0) : end]

    def head(self, start: int, name: int | None = None, floor: int = 0) -> Head:
        """The head of the definition that starts at `start` and is named at `name`.

        The search begins at `floor`, an offset above it.
        """
        end = len(self.code) if name is None else max(start, name)
        return head.head_of(self.code, self._marked(end), self._heads, start, floor, end)

    def code_end(self, start: int, end: int) -> int:
        """The offset between `start` and `end` after which there are only comments and white space."""
        return start + head.code_end(self.mask[start:end])

    def relisted(self, brackets: Span, old: Sequence[Span], new: Sequence[tuple[int | None, str]]) -> str:
        """The new text of a list with its brackets, keeping its layout. `old` has the spans of its present items.

        Each item of `new` is a pair: the index of the old item whose comments it keeps, or None, and its text.
        """
        return lists.relisted(self.code, self.mask, brackets, old, new)

    @abc.abstractmethod
    def _marked(self, end: int) -> str:
        """The mask, at least up to `end`, in which decorators and template heads are marked too."""


def painted(text: str, marks: Iterable[tuple[int, int, str]]) -> str:
    """The text with each of some spans filled with its mark.

    The spans must be in order. One that starts within an earlier one is ignored.
    """
    pieces, done = [], 0
    for start, end, mark in marks:
        if start >= done:
            pieces += [text[done:start], mark * (end - start)]
            done = end
    return "".join([*pieces, text[done:]])
