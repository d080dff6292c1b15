"""One editor's documents. Its changes are applied to its own text, whatever the server has meanwhile been given."""

from pathlib import Path
from typing import Final

from gateway.lsp.editor.feed import Feed
from gateway.lsp.editor.translation import OpenDocument, Translation
from gateway.lsp.freshness.buffers import same_lines
from gateway.lsp.process.connection import Connection
from gateway.lsp.process.instance import Instance
from gateway.protocol.edits import apply_changes
from gateway.protocol.jsonrpc import Json
from gateway.protocol.positions import Text


class Texts:
    METHODS: Final = frozenset(f"textDocument/did{event}" for event in ("Open", "Change", "Save", "Close"))

    def __init__(self, instance: Instance, names: Translation, feed: Feed) -> None:
        self._instance, self._names, self._feed = instance, names, feed
        self._unfiled: dict[str, Json] = {}
        """Documents that are no file. They are this editor's alone, so they pass through."""

    def take(self, method: str, params: Json) -> None:
        named = params["textDocument"]
        if (path := self._names.path(named["uri"])) is None:
            self._pass_through(method, params)
        elif method == "textDocument/didOpen":
            self._open(path, OpenDocument(named["uri"], named["languageId"], Text(named["text"]), named["version"]))
        elif named["uri"] in self._names.twins and method != "textDocument/didChange":
            if method == "textDocument/didClose":
                del self._names.twins[named["uri"]]
        elif method == "textDocument/didChange":
            if twin := self._names.twins.get(named["uri"]):
                self._open(path, twin)
            self._change(path, named["version"], params["contentChanges"])
        elif method == "textDocument/didSave":
            self._save(path, params.get("text"))
        elif twin := next((each for uri, each in self._names.twins.items() if self._names.path(uri) == path), None):
            self._names.closed(path)
            self._open(path, twin)
        else:
            self._close(path)

    def replay(self, connection: Connection) -> None:
        for item in self._unfiled.values():
            connection.peer.notify("textDocument/didOpen", self._names.for_server({"textDocument": item}))
        for path, document in self._names.documents.items():
            document.versions.clear()  # A new process numbers its versions anew.
            self._send(connection, path)

    def close_all(self) -> None:
        for path in list(self._names.documents):
            self._close(path)
        for uri in list(self._unfiled):
            self._pass_through("textDocument/didClose", {"textDocument": {"uri": uri}})

    def _open(self, path: Path, document: OpenDocument) -> None:
        self._instance.buffers.close(self, path)
        self._names.opened(path, document)
        self._instance.buffers.update(self, path, document.text)
        self._instance.hold(self, path, document.language_id)
        if connection := self._instance.connection:
            before = connection.documents.get(path)
            if (
                self._send(connection, path)
                and connection.documents.get(path) is before
                and path in connection.pushes.last
            ):
                self._feed.publish(connection, path)  # The server has nothing new to push.
        self._feed.edited()

    def _change(self, path: Path, version: int, changes: list[Json]) -> None:
        document = self._names.documents[path] = self._names.documents.pop(path)
        before, document.text, document.version = document.text, apply_changes(document.text, changes), version
        document.earlier.append(hash(before.string))
        self._instance.buffers.update(self, path, document.text)
        self._instance.attached.activate(self._feed)
        if connection := self._instance.connection:
            theirs = connection.documents.get(path)
            in_step = (
                theirs and theirs.text.string == before.string and self._instance.buffers.unsaved(path) is document.text
            )
            self._send(connection, path, changes if in_step else [])
            if (
                theirs
                and theirs is connection.documents.get(path)
                and not same_lines(theirs.text.string, before.string)
            ):
                # This is a reload. The editor had put this text's diagnostics on its old text, and has moved them
                # since.
                self._feed.publish_again(connection, path)
        self._instance.attached.outdated(but=self._feed)
        self._feed.edited()

    def _save(self, path: Path, text: str | None) -> None:
        document = self._names.documents[path]
        if not isinstance(text, str) or same_lines(text, document.text.string):
            text = document.text.string
        elif hash(text) not in document.earlier:  # Helix writes in the background, so typing can overtake a save.
            document.text = Text(text)
            self._instance.buffers.update(self, path, document.text)
            self._feed.edited()
        self._instance.buffers.saved(self, path, text)
        if (connection := self._instance.connection) and self._send(connection, path):
            connection.documents.save(path)

    def _close(self, path: Path) -> None:
        self._names.closed(path)
        self._instance.buffers.close(self, path)
        self._instance.release(self, path)
        if connection := self._instance.connection:
            epoch = connection.documents.epoch
            if (
                connection.documents.get(path)
                and connection.documents.refresh(path)
                and path not in self._instance.held
            ):
                connection.documents.close(path)
            self._feed.closed(connection, path)
            if connection.documents.epoch != epoch:  # Unsaved text was thrown away.
                self._instance.attached.outdated()

    def _send(self, connection: Connection, path: Path, changes: list[Json] | None = None) -> bool:
        """Give the server the text that now wins. False if there is none, as the file is gone."""
        document = self._names.documents[path]
        if not (connection.documents.get(path) and connection.documents.refresh(path, changes=changes or ())):
            connection.documents.open_if_readable(path, document.language_id)
        self._feed.has_text_of(path)
        return connection.documents.get(path) is not None

    def _pass_through(self, method: str, params: Json) -> None:
        named = params["textDocument"]
        if method == "textDocument/didOpen":
            self._unfiled[named["uri"]] = dict(named)
            self._names.opened_unfiled(named["uri"])
        elif method == "textDocument/didChange":
            item = self._unfiled[named["uri"]]
            item |= {
                "text": apply_changes(Text(item["text"]), params["contentChanges"]).string,
                "version": named["version"],
            }
        connection, params = self._instance.connection, self._names.for_server(params)
        if method == "textDocument/didClose":
            del self._unfiled[named["uri"]], self._names.unfiled[named["uri"]]
        if connection and (method != "textDocument/didSave" or connection.capabilities.options(method) is not None):
            connection.peer.notify(method, params)
