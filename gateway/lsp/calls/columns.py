"""The columns of a server that counts characters, though it has agreed to UTF-16. They differ only after an emoji.

A place that is left as the server gave it would make an edit cut through the wrong characters.
"""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gateway.protocol.positions import Position, Text
from gateway.protocol.uris import uri_to_path
from gateway.runtime.files import UnreadableFile

Texts = Callable[[Path], Text]


def in_characters(value: Any, texts: Texts) -> Any:
    """A request's params as such a server reads them."""
    return _converted(value, None, texts, lambda text, at: text.line_and_column(at)[1] - 1)


def in_utf16(value: Any, asked: Any, texts: Texts) -> Any:
    """Such a server's answer to the params `asked`, with its columns in UTF-16."""

    def units(text: Text, at: Position) -> int:
        return at["character"] + sum(ord(each) > 0xFFFF for each in text.line(at["line"])[: at["character"]])

    return _converted(value, _file_in(asked), texts, units)


def _converted(value: Any, uri: str | None, texts: Texts, column: Callable[[Text, Position], int]) -> Any:
    """A value with all its columns converted.

    `uri` is the file that was last named around the value. `WorkspaceEdit.changes` names files in its keys.
    """
    if isinstance(value, list):
        return [_converted(each, uri, texts, column) for each in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"line", "character"} and uri and (path := uri_to_path(uri)):
        with contextlib.suppress(UnreadableFile):
            text, at = texts(path), Position(line=value["line"], character=value["character"])
            return value if text.line(at["line"]).isascii() else value | {"character": column(text, at)}
    uri = _file_in(value) or uri
    return {key: _converted(it, key if key.startswith("file:") else uri, texts, column) for key, it in value.items()}


def _file_in(value: Any) -> str | None:
    if not isinstance(value, dict):
        return None
    named = value.get("uri") or value.get("targetUri")
    return named if isinstance(named, str) else _file_in(value.get("textDocument"))
