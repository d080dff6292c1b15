"""A tree-sitter grammar and its query. Both are loaded when a file of the language is first read."""

import functools
import importlib
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Final

import msgspec

from gateway.protocol.errors import GatewayError

if TYPE_CHECKING:
    import tree_sitter

_CHUNK: Final = 1024
_LEAST_SECONDS: Final = 0.2
_SECONDS_A_BYTE: Final = 3e-6  # Fifteen times what real code takes.


class Grammar(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    module: str
    """The name of the Python module that holds the grammar."""
    function: str = "language"
    query: str | tuple[str, ...]
    """The path of its query, or the paths of the query's parts."""

    @property
    def query_files(self) -> Sequence[str]:
        return [self.query] if isinstance(self.query, str) else self.query


class TooSlow(Exception):
    """A parse passed its time, which depends on the code's length. tree-sitter is quadratic on some faulty code."""


def parse(grammar: Grammar, source: bytes) -> "tree_sitter.Tree":
    import tree_sitter

    is_late, is_parsed = _timer(len(source)), False

    def read(at: int, _: object) -> bytes:
        """Give the parser the code at an offset; giving none stops it.

        Later, a query's predicates read through this too.
        """
        return source[at : at + _CHUNK] if is_parsed or not is_late() else b""

    tree, is_parsed = tree_sitter.Parser(_loaded(grammar)[0]).parse(read), True
    if is_late():
        raise TooSlow
    return tree


def matches(grammar: Grammar, topic: str, tree: "tree_sitter.Tree") -> "list[dict[str, list[tree_sitter.Node]]]":
    """The captures of each match in a tree.

    Only the query's patterns that have one of the captures in `topic` are run.
    """
    import tree_sitter

    cursor, is_late = tree_sitter.QueryCursor(_query(grammar, topic)), _timer(tree.root_node.end_byte)
    found = cursor.matches(tree.root_node, progress_callback=lambda _: is_late())
    if is_late():
        raise TooSlow
    return [captures for _, captures in found]


def _timer(length: int) -> Callable[[], bool]:
    end = time.thread_time() + _LEAST_SECONDS + length * _SECONDS_A_BYTE
    return lambda: time.thread_time() > end


def captures(grammar: Grammar, name: str) -> bool:
    """Whether the query has a capture of that name, or one such as `name.more`."""
    return any(name in names for names in _loaded(grammar)[2])


@functools.cache
def _loaded(grammar: Grammar) -> "tuple[tree_sitter.Language, tree_sitter.Query, list[set[str]]]":
    """The grammar, its query, and the names that each of the query's patterns captures."""
    import tree_sitter

    try:
        language = tree_sitter.Language(getattr(importlib.import_module(grammar.module), grammar.function)())
        source = "\n".join(Path(name).expanduser().read_text("utf-8-sig") for name in grammar.query_files)
        query = tree_sitter.Query(language, source)
    except (ImportError, AttributeError, OSError, TypeError, ValueError) as error:
        raise GatewayError(f"cannot load the grammar {grammar.module} with its query: {error}") from None
    spans = (slice(query.start_byte_for_pattern(n), query.end_byte_for_pattern(n)) for n in range(query.pattern_count))
    return language, query, [set(re.findall(r"@(\w+)", source.encode()[span].decode())) for span in spans]


@functools.cache
def _query(grammar: Grammar, topic: str) -> "tree_sitter.Query":
    _, whole, captured = _loaded(grammar)
    query = whole.copy()
    for pattern, names in enumerate(captured):
        if names.isdisjoint(topic.split()):
            query.disable_pattern(pattern)
    return query
