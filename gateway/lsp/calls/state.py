"""What a call's workspace and the servers that it has leased have in common."""

from collections.abc import Sequence
from pathlib import Path

import trio

from gateway.lsp.calls.layout import Site
from gateway.lsp.calls.selection import Selection
from gateway.lsp.process.pool import Pool, Project
from gateway.protocol.errors import GatewayError
from gateway.protocol.positions import Text
from gateway.runtime import files
from gateway.runtime.clients import Client


class CallState:
    def __init__(self, pool: Pool, client: Client, roots: Sequence[Path]) -> None:
        self.pool, self.client, self.roots = pool, client, roots
        self.deadline = trio.current_time() + pool.limits.deadline
        self.caveats: list[str] = []
        self.notes: list[str] = []
        self._sites: dict[tuple[str, Path], Site] = {}
        self._projects: list[Project] = []

    def name(self, path: Path) -> str:
        text = str(path)
        if self.roots and text.startswith(prefix := f"{self.roots[0]}/"):
            return text[len(prefix) :]
        return text

    def text(self, path: Path) -> Text:
        """A file's text to quote from. Bytes that are not UTF-8 are replaced."""
        return self.pool.buffers.unsaved(path) or self.pool.sources.read(path).text

    def exact_text(self, path: Path) -> Text:
        """A file's text to edit. Raises `UnreadableFile` unless it is UTF-8."""
        return self.pool.buffers.unsaved(path) or files.read_source(path).text

    def name_of(self, path: Path, root: Path) -> str:
        """The name by which a file's servers are chosen."""
        return path.name if "." in path.name else self.pool.choices(root).languages.name_of(path)

    def site(self, folder: Path, root: Path) -> Site:
        return self.pool.choices(root).layout.site(folder, root, self._sites)

    def selection(self, path: Path, root: Path) -> Selection:
        return self.pool.select(self.client, root, self.site(path.parent, root), self.name_of(path, root))

    def note(self, words: str) -> None:
        if words not in self.notes:
            self.notes.append(words)

    async def project(self, root: Path) -> Project:
        """The project at a root. It stays watched until `release`."""
        if not root.is_dir():  # A root that is gone would pass for an empty project, in which all is well.
            raise GatewayError(f"the project's folder {root} is gone: bring it back, or name a file of another")
        if self not in (project := await self.pool.project(root)).users:
            project.users.add(self)
            self._projects.append(project)
        return project

    def release(self) -> None:
        for project in self._projects:
            project.users.discard(self)
