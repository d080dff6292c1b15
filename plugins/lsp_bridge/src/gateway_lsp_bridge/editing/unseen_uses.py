"""Uses of a member that a server cannot see: `value.name`, where it does not know the type of the value."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final

import trio

from gateway.api import Server, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.symbols.outline import OUTLINE, outline
from gateway_lsp_bridge.symbols.targets import DEFINITION, Target

_SECONDS: Final = 10


async def may_have_uses(workspace: Workspace, server: Server, definition: Target) -> bool:
    """Whether a definition is a member, in a language with untyped values."""
    document, language = await definition.document(server), workspace.language(definition.path)
    if not language.untyped_members or None in (server.options(OUTLINE), server.options(DEFINITION)):
        return False
    if document.text.string.endswith(".", 0, document.text.offset(definition.position)):  # self.name = ...
        return True
    symbols = await outline(server, document)
    return any(each.position == definition.position and each.depth and not each.is_local for each in symbols)


async def uses(workspace: Workspace, server: Server, name: str) -> list[Target]:
    """The member uses for which the server has no definition, or that there was no time to ask about."""
    paths = filter(server.serves, await workspace.mentioning(name, server.root, sources_only=True))
    candidates = [each for path in paths for each in _accesses(workspace, path, name)]
    typed = set()
    with trio.move_on_at(min(trio.current_time() + _SECONDS, workspace.deadline - 1)):
        for index, each in enumerate(candidates):
            if await server.request(
                "textDocument/hover" if workspace.language(each.path).heads.template else DEFINITION,
                await each.params(server),
            ):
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


def _accesses(workspace: Workspace, path: Path, name: str) -> Iterator[Target]:
    access, text = re.compile(rf"(?:(?<!\.)\.|->)\s*+({re.escape(name)})(?![\w$])"), workspace.text(path)
    if access.search(text.string):
        for found in access.finditer(workspace.language(path).read(text.string).mask):
            yield Target(path, text, text.position(found.start(1)))
