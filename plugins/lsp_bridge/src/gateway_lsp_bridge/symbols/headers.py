"""A definition's header as one line: its first line, and the further lines that its parameters take."""

import re
from typing import Final

from gateway.api import Facts, Language

_MOST: Final = 4000
_WIDTH: Final = 120
_TOKEN: Final = re.compile(r"[-=]>|(?<=\w)<|[()\[\]{}>\n]")
_IS_A_FUNCTION: Final = re.compile(r"[\w$]++\??\s*+[:=]\s*+(?>[a-z]++\s++)*+(?:<[^()]*>)?\(")
_REMARKS: Final = re.compile(f"{Facts.COMMENT}++")


def may_go_on(line: str) -> bool:
    """Whether a definition's first line, as an answer quotes it, may lack a part of its signature."""
    return line.endswith(("<", "…")) or line.count("(") + line.count("[") != line.count(")") + line.count("]")


def read(language: Language, code: str, at: int, *, is_callable: bool) -> str:
    """A definition's header, for a caller that has no mask of the code. Only what follows the name is read."""
    before, after = code[max(at - _WIDTH, 0) : at], code[at : at + _MOST + 1]
    mask = before + language.read(after, parse=False).mask
    return header(before + after, mask, len(before), is_callable=is_callable)


def header(code: str, mask: str, at: int, *, is_callable: bool) -> str:
    """The header of the definition that is named at an offset. A variable's is cut, unless its value is a function."""
    start = code.rfind("\n", max(at - _WIDTH, 0), at) + 1 or max(at - _WIDTH, 0)
    end = _end(mask, at) if is_callable or _IS_A_FUNCTION.match(mask, at) else None
    if end is None:
        line = code[start : at + _MOST].partition("\n")[0].strip()
        return line if len(line) <= _WIDTH else f"{line[: max(_WIDTH, at - start + 40)].rstrip()}…"
    pieces, done = [], start
    for each in _REMARKS.finditer(mask, start, end):
        pieces.append(code[done : each.start()])
        done = each.end()
    joined = re.sub(r",?\s*\n\s*(?=[)\]>])|(?<=[(\[<])\s*\n\s*", "", "".join([*pieces, code[done:end]]))
    return re.sub(r"\s*\n\s*", " ", joined).strip()


def _end(mask: str, at: int) -> int | None:
    """The offset at which a header ends: with the first line that ends outside its brackets, or that opens its body."""
    opened: list[str] = []
    for found in _TOKEN.finditer(mask, at, at + _MOST):
        mark = found[0]
        if not opened and mark in "{\n":
            rest = mask[found.end() : found.end() + _WIDTH].partition("\n")
            return found.end() + (len(rest[0]) if mark == "{" and rest[1] else 0)
        if mark in "([{<":
            opened.append(mark)
        elif mark == ">":
            del opened[len(opened) - (opened[-1:] == ["<"]) :]
        elif mark in ")]}":
            while opened and opened.pop() == "<":  # That `<` was a comparison, and no bracket.
                pass
    return len(mask) if len(mask) <= at + _MOST and not opened else None
