"""Python's syntax trees, a part of a file at a time: a tree takes sixty times the memory of its text.

A file is cut only before a line that could begin a top-level statement. If such a cut falls inside a string or a
bracket, the part does not parse or lacks the statement that is sought, and is widened. Line numbers are always those
of the whole file.
"""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import Final

from gateway.api import Text

_CUT: Final = re.compile(r"(?!(?:else|elif|except|finally)\b)[\w@]")
_LINES_AT_A_TIME: Final = 2000


def around(text: Text, index: int) -> ast.Module | None:
    """Some whole top-level statements, among them the one that starts on a line. None if they have a syntax error."""
    reach, count = 1, line_count(text)
    while True:
        first, end = _cut(text, range(index - reach, 0, -1), 0), _cut(text, range(index + reach, count), count)
        tree = _parsed(text, first, end)
        if (first, end) == (0, count) or (tree and (first == 0 or _is_sound(tree, index + 1))):
            return tree
        reach = 2 * max(index - first, end - index)


def nodes(text: Text) -> Iterator[ast.AST]:
    """All of a file's. Raises `SyntaxError`."""
    first, size, count = 0, _LINES_AT_A_TIME, line_count(text)
    while first < count:
        end = _cut(text, range(first + size, count), count)
        if tree := _parsed(text, first, end):
            yield from ast.walk(tree)
            first, size = end, _LINES_AT_A_TIME
        elif end == count:
            raise SyntaxError
        else:
            size = 2 * (end - first)


def line_count(text: Text) -> int:
    """As `len(text.lines)`, without splitting the text."""
    return text.position(len(text.string))["line"] + 1


def _is_sound(part: ast.Module, line: int) -> bool:
    """Its first statement may have lost decorators; and if it was cut within a string, code reads as a string."""
    starts_there = any(isinstance(node, ast.stmt) and node.lineno == line for node in ast.walk(part))
    return starts_there and (part.body[0].end_lineno or 0) < line


def _cut(text: Text, candidates: range, otherwise: int) -> int:
    return next((index for index in candidates if _CUT.match(text.line(index))), otherwise)


def _parsed(text: Text, first: int, end: int) -> ast.Module | None:
    start, stop = (text.offset({"line": line, "character": 0}) for line in (first, end))
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse("\n" * first + text.string[start:stop])
    except (SyntaxError, ValueError, RecursionError):
        return None
