"""Where a function or type ends when its server's range stops early: at its name, or before its closing line.

Without a grammar, the brackets and the indentation say so: it takes in the lines below that are indented deeper, and a
line at its own depth that closes it.
"""

import re
from typing import Final

from gateway.api import Facts, Language, Text
from gateway_lsp_bridge.editing.indentation import indent_of
from gateway_lsp_bridge.symbols.outline import CALLABLE
from gateway_lsp_bridge.symbols.targets import Target

_HAS_A_BODY: Final = (*CALLABLE, "class", "struct", "enum", "interface", "module", "namespace")
_READ: Final = 256 << 10
_CLOSER: Final = re.compile(r"(?i)[)\]}]|end(?:\b|subroutine|function|module|program|type)")
_GOES_ON: Final = re.compile(r"(?i)[{(]|(?:begin|contains|else|ensure|rescue|where)\b")
_IS_CLOSED: Final = re.compile(r"(?i)[};]\Z|\bend\w*+(?:[ \t]++\w++){0,2}\)?\Z")


def true_end(target: Target, language: Language, start: int, end: int) -> int | None:
    """The offset at which a definition's code ends; None if that cannot be told. Mostly it is `end`, the server's."""
    assert target.symbol is not None
    if target.symbol.kind not in _HAS_A_BODY or language.kind == "data" or end - start > _READ:
        return end
    text, name = target.text, target.text.offset(target.position)
    rest = Text(language.read(text.string[start : end + _READ], parse=False).mask.replace(Facts.COMMENT, " "))
    own = rest.string[: end - start].rstrip()
    if _is_balanced(own) and _IS_CLOSED.search(own[-200:]) and end > name + len(target.symbol.names[-1]):
        return end
    depth = len(indent_of(text.line(target.position["line"])).expandtabs())
    last = seen = rest.position(end - start)["line"]
    is_closed = False
    while not is_closed and (seen := seen + 1) < rest.line_count:
        if code := (line := rest.line(seen)).strip():
            deeper = len(indent_of(line).expandtabs()) - depth
            is_closed = deeper == 0 and bool(_CLOSER.match(code)) and not code.endswith(("{", "(", ":"))
            if not (is_closed or deeper > 0 or (deeper == 0 and (_GOES_ON.match(code) or _CLOSER.match(code)))):
                break
            last = seen
    stop = rest.offset({"line": last, "character": 0}) + len(rest.line(last).rstrip())
    is_name_alone = end <= name + len(target.symbol.names[-1])
    has_grown = last > rest.position(end - start)["line"]
    if not _is_balanced(rest.string[:stop]) or (
        is_name_alone and not has_grown and not _IS_CLOSED.search(rest.string[:stop])
    ):
        return None
    return start + stop if has_grown or is_name_alone else end


def _is_balanced(mask: str) -> bool:
    return all(mask.count(opener) == mask.count(closer) for opener, closer in ("()", "{}", "[]"))
