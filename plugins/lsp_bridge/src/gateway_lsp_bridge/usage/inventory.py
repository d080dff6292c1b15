"""What a file defines outside its functions. It is kept for as long as the file's text stays the same.

A grammar that knows the types' members reads a thousand files sooner than a server opens them.
"""

import re
from pathlib import Path
from typing import Final, Literal

import msgspec

from gateway.api import Definition, Workspace
from gateway_lsp_bridge.symbols import headers
from gateway_lsp_bridge.symbols.outline import CALLABLE, OUTLINE, WRAPPERS, outline
from gateway_lsp_bridge.symbols.sheets import Sheet

_KEPT: Final = 4000
_FUNCTION: Final = re.compile(r"function|method")
_WRAPPER: Final = re.compile(r"module")
_BRACE: Final = re.compile(r"[{}()]")
_VARIABLES: Final = ("variable", "constant", "field", "property", "member")


class Entry(msgspec.Struct, frozen=True, gc=False):
    """One definition. Overloads are several."""

    name: str
    at: int
    span: tuple[int, int]
    kind: Literal["type", "function", "variable"]
    holder: str
    """The name of its type, if it is a member."""
    line: int
    header: str


_known: dict[Path, tuple[int, list[Entry]]] = {}


async def inventory(workspace: Workspace, path: Path) -> list[Entry]:
    """A file's definitions in the order of its text. Raises a `GatewayError` if no grammar or server can read it."""
    text = workspace.text(path)
    if (known := _known.pop(path, None)) is None or known[0] != hash(text.string):
        sheet = Sheet(workspace, path)
        known = (
            hash(text.string),
            _by_grammar(sheet) if sheet.language.has_bases else await _by_server(workspace, sheet),
        )
    _known[path] = known
    if len(_known) > _KEPT:
        del _known[next(iter(_known))]
    return known[1]


def _by_grammar(sheet: Sheet) -> list[Entry]:
    found, mask, depth, done = [], sheet.facts.mask, 0, 0
    around: list[Definition] = []
    for each in sheet.facts.definitions:
        around = [it for it in around if each.span[0] < it.span[1]]
        outer = [it for it in around if not _WRAPPER.search(it.kind)]
        if not around:  # What stands in a callback or in a block is local.
            depth += sum(1 if mark in "{(" else -1 for mark in _BRACE.findall(mask, done, each.span[0]))
            done = max(done, each.span[1])
        around.append(each)
        if depth > 0 or _WRAPPER.search(each.kind) or not all(it.is_type and it.names for it in outer):
            continue
        holder = sheet.text.string[slice(*outer[-1].names[0])] if outer else ""
        kind: Literal["type", "function", "variable"]
        kind = "type" if each.is_type else "function" if _FUNCTION.search(each.kind) else "variable"
        for start, end in each.names:
            if sheet.language.is_name(name := mask[start:end]) and mask[start - 1 : start] != ".":
                found.append(_entry(sheet, name, start, each.span, kind, holder))
    return found


async def _by_server(workspace: Workspace, sheet: Sheet) -> list[Entry]:
    server = await workspace.server(sheet.file, OUTLINE)
    with server.briefly(sheet.file):
        symbols = await outline(server, await server.open(sheet.file))
    wrappers = {each.names for each in symbols if each.kind in WRAPPERS}
    found = []
    for each in (it for it in symbols if it.is_named and not it.is_local and it.kind not in WRAPPERS):
        span = sheet.text.offset(each.range["start"]), sheet.text.offset(each.range["end"])
        is_member = len(each.names) > 1 and not any(it[: len(each.names) - 1] == each.names[:-1] for it in wrappers)
        kind: Literal["type", "function", "variable"]
        kind = "function" if each.kind in CALLABLE else "variable" if each.kind in _VARIABLES else "type"
        found.append(
            _entry(
                sheet, each.names[-1], sheet.text.offset(each.position), span, kind, each.names[-2] if is_member else ""
            )
        )
    return found


def _entry(
    sheet: Sheet, name: str, at: int, span: tuple[int, int], kind: Literal["type", "function", "variable"], holder: str
) -> Entry:
    header = headers.header(sheet.text.string, sheet.facts.mask, at, is_callable=kind != "variable")
    return Entry(name, at, span, kind, holder, sheet.spot(at)[0] + 1, header)
