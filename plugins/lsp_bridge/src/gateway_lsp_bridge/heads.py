"""The head of a definition: the comments, template parameters and decorators that stand before it and are its own."""

import enum
import re
from typing import Final

import msgspec

from gateway_lsp_bridge.editing.indentation import indent_of
from gateway_lsp_bridge.masking import COMMENT, Family, code_end, masked


class Kind(enum.IntEnum):
    """In the order in which they are written."""

    COMMENT = 1
    TEMPLATE = 2
    DECORATOR = 3


Part = tuple[Kind, str]
"""With the white space after it."""

# These match a mask whose brackets have been emptied.
_ROUND: Final = r"\(_*+\)"
_GAP: Final = rf"[\s{COMMENT}]*+"
_CONSTRAINT: Final = rf"{_GAP}(?:requires\s*+(?:{_ROUND})?\s*+\{{_*+\}}|{_ROUND}|(?:[\w:]++|<_*+>)++)"
_REQUIRES: Final = rf"{_GAP}requires\b{_CONSTRAINT}(?:{_GAP}(?:&&|\|\||and\b|or\b){_CONSTRAINT})*+"
_TEMPLATE: Final = rf"template\s*+<_*+>(?:{_REQUIRES})?"
_AT: Final = rf"@(?!interface\b)(?:[\w.$]++|{_ROUND}|<[^>\r\n]{{0,99}}+>)++"
_ATTRIBUTE: Final = r"#\[_*+\]"
_DECORATORS: Final[dict[Family, str]] = {
    "c": rf"\[_*+\]|(?:__attribute__|__declspec|alignas|_Alignas)\s*+{_ROUND}",
    "rust": _ATTRIBUTE,
    "script": _AT,
    "python": r"@(?:\\\r?\n|[^\r\n])++",
    "other": f"{_AT}|{_ATTRIBUTE}",
}
_CODE: Final = re.compile(r"\s*+([^\r\n]*+)")
_BRACKET: Final = re.compile(r"[()\[\]{}]")
_BRACKET_OR_ANGLE: Final = re.compile(r"->|<<|[<>]=|[()\[\]{}<>;]")
_LOOSE_TEMPLATE: Final = re.compile(r"\btemplate\s*+<")
_PREPROCESSOR: Final = re.compile(r"[\r\n][ \t]*+#[^\r\n]*+[\r\n]")

# These match the text of a comment.
_DIRECTIVE: Final = re.compile(r"//(?:go:(?!build\b)\w|export \w)")
_DOCUMENTATION: Final = re.compile(r"/(?:/[/!]|\*[*!])")
_INNER_DOCUMENTATION: Final = re.compile(r"/[/*]!")
_NOT_ABOUT_WHAT_FOLLOWS: Final = re.compile(
    r"""(?x) \#! | //go:build\b | /[/*][/*!]< | ///\s*+<(?:reference|amd-)
    | [-/*\#!\s]*+ (?: (?:(?<=\#)region|endregion)\b | region: | MARK: | </?editor-fold
        | @ts-(?:no)?check\b | @flow\b | @jsx | eslint-(?:disable|enable|env)(?!-) | (?:mypy|ruff|flake8):
        | (?:clang-format|fmt:)\ (?:on|off)\b | NOLINT(?:BEGIN|END) | coding[:=] | SPDX- | Copyright\ (?:\(|©|\d) )"""
)


class Head(msgspec.Struct, frozen=True):
    start: int
    parts: list[Part]
    body: int
    """Where the definition itself begins."""
    indent: str
    """Of that line."""
    follows: str
    """The last character of the code above."""
    is_sure: bool
    """False if a C++ template head could not be read to its end, or the preprocessor chooses between heads."""


