"""Facts from a language's comment and string marks: the fallback where there is no grammar, or it is not sure.

What is left open runs to the end of its line or of the code, so nothing is read twice. Pygments is no alternative: it
takes 14 times as long on C headers, and a user cannot describe a language to it in a line.
"""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Final

import msgspec

from gateway.syntax import markup
from gateway.syntax.facts import Facts, Import, Span, painted
from gateway.syntax.head import COMMENT, DECORATOR, STRING, TEMPLATE, Heads

_WORD: Final = re.compile(r"[\w$]++")
_BRACKET: Final = re.compile(r"[()\[\]{}]")
_BRACKET_OR_ANGLE: Final = re.compile(r"->|<<|[<>]=|[()\[\]{}<>;]")


class Comments(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    line: Sequence[str] = ()
    """The marks that start a comment which ends with its line."""
    block: Sequence[tuple[str, str]] = ()
    nested: bool = False
    """Whether one block comment may hold another."""
    patterns: Sequence[str] = ()
    """Patterns for any other form of comment. Each matches a whole comment, and `.` matches a line end."""


class Strings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    line: Sequence[str] = ()
    """The quotes of strings that end with their line at the latest. A backslash escapes."""
    block: Sequence[str] = ()
    """The quotes of strings that may run over lines. A backslash escapes."""
    patterns: Sequence[str] = ()
    """Patterns for any other form, such as raw strings. Each matches a whole string, and `.` matches a line end."""
    interpolation: Sequence[str] = ()
    """The marks after which a string holds code."""


class Lexed(Facts):
    is_parsed = False

    def __init__(self, code: str, comments: Comments, strings: Strings, heads: Heads, imports: str) -> None:
        super().__init__(code, heads)
        self._comments, self._strings, self._imports = comments, strings, imports

    @cached_property
    def mask(self) -> str:
        return painted(self.code, self._tokens())

    @cached_property
    def imports(self) -> Sequence[Import]:
        """The imports, even those in comments. A match too many does no harm, and masking takes ten times as long."""
        if not self._imports:
            return [Import(None, 0)]
        found = re.finditer(self._imports, self.code)
        return [Import(each["path"], max(each.start("path"), each.start())) for each in found]

    @cached_property
    def import_statements(self) -> Sequence[Span]:
        return [each.span() for each in re.finditer(self._imports, self.code)] if self._imports else []

    def is_sure(self, start: int = 0, end: int | None = None) -> bool:
        """False within a string after an interpolation mark, since the lexer cannot tell where that code ends."""
        if not self._strings.interpolation or self.mask[start : start + 1] != STRING:
            return True
        opening = len(self.mask[:start].rstrip(STRING))
        return not any(mark in self.code[opening:start] for mark in self._strings.interpolation)

    def _marked(self, end: int) -> str:
        heads = self._heads
        if not (heads.decorator or heads.template):
            return self.mask
        flat = _emptied(self.mask[:end], _BRACKET_OR_ANGLE if heads.template else _BRACKET)
        pattern = f"(?P<template>{heads.template or '(?!)'})|{heads.decorator or '(?!)'}"
        found = re.finditer(pattern, flat)
        return painted(self.mask, ((*each.span(), TEMPLATE if each["template"] else DECORATOR) for each in found))

    def _tokens(self) -> Iterator[tuple[int, int, str]]:
        return self._tokens_between(0, len(self.code))

    def _tokens_between(self, done: int, end: int) -> Iterator[tuple[int, int, str]]:
        pattern = self._pattern
        while done < end and (found := pattern.search(self.code, done, end)):
            start, done = found.start(), max(found.end(), found.start() + 1)
            if found["nesting"]:
                done = _nested_end(self.code, start, found[0], dict(self._comments.block)[found[0]])
            yield start, done, STRING if found["string"] else COMMENT

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return token_pattern(self._comments, self._strings)


class LexedMarkup(Lexed):
    """A component. Its comments and strings are those of its code, and the words of its markup are prose."""

    @cached_property
    def roles(self) -> Mapping[int, str]:
        return {start: kind for (start, _), kind in markup.parts(self.code) if kind not in ("script", "code")}

    def with_role(self, role: str) -> Sequence[Span]:
        return [span for span, kind in markup.parts(self.code) if kind == role]

    def _tokens(self) -> Iterator[tuple[int, int, str]]:
        done = 0
        for (start, end), _ in markup.parts(self.code):
            yield from self._words(done, start)
            yield from self._tokens_between(start, done := end)
        yield from self._words(done, len(self.code))

    def _words(self, start: int, end: int) -> Iterator[tuple[int, int, str]]:
        """Mark the words of markup as comments.

        Tags keep their brackets, so that no definition takes the markup above it for its comment.
        """
        return ((*each.span(), COMMENT) for each in _WORD.finditer(self.code, start, end))


def token_pattern(comments: Comments, strings: Strings) -> re.Pattern[str]:
    """The pattern for any comment or string. Raises `re.error`."""
    blocks = [(re.escape(opener), re.escape(closer)) for opener, closer in comments.block]
    nesting = [opener for opener, _ in blocks] if comments.nested else []
    comment = [
        *comments.patterns,
        *(rf"{opener}.*?(?:{closer}|\Z)" for opener, closer in blocks),
        *(rf"{re.escape(mark)}[^\r\n]*+" for mark in comments.line),
    ]
    string = [
        *strings.patterns,
        *(_quoted(quote, "") for quote in strings.block),
        *(_quoted(quote, r"\r\n") for quote in strings.line),
    ]
    groups = {"nesting": nesting, "comment": comment, "string": string}
    return re.compile("|".join(f"(?P<{name}>{'|'.join(each) or '(?!)'})" for name, each in groups.items()), re.S)


@functools.cache
def _quoted(quote: str, stop: str) -> str:
    first, rest = re.escape(quote[:1]), re.escape(quote[1:])
    return rf"{first}{rest}(?>\\\r\n|\\.|[^{first}\\{stop}]++|{first}(?!{rest}))*+(?:{first}{rest})?"


def _nested_end(code: str, start: int, opener: str, closer: str) -> int:
    depth = 0
    for mark in re.compile(f"{re.escape(opener)}|{re.escape(closer)}").finditer(code, start):
        if not (depth := depth + (1 if mark[0] == opener else -1)):
            return mark.end()
    return len(code)


def _emptied(mask: str, brackets: re.Pattern[str]) -> str:
    """The mask with `_` for all that is between brackets, so that a decorator is one line whatever its arguments."""
    opened: list[int] = []
    pairs: list[Span] = []
    for found in brackets.finditer(mask):
        mark = found[0]
        while mark in ")]};" and opened and mask[opened[-1]] == "<":  # That `<` was a comparison, and no bracket.
            opened.pop()
        if mark in "([{<":
            opened.append(found.start())
        elif opened and mask[opened[-1]] + mark in ("()", "[]", "{}", "<>"):
            inside = opened.pop() + 1
            while pairs and pairs[-1][0] > inside:
                pairs.pop()
            pairs.append((inside, found.start()))
    return painted(mask, ((*pair, "_") for pair in pairs))
