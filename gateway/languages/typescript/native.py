"""TypeScript 7, whose compiler is its own language server."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Final

import trio

from gateway.languages.typescript import packages, tsconfig
from gateway.languages.typescript.plugins import unread_components
from gateway.languages.typescript.servers import BROKEN_SETTINGS, CompilerServer
from gateway.lsp.adapter import Link, Report, Toolchain
from gateway.lsp.document import Document
from gateway.protocol.errors import GatewayError
from gateway.protocol.uris import path_to_uri
from gateway.runtime.tree import Change

_SETTINGS_SECONDS: Final = 1


class Native(CompilerServer):
    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._shown: set[Path] = set()
        """The links to sibling packages whose manifests the server has been given."""
        self._awaited: set[str] = set()

    @classmethod
    def wanted(cls, folder: Path) -> bool:
        return packages.is_native(packages.compiler(folder))

    @classmethod
    def command(cls, found: list[str], project: Path, env: Mapping[str, str]) -> list[str]:
        """The command of the compiler itself, which must be version 7.

        With pnpm each package has its own script for the one compiler, and older compilers have the same name.
        """
        for package in (packages.compiler(project), Path(found[0]).resolve().parent.parent):
            if package and packages.is_native(package):
                return [str(package.resolve() / "bin/tsc"), *found[1:]]
        # `found` is a launcher beside the compiler.
        if packages.is_native(packages.installed(Path(found[0]).resolve(), "typescript")):
            return found
        raise GatewayError(f"{found[0]} is older than TypeScript 7")

    @classmethod
    def toolchain(cls, project: Path, env: Mapping[str, str]) -> Toolchain:
        own = packages.version(packages.compiler(project)) if cls.wanted(project) else ""
        return Toolchain(marks=packages.marks(project), about=own and f"TypeScript {own}")

    def opening(self, path: Path) -> None:
        """Open the manifests of a file's sibling packages. The server reads an open manifest in place of the disk's."""
        package = packages.holder(path.parents)
        for link, folder in self.siblings.links(package).items() if package else ():
            if link not in self._shown and (view := self.siblings.views.get(folder)):
                self._shown.add(link)
                item = {"uri": path_to_uri(link / "package.json"), "languageId": "json", "version": 1}
                self.link.notify("textDocument/didOpen", {"textDocument": item | {"text": json.dumps(view)}})

    def changed(self, changes: Mapping[Path, Change]) -> None:
        """Show more manifests if need be, since a changed file may have begun to import a sibling."""
        super().changed(changes)
        for path in (
            {document.path.parent: document.path for document in self.link.documents()}.values()
            if self.siblings.views
            else ()
        ):
            self.opening(path)

    async def diagnostics(self, document: Document) -> Report:
        info = self.link.request("custom/projectInfo", document.params())
        items, settings = await self.link.pull(document), (await info)["configFilePath"]
        gaps = [settings and await self._fault_in(settings), unread_components(document, lambda plugin: False)]
        return self.report(document, items, "; ".join(filter(None, gaps)), is_loose=not settings)

    async def overlooked(self, document: Document) -> Callable[[Path], bool]:
        """A test for the files to open, since the server searches only the projects that have an open file."""
        own = tsconfig.nearest(document.path, self.link.root)
        return lambda other: tsconfig.nearest(other, self.link.root) != own

    async def _fault_in(self, settings: str) -> str | None:
        """What is wrong with a tsconfig.json, if anything.

        The server pushes such faults for each project that it loads.
        """
        if settings not in self._awaited:
            with trio.move_on_after(_SETTINGS_SECONDS):
                await self.link.until(lambda: self.link.last_push(Path(settings)) is not None)
            self._awaited.add(settings)
        items = [item for item in self.link.last_push(Path(settings)) or () if item.get("code") in BROKEN_SETTINGS]
        faults = [f"{item['message'].splitlines()[0]} [ts {item['code']}]" for item in items]
        return f"{settings} does not apply in full: {' '.join(faults)}" if faults else None
