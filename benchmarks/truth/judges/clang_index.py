"""The C++ judge: libclang over each file of build/compile_commands.json. indexes.py has the output.

It runs in the system's Python, with Debian's python3-clang.
"""

import functools
import json
import os
import shlex
from pathlib import Path

from clang.cindex import Cursor, CursorKind, Index

_SCOPES = {CursorKind.CLASS_DECL, CursorKind.STRUCT_DECL, CursorKind.CLASS_TEMPLATE, CursorKind.ENUM_DECL}
_DEFINED = _SCOPES | {
    CursorKind.FUNCTION_DECL,
    CursorKind.CXX_METHOD,
    CursorKind.FIELD_DECL,
    CursorKind.VAR_DECL,
    CursorKind.ENUM_CONSTANT_DECL,
    CursorKind.TYPEDEF_DECL,
    CursorKind.TYPE_ALIAS_DECL,
}
_OUTSIDE_FUNCTIONS = _SCOPES | {CursorKind.NAMESPACE, CursorKind.TRANSLATION_UNIT}


@functools.cache
def _lines(path: str) -> list[bytes]:
    return Path(path).read_bytes().split(b"\n")


def _dotted(cursor: Cursor) -> str:
    owner = cursor.semantic_parent
    return f"{_dotted(owner)}.{cursor.spelling}" if owner.kind in _SCOPES else str(cursor.spelling)


def _visit(cursor: Cursor, rows: set[str]) -> None:
    at = cursor.location
    if not at.file or (path := os.path.relpath(at.file.name)).startswith(("../", "build/")):
        return
    meant = cursor.referenced
    is_wanted = meant is not None and meant.kind in _DEFINED and meant.semantic_parent.kind in _OUTSIDE_FUNCTIONS
    # What comes out of a macro has the macro's place, where its name does not stand.
    if (
        is_wanted
        and meant.spelling.isidentifier()
        and _lines(path)[at.line - 1].startswith(meant.spelling.encode(), at.column - 1)
    ):
        dotted = _dotted(cursor) if cursor.kind in _DEFINED and cursor.is_definition() else ""
        rows.add(f"{meant.get_usr()}\t{dotted}\t{path}\t{at.line}\t{at.column}")
    for child in cursor.get_children():
        _visit(child, rows)


def main() -> None:
    rows: set[str] = set()
    for entry in json.loads(Path("build/compile_commands.json").read_text()):
        arguments = [f"-working-directory={entry['directory']}", *shlex.split(entry["command"])[1:]]
        here = os.getcwd()
        unit = Index.create().parse(None, arguments)
        os.chdir(here)
        for child in unit.cursor.get_children():
            _visit(child, rows)
    print(*sorted(rows), sep="\n")


if __name__ == "__main__":
    main()
