"""Between one editor's names for things and the server's: URIs, document versions and progress tokens.

What needs no translation keeps its original bytes.
"""

import itertools
import os
import re
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final

import msgspec
from msgspec import Raw

from gateway.protocol import jsonrpc
from gateway.protocol.positions import Text
from gateway.protocol.uris import path_to_uri, uri_to_path
from gateway.runtime.files import inside

_URI_KEYS: Final = frozenset({"uri", "targetUri", "oldUri", "newUri", "scopeUri", "baseUri", "target", "rootUri"})
_TOKEN_KEYS: Final = ("workDoneToken", "partialResultToken")
_OPAQUE_KEYS: Final = frozenset({"data", "arguments"})  # The server's own, which come back to it as they were.
_HAS_TOKEN: Final = re.compile(rb'Token"')
_VERSIONS_KEPT: Final = 32
_TEXTS_KEPT: Final = 1024
_tokens = itertools.count(1)


class OpenDocument(msgspec.Struct):
    """A document as the editor has it."""

    uri: str
    language_id: str
    text: Text
    version: int
    versions: dict[int, int] = {}
    """From the server's recent versions to the editor's, where both are the same text."""
    earlier: deque[int] = msgspec.field(default_factory=lambda: deque(maxlen=_TEXTS_KEPT))
    """Hashes of its recent texts."""

    def matches(self, server_version: int) -> None:
        self.versions[server_version] = self.version
        if len(self.versions) > _VERSIONS_KEPT:
            del self.versions[next(iter(self.versions))]


class Translation:
    def __init__(self, root: Path, root_as_given: Path) -> None:
        self.documents: dict[Path, OpenDocument] = {}
        self.tokens: dict[str, int | str] = {}
        """From ours to the editor's, for its requests that still run."""
        self._root, self._given = root, root_as_given
        self._paths: dict[str, Path] = {}
        self._respells = root != root_as_given

    def path(self, uri: str) -> Path | None:
        """The one name by which we know a file: without symlinks, unless one leads out of the project."""
        if (known := self._paths.get(uri)) or (path := uri_to_path(uri)) is None:
            return known
        real = Path(os.path.realpath(path))
        return (
            self._root / path.relative_to(self._given)
            if inside(path, self._given) and not inside(real, self._root)
            else real
        )

    def opened(self, path: Path, document: OpenDocument) -> None:
        self.documents[path], self._paths[document.uri] = document, path
        self._respells |= document.uri != path_to_uri(path)

    def closed(self, path: Path) -> None:
        self._paths.pop(self.documents.pop(path).uri, None)

    def for_server(self, params: Raw) -> tuple[object, list[str]]:
        """The params, and the tokens that now stand for the editor's."""
        if not self._respells and not _HAS_TOKEN.search(params):
            return params, []
        value, tokens = jsonrpc.load(params), []
        for key in _TOKEN_KEYS if isinstance(value, dict) else ():
            if value.get(key) is not None:
                tokens.append(f"gateway/{next(_tokens)}")
                self.tokens[tokens[-1]], value[key] = value[key], tokens[-1]
        return _respelled(value, self._server_uri) if self._respells else value, tokens

    def for_editor(self, payload: object) -> object:
        if not self._respells:
            return payload
        return _respelled(jsonrpc.load(payload) if isinstance(payload, Raw) else payload, self.editor_uri)

    def editor_uri(self, uri: str) -> str:
        if (path := uri_to_path(uri)) is None:
            return uri
        if path in self.documents:
            return self.documents[path].uri
        moved = self._given != self._root and inside(path, self._root)
        return path_to_uri(self._given / path.relative_to(self._root)) if moved else uri

    def edits_for_editor(self, value: Any, has_text_of: Callable[[Path], bool]) -> bool:
        """Give each edit in a result the editor's version of its document. False if one is for another text."""
        if isinstance(value, list):
            return all(self.edits_for_editor(item, has_text_of) for item in value)
        if not isinstance(value, dict):
            return True
        versioned = [
            change["textDocument"] for change in value.get("documentChanges") or () if "textDocument" in change
        ]
        for named in (*versioned, *({"uri": uri} for uri in value.get("changes") or ())):
            path, version = uri_to_path(named["uri"]), named.get("version")
            if path is None:  # It is no file, and the server has the editor's own versions.
                continue
            document = self.documents.get(path)
            if document and not (has_text_of(path) and (version is None or version in document.versions)):
                return False
            named["version"] = document.versions[version] if document and version is not None else None
        return self.edits_for_editor(value.get("edit"), has_text_of)

    def _server_uri(self, uri: str) -> str:
        return path_to_uri(path) if (path := self.path(uri)) else uri


def _respelled(value: Any, spell: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_respelled(item, spell) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        spell(key) if key.startswith("file:") else key: (
            spell(item)
            if key in _URI_KEYS and isinstance(item, str)
            else item
            if key in _OPAQUE_KEYS
            else _respelled(item, spell)
        )
        for key, item in value.items()
    }
