"""Where an old name still stands after a rename or a move. Code comes first, since a long list is cut."""

import re
from pathlib import Path
from typing import Final

from gateway.api import Position, Server, Workspace
from gateway_lsp_bridge import answers, untyped
from gateway_lsp_bridge.languages import GO_EMBED, is_source
from gateway_lsp_bridge.symbols.outline import order, word_pattern

_ONE_WORD_STRING: Final = re.compile(r"""(["'`])[\w./:@{}$-]++\1""")
_OUTER_NAME: Final = re.compile(r"(?<![\w$}])(\w+)[./]\Z")

Place = tuple[Path, Position]


async def of_name(workspace: Workspace, server: Server, word: str, is_member: bool) -> list[str]:
    unsure = await untyped.left_by_rename(workspace, server, word) if is_member else []
    first = {(each.path, order(each.position)) for each in unsure}
    places = await _places(workspace, word, server.root)
    return _listed(workspace, word, sorted(places, key=lambda each: (each[0], order(each[1])) not in first))


async def of_module(
    workspace: Workspace, word: str, root: Path, python_folder: Path | None, is_data: bool
) -> list[str]:
    """In code, only a string that is a path or a dotted name counts: imports are done, and the rest are namesakes.

    But the bare name of data is a path.
    A Python module is named with `python_folder`, which holds it; after another name, the word is another module.
    """
    in_package = python_folder and (python_folder / "__init__.py").exists()

    def may_name_it(path: Path, position: Position) -> bool:
        text = workspace.text(path)
        line, column = text.line_and_column(position)
        before, after = text.line(line - 1)[: column - 1][-100:], text.line(line - 1)[column - 1 + len(word) :]
        if python_folder and not after.startswith(".py"):  # A script may be run from any folder that it is copied to.
            if (outer := _OUTER_NAME.search(before)) and outer[1] != python_folder.name:
                return False
            if in_package and path in loaders and not before.endswith((".", "/")):
                return False
        if path not in code or GO_EMBED.search(text.line(line - 1)):
            return True
        strings = (
            found for found in _ONE_WORD_STRING.finditer(text.line(line - 1)) if is_data or found[0][1:-1] != word
        )
        return any(found.start() < column <= found.end() for found in strings)

    places = await _places(workspace, word, root)
    code = {path for path in {path for path, _ in places} if is_source(workspace, path)}
    loaders = {path for path in code if python_folder is None or path.suffix in (".py", ".pyi")}
    places = sorted((each for each in places if may_name_it(*each)), key=lambda each: each[0] not in loaders)
    if in_code := sum(path in loaders for path, _ in places):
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
