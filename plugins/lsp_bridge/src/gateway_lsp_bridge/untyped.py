"""Uses of a member that a server cannot see: `value.name`, where it does not know the type of the value."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final

import trio

from gateway.api import Server, Text, Workspace
from gateway_lsp_bridge.outline import OUTLINE, outline
from gateway_lsp_bridge.targets import DEFINITION, Target

_QUOTED: Final = r""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'"""
_LONG: Final = r'''"""(?:\\.|[^\\])*?(?:"""|\Z)|''' + r"""'''(?:\\.|[^\\])*?(?:'''|\Z)"""
_SCRIPTS: Final = ("javascript", "javascriptreact", "typescript", "typescriptreact")
# For the languages that have untyped values. Strings that can hold code are in the group `code`, or not matched.
_NOT_CODE: Final = {
    "python": rf"#[^\r\n]*+|(?P<code>(?i:\b(?:r?[ft]|[ft]r))(?:{_LONG}|{_QUOTED}))|{_LONG}|{_QUOTED}",
    **dict.fromkeys(_SCRIPTS, rf"//[^\r\n]*+|/\*.*?(?:\*/|\Z)|(?P<code>`(?:\\.|[^`\\])*+`)|{_QUOTED}"),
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


def _accesses(path: Path, text: Text, name: str) -> Iterator[Target]:
    access = rf"(?<!\.)\.\s*+(?P<name>{re.escape(name)})(?![\w$])"
    if re.search(access, text.string):
        skipped = _NOT_CODE["python" if path.suffix.lower() in (".py", ".pyi") else "javascript"]
        for token in re.finditer(f"{skipped}|{access}", text.string, re.S):
            for found in re.compile(access).finditer(text.string, *token.span()) if token.lastgroup else ():
                yield Target(path, text, text.position(found.start("name")))
