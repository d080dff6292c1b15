"""Python's syntax trees, a part of a file at a time: a tree takes sixty times the memory of its text.

A file is cut only before a line that could begin a top-level statement. If such a cut falls inside a string or a
bracket, the part does not parse, and is widened. Line numbers are always those of the whole file.
"""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import Final

from gateway.protocol.positions import Text

_CUT: Final = re.compile(r"(?!(?:else|elif|except|finally)\b)[\w@]")
_LINES_AT_A_TIME: Final = 2000


def of(text: Text) -> Iterator[ast.AST]:
    """All nodes of a file. Raises `SyntaxError`."""
    first, size, count = 0, _LINES_AT_A_TIME, text.line_count
    while first < count:
        end = _cut(text, range(first + size, count), count)
        if tree := _parsed(text, first, end):
            yield from ast.walk(tree)
            first, size = end, _LINES_AT_A_TIME
        elif end == count:
            raise SyntaxError
        else:
            size = 2 * (end - first)


def _cut(text: Text, candidates: range, otherwise: int) -> int:
    return next((index for index in candidates if _CUT.match(text.line(index))), otherwise)


def _parsed(text: Text, first: int, end: int) -> ast.Module | None:
    start, stop = (text.offset({"line": line, "character": 0}) for line in (first, end))
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse("\n" * first + text.string[start:stop])
    except (SyntaxError, ValueError, RecursionError):
        return None
