"""What a word is where no server can be asked about it: in a comment, in a string, or in a file that is not code."""

import re
from typing import Final

from gateway.api import Facts
from gateway_lsp_bridge.symbols.outline import word_pattern
from gateway_lsp_bridge.symbols.sheets import Sheet
from gateway_lsp_bridge.symbols.subjects import Scope, Subject

_REACH: Final = 300
_PATH_BEFORE: Final = re.compile(r"""(?:\A|[\s=\["'`])(?:\w++\.)*?(?P<last>\w++)(?P<mark>[.:])\Z""")
_STRING_BEFORE: Final = re.compile(r"""[A-Za-z]{0,2}["'`]{1,3}(?P<path>(?:\w*+[.:])*+)""")
_STRING_AFTER: Final = re.compile(r"""(?P<path>(?:[.:]\w++)*+)["'`]{1,3}""")
_NAMES: Final = re.compile(r"""["']\w++(?:,\s*+\w++)*+["']""")


def in_string(sheet: Sheet, at: int, subject: Subject) -> str:
    """Why a word in a string may be a use: the string is the name, or a dotted path to it. Empty for prose."""
    code, end = sheet.text.string, at + len(subject.word)
    above, below = sheet.masked(at, _REACH, 0), sheet.masked(end, 0, _REACH)
    first, last = at - len(above) + len(above.rstrip(Facts.STRING)), end + len(below) - len(below.lstrip(Facts.STRING))
    before, after = _STRING_BEFORE.fullmatch(code, first, at), _STRING_AFTER.fullmatch(code, end, last)
    if subject.scope is Scope.LOCAL:
        is_argument = subject.called_as and _NAMES.fullmatch(code, first, last)
        is_argument = is_argument and word_pattern(subject.called_as).search(code)
        return "a string that may name the argument" if is_argument else ""
    if not (before and after) or (sheet.role(at) == "parameter" and not subject.is_provider):
        return ""
    if not (before["path"] or after["path"]):
        is_import = sheet.language.kind != "data" and any(each.at == at for each in sheet.facts.imports)
        return "" if is_import or sheet.language.kind == "data" else "a string that is the name"
    outer = re.split(r"[.:]", before["path"][:-1])[-1]
    is_path = outer in subject.qualifiers or (outer and subject.scope is Scope.MEMBER and sheet.language.kind != "data")
    return "a dotted path in a string" if is_path else ""


def in_other_file(sheet: Sheet, at: int, subject: Subject) -> str:
    """Why a word may be a use in data, or in code that cannot import the subject. Empty if it is none."""
    code, mark = sheet.text.string, sheet.mark(at)
    if subject.scope is Scope.LOCAL or mark == Facts.COMMENT:
        return ""
    path = _PATH_BEFORE.search(code[max(at - _REACH, 0) : at])
    if path and path["mark"] == ":" and path["last"] in subject.qualifiers:
        return "an entry point"
    if sheet.language.kind != "data":
        return ""
    if pattern := sheet.language.templates:
        pieces = re.compile(pattern, re.S).finditer(code, max(at - 2 * _REACH, 0), at + 2 * _REACH)
        if any(each.start() < at < each.end() for each in pieces):
            return "in a template" if subject.scope is Scope.MEMBER or not sheet.is_member(at) else ""
    return in_string(sheet, at, subject) if mark == Facts.STRING else ""
