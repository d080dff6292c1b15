"""Code that looks up a name which it builds from a string, as a visitor's `getattr(self, f"visit_{kind}")` does."""

import functools
import re
from typing import Final

from gateway_lsp_bridge.symbols.sheets import Sheet

_REACH: Final = 200
"""The string may be put into a variable a few lines before the lookup."""
_WITH_A_HOLE: Final = re.compile(
    r"""["'`](?P<before>\w*+)(?:\$?\{[^{}\n]*+\}|%s)(?P<after>\w*+)["'`]"""
    r"""|["'`](?P<start>\w++)["'`]\s*+\+|\+\s*+["'`](?P<end>\w++)["'`]"""
)


def place_that_builds(sheet: Sheet, word: str) -> int | None:
    """The offset of a string in a file from which that word may be built for a lookup."""
    for before, after, at in _patterns(sheet.language.looks_up, sheet.text.string):
        if len(word) > len(before + after) and word.startswith(before) and word.endswith(after):
            return at
    return None


@functools.lru_cache(64)
def _patterns(lookup: str, code: str) -> list[tuple[str, str, int]]:
    """The strings near lookups from which names are built: for each, its fixed start and end, and its offset."""
    lookups = re.finditer(lookup, code) if lookup else ()
    near = (it for each in lookups for it in _WITH_A_HOLE.finditer(code, each.start() - _REACH, each.end() + _REACH))
    found = ((it["before"] or it["start"] or "", it["after"] or it["end"] or "", it.start()) for it in near)
    return [each for each in dict.fromkeys(found) if (each[0] + each[1]).strip("_")]
