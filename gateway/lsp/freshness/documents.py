"""The documents that one running server has open. We alone number their versions.

A document's text is, in this order: that of a trial, an editor's unsaved buffer, the disk.
"""

import contextlib
import itertools
from collections.abc import Callable, Collection, Container, Iterator, Sequence
from pathlib import Path
from typing import Final

import msgspec

from gateway.lsp.adapter import Adapter
from gateway.lsp.description import LanguageServer
from gateway.lsp.document import Document
from gateway.lsp.freshness.pushes import Owed, Pushes
from gateway.lsp.process.capabilities import Capabilities
from gateway.protocol.edits import change_between
from gateway.protocol.errors import GatewayError
from gateway.protocol.jsonrpc import Json
from gateway.protocol.positions import Text
from gateway.protocol.uris import path_to_uri
from gateway.runtime import files

KEPT_OPEN: Final = 32
"""How many documents that nobody holds stay open, for the next call."""
_SENT_WHOLE: Final = 1 << 20


def _has_plain_lines(text: Text) -> bool:
    """Whether all servers agree on where its lines end."""
    string = text.string
    return string.count("\r") == string.count("\r\n") and not any(mark in string for mark in "\x85\u2028\u2029")


class Documents:
    def __init__(
        self,
        server: LanguageServer,
        overlay: Callable[[Path], Text | None],
        capabilities: Callable[[], Capabilities],
        notify: Callable[[str, object], None],
        pushes: Pushes,
        adapter: Callable[[], Adapter],
    ) -> None:
        self._server, self._overlay, self._capabilities = server, overlay, capabilities
        self._notify, self._pushes, self._adapter = notify, pushes, adapter
        self._open: dict[Path, Document] = {}  # The least recently used first.
        self._stamps: dict[Path, int | None] = {}
        self._first: dict[Path, Owed] = {}
        """The pushes that are owed for each document's `didOpen`."""
        self._versions = itertools.count(1)  # One series for all, so that no reopened document repeats a version.
        self.opened_at: dict[Path, int] = {}
        """The epoch of each document's `didOpen`."""
        self.changed: set[Path] = set()
        """The files with a new text, for which an `Inquiry` has not yet awaited the server's verdict."""
        self.epoch = 0
        """Rises whenever what the server knows of the project changes."""

    def __iter__(self) -> Iterator[Path]:
        return iter(list(self._open))

    def get(self, path: Path) -> Document | None:
        return self._open.get(path)

    def open(self, path: Path, language_id: str = "") -> Document:
        """The document with its current text, which the server then has too."""
        if path in self._open and self.refresh(path):
            document = self._open[path] = self._open.pop(path)
            return document
        text, self._stamps[path] = self._current(path)
        self._adapter().opening(path)
        language_id = self._server.language_of(path.name) or language_id or self._server.languages.get("*", "plaintext")
        document = self._open[path] = Document(path, path_to_uri(path), text, language_id, next(self._versions))
        item = {"uri": document.uri, "languageId": language_id, "version": document.version, "text": text.string}
        self.epoch += self._stamps[path] is None
        self.opened_at[path] = self.epoch
        self._notify("textDocument/didOpen", {"textDocument": item})
        self._pushes.sent(path, document.version, self.epoch, is_change=False)
        self._first[path] = self._pushes.owed[path]
        if not self.is_saved(path):
            self._adapter().rewritten(document)
        return document

    def open_if_readable(self, path: Path, language_id: str = "") -> None:
        with contextlib.suppress(files.UnreadableFile):
            self.open(path, language_id)

    def refresh(self, path: Path, *, touched: bool = False, changes: Sequence[Json] = ()) -> bool:
        """Bring an open document up to date. If its file is gone or unreadable, close it and return False.

        `changes` lead from the server's text to the current one, and spare sending it whole.
        """
        stamp = self._stamps[path]
        if stamp is not None and not touched and not self._overlay(path) and files.unchanged(path, stamp):
            return True
        try:
            text, self._stamps[path] = self._current(path)
        except GatewayError:
            self.close(path)
            self.epoch += 1
            return False
        if text.string != self._open[path].text.string:
            self.epoch += 1
            self.changed.add(path)
            self.resend(path, text, changes=changes)
            if stamp is not None or self._server.diagnostics == "save":
                self.save_if_on_disk(path)
        return True

    def refresh_all(self, unsaved: Container[Path]) -> None:
        """As `refresh` for each document, at the price of one `stat` for most."""
        for path, stamp in list(self._stamps.items()):
            if stamp is None or path in unsaved or not files.unchanged(str(path), stamp):
                self.refresh(path)

    def resend(
        self, path: Path, text: Text | None = None, changes: Sequence[Json] = (), *, reopen: bool = False
    ) -> Document:
        """Send a new version, by default with the same text."""
        old = self._open[path]
        kind = self._capabilities().sync_kind
        document = self._open[path] = msgspec.structs.replace(old, text=text or old.text, version=next(self._versions))
        reopen |= not kind or (self._adapter().reopens_unreported and not (changes or self._first[path].count))
        if not reopen:
            if kind == 2 and text and not changes and len(text.string) > _SENT_WHOLE and _has_plain_lines(old.text):
                changes = [change_between(old.text, text)]
            content = changes if changes and kind == 2 else [{"text": document.text.string}]
            named = {"uri": document.uri, "version": document.version}
            self._notify("textDocument/didChange", {"textDocument": named, "contentChanges": content})
        else:
            item = {"uri": old.uri, "languageId": old.language_id, "version": document.version}
            self.opened_at[path] = self.epoch
            self._notify("textDocument/didClose", old.params())
            self._pushes.closed(path)
            self._notify("textDocument/didOpen", {"textDocument": item | {"text": document.text.string}})
        self._pushes.sent(path, document.version, self.epoch, is_change=True)
        if reopen:
            self._first[path] = self._pushes.owed[path]
        self._adapter().rewritten(document)
        return document

    def is_saved(self, path: Path) -> bool:
        """Whether an open document's text is the disk's."""
        return self._stamps[path] is not None

    def save_if_on_disk(self, path: Path) -> None:
        """Send `didSave` if the document's text is the disk's, for servers that check only then."""
        if self.is_saved(path) and not self._server.compiles_on_save:
            self.save(path)

    def save(self, path: Path) -> None:
        if (options := self._capabilities().options("textDocument/didSave")) is not None:
            document = self._open[path]
            text = {"text": document.text.string} if options.get("includeText") else {}
            self._notify("textDocument/didSave", document.params() | text)

    def close(self, path: Path) -> None:
        if document := self._open.pop(path, None):
            del self.opened_at[path], self._first[path]
            self.epoch += self._stamps.pop(path) is None
            self._notify("textDocument/didClose", document.params())
            next(self._versions)  # A server may clear the file's problems under the next number.
            self._pushes.closed(path)

    def trim(self, held: Collection[Path]) -> None:
        if len(self._open) > KEPT_OPEN + len(held):
            spare = [path for path in self._open if path not in held and self.is_saved(path)]
            for path in spare[:-KEPT_OPEN]:
                self.close(path)

    def _current(self, path: Path) -> tuple[Text, int | None]:
        """The text, and the file's stamp if it comes from there."""
        if text := self._overlay(path):
            return text, None
        source = files.read_source(path)
        return source.text, source.stamp
