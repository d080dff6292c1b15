"""Where an old name still stands after a rename or a move. Code comes first, since a long list is cut."""

import re
from pathlib import Path
from typing import Final

from gateway.api import Language, Position, Server, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.served import code_among
from gateway_lsp_bridge.symbols.outline import word_pattern

_ONE_WORD_STRING: Final = re.compile(r"""(["'`])[\w./:@{}$-]++\1""")

Place = tuple[Path, Position]


async def of_name(workspace: Workspace, server: Server, word: str) -> list[str]:
    return _listed(workspace, word, await _places(workspace, word, server.root))


async def of_module(workspace: Workspace, word: str, root: Path, old: Path, moved: list[Language]) -> list[str]:
    """Where the word for a file or folder still stands. `moved` are the languages of the code in it.

    In code, only a string that is a path or a dotted name counts: imports are done, and the rest are namesakes. But the
    bare name of data is a path.
    """
    languages, places = workspace.languages(root), await _places(workspace, word, root)
    code = set(code_among(workspace, root, {path for path, _ in places}))
    users = {user for language in moved for user in languages.users(language)}
    loaders = {path for path in code if not moved or languages.of(path) in users}
    modules = [language.modules_type(root) for language in moved]

    def may_name_it(path: Path, position: Position) -> bool:
        number, column = workspace.text(path).line_and_column(position)
        line = workspace.text(path).line(number - 1)
        before, after = line[: column - 1][-100:], line[column - 1 + len(word) :]
        if modules and not any(each.may_name(old, before, after, in_code=path in loaders) for each in modules):
            return False
        if path not in code or any(languages.of(path).modules_type.embedded(line)):
            return True
        strings = (found for found in _ONE_WORD_STRING.finditer(line) if not moved or found[0][1:-1] != word)
        return any(found.start() < column <= found.end() for found in strings)

    places = sorted((each for each in places if may_name_it(*each)), key=lambda each: each[0] not in loaders)
    if in_code := sum(path in loaders for path, _ in places):
        workspace.caveats.append(f"{answers.count(in_code, 'string')} in code may still name it, as listed below")
    return _listed(workspace, word, places)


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
