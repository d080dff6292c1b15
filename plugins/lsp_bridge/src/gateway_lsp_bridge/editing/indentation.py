"""Fitting a piece of code to the indentation of the place where it goes."""

import re
from typing import Final

from gateway_lsp_bridge.masking import STRING, Family, code_end, masked

_DOCSTRING: Final = re.compile(r"""\s*+r?(?:"{3}|'{3})""")


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def fitted(code: str, indent: str, *, tabs: bool, family: Family = "other") -> list[str]:
    """The lines of `code` at `indent`, with tabs or spaces as the file has them. The insides of strings stay."""
    lines = re.split(r"\r\n|\r|\n", code.rstrip())
    while lines and not lines[0].strip():
        del lines[0]
    verbatim = _inside_strings(lines, family)
    own = [line for index, line in enumerate(lines) if line.strip() and index not in verbatim]
    # Copied from the first character of a definition, the first line alone has lost its indentation.
    if family != "python" and len(own) > 1 and indent and not indent_of(own[0]) and own[-1].startswith(f"{indent}}}"):
        return [indent + lines[0], *lines[1:]]
    margin = indent_of(lines[0])
    steps = [len(indent_of(line)) - len(margin) for line in own if not line.lstrip().startswith("*")]
    unit = min((step for step in steps if step > 0), default=4)
    has_tabs = any(line.removeprefix(margin).startswith("\t") for line in own)  # Then its spaces only align.

    def moved(line: str) -> str:
        inner = indent_of(line).removeprefix(margin) if line.startswith(margin) else ""
        if tabs != has_tabs:
            inner = inner.replace(" " * unit, "\t") if tabs else inner.replace("\t", "    ")
        return indent + inner + line.lstrip(" \t") if line.strip() else ""

    return [line if index in verbatim else moved(line) for index, line in enumerate(lines)]


def _inside_strings(lines: list[str], family: Family) -> set[int]:
    """The lines that begin within a string. A docstring, which opens its line, moves with the code."""
    mask = masked("\n".join(lines), family)
    inside, at, opens_block, is_docstring = set(), 0, False, False
    for index, line in enumerate(lines):
        if not index or mask[at - 1] != STRING:
            is_docstring = family == "python" and opens_block and _DOCSTRING.match(line) is not None
        elif not is_docstring:
            inside.add(index)
        opens_block = mask.endswith(":", at, at + code_end(mask[at : at + len(line)]))
        at += len(line) + 1
    return inside
