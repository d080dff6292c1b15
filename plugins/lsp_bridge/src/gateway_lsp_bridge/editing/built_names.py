"""Code that looks up names by a fixed part: as `getattr(self, f"visit_{kind}")` does, or a loop with `startswith`."""

import functools
import re
from typing import Final

from gateway_lsp_bridge.symbols.sheets import Sheet

_REACH: Final = 200
"""The string may be put into a variable a few lines before the lookup."""
_WITH_A_HOLE: Final = re.compile(
    r"""["'`](?P<before>\w*+)(?:\$?\{[^{}\n]*+\}|%s)(?P<after>\w*+)["'`]"""
    r"""|["'`](?P<start>\w++)["'`]\s*+\+|\+\s*+["'`](?P<end>\w++)["'`]"""
    r"""|(?i:startswith|removeprefix)\(["'`](?P<prefix>\w++)["'`]"""
    r"""|(?i:endswith|removesuffix)\(["'`](?P<suffix>\w++)["'`]"""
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
    found = ((_any(it, "before", "start", "prefix"), _any(it, "after", "end", "suffix"), it.start()) for it in near)
    return [each for each in dict.fromkeys(found) if (each[0] + each[1]).strip("_")]


def _any(match: re.Match[str], *groups: str) -> str:
    return next(filter(None, map(match.group, groups)), "")
