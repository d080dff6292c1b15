"""LSP's snippets as plain text: what an editor shows of one before the user has typed anything."""

import re
from typing import Final

from gateway.protocol.errors import GatewayError
from gateway.protocol.jsonrpc import Json

_SNIPPET_FORMAT: Final = 2
_TOKEN: Final = re.compile(
    r"""\\(?P<escaped>[$}\\])
      | \$(?P<brace>\{)?(?P<stop>\d++)(?(brace)\})
      | \$\{(?P<chosen>\d++)\|(?P<first>(?>\\.|[^,|\\])*+)(?>\\.|[^|\\])*+\|\}
      | \$\{(?P<opened>\d++|[A-Za-z_]\w*+):
      | (?P<computed>\$[A-Za-z_]\w*+|\$\{[A-Za-z_]\w*+\}|\$\{\w++/)
      | [^$}\\]++ | .""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_CHOICE_ESCAPE: Final = re.compile(r"\\([,|\\])")


def plain_text(snippet: str) -> str:
    """A snippet with its defaults and first choices. What the grammar does not cover is text, as in editors.

    Raises if a part is a transform, or a variable with no default: any guess at that would be wrong code.
    """
    pieces: list[str] = []
    unclosed: list[tuple[str, int]] = []
    defaults: dict[str, slice] = {}
    stops: dict[int, str] = {}
    for token in _TOKEN.finditer(snippet):
        here, text = len(pieces), token["escaped"] or token[0]
        if token["computed"]:
            raise GatewayError(f"an edit is a snippet with {text}, which only an editor can fill in")
        if token["stop"]:
            stops[here], text = token["stop"], ""
        elif token["chosen"]:
            defaults.setdefault(token["chosen"], slice(here, here + 1))
            text = _CHOICE_ESCAPE.sub(r"\1", token["first"])
        elif token["opened"]:
            unclosed.append((token["opened"], here))
        elif token[0] == "}" and unclosed:
            name, start = unclosed.pop()
            defaults.setdefault(name, slice(start, here))
            pieces[start] = text = ""
        pieces.append(text)
    defaults.pop("0", None)  # The cursor's last place. Other stops show the default of the one with their number.
    shown = {name: "".join(pieces[defaults[name]]) for name in defaults.keys() & stops.values()}
    return "".join(shown.get(stops[index], "") if index in stops else text for index, text in enumerate(pieces))


def plain_edits(edits: list[Json]) -> list[Json]:
    """The text edits with each snippet turned into plain text. An edit that would only place the cursor is dropped.

    A snippet is LSP 3.18's `SnippetTextEdit`, or the older extension that puts `insertTextFormat` on a `TextEdit`.
    """
    plain = []
    for edit in edits:
        if "snippet" in edit or ("insertTextFormat" in edit and edit["insertTextFormat"] == _SNIPPET_FORMAT):
            span, text = edit["range"], plain_text(edit["snippet"]["value"] if "snippet" in edit else edit["newText"])
            if text or span["start"] != span["end"]:
                plain.append({"range": span, "newText": text})
        else:
            plain.append(edit)
    return plain
