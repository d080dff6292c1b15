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
from gateway.protocol.jsonrpc import Json, RpcError
from gateway.protocol.positions import Text
from gateway.protocol.uris import path_to_uri, uri_to_path
from gateway.runtime.files import inside

CONTENT_MODIFIED: Final = -32801
CHANGED_OUTSIDE: Final = "the file has changed outside this editor: reload it"
OUR_TOKENS: Final = "gateway/"
OPAQUE_KEYS: Final = frozenset({"data", "arguments"})
"""The keys whose values belong to the server, and must come back to it unchanged."""

_URI_KEYS: Final = frozenset({"uri", "targetUri", "oldUri", "newUri", "scopeUri", "baseUri", "target", "rootUri"})
_TOKEN_KEYS: Final = ("workDoneToken", "partialResultToken")
_HAS_TOKEN: Final = re.compile(rb'Token"')
_VERSIONS_KEPT: Final = 32
_TEXTS_KEPT: Final = 1024
_numbers = itertools.count(1)


class OpenDocument(msgspec.Struct):
    """A document as the editor has it."""

    uri: str
    language_id: str
    text: Text
    version: int
    versions: dict[int, int] = {}
    """The editor's version for each of the server's recent versions that has the same text."""
    earlier: deque[int] = msgspec.field(default_factory=lambda: deque(maxlen=_TEXTS_KEPT))
    """The hashes of the document's recent texts."""

    def matches(self, server_version: int) -> None:
        self.versions[server_version] = self.version
        if len(self.versions) > _VERSIONS_KEPT:
            del self.versions[next(iter(self.versions))]


class Translation:
    def __init__(self, root: Path, root_as_given: Path, others: Callable[[], list["Translation"]]) -> None:
        self.others = others
        """The translations of the server's other editors."""
        self.documents: dict[Path, OpenDocument] = {}
        self.twins: dict[str, OpenDocument] = {}
        """Documents by URI, whose file the editor has since opened or typed in under another name, as by a link."""
        self.unfiled: dict[str, str] = {}
        """The server's URI for each of the editor's open documents that are not files, such as `untitled:1`."""
        self.folders: dict[str, Json] = {}
        """The workspace folders, by URI, that the editor has added since `initialize`."""
        self.tokens: dict[str, int | str] = {}
        """The editor's progress token for each of ours, while its request runs."""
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
        if before := self.documents.get(path):
            self.closed(path)
            self.twins[before.uri] = before
        self.twins.pop(document.uri, None)
        self.documents[path], self._paths[document.uri] = document, path
        self._respells |= document.uri != path_to_uri(path)

    def closed(self, path: Path) -> None:
        self._paths.pop(self.documents.pop(path).uri, None)

    def opened_unfiled(self, uri: str) -> None:
        """Give a document that is not a file its URI for the server.

        Each window of an editor has its own `untitled:1`, so later ones get another name.
        """
        if uri not in self.unfiled:
            self.unfiled[uri] = f"{uri}-{next(_numbers)}" if self.is_anothers(uri) else uri
            self._respells |= self.unfiled[uri] != uri

    def is_anothers(self, server_uri: str) -> bool:
        return any(server_uri in other.unfiled.values() for other in self.others())

    def for_server(self, params: object) -> Any:
        return _respelled(decoded(params), self._server_uri) if self._respells else params

    def request_for_server(self, params: Raw, *, in_parts: bool) -> tuple[object, list[str]]:
        """A request's params as the server should get them, and our tokens that now stand for the editor's."""
        if not _HAS_TOKEN.search(params) or not isinstance(value := jsonrpc.load(params), dict):
            return self.for_server(params), []
        value, tokens = self.for_server(value), []
        if not in_parts:
            value.pop("partialResultToken", None)
        for key in _TOKEN_KEYS:
            if value.get(key) is not None:
                tokens.append(f"{OUR_TOKENS}{next(_numbers)}")
                self.tokens[tokens[-1]], value[key] = value[key], tokens[-1]
        return value, tokens

    def forget(self, tokens: list[str]) -> None:
        for token in tokens:
            del self.tokens[token]

    def for_editor(self, payload: object) -> object:
        return _respelled(decoded(payload), self.editor_uri) if self._respells else payload

    def editor_uri(self, uri: str) -> str:
        if (path := uri_to_path(uri)) is None:
            return next((own for own, servers in self.unfiled.items() if servers == uri), uri)
        if path in self.documents:
            return self.documents[path].uri
        moved = self._given != self._root and inside(path, self._root)
        return path_to_uri(self._given / path.relative_to(self._root)) if moved else uri

    def edits_for_editor(self, value: Any, objection: Callable[[str], str | None]) -> None:
        """Give each edit in a result the editor's version of its document. Raises if one is for another text."""
        if isinstance(value, list):
            for item in value:
                self.edits_for_editor(item, objection)
        if not isinstance(value, dict):
            return
        versioned = [
            change["textDocument"] for change in value.get("documentChanges") or () if "textDocument" in change
        ]
        for named in (*versioned, *({"uri": uri} for uri in value.get("changes") or ())):
            path, version = uri_to_path(named["uri"]), named.get("version")
            if reason := objection(path_to_uri(path) if path else named["uri"]):
                raise RpcError(CONTENT_MODIFIED, reason)
            named["version"] = self._editor_version(named)
            if path in self.documents and version is not None and named["version"] is None:
                raise RpcError(CONTENT_MODIFIED, CHANGED_OUTSIDE)
        self.edits_for_editor(value.get("edit"), objection)

    def reports_for_editor(self, payload: object) -> object:
        """The answer to `workspace/diagnostic`, or a part of it, with the editor's versions."""
        value = decoded(payload)
        for report in value.get("items") or () if isinstance(value, dict) else ():
            if "uri" in report and "version" in report:
                report["version"] = self._editor_version(report)
        return value

    def _editor_version(self, named: Json) -> Any:
        # The document is not a file, so the server has the editor's own versions.
        if (path := uri_to_path(named["uri"])) is None:
            return named.get("version")
        return self.documents[path].versions.get(named.get("version", 0)) if path in self.documents else None

    def _server_uri(self, uri: str) -> str:
        return path_to_uri(path) if (path := self.path(uri)) else self.unfiled.get(uri, uri)


def decoded(payload: object) -> Any:
    return jsonrpc.load(payload) if isinstance(payload, Raw) else payload


def _respelled(value: Any, spell: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_respelled(item, spell) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        spell(key) if ":" in key else key: (
            spell(item)
            if key in _URI_KEYS and isinstance(item, str)
            else item
            if key in OPAQUE_KEYS
            else _respelled(item, spell)
        )
        for key, item in value.items()
    }
