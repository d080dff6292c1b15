"""Finds every place where a word stands in a project's files. A server's list of uses is compared with these."""

import functools
import re
from collections.abc import Callable
from pathlib import Path

from gateway.api import Text, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Spot
from gateway_lsp_bridge.impact.surroundings import around
from gateway_lsp_bridge.symbols.outline import order

Places = dict[Path, list[Spot]]


async def places_of(workspace: Workspace, root: Path, word: str) -> Places:
    """The places of a word in all files that can use the root's code.

    An editor's unsaved text replaces the disk's, and binary files are left out.
    """
    top = await around(workspace, root)
    found = await workspace.search(top, ("places", word), bool, _finder(word), text_only=True)
    for path in workspace.unsaved():
        found.pop(path, None)
        is_ours = workspace.root_of(path) in (root, top) and not (path.exists() and await workspace.ignored([path]))
        if is_ours and (spots := spots_of(word, workspace.text(path))):
            found[path] = spots
    return found


async def admit_what_is_unread(workspace: Workspace, root: Path, word: str, matters: Callable[[Path], bool]) -> None:
    """Add a caveat for the files that may hold the word, though `places_of` does not list them."""
    root, by_reason = await around(workspace, root), dict[str, list[str]]()
    for path, reason in (await workspace.unread(root)).items():
        if matters(path):
            by_reason.setdefault(reason, []).append(workspace.name(path))
    for reason, names in by_reason.items():
        workspace.caveats.append(f"`{word}` was not sought in {answers.some(names)}: {reason}")
    if doubts := await workspace.doubts(root):
        ignored = await workspace.search(root, ("places", word), bool, _finder(word), ignored=True, text_only=True)
        if names := [workspace.name(path) for path in ignored if matters(path)]:
            workspace.caveats.append(
                f"`{word}` also stands in {answers.some(names)}, which may be tracked: {doubts[0]}"
            )


@functools.lru_cache(128)
def _finder(word: str) -> Callable[[bytes], list[Spot]]:
    needle = word.encode()
    return lambda data: spots_of(word, Text(data.decode("utf-8-sig", "replace"))) if needle in data else []


def spots_of(word: str, text: Text) -> list[Spot]:
    """The places of a whole word in a text.

    A word also begins after an escaped line end or tab, as in a notebook's JSON.
    """
    escaped = re.escape(word)
    whole = re.compile(rf"{escaped}(?:(?<!\w{escaped})|(?<=\\[nt]{escaped}))(?![\w$])")
    return [order(text.position(found.start())) for found in whole.finditer(text.string)]
