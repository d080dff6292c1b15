"""LSP's glob patterns: `*`, `**`, `?`, `{a,b}` and `[a-z]`."""

import re
from functools import lru_cache
from typing import Final

_TOKEN: Final = re.compile(r"\*\*/|\*\*|\[!?[^\]/]+\]|.", re.S)
_MEANING: Final = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def glob_matches(pattern: str, path: str) -> bool:
    """Whether the whole of `path` matches. A malformed pattern matches only itself."""
    return _compiled(pattern).fullmatch(path) is not None


@lru_cache(1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    parts, depth = [], 0
    for token in _TOKEN.findall(pattern):
        if token == "{":
            depth += 1
            parts.append("(?:")
        elif token == "}" and depth:
            depth -= 1
            parts.append(")")
        elif token == "," and depth:
            parts.append("|")
        elif token[0] == "[" and len(token) > 1:
            members = re.escape(token[1:-1].removeprefix("!")).replace(r"\-", "-")
            parts.append(f"[^/{members}]" if token[1] == "!" else f"[{members}]")
        else:
            parts.append(_MEANING.get(token) or re.escape(token))
    try:
        return re.compile("".join(parts), re.S)
    except re.error:
        return re.compile(re.escape(pattern))
