"""gopls. It learns of embedded files and of cgo's headers from `go list`, which it runs again only for Go files."""

import contextlib
import fnmatch
import glob
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Final

import trio

from gateway.languages.go.modules import embed_patterns
from gateway.lsp.adapter import Adapter, Link, Report
from gateway.lsp.document import Document
from gateway.protocol.jsonrpc import RpcError
from gateway.protocol.uris import path_to_uri
from gateway.runtime import files
from gateway.runtime.tree import Change

_CGO: Final = re.compile(rb'^\s*(import\s+)?"C"', re.M)
_CONSTRAINT: Final = re.compile(rb"(?m)^//\s*(?:go:|\+)build\s")
_RECEIVER: Final = re.compile(r"^\(\*?(\w+)(?:\[.*\])?\)")


class Gopls(Adapter):
    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._loaded_at, self._loading = link.disk_epoch, trio.Lock()

    @classmethod
    def symbol_name(cls, label: str) -> tuple[str, bool]:
        """The name in a label. gopls writes a method as `(*Cart).Total`."""
        return super().symbol_name(_RECEIVER.sub(r"\1", label))

    async def unopened(self, path: Path) -> Report | None:
        """The report on a closed file.

        Opening a file for another platform would make gopls load the whole module for that platform.
        """
        await self._load()
        try:
            answer = await self.link.request("textDocument/diagnostic", {"textDocument": {"uri": path_to_uri(path)}})
        except RpcError as error:
            if "no package metadata" not in str(error):
                raise
            is_constrained = "_" in path.stem.removesuffix("_test") or _CONSTRAINT.search(files.read_bytes(path)[0])
            return Report([], skipped="which is not built for this platform and these tags") if is_constrained else None
        return Report(answer["items"] or [])

    async def diagnostics(self, document: Document) -> Report:
        await self._load()
        return await super().diagnostics(document)

    async def _load(self) -> None:
        """Have gopls load all that a write has put in doubt.

        Asked file by file, it loses a package that tests import.
        """
        async with self._loading:
            if self._loaded_at != (epoch := self.link.disk_epoch):
                listing = {"command": "gopls.packages", "arguments": [{"Files": [path_to_uri(self.link.root)]}]}
                with contextlib.suppress(RpcError):  # This gopls is too old to have the command.
                    await self.link.request("workspace/executeCommand", listing)
                self._loaded_at = epoch

    def needs_restart(self, changes: Mapping[Path, Change]) -> bool:
        """Whether a cgo header or an embedded file has changed.

        Those lie in the folder of their package, or under it.
        """
        root = self.link.root
        headers = [path for path in changes if path.suffix == ".h"]
        if any(_CGO.search(source) for folder in _above(headers, root) for source in _sources(folder)):
            return True
        moved = [path for path, kind in changes.items() if kind is not Change.CHANGED and not self.link.serves(path)]
        return any(
            _turns(folder, pattern, moved, changes) for folder in _above(moved, root) for pattern in _embedded(folder)
        )


def _above(paths: list[Path], root: Path) -> set[Path]:
    parents = {path.parent for path in paths}
    return {folder for parent in parents for folder in (parent, *parent.parents) if files.inside(folder, root)}


def _sources(folder: Path) -> Iterator[bytes]:
    for name in glob.iglob("*.go", root_dir=folder):
        with contextlib.suppress(files.UnreadableFile):
            yield files.read_bytes(folder / name)[0]


def _embedded(folder: Path) -> set[str]:
    return {pattern for source in _sources(folder) for _, pattern in embed_patterns(os.fsdecode(source))}


def _turns(folder: Path, pattern: str, moved: list[Path], changes: Mapping[Path, Change]) -> bool:
    """Whether an embed pattern has lost its last file or gained its first.

    No other change to such files can cause an error.
    """
    hidden = () if pattern.startswith("all:") else (".", "_")
    pattern = pattern.removeprefix("all:")
    depth = pattern.count("/") + 1
    names = (path.parts[len(folder.parts) :] for path in moved if files.inside(path.parent, folder))
    if not any(fnmatch.fnmatchcase("/".join(parts[:depth]), pattern) for parts in names):
        return False
    matches = (folder / name for name in glob.iglob(pattern, root_dir=folder, include_hidden=True))
    return all(changes.get(path) is Change.CREATED for match in matches for path in _files(match, hidden))


def _files(match: Path, hidden: tuple[str, ...]) -> Iterator[Path]:
    if not os.path.isdir(match):
        yield match
    for parent, folders, names in os.walk(match):
        folders[:] = [name for name in folders if not name.startswith(hidden)]
        yield from (Path(parent, name) for name in names if not name.startswith(hidden))
