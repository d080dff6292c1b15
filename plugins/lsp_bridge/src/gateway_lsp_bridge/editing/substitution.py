"""The files in which a rename can add no problem, so that it need not wait for their check.

There a word that is new to the project replaces the old one in every place, and the server confirms that each of those
places still means the definition. The file then says what it said before.
"""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable
from pathlib import Path
from typing import Final

from gateway.api import Facts, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Spot
from gateway_lsp_bridge.editing.name_edits import NameEdits
from gateway_lsp_bridge.served import code_among
from gateway_lsp_bridge.symbols.overrides import unless_refused
from gateway_lsp_bridge.symbols.places import Places
from gateway_lsp_bridge.symbols.references import REFERENCES
from gateway_lsp_bridge.symbols.sheets import Sheet, Sheets
from gateway_lsp_bridge.symbols.subjects import Scope, Subject
from gateway_lsp_bridge.symbols.unnamed_uses import is_implicit
from gateway_lsp_bridge.symbols.uses import Uses

_WILDCARD: Final = re.compile(r"\*(?=[ \t]*+(?:[;#}\r\n]|from\b|\Z))")

Proof = Callable[[], Awaitable[Collection[Path]]]


def proof(
    workspace: Workspace, sheets: Sheets, subject: Subject, uses: Uses, edits: NameEdits, new_name: str, taken: Places
) -> Proof | None:
    """A function that gives those files while the servers have the new code. `taken` are the new name's places.

    A member is never such a case, since its name can make its type fit an interface.
    """
    home = subject.homes[0][0]
    is_alike = _form(subject.word) == _form(new_name) and not is_implicit(subject.language, new_name)
    if subject.scope is not Scope.MODULE or uses.kin or uses.possible or not is_alike:
        return None
    if any(_names(sheets[path], taken[path]) for path in code_among(workspace, workspace.root_of(home), taken)):
        return None
    plain = [
        path
        for path, own in edits.by_file.items()
        if {each["newText"] for each in own.values()} == {new_name}
        and not (_names(sheets[path], set(uses.named.get(path, ())).difference(own)) or _has_wildcard(sheets[path]))
    ]
    if home not in plain or len(plain) == 1:
        return None

    async def confirmed() -> list[Path]:
        with unless_refused():
            server = await workspace.server(home, REFERENCES)
            line, character = min(edits.new_spots(home))
            params = (await server.open(home)).params({"line": line, "character": character})
            found = await server.locations(REFERENCES, params | {"context": {"includeDeclaration": True}})
            listed = dict(answers.by_file(found))
            # The definition's own file is checked: there the name can clash with one that a library declares.
            return [path for path in plain if path != home and edits.new_spots(path).issubset(listed.get(path, ()))]
        return []

    return confirmed


def _names(sheet: Sheet, spots: Iterable[Spot]) -> bool:
    """Whether one of the places is more than a word in the path of an import."""
    offsets = map(sheet.offset, spots)
    return any(at is None or sheet.mark(at) != Facts.STRING or not sheet.is_in_import(at) for at in offsets)


def _has_wildcard(sheet: Sheet) -> bool:
    """It may bring the new name from a library, and a server may still list the place as ours."""
    return any(sheet.is_in_import(each.start()) for each in _WILDCARD.finditer(sheet.text.string))


def _form(name: str) -> tuple[str, bool]:
    """Leading underscores and the case of the first letter make a name private, exported or a component."""
    letters = re.sub(r"\A[\W_]++", "", name)
    return name.removesuffix(letters), letters[:1].isupper()
