"""The member that a key names, as in `options["color"]`, `({ color } = options)` or `paint(**options)`.

Servers follow few of these forms. So for a moment the server gets the code with each in a form that it does follow.
"""

import bisect
import re
from collections.abc import Iterable
from pathlib import Path

from gateway.api import Lookup, Text, Workspace
from gateway_lsp_bridge.served import code_among
from gateway_lsp_bridge.symbols.overrides import Name, unless_refused
from gateway_lsp_bridge.symbols.sheets import Sheet, Sheets
from gateway_lsp_bridge.symbols.subjects import name_at
from gateway_lsp_bridge.symbols.targets import DEFINITION


async def of_keys(workspace: Workspace, sheets: Sheets, word: str, keys: Iterable[Name]) -> dict[Name, list[Name]]:
    """The members that each of `keys` names, for those places that are the key of a lookup on a known type."""
    by_file: dict[Path, set[int]] = {}
    for file, at in keys:
        by_file.setdefault(file, set()).add(at)
    found: dict[Name, list[Name]] = {}
    for file, offsets in by_file.items():
        own = {each.key[0]: each for each in sheets[file].facts.lookups if each.key and each.key[0] in offsets}
        leads = await _restated(workspace, sheets, sheets[file], word, own.values())
        found |= {(file, at): [it for it in leads.get(each, ()) if is_keyed(sheets, it)] for at, each in own.items()}
    return found


async def spread(workspace: Workspace, sheets: Sheets, word: str, members: Iterable[Name]) -> list[set[Name]]:
    """Pairs of a member and the parameter that it fills, where a value of the member's type is spread into a call."""
    paths: dict[Path, None] = {}
    for file, at in members:
        can_spread = "spread" in sheets[file].language.lookups and is_keyed(sheets, (file, at))
        if can_spread and (qualifier := sheets[file].qualifier(at)):
            root = workspace.root_of(file)
            paths |= dict.fromkeys(code_among(workspace, root, await workspace.mentioning(qualifier[-1], root)))
    links: list[set[Name]] = []
    for sheet in map(sheets.__getitem__, paths):
        leads = await _restated(workspace, sheets, sheet, word, (each for each in sheet.facts.lookups if not each.key))
        links += [set(names) for names in leads.values() if any(is_keyed(sheets, it) for it in names)]
    return links


def is_keyed(sheets: Sheets, name: Name) -> bool:
    """Whether a place defines a member that a key can name."""
    return sheets[name[0]].has_trait(name[1], "keyed")


async def _restated(
    workspace: Workspace, sheets: Sheets, sheet: Sheet, word: str, lookups: Iterable[Lookup]
) -> dict[Lookup, list[Name]]:
    """The definitions of the word to which each lookup leads. A lookup that lies within another is left out."""
    old, code, done = sheet.text.string, "", 0
    questions: list[tuple[Lookup, int]] = []
    resumed = [(0, 0)]  # Where the old code goes on, in the new text and in the old.
    for lookup in sorted(lookups, key=lambda each: each.span):
        if lookup.span[0] >= done:
            code += old[done : lookup.span[0]]
            for piece in re.split("(KEY|SOURCE)", sheet.language.lookups.get("key" if lookup.key else "spread", "")):
                questions += [(lookup, len(code))] if piece == "KEY" else []
                code += {"KEY": word, "SOURCE": old[slice(*lookup.source)]}.get(piece, piece)
            resumed.append((len(code), done := lookup.span[1]))
    if not questions:
        return {}
    text, leads = Text(code + old[done:]), dict[Lookup, list[Name]]()
    with unless_refused():
        server = await workspace.server(sheet.path, DEFINITION)
        async with server.trial(sheet.path, text.string):
            for lookup, offset in questions:
                for each in await server.definitions(sheet.params(0) | {"position": text.position(offset)}):
                    if each.path == sheet.path:
                        at = text.string.find(word, text.offset(each.range["start"]))
                        new, original = resumed[max(bisect.bisect_right(resumed, at, key=lambda it: it[0]) - 1, 0)]
                        name: Name | None = sheet.file, at - new + original
                    else:
                        name = name_at(sheets, each, word)
                    if name and sheets[name[0]].holds(word, name[1]):
                        leads.setdefault(lookup, []).append(name)
    return leads
