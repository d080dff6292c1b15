"""Classifies a word where no server can be asked about it: in a comment, in a string, or in a file that is not code."""

import re
from typing import Final

from gateway.api import Facts, Workspace
from gateway_lsp_bridge.served import holds_tests
from gateway_lsp_bridge.symbols import examples
from gateway_lsp_bridge.symbols.outline import word_pattern
from gateway_lsp_bridge.symbols.sheets import Sheet
from gateway_lsp_bridge.symbols.subjects import Scope, Subject

IS_THE_NAME: Final = "a string that is the name"
IS_EXPECTED: Final = "a test may expect the name in this text"
IN_A_PROGRAM: Final = "in a string that is a program"
_REACH: Final = 300
_LONGEST_PROGRAM: Final = 4000
_IMPORT: Final = re.compile(r"""(?m)(?:^|\\n|["'`;])[ \t]*+((?:from [\w.]++ )?import .*+)""")
_PATH_BEFORE: Final = re.compile(r"""(?:\A|[\s=\["'`])(?:\w++\.)*?(?P<last>\w++)(?P<mark>[.:])\Z""")
_STRING_BEFORE: Final = re.compile(r"""[A-Za-z]{0,2}["'`]{1,3}(?P<path>(?>\w*+[.:])*+)""")
_STRING_AFTER: Final = re.compile(r"""(?P<path>(?>[.:]\w++)*+)(?P<call>\(.*\))?["'`]{1,3}""")
_LABEL_ENDS: Final = re.compile(r"\s*+=(?!=)")
_NAMES: Final = re.compile(r"""["']\w++(?>,\s*+\w++)*+["']""")


async def is_out_of_sight(workspace: Workspace, sheet: Sheet, at: int) -> bool:
    """Whether a definition is private, in a project that has no means to look up such a name."""
    if not (sheet.language.reflection and sheet.has_trait(at, "private")):
        return False
    root = workspace.root_of(sheet.file)
    return not any([await workspace.mentioning(word, root, sources_only=True) for word in sheet.language.reflection])


def in_code_file(workspace: Workspace, sheet: Sheet, at: int, subject: Subject) -> str:
    """Why a word in a comment or a string may be a use, in code that can import the subject. Empty for prose."""
    if sheet.mark(at) == Facts.COMMENT:
        return ""
    reason = _in_string(sheet, at, subject)
    if not reason and subject.scope is not Scope.LOCAL and _is_in_a_program(sheet, at, subject):
        reason = IN_A_PROGRAM
    if not reason and subject.is_shown and holds_tests(workspace, sheet.file):
        reason = IS_EXPECTED
    return "" if reason and sheet.is_in_docstring(at) else reason


def is_in_example(sheet: Sheet, at: int, subject: Subject) -> bool:
    """Whether a word of prose may mean the subject within an example.

    For a local name, it must name an argument. Expected output has the names that a `repr` shows, those of its own
    example's code, and those of functions whose call has failed.
    """
    language, code = subject.language, sheet.text.string
    if not examples.may_hold(language, sheet.language):
        return False
    example, is_label = examples.around(language, code, at), bool(_LABEL_ENDS.match(code, at + len(subject.word)))
    if subject.scope is Scope.LOCAL:
        return bool(is_label and subject.called_as and word_pattern(subject.called_as).search(example))
    may_be_shown = subject.is_shown or (subject.scope is Scope.MEMBER and not subject.is_callable)
    if example or not examples.around(language, code, at, "output"):
        return bool(example)
    is_called = subject.is_callable and code.startswith("()", at + len(subject.word))
    return may_be_shown or is_called or bool(word_pattern(subject.word).search(examples.before(language, code, at)))


def _is_in_a_program(sheet: Sheet, at: int, subject: Subject) -> bool:
    """Whether a word's string has a statement that imports a module with the subject, as a script for a test does."""
    above, below = sheet.masked(at, _LONGEST_PROGRAM, 0), sheet.masked(at, 0, _LONGEST_PROGRAM)
    inside = f"{Facts.STRING}\r\n"
    first, last = at - len(above) + len(above.rstrip(inside)), at + len(below) - len(below.lstrip(inside))
    imports = _IMPORT.findall(sheet.text.string[first:last])
    return any(subject.qualifiers.intersection(re.findall(r"\w+", each)) for each in imports)


def _in_string(sheet: Sheet, at: int, subject: Subject) -> str:
    """Why a word in a string may be a use: the string is the name, a path to it or a call of it. Empty for prose."""
    code, end = sheet.text.string, at + len(subject.word)
    above, below = sheet.masked(at, _REACH, 0), sheet.masked(end, 0, _REACH)
    first, last = at - len(above) + len(above.rstrip(Facts.STRING)), end + len(below) - len(below.lstrip(Facts.STRING))
    before, after = _STRING_BEFORE.fullmatch(code, first, at), _STRING_AFTER.fullmatch(code, end, last)
    if subject.scope is Scope.LOCAL:
        is_argument = subject.called_as and _NAMES.fullmatch(code, first, last)
        is_argument = is_argument and word_pattern(subject.called_as).search(code)
        return "a string that may name the argument" if is_argument else ""
    if subject.scope is Scope.MEMBER and code[at - 1] == "." and _is_in_template(sheet, at, subject):
        return "in a template"
    if not (before and after) or (sheet.role(at) == "parameter" and not subject.is_provider):
        return ""
    if not (before["path"] or after["path"]):
        is_import = sheet.language.kind != "data" and any(each.at == at for each in sheet.facts.imports)
        if is_import or subject.is_sealed or sheet.language.kind == "data":
            return ""
        return "a string that is a call of it" if after["call"] else IS_THE_NAME
    outer = re.split(r"[.:]", before["path"][:-1])[-1]
    may_be_a_value = subject.scope is Scope.MEMBER and not subject.is_sealed and sheet.language.kind != "data"
    return "a dotted path in a string" if outer in subject.qualifiers or (outer and may_be_a_value) else ""


def may_be_run(sheet: Sheet, at: int, word: str) -> bool:
    """Whether a word looks like code, in a string that is no documentation: as in a template, or in generated code."""
    if sheet.language.kind == "data" or sheet.mark(at) != Facts.STRING:
        return False
    code = sheet.text.string
    looks_like_code = re.match(r"[\w)\]}]\.", code[at - 2 : at]) or re.match(r"\((?!\))", code[at + len(word) :][:2])
    return bool(looks_like_code) and not sheet.is_in_docstring(at)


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
    if _is_in_template(sheet, at, subject):
        return "in a template" if subject.scope is Scope.MEMBER or not sheet.is_member(at) else ""
    return _in_string(sheet, at, subject) if mark == Facts.STRING else ""


def _is_in_template(sheet: Sheet, at: int, subject: Subject) -> bool:
    if subject.is_sealed or not (pattern := sheet.language.templates):
        return False
    pieces = re.compile(pattern, re.S).finditer(sheet.text.string, max(at - 2 * _REACH, 0), at + 2 * _REACH)
    return any(each.start() < at < each.end() for each in pieces)
