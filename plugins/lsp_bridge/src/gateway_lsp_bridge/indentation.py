"""Fitting a piece of code to the indentation of the place where it goes."""

import re
from typing import Final

_LONG_QUOTE: Final = re.compile(r'"""|\'\'\'|`')


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def fitted(code: str, indent: str, *, tabs: bool) -> list[str]:
    """The lines of `code` at `indent`, with tabs or spaces as the file has them. The insides of strings stay."""
    lines = re.split(r"\r\n|\r|\n", code.rstrip())
    while lines and not lines[0].strip():
        del lines[0]
    verbatim = _inside_strings(lines)
    own = [line for index, line in enumerate(lines) if line.strip() and index not in verbatim]
    # Copied from the first character of a definition, the first line alone has lost its indentation.
    if len(own) > 1 and indent and not indent_of(own[0]) and own[-1].startswith(f"{indent}}}"):
        return [indent + lines[0], *lines[1:]]
    margin = indent_of(lines[0])
    steps = [len(indent_of(line)) - len(margin) for line in own if not line.lstrip().startswith("*")]
    unit = min((step for step in steps if step > 0), default=4)

    def moved(line: str) -> str:
        inner = indent_of(line).removeprefix(margin) if line.startswith(margin) else ""
        inner = inner.replace(" " * unit, "\t") if tabs else inner.replace("\t", "    ")
        return indent + inner + line.lstrip(" \t") if line.strip() else ""

    return [line if index in verbatim else moved(line) for index, line in enumerate(lines)]


def _inside_strings(lines: list[str]) -> set[int]:
    """The lines that begin within a string. A docstring, which opens its line, moves with the code."""
    inside, quote, is_docstring = set(), "", False
    for index, line in enumerate(lines):
        if quote and not is_docstring:
            inside.add(index)
        elif not quote and line.lstrip().startswith(("#", "//", "*", "/*")):
            continue
        for found in _LONG_QUOTE.finditer(line):
            if not quote:
                after_head = index > 0 and lines[index - 1].rstrip().endswith(":")
                quote, is_docstring = found[0], after_head and line[: found.start()].strip() in ("", "r")
            elif found[0] == quote:
                quote = ""
    return set() if quote else inside
