"""The adapters of Python's servers."""

import contextlib
import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Final

from gateway.languages.python import environment
from gateway.languages.python.pyright_scope import Scope
from gateway.lsp.adapter import Adapter, Toolchain
from gateway.protocol.uris import path_to_uri
from gateway.runtime.files import UnreadableFile, read_source
from gateway.runtime.tree import Change

_MAX_SHOWN: Final = 200  # With more changed files than this, starting the server again is quicker.


class PythonServer(Adapter):
    """Any server that needs the project's virtual environment."""

    @classmethod
    def project(cls, folders: Sequence[Path], env: Mapping[str, str]) -> Path | None:
        return environment.project(folders, env)

    @classmethod
    def toolchain(cls, root: Path, env: Mapping[str, str]) -> Toolchain:
        return environment.toolchain(root, env)

    @classmethod
    def prepare(cls, root: Path, env: Mapping[str, str]) -> Mapping[str, str]:
        """Put sibling packages' sources before their installed copies.

        A copy may be old, and is not what a rename changes.
        """
        sources = [*map(str, environment.sources_of_copies(root, env))]
        return {"PYTHONPATH": os.pathsep.join(filter(None, [*sources, env.get("PYTHONPATH")]))} if sources else {}

    def _settings_match(self, pattern: str, own_file: str, table: str) -> bool:
        """Whether a pattern stands in the server's own settings file, or in its table of pyproject.toml."""
        texts = []
        for folder in (self.link.root, *self.link.root.parents):
            with contextlib.suppress(OSError):
                texts.append((folder / own_file).read_text("utf-8-sig", "replace"))
            with contextlib.suppress(OSError):
                whole = (folder / "pyproject.toml").read_text("utf-8-sig", "replace")
                texts += re.findall(rf"(?ms)^[ \t]*\[tool(?:\.{table}\b|\]).*?(?=^[ \t]*\[+[a-z]|\Z)", whole)
        return any(re.search(pattern, text) for text in texts)


class Pyright(PythonServer):
    def may_skip(self, path: Path) -> bool:
        """Whether the settings have `ignore`. pyright obeys that for an open file, but not `include` and `exclude`."""
        return self._may_ignore

    @cached_property
    def _may_ignore(self) -> bool:
        return self._settings_match(r"\b(?:ignore|extends)\b", "pyrightconfig.json", "(?:based)?pyright")

    def needs_restart(self, changes: Mapping[Path, Change]) -> bool:
        """Whether source outside its scope has come or gone.

        Within the root pyright never notices that. Beyond it, it waits a minute before it looks for new files.
        """
        outside = self._outside(changes)
        return len(outside) > _MAX_SHOWN or any(changes[path] is not Change.CHANGED for path in outside)

    def changed(self, changes: Mapping[Path, Change]) -> None:
        """Open, edit and close each changed file outside its scope.

        Reading those is put off by pyright, and only an edit of an open file makes it check the importers again.
        """
        opened = {document.path for document in self.link.documents()}
        for path in (each for each in self._outside(changes) if each not in opened):
            text = ""
            with contextlib.suppress(UnreadableFile):
                text = read_source(path).text.string
            item = {"uri": path_to_uri(path)}
            self.link.notify(
                "textDocument/didOpen", {"textDocument": item | {"languageId": "python", "version": 1, "text": ""}}
            )
            self.link.notify(
                "textDocument/didChange", {"textDocument": item | {"version": 2}, "contentChanges": [{"text": text}]}
            )
            self.link.notify("textDocument/didClose", {"textDocument": item})

    def _outside(self, changes: Mapping[Path, Change]) -> list[Path]:
        return [path for path in changes if self.link.serves(path) and not all(it.has(path) for it in self._scopes)]

    @cached_property
    def _scopes(self) -> list[Scope]:
        """This adapter serves both programs, so a file counts as followed only if neither's table leaves it out."""
        return [Scope(self.link.root, table) for table in ("pyright", "basedpyright")]
