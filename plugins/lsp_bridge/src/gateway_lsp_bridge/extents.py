"""Where a definition begins and ends. Servers differ on whether decorators, comments and even keywords belong to it."""

import ast
import re
from pathlib import Path
from typing import Final

import msgspec

from gateway.api import Text
from gateway_lsp_bridge import python_syntax
from gateway_lsp_bridge.targets import Target

_HASH: Final = r"#(?!!)"
_COMMENT_OPENERS: Final = {
    **dict.fromkeys([".py", ".pyi", ".sh", ".bash", ".rb", ".pl", ".pm", ".ex", ".exs", ".r", ".nix", ".yaml"], _HASH),
    **dict.fromkeys([".lua", ".hs", ".elm", ".lean"], "--"),
    **dict.fromkeys([".f90", ".f95", ".f03", ".f08"], "!"),
}
_SLASHES: Final = r"//(?![!])|/\*"
_DECORATOR: Final = re.compile(r"\s*(@(?!interface\b)|#\[|\[\[|template\s*<)")
_ONLY_DECORATORS: Final = re.compile(r"(?:\s*+(?:@[\w.]++(?:\(\))?|#\[\]|\[\]|template\s*+<.*>))++\s*+(?:(?://|#).*)?")
_KEYWORDS: Final = re.compile(r"\s*(?:[a-z]+(?:\(\w+\))?\s+)*")
_TAIL: Final = re.compile(r"\s*+[;,]?\s*+(?:(?://|#|--|/\*).*)?")


class Extent(msgspec.Struct, frozen=True):
    """Indices of lines: comments from `comment`, decorators from `decorator`, the definition from `body` to `end`."""

    comment: int
    decorator: int
    body: int
    end: int
    """One past the last line."""
    shares_line: bool = False
    """Other code stands on its first or last line."""
    comma: bool = False
    """It is an item of a list, such as a method in an object literal."""
    needs_pass: bool = False
    """It is all that a Python block holds."""
    holds_more: bool = False
    """The statement does more than define it: a loop, or an assignment to several names."""


def extent_of(target: Target) -> Extent:
    text = target.text
    assert target.symbol is not None
    is_python = target.path.suffix in (".py", ".pyi")
    tree = python_syntax.around(text, target.position["line"]) if is_python else None
    if tree and (found := _python(tree, target)):
        return found
    start, end = target.symbol.range["start"], target.symbol.range["end"]
    first, last = start["line"], end["line"] - (end["character"] == 0 and end["line"] > start["line"])
    before = text.line(first)[: text.line_and_column(start)[1] - 1]
    after = text.line(last)[text.line_and_column(end)[1] - 1 :] if last == end["line"] else ""
    shares_line = not _KEYWORDS.fullmatch(before) or not _TAIL.fullmatch(after)
    opener = r"\s*(?:async\s+)?(?:def|class|type)\s" + ("" if tree else r"|\s*[\w.]+\s*[:=]")
    while (opening := _decorator_above(text, first)) is not None:
        first = opening
    comments, decorators = leading([text.line(index) for index in range(first, last + 1)], target.path)
    body = min(first + comments + decorators, target.position["line"])
    return Extent(
        _comment_above(text, first, target.path),
        min(first + comments, body),
        body,
        last + 1,
        shares_line,
        after.lstrip()[:1] == ",",
        holds_more=is_python and not re.match(opener, text.line(target.position["line"])),
    )


def source(target: Target) -> str:
    extent = extent_of(target)
    return "\n".join(target.text.line(index) for index in range(extent.comment, extent.end))


def leading(lines: list[str], path: Path) -> tuple[int, int]:
    """How many lines of comments, and then of decorators, stand at the head of a definition."""
    opener, index = _comment_opener(path), 0
    while index < len(lines) and opener.match(lines[index]):
        is_block = lines[index].lstrip().startswith("/*")
        while is_block and "*/" not in lines[index] and index + 1 < len(lines):
            index += 1
        index += 1
    comments = index
    while index < len(lines) and (_DECORATOR.match(lines[index]) or opener.match(lines[index])):
        end, depth = index + 1, 0 if opener.match(lines[index]) else _depth(lines[index])
        while depth > 0 and end < len(lines):
            end, depth = end + 1, depth + _depth(lines[end])
        if not opener.match(lines[index]) and not _ONLY_DECORATORS.fullmatch(
            _outside_brackets("\n".join(lines[index:end]))
        ):
            break
        index = end
    return comments, min(index, max(len(lines) - 1, comments)) - comments


def _comment_opener(path: Path) -> re.Pattern[str]:
    return re.compile(rf"\s*(?:{_COMMENT_OPENERS.get(path.suffix.lower(), _SLASHES)})")


def _depth(line: str) -> int:
    return sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))


def _decorator_above(text: Text, index: int) -> int | None:
    """The first line of a decorator that ends just above a line."""
    depth = 0
    for above in range(index - 1, max(index - 60, -1), -1):
        if (depth := depth + _depth(text.line(above))) >= 0:
            lines = "\n".join(text.line(each) for each in range(above, index))
            return above if depth == 0 and _ONLY_DECORATORS.fullmatch(_outside_brackets(lines)) else None
    return None


def _outside_brackets(code: str) -> str:
    kept, depth = [], 0
    for character in code:
        depth -= character in ")]}"
        if depth <= 0:
            kept.append(character)
        depth += character in "([{"
    return "".join(kept)


def _comment_above(text: Text, index: int, path: Path) -> int:
    opener = _comment_opener(path)
    while index > 0:
        above = index - 1
        if path.suffix.lower() not in _COMMENT_OPENERS and text.line(above).rstrip().endswith("*/"):
            while above > 0 and "/*" not in text.line(above):
                above -= 1
        if not opener.match(text.line(above)):
            break
        index = above
    return index


def _python(tree: ast.Module, target: Target) -> Extent | None:
    """From the syntax tree, since pyright's range for a variable is its name alone."""
    assert target.symbol is not None
    text, line, name = target.text, target.position["line"] + 1, target.symbol.names[-1]
    everything = list(ast.walk(tree))
    starting = [node for node in everything if isinstance(node, ast.stmt) and node.lineno == line]
    named = [node for node in starting if getattr(node, "name", None) == name]
    assigned = [node for node in starting if len(starting) == 1 and _assigns_only(node, name)]
    if not (nodes := named or assigned):
        return None
    first = min([each.lineno for each in getattr(nodes[0], "decorator_list", ())], default=line) - 1
    blocks = [block for node in everything[1:] for _, block in ast.iter_fields(node)]
    comment, end = _comment_above(text, first, target.path), nodes[0].end_lineno or line
    before, after = (
        text.line(line - 1).encode()[: nodes[0].col_offset],
        text.line(end - 1).encode()[nodes[0].end_col_offset :],
    )
    shares_line = bool(before.strip()) or not _TAIL.fullmatch(after.decode())
    return Extent(comment, first, line - 1, end, shares_line, needs_pass=nodes[:1] in blocks)


def _assigns_only(node: ast.stmt, name: str) -> bool:
    targets = node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AnnAssign) else []
    return [getattr(each, "id", None) or getattr(each, "attr", None) for each in targets] == [name]
