"""The code that a caller gives for a definition, read where it will stand: a method alone is no valid file."""

import re

import msgspec

from gateway.api import Facts, Language, Text
from gateway_lsp_bridge.editing.extents import Extent
from gateway_lsp_bridge.editing.indentation import fitted, indent_of, inside_strings, lines_of


class Draft(msgspec.Struct, frozen=True):
    lines: list[str]
    facts: Facts
    """Of code that holds the lines."""
    start: int
    """Their offset in that code."""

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
    tabs = "\t" in indent or (not indent and re.search(r"(?m)^\t", text.string) is not None)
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
            if facts.is_sure(first, first + len(code) + 1):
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
