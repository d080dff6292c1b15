"""Where an old name still stands after a rename or a move. Code comes first, since a long list is cut."""

import re
from pathlib import Path
from typing import Final

from gateway.api import Position, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.languages import is_source
from gateway_lsp_bridge.outline import word_pattern

_ONE_WORD_STRING: Final = re.compile(r"""(["'`])[\w./:@{}$-]++\1""")

Place = tuple[Path, Position]


async def of_name(workspace: Workspace, word: str, root: Path) -> list[str]:
    return _listed(workspace, word, await _places(workspace, word, root))


async def of_module(workspace: Workspace, word: str, root: Path) -> list[str]:
    """In code, only a string that is a path or a dotted name counts: imports are done, and the rest are namesakes."""

    def is_in_string(path: Path, position: Position) -> bool:
        text = workspace.text(path)
        line, column = text.line_and_column(position)
        strings = [found for found in _ONE_WORD_STRING.finditer(text.line(line - 1)) if len(found[0]) > len(word) + 2]
        return any(found.start() < column <= found.end() for found in strings)

    places = await _places(workspace, word, root)
    code = {path for path in {path for path, _ in places} if is_source(workspace, path)}
    places = [place for place in places if place[0] not in code or is_in_string(*place)]
    if in_code := sum(path in code for path, _ in places):
        workspace.caveats.append(f"{answers.count(in_code, 'string')} in code may still name it, as listed below")
    return _listed(workspace, word, places)


async def _places(workspace: Workspace, word: str, root: Path) -> list[Place]:
    pattern, places = word_pattern(word), []
    for path in sorted(await workspace.mentioning(word, root), key=lambda path: not is_source(workspace, path)):
        if "\0" not in (text := workspace.text(path)).string:
            places += [(path, text.position(found.start())) for found in pattern.finditer(text.string)]
    return places


def _listed(workspace: Workspace, word: str, places: list[Place]) -> list[str]:
    if not places:
        return [f"`{word}` stands nowhere else"]
    lines = answers.first_few(places, lambda each: answers.place(workspace, *each), 2000, "grep for them")
    return [*lines, f"`{word}` still stands in {answers.count(len(places), 'place')}"]
