"""Where an old name still stands after a rename or a deletion. Code comes first, since a long list is cut."""

from pathlib import Path

from gateway.api import Position, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.served import code_among
from gateway_lsp_bridge.symbols.outline import word_pattern

Place = tuple[Path, Position]


async def of_name(workspace: Workspace, root: Path, word: str) -> list[str]:
    return _listed(workspace, word, await _places(workspace, word, root))


async def _places(workspace: Workspace, word: str, root: Path) -> list[Place]:
    pattern, places = word_pattern(word), []
    paths = await workspace.mentioning(word, root)
    for path in dict.fromkeys([*code_among(workspace, root, paths), *paths]):
        if "\0" not in (text := workspace.text(path)).string:
            places += [(path, text.position(found.start())) for found in pattern.finditer(text.string)]
    return places


def _listed(workspace: Workspace, word: str, places: list[Place]) -> list[str]:
    if not places:
        return [f"`{word}` stands nowhere else"]
    lines = answers.first_few(places, lambda each: answers.place(workspace, *each), 2000, "grep for them")
    return [*lines, f"`{word}` still stands in {answers.count(len(places), 'place')}"]
