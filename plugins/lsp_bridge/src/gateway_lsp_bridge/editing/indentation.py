"""Fitting a piece of code to the indentation of the place where it goes."""

import re
from collections.abc import Container, Sequence

from gateway.api import Facts


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def lines_of(code: str) -> list[str]:
    """The lines of some code, without the blank ones at either end."""
    lines = re.split(r"\r\n|\r|\n", code.rstrip())
    return lines[next((index for index, line in enumerate(lines) if line.strip()), len(lines)) :]


def is_indented_like(lines: list[str], old: Sequence[str], indent: str) -> bool:
    """Whether lines begin as the old ones of a definition at `indent` do, and have no indentation that those lack."""
    begins_alike = lines[0] == old[0] or indent_of(lines[0]) == indent
    return begins_alike and {indent_of(line) for line in lines if line.strip()} <= set(map(indent_of, old))


def fitted(lines: list[str], indent: str, verbatim: Container[int], *, tabs: bool, has_braces: bool) -> list[str]:
    """Lines at `indent`, with tabs or spaces as the file has them. Those whose index is in `verbatim` stay."""
    own = [line for index, line in enumerate(lines) if line.strip() and index not in verbatim]
    # Copied from the first character of a definition, the first line alone has lost its indentation.
    if has_braces and len(own) > 1 and indent and not indent_of(own[0]) and own[-1].startswith(f"{indent}}}"):
        return [indent + lines[0], *lines[1:]]
    margin = indent_of(lines[0])
    steps = [len(indent_of(line)) - len(margin) for line in own if not line.lstrip().startswith("*")]
    unit = min((step for step in steps if step > 0), default=4)
    has_tabs = any(line.removeprefix(margin).startswith("\t") for line in own)  # Then its spaces only align.

    def moved(line: str) -> str:
        if margin == indent and not indent_of(line):  # Such as a label or a directive.
            return line
        inner = indent_of(line).removeprefix(margin) if line.startswith(margin) else ""
        if tabs != has_tabs:
            inner = inner.replace(" " * unit, "\t") if tabs else inner.replace("\t", "    ")
        return indent + inner + line.lstrip(" \t") if line.strip() else line * (margin == indent)

    return [line if index in verbatim else moved(line) for index, line in enumerate(lines)]


def inside_strings(facts: Facts, start: int, lines: list[str]) -> set[int]:
    """The indexes of the lines that begin within a string other than a docstring. The lines stand at `start`."""
    inside, at = set(), start
    for index, line in enumerate(lines):
        if index and facts.mask[at - 1] == Facts.STRING and not any(a < at < b for a, b in facts.docstrings):
            inside.add(index)
        at += len(line) + 1
    return inside
