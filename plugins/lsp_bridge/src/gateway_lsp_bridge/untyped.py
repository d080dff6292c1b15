"""Uses of a member that a server cannot see: `value.name`, where it does not know the type of the value."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final

import trio

from gateway.api import Server, Text, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.symbols.outline import OUTLINE, outline
from gateway_lsp_bridge.symbols.targets import DEFINITION, Target

_QUOTED: Final = "|".join(rf"{mark}(?:\\.|[^{mark}\\\n]++)*+{mark}" for mark in "\"'")
_LONG: Final = "|".join(rf"{mark * 3}(?:\\.|[^{mark}\\]++|{mark}(?!{mark * 2}))*+(?:{mark * 3}|\Z)" for mark in "\"'")
_REGEX: Final = r"(?:[(\[,=:!&|?{;>]|\breturn)\s*+/(?![/*])(?:\\.|\[[^\]\n]{0,99}+\]|[^/\\\n])++/"
_SCRIPTS: Final = ("javascript", "javascriptreact", "typescript", "typescriptreact")
# For the languages that have untyped values. A `template` is a string with code between braces.
_NOT_CODE: Final = {
    "python": rf"#[^\r\n]*+|(?P<template>(?i:\b(?:r?[ft]|[ft]r))(?:{_LONG}|{_QUOTED}))|{_LONG}|{_QUOTED}|\\.",
    **dict.fromkeys(
        _SCRIPTS, rf"//[^\r\n]*+|/\*.*?(?:\*/|\Z)|(?P<template>`(?:\\.|[^`\\]++)*+`)|{_QUOTED}|{_REGEX}|\\."
    ),
}
_SECONDS: Final = 10


async def may_have_uses(server: Server, definition: Target) -> bool:
    """Whether a definition is a member, in a language with untyped values."""
    document = await definition.document(server)
    if document.language_id not in _NOT_CODE or None in (server.options(OUTLINE), server.options(DEFINITION)):
        return False
    if document.text.string.endswith(".", 0, document.text.offset(definition.position)):  # self.name = ...
        return True
    symbols = await outline(server, document)
    return any(each.position == definition.position and each.depth and not each.is_local for each in symbols)


async def uses(workspace: Workspace, server: Server, name: str) -> list[Target]:
    """Those for which the server has no definition; and those that there was no time to ask about."""
    paths = filter(server.serves, await workspace.mentioning(name, server.root, sources_only=True))
    candidates = [each for path in paths for each in _accesses(path, workspace.text(path), name)]
    typed = set()
    with trio.move_on_at(min(trio.current_time() + _SECONDS, workspace.deadline - 1)):
        for index, each in enumerate(candidates):
            if await server.request(DEFINITION, await each.params(server)):
                typed.add(index)
    return [each for index, each in enumerate(candidates) if index not in typed]


async def left_by_rename(workspace: Workspace, server: Server, name: str) -> list[Target]:
    """As `uses`, and they make the answer incomplete."""
    if found := await uses(workspace, server, name):
        places = [f"{workspace.name(each.path)}:{each.position['line'] + 1}" for each in found]
        workspace.caveats.append(
            f"the rename leaves `.{name}` in {answers.count(len(found), 'place')} where {server.name} does not know "
            f"the type before it: {answers.some(list(dict.fromkeys(places)))}"
        )
    return found


def _accesses(path: Path, text: Text, name: str) -> Iterator[Target]:
    access = rf"(?<!\.)\.\s*+(?P<name>{re.escape(name)})(?![\w$])"
    if re.search(access, text.string):
        skipped = _NOT_CODE["python" if path.suffix.lower() in (".py", ".pyi") else "javascript"]
        within = re.compile(f"[{{}}]|{access}")
        for token in re.finditer(f"{skipped}|{access}", text.string, re.S):
            depth = int(token.lastgroup == "name")
            for found in within.finditer(text.string, *token.span()) if token.lastgroup else ():
                depth += {"{": 1, "}": -1}.get(found[0], 0)
                if found["name"] and depth > 0:
                    yield Target(path, text, text.position(found.start("name")))