def head_of(code: str, family: Family, start: int = 0) -> Head:
    """Of the definition whose range begins at `start`. A server may put that anywhere from its comments to its name."""
    flat = _emptied(masked(code, family), _BRACKET_OR_ANGLE if family == "c" else _BRACKET)
    run, above, body = _run_before(flat, family, start)
    indent = indent_of(flat[max(flat.rfind("\n", 0, body), flat.rfind("\r", 0, body)) + 1 : body + 1])

    def is_own(comment: re.Match[str], following: int) -> bool:
        at, (*breaks, own_indent) = comment.start("comment"), f"{comment['gap']}.".splitlines()
        is_apart = at < start and len(f"{code[comment.end() : following]}.".splitlines()) > 2
        is_deeper = breaks and len(own_indent[:-1].expandtabs()) > len(indent.expandtabs())  # It goes on from above.
        is_inner = family == "rust" and _INNER_DOCUMENTATION.match(code, at)
        return not (is_apart or is_deeper or is_inner or _NOT_ABOUT_WHAT_FOLLOWS.match(code, at, comment.end()))

    starts = [*(each.end("gap") for each in run), body]
    first = decorated = next((index for index, each in enumerate(run) if not each["comment"]), len(run))
    while first and is_own(run[first - 1], starts[first]):
        first -= 1
    parts: list[Part] = []
    for index in range(first, len(run)):
        text, kind = code[starts[index] : starts[index + 1]], Kind[(run[index].lastgroup or "").upper()]
        if family == "go" and _DIRECTIVE.match(text):
            kind = Kind.DECORATOR
        elif kind is Kind.COMMENT and index > decorated and not _DOCUMENTATION.match(text):
            kind = parts[-1][0]  # It remarks on that part.
        parts.append((kind, text))
    statement = flat[max(flat.rfind(each, 0, above) for each in ";{}") + 1 : above]
    is_sure = family != "c" or not (_LOOSE_TEMPLATE.search(statement) or _PREPROCESSOR.search(flat, starts[first]))
    return Head(starts[first], parts, body, indent, flat[:above][-1:], is_sure)


def merged(old: list[Part], new: list[Part]) -> list[Part]:
    """The new parts, and the old ones of each kind that they lack."""
    brought = {kind for kind, _ in new}
    kept = [part for part in old if part[0] not in brought]
    return sorted(kept + new, key=lambda part: part[0]) if kept and new else kept + new


def _run_before(flat: str, family: Family, start: int) -> tuple[list[re.Match[str]], int, int]:
    """The comments and decorators before the first code past `start`; where the code above ends, and that begins."""
    template, decorator = _TEMPLATE if family == "c" else "(?!)", _DECORATORS.get(family, "(?!)")
    part = re.compile(rf"(?P<gap>\s*+)(?:(?P<comment>{COMMENT}++)|(?P<template>{template})|(?P<decorator>{decorator}))")
    run: list[re.Match[str]] = []
    at = above = 0
    while True:
        while found := part.match(flat, at):
            run.append(found)
            at = found.end()
        line = _CODE.match(flat, at)
        assert line is not None
        end = line.start(1) + code_end(line[1])
        if end > start or line.end() == len(flat):
            return run, above, line.start(1)
        run, above, at = [], end, line.end()


def _emptied(mask: str, brackets: re.Pattern[str]) -> str:
    """With `_` for all that is between brackets, so that a decorator is one line whatever its arguments."""
    opened: list[int] = []
    pairs: list[tuple[int, int]] = []
    for found in brackets.finditer(mask):
        mark = found[0]
        while mark in ")]};" and opened and mask[opened[-1]] == "<":  # That was a comparison.
            opened.pop()
        if mark in "([{<":
            opened.append(found.start())
        elif opened and mask[opened[-1]] + mark in ("()", "[]", "{}", "<>"):
            inside = opened.pop() + 1
            while pairs and pairs[-1][0] > inside:
                pairs.pop()
            pairs.append((inside, found.start()))
    pieces, done = [], 0
    for inside, end in pairs:
        pieces += [mask[done:inside], "_" * (end - inside)]
        done = end
    return "".join([*pieces, mask[done:]])
