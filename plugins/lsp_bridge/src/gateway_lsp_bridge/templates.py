"""Uses of a name in a C or C++ header that get their meaning only where a template or macro is expanded.

Checking the includers would not show them, since clangd skips the bodies of functions in included files.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

import trio

from gateway.api import Server, Text, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.languages import HEADERS
from gateway_lsp_bridge.symbols.outline import word_pattern
from gateway_lsp_bridge.symbols.targets import Target

_HOVER: Final = "textDocument/hover"  # Asked for a definition, clangd would guess one by the spelling.
_NOT_CODE: Final = r"""//.*|/\*(?s:.*?)\*/|#[ \t]*include\b.*|'\\?.'|"(?:\\.|[^"\\\n])*+\""""
_SECONDS: Final = 10


async def left_by_rename(workspace: Workspace, server: Server, name: str, paths: Iterable[Path]) -> None:
    """Those that the server cannot explain, or that there was no time to ask about, make the answer incomplete."""
    headers = [path for path in paths if path.suffix in HEADERS and server.serves(path) and path.is_file()]
    if not headers or server.options(_HOVER) is None:
        return
    uses = dict(enumerate(each for path in headers for each in _in_code(path, workspace.text(path), name)))
    with trio.move_on_at(min(trio.current_time() + _SECONDS, workspace.deadline - 1)):
        for index, each in list(uses.items()):
            if await server.request(_HOVER, await each.params(server)):
                del uses[index]
    if places := [f"{workspace.name(each.path)}:{each.position['line'] + 1}" for each in uses.values()]:
        workspace.caveats.append(
            f"the rename leaves `{name}` in {answers.count(len(places), 'place')} where {server.name} cannot tell "
            f"what it means, as in a template or macro, so compile: {answers.some(list(dict.fromkeys(places)))}"
        )


def _in_code(path: Path, text: Text, name: str) -> Iterator[Target]:
    for token in re.finditer(f"{_NOT_CODE}|({word_pattern(name).pattern})", text.string):
        if token[1]:
            yield Target(path, text, text.position(token.start()))
