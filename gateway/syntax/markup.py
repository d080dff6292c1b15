"""Where the code is in a component: HTML with scripts, directives and expressions in braces. In doubt, it is code."""

import re
from collections.abc import Generator, Iterator
from typing import Final

from gateway.syntax.facts import Span

_ATTRIBUTES: Final = r"""(?>"[^"]*+"|'[^']*+'|[^>"'])*+"""
_FRONT_MATTER: Final = re.compile(r"\s*+---(?P<code>.*?)(?:^---|\Z)", re.S | re.M)
_SCRIPT: Final = rf"<script\b(?P<head>{_ATTRIBUTES})>(?P<script>.*?)(?:</script\s*+>|\Z)"
_IN_TEXT: Final = re.compile(
    rf"<!--.*?(?:-->|\Z)|{_SCRIPT}|<style\b.*?(?:</style\s*+>|\Z)|<template\s++lang=(?P<foreign>.*)"
    r"|</?(?P<tag>[A-Za-z][\w.:$-]*+)|\{",
    re.S | re.I,
)
_IN_TAG: Final = re.compile(r"""[>{]|(?P<name>[^\s"'<>/={}]++)(?:\s*+=\s*+(?P<value>"[^"]*+"|'[^']*+'))?""")
_IN_BRACES: Final = re.compile(r"""[{}]|(?<!\w)(?P<quote>["'])[^"'{}\n]?[{}]++(?P=quote)""")
_QUOTED: Final = re.compile(r"""(["']).*?\1""", re.S)
_BINDS: Final = re.compile(r"(?P<quoted>(?:v-bind)?:)|(?P<directive>(?:bind|class|style):)")
_HAS_VALUE: Final = re.compile(r"\s*+=")
_NAMES_CODE: Final = re.compile(r"v-|[@#.]|.*:|(?:ref|is)\Z")


def scripts(text: str) -> list[Span]:
    """The spans of a component's scripts, which are whole programs."""
    return [span for span, kind in parts(text) if kind == "script"]


def parts(text: str) -> Iterator[tuple[Span, str]]:
    """The spans of a component that may hold names of code, in order, each with its kind.

    The kinds are `script`, `code`, and `attribute` for an attribute's name. Three more are shorthands for an attribute
    whose value is the variable of its name: `quoted` for `:name`, `directive` for `bind:name`, and `braced` for
    `{name}`.
    """
    at = 0
    if front := _FRONT_MATTER.match(text):
        yield front.span("code"), "script"
        at = front.end()
    while found := _IN_TEXT.search(text, at):
        at = found.end()
        if found["script"] is not None:
            yield from _quoted_code(text, *found.span("head"))  # A script's opening tag may hold type parameters.
            yield found.span("script"), "script"
        elif found["tag"]:
            is_component = not found["tag"].isalnum() or not found["tag"].islower()
            yield from [(found.span("tag"), "code")] * is_component
            at = yield from _attributes(text, at, is_component)
        elif found[0] == "{":
            yield (found.start(), at := _closed(text, found.start())), "code"
        elif found["foreign"] is not None:  # Another syntax, such as Pug, up to the next script.
            at = text.find("<script", found.start()) % (len(text) + 1)
            yield (found.start(), at), "code"
        elif "v-bind(" in found[0] or "define:vars" in found[0]:
            yield found.span(), "code"


def _attributes(text: str, at: int, is_component: bool) -> Generator[tuple[Span, str], None, int]:
    """Yield the parts of a tag's attributes, and return where the tag ends.

    A component's attributes name its properties.
    """
    while (found := _IN_TAG.search(text, at)) and found[0] != ">":
        at = found.end()
        if found[0] == "{":
            at = _closed(text, start := found.start())
            is_short = text[start - 1].isspace() and text[start + 1 : at - 1].isidentifier()
            yield ((start + 1, at - 1), "braced") if is_short else ((start, at), "code")
            continue
        is_directive = _NAMES_CODE.match(found["name"]) is not None
        if (bound := _BINDS.match(found["name"])) and not _HAS_VALUE.match(text, found.end("name")):
            yield (found.start() + bound.end(), found.end("name")), str(bound.lastgroup)
        elif is_directive or is_component:
            yield (found.start() + (bound.end() if bound else 0), found.end("name")), "attribute"
        if found["value"] and (is_directive or "{" in found["value"]):
            yield from _quoted_code(text, *found.span("value"))
    return found.end() if found else len(text)


def _quoted_code(text: str, start: int, end: int) -> Iterator[tuple[Span, str]]:
    for value in _QUOTED.finditer(text, start, end):
        yield (value.start() + 1, value.end() - 1), "code"


def _closed(text: str, start: int) -> int:
    depth = 0
    for mark in _IN_BRACES.finditer(text, start):
        if not (depth := depth + {"{": 1, "}": -1}.get(mark[0], 0)):
            return mark.end()
    return len(text)
