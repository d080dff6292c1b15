"""A project's files while a move is worked out: each as it was, and as it is so far. Nothing is written."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import msgspec

from gateway.api import GatewayError, Imported, Language, Languages, Modules, Namespace, Text, UnreadableFile
from gateway_lsp_bridge.editing.bindings import Bindings
from gateway_lsp_bridge.editing.splices import spliced

Splice = tuple[int, int, str]


class Redraft:
    """The texts of one move. It only reads files and looks for them, so it can run in a thread."""

    def __init__(
        self, root: Path, languages: Languages, read: Callable[[Path], Text], source: Path, target: Path
    ) -> None:
        self._languages, self._read, self._source, self._target = languages, read, source, target
        self.language: Language = languages.of(source)
        self._modules: Modules = self.language.modules_type(root)
        self.texts: dict[Path, Text] = {} if target.exists() else {target: Text("")}
        """The files that have been read, as they were before the move."""
        self.edited: dict[Path, str] = {}
        self._before: dict[Path, Bindings | None] = {}
        self._now: dict[Path, Bindings] = {}

    def text(self, path: Path) -> Text:
        if path not in self.texts:
            self.texts[path] = self._read(path)
        return self.texts[path]

    def before(self, path: Path) -> Bindings | None:
        """A file as it was before the move. None if it is of another language, or cannot be read."""
        if path not in self._before:
            self._before[path], language = None, self._languages.of(path)
            if language.namespace == self.language.namespace and not language.modules_type.extracts:
                try:
                    self._before[path] = Bindings(self._namespace(path, self.text(path).string))
                except (UnreadableFile, GatewayError):
                    return None
        return self._before[path]

    def after(self, path: Path) -> Bindings | None:
        return self[path] if path in self.edited and self.before(path) else self.before(path)

    def __getitem__(self, path: Path) -> Bindings:
        """A file with the edits so far. Raises a `GatewayError` if it cannot be edited."""
        if path not in self.edited:
            if (file := self.before(path)) is None:
                raise GatewayError(f"{path.name} cannot be read as {self.language.name}")
            return file
        if path not in self._now:
            self._now[path] = Bindings(self._namespace(path, self.edited[path]))
        return self._now[path]

    def edit(self, path: Path, splices: Iterable[Splice]) -> None:
        self.edited[path] = spliced(self.edited.get(path, self.text(path).string), splices)
        self._now.pop(path, None)

    def final(self, path: Path) -> str:
        """An edited file's text. One that was empty gets the line endings of the old file."""
        ending = "\r\n" if "\r\n" in self.text(self._source).string else "\n"
        return self.edited[path] if self.texts[path].string else re.sub(r"\r?\n", ending, self.edited[path])

    def add(self, path: Path, imported: Imported, instead_of: Imported | None = None) -> None:
        try:
            self.edit(path, self[path].namespace.adding(imported, instead_of and self._current(path, instead_of)))
        except GatewayError as error:
            raise GatewayError(f"{path.name} could not import {imported.local}: {error}") from None

    def go_back_to(self, edited: Mapping[Path, str]) -> None:
        """Undo the edits that were made since a copy of `edited` was taken."""
        self._now = {path: file for path, file in self._now.items() if edited.get(path) == self.edited[path]}
        self.edited = dict(edited)

    def drop(self, path: Path, imported: Imported) -> None:
        self.edit(path, self[path].namespace.dropping(self._current(path, imported)))

    def export(self, path: Path, name: str) -> str:
        """Let other files import a definition. Returns the name under which they do."""
        if not self[path].exported_as(name):
            try:
                self.edit(path, self[path].namespace.exporting(name))
            except GatewayError as error:
                raise GatewayError(f"{path.name} could not export {name}: {error}") from None
        return self[path].exported_as(name)

    def _current(self, path: Path, imported: Imported) -> Imported:
        """The same import in the edited text, where it may have shifted."""
        imports, replace = self[path].namespace.imports, msgspec.structs.replace
        return next(it for it in imports if replace(imported, span=it.span, remark=it.remark) == it)

    def _namespace(self, path: Path, code: str) -> Namespace:
        language = self._languages.of(path)
        assert language.namespace_type
        is_first = path == self._source and path not in self.edited
        model = (
            None
            if is_first
            else self.before(path if path in self.edited and self.text(path).string.strip() else self._source)
        )
        return language.namespace_type(
            language.read(code), path, self._modules, self._target, model.namespace if model else None
        )
