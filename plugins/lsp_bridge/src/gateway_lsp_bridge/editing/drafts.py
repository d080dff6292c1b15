"""The code that a caller gives for a definition, read where it will stand: a method alone is no valid file."""

import re
import textwrap
from typing import Final

import msgspec

from gateway.api import Definition, Facts, Language, Text
from gateway_lsp_bridge.editing.extents import Extent
from gateway_lsp_bridge.editing.indentation import fitted, indent_of, inside_strings, is_indented_like, lines_of
from gateway_lsp_bridge.symbols.outline import CALLABLE, word_pattern
from gateway_lsp_bridge.symbols.targets import Target

_OPENING: Final = re.compile(r"[^{;=\n]*+(?:\n[^{;=\n(]*+\([^{;=\n]*+)?")
_STATEMENT: Final = re.compile(r"(?i)(?:return|if|for|while|switch|print|call|echo)\b")


class Draft(msgspec.Struct, frozen=True):
    lines: list[str]
    facts: Facts
    """The facts of some code that holds the lines."""
    start: int
    """The offset of the lines in that code."""

    @property
    def end(self) -> int:
        return self.start + len("\n".join(self.lines))

    def with_comma(self) -> list[str]:
        code, end = self.facts.code, self.facts.code_end(self.start, self.end)
        if end == self.start or code[end - 1] in ",;":
            return self.lines
        return f"{code[self.start : end]},{code[end : self.end]}".split("\n")


def draft(code: str, text: Text, extent: Extent, language: Language) -> Draft:
    """Code that is indented for the place of a definition. The insides of its strings stay as they are."""
    indent, given = extent.head.indent, lines_of(code)
    if is_indented_like(given, [text.line(index) for index in range(extent.first, extent.end)], indent):
        return placed(given, text, extent, language)
    tabs = "\t" in indent or (not indent and text.string.count("\n\t") > text.string.count("\n  "))
    rough = placed(fitted(given, indent, (), tabs=tabs, has_braces=not language.empty_block), text, extent, language)
    verbatim = inside_strings(rough.facts, rough.start, rough.lines)
    lines = fitted(given, indent, verbatim, tabs=tabs, has_braces=not language.empty_block)
    return rough if lines == rough.lines else placed(lines, text, extent, language)


def placed(lines: list[str], text: Text, extent: Extent, language: Language) -> Draft:
    """Lines as the grammar reads them in place of a definition; or, if it is not sure of them, as the lexer does."""
    code, around = "\n".join(lines), extent.around
    if around.facts.is_parsed:
        first, end = (
            text.offset({"line": line, "character": 0}) - around.offset for line in (extent.first, extent.end)
        )
        for comma in ("", ",") if extent.has_comma else ("",):
            facts = language.read(f"{around.facts.code[:first]}{code}\n{comma}{around.facts.code[end:]}")
            # The grammar may blame the code around the lines, and read them as if they stood outside it.
            if facts.is_sure() if around.facts.is_sure() else facts.is_sure(first, first + len(code) + 1):
                return Draft(lines, facts, first)
    return Draft(lines, language.read(code, parse=False), 0)


def with_old_head(new: Draft, text: Text, extent: Extent) -> list[str]:
    """The new lines, with what they keep of the old comments and decorators."""
    code, head = new.facts.code, new.facts.head(new.start, new.end, new.start)
    parts = extent.head.under(head)
    starts_as_before = parts and parts[:1] == extent.head.parts[:1]
    margin = indent_of(text.line(extent.first)) if starts_as_before else extent.head.indent
    before = code[new.start : head.start].rstrip(" \t")
    return re.split(r"\r\n?|\n", "".join([before, margin, *(part for _, part in parts), code[head.body : new.end]]))


def misfit(new: Draft, code: str, extent: Extent, language: Language) -> str:
    """Why code that is sound by itself cannot stand in this place, as a function cannot in a group of types."""
    if not extent.definition:
        return ""
    names = (new.facts.code[start:end] for each in _definitions(new) for start, end in each.names)
    fits = new.facts.is_parsed and not any(name in language.keywords for name in names)
    alone = language.read(textwrap.dedent(code) + "\n")
    return "" if fits or not alone.is_sure() else "is not valid there, as in a group or a type's body"


def is_only_a_body(new: Draft, target: Target, extent: Extent) -> bool:
    """Whether a replacement for a function or type lacks the line that defines one."""
    assert target.symbol is not None
    name, mask = target.symbol.names[-1], new.facts.mask
    if target.symbol.kind not in (*CALLABLE, "class"):
        return False
    if extent.definition and new.facts.is_parsed:
        own = _definitions(new)
        if any(new.facts.code[start:end] == name for each in own for start, end in each.names):
            return False
        ends_there = bool(own) and not mask[own[-1].span[1] : new.facts.code_end(new.start, new.end)].strip(",; ")
        return not (ends_there and any(each.kind == extent.definition.kind for each in own))
    if target.text.line(target.position["line"]) in new.lines:
        return False
    head = mask[new.facts.head(new.start, new.end, new.start).body : new.end]
    return not _opens_like(head, extent.around.facts.mask[extent.head.body :], name)


def _opens_like(new: str, old: str, name: str) -> bool:
    """Without a grammar: whether code begins as a definition does, with the old one's name or its first word."""
    opening, old_opening = (found[0] if (found := _OPENING.match(each)) else "" for each in (new, old))
    has_keyword = not word_pattern(name).match(old_opening)
    if _STATEMENT.match(new) or (has_keyword and re.match(r"[\w.]++\s*+\(", new)):  # That is a call.
        return False
    if word_pattern(name).search(opening):
        return True
    return "(" in opening if "(" in old_opening else opening.split()[:1] == old_opening.split()[:1]


def _definitions(new: Draft) -> list[Definition]:
    """The outermost definitions of the new code."""
    found: list[Definition] = []
    for each in new.facts.definitions:
        if new.start <= each.span[0] < new.end and not (found and each.span[0] < found[-1].span[1]):
            found.append(each)
    return found
