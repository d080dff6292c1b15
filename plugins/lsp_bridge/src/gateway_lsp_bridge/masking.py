"""Code with its comments and strings masked, so that a bracket, comma or line end in the mask is one in the code.

A mask is as long as its code. What is left open runs to the end of its line or of the code, so nothing is read twice.
"""

import re
from pathlib import Path
from typing import Final, Literal

from gateway_lsp_bridge.languages import C_FAMILY, SCRIPTS

Family = Literal["c", "go", "rust", "script", "python", "shell", "lua", "hash", "dashes", "fortran", "other"]

COMMENT: Final = "\x01"
STRING: Final = "\x02"

_SUFFIXES: Final[dict[Family, tuple[str, ...]]] = {
    "c": C_FAMILY,
    "go": (".go",),
    "rust": (".rs",),
    "script": SCRIPTS,
    "python": (".py", ".pyi"),
    "shell": (".sh", ".bash"),
    "lua": (".lua",),
    "hash": (".rb", ".pl", ".pm", ".ex", ".exs", ".r", ".nix", ".yaml", ".yml", ".toml"),
    "dashes": (".hs", ".elm", ".lean"),
    "fortran": (".f90", ".f95", ".f03", ".f08"),
}


def _quoted(mark: str, stop: str = r"\r\n") -> str:
    return rf"{mark}(?:\\\r\n|\\.|[^{mark}\\{stop}]++)*+{mark}?"


def _tokens(comment: str, *strings: str, more: str = "(?!)") -> re.Pattern[str]:
    return re.compile(f"(?P<comment>{comment})|(?P<string>{'|'.join(strings)})|{more}", re.S)


_REST: Final = r"[^\r\n]*+"
_SLASHES: Final = rf"//{_REST}|/\*.*?(?:\*/|\Z)"
_DOUBLE: Final = _quoted('"')
_SINGLE: Final = _quoted("'")
_DOUBLE_OVER_LINES: Final = _quoted('"', stop="")
_TRIPLE: Final = r"""(?P<mark>["'])(?P=mark){2}(?:\\.|(?!(?P=mark){3}).)*+(?:(?P=mark){3})?"""
_CHARACTER: Final = r"'(?:\\.[^'\r\n]{0,9}+|[^'\\\r\n])'"  # Not a lifetime, a prime or the mark in 1'000.
_BACKTICKS: Final = r"`[^`]*+`?"
_RAW_CPP: Final = r'\b(?:u8|[uUL])?R"(?P<mark>[^\s()\\]{0,16}+)\(.*?(?:\)(?P=mark)"|\Z)'
_RAW_RUST: Final = r'\b[bc]?r(?P<mark>#{0,255}+)".*?(?:"(?P=mark)|\Z)'
_HERE_DOCUMENT: Final = r"""(?<!<)<<-? ?["'\\]?(?P<mark>[^\W\d]\w*+).*?(?:\n\t*+(?P=mark)(?![^\r\n])|\Z)"""
_LONG_LUA: Final = r"\[(?P<{0}>=*+)\[.*?(?:\](?P={0})\]|\Z)"
_REGEX: Final = (
    r"(?:(?<=[(\[,=:!&|?{;])|(?<==>)|(?<=\breturn))\s*+"
    r"(?P<regex>/(?![/*])(?:\\.|\[(?:\\.|[^\]\\\r\n])*+|[^/\\\r\n])*+/?)"
)
_TOKENS: Final[dict[Family, re.Pattern[str]]] = {
    "c": _tokens(_SLASHES, _RAW_CPP, _DOUBLE, _CHARACTER),
    "go": _tokens(_SLASHES, _BACKTICKS, _DOUBLE, _CHARACTER),
    "rust": _tokens(f"//{_REST}", _RAW_RUST, _DOUBLE_OVER_LINES, _CHARACTER, more=r"(?P<nesting>/\*)"),
    "script": _tokens(_SLASHES, _DOUBLE, _SINGLE, more=f"(?P<template>`)|{_REGEX}"),
    "python": _tokens(f"#{_REST}", _TRIPLE, _DOUBLE, _SINGLE),
    "shell": _tokens(rf"(?<![^\s;])#{_REST}", _HERE_DOCUMENT, _DOUBLE_OVER_LINES, "'[^']*+'?", r"\\['\"]"),
    "lua": _tokens(f"--(?:{_LONG_LUA.format('level')}|{_REST})", _LONG_LUA.format("mark"), _DOUBLE, _SINGLE),
    "hash": _tokens(f"#{_REST}", _TRIPLE, _DOUBLE, _SINGLE),
    "dashes": _tokens(f"--{_REST}", _TRIPLE, _DOUBLE, _CHARACTER),
    "fortran": _tokens(f"!{_REST}", _DOUBLE, _SINGLE),
    "other": _tokens(_SLASHES, _TRIPLE, _BACKTICKS, _DOUBLE, _SINGLE),
}
_COMMENT_MARK: Final = re.compile(r"/\*|\*/")
_IN_TEMPLATE: Final = re.compile(r"\\.|`|\$\{", re.S)
_IN_PLACEHOLDER: Final = re.compile(f"{_TOKENS['script'].pattern}|[{{}}]", re.S)


def family_of(path: Path) -> Family:
    return next((family for family, suffixes in _SUFFIXES.items() if path.suffix.lower() in suffixes), "other")


def masked(code: str, family: Family) -> str:
    """Each character of a comment or string, even a line end, as `COMMENT` or `STRING`. `code` starts in neither."""
    pieces, done = [], 0
    while found := _TOKENS[family].search(code, done):
        kind = found.lastgroup or ""
        start, end = found.span(kind)
        if kind == "nesting":
            end = _comment_end(code, start)
        elif kind == "template":
            end = _template_end(code, end)
        pieces += [code[done:start], (COMMENT if kind in ("comment", "nesting") else STRING) * (end - start)]
        done = end
    return "".join([*pieces, code[done:]])


def code_end(mask: str) -> int:
    """Where only comments and white space are left."""
    return len(mask.rstrip(f"{COMMENT} \t\r\n"))


def _comment_end(code: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(code, start):
        if not (depth := depth + (1 if mark[0] == "/*" else -1)):
            return mark.end()
    return len(code)


def _template_end(code: str, at: int) -> int:
    """A template literal holds code between braces, which may hold template literals."""
    closers = ["`"]
    while closers:
        if not (found := (_IN_TEMPLATE if closers[-1] == "`" else _IN_PLACEHOLDER).search(code, at)):
            return len(code)
        at = found.end()
        if found[0] == closers[-1]:
            closers.pop()
        elif found[0] in ("`", "${", "{"):
            closers.append("`" if found[0] == "`" else "}")
    return at
