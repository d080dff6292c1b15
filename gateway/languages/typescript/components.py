"""The servers of Svelte and Astro, which run a TypeScript compiler of their own: the project's, where they can."""

import contextlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from gateway.languages.catalogue import catalogue
from gateway.languages.svelte.server import Svelte
from gateway.languages.typescript import packages
from gateway.languages.typescript.packages import SCRIPTS
from gateway.languages.typescript.servers import NodeServer
from gateway.lsp.adapter import Report, Toolchain
from gateway.lsp.document import Document
from gateway.protocol.uris import path_to_uri
from gateway.runtime import files
from gateway.runtime.tree import Change


def _toolchain(project: Path, env: Mapping[str, str], program: str) -> Toolchain:
    library = packages.compiler_library(project) or packages.beside("typescript", project, env, program)
    if not library or packages.is_native(library):
        library = packages.beside("typescript", project, env, "typescript-language-server")
    if not library:
        return Toolchain(marks=packages.marks(project))
    version, options = packages.version(library), {"typescript": {"tsdk": str(library / "lib")}}
    return Toolchain(
        {"GATEWAY_TYPESCRIPT": str(library)}, options, version, packages.marks(project), f"TypeScript {version}"
    )


class _ComponentServer(NodeServer):
    @cached_property
    def version(self) -> str:
        library = self.link.initialization_options.get("typescript", {}).get("tsdk")
        return packages.version(Path(library).parent) if library else ""


class SvelteServer(_ComponentServer, Svelte):
    @classmethod
    def toolchain(cls, project: Path, env: Mapping[str, str]) -> Toolchain:
        return _toolchain(project, env, "svelteserver")

    def changed(self, changes: Mapping[Path, Change]) -> None:
        super().changed(changes)
        Svelte.changed(self, changes)


class AstroServer(_ComponentServer):
    @classmethod
    def toolchain(cls, project: Path, env: Mapping[str, str]) -> Toolchain:
        return _toolchain(project, env, "astro-ls")

    def changed(self, changes: Mapping[Path, Change]) -> None:
        """Tell the server of changed scripts.

        By itself it asks to hear of them only some time after it has read them.
        """
        super().changed(changes)
        if events := [
            {"uri": path_to_uri(path), "type": kind} for path, kind in changes.items() if self.can_replace(path)
        ]:
            self.link.notify("workspace/didChangeWatchedFiles", {"changes": events})
            self.link.outdate()

    def can_replace(self, path: Path) -> bool:
        return path.name.endswith((*SCRIPTS, ".json"))

    def replace(self, path: Path, text: str | None) -> None:
        item = {"uri": path_to_uri(path)}
        if text is None:
            # The server takes the text of an opening or a save for the disk's.
            with contextlib.suppress(files.UnreadableFile):
                saved = [{"text": files.read_source(path).text.string}]
                self.link.notify(
                    "textDocument/didChange", {"textDocument": item | {"version": 2}, "contentChanges": saved}
                )
                self.link.notify("textDocument/didSave", {"textDocument": item})
            self.link.notify("textDocument/didClose", {"textDocument": item})
        else:
            language = catalogue().languages.of(path.name).name
            self.link.notify(
                "textDocument/didOpen", {"textDocument": item | {"languageId": language, "version": 1, "text": text}}
            )

    async def diagnostics(self, document: Document) -> Report:
        """Pull a document's diagnostics, which the server answers without offering it.

        Of its two pushes for a version, the first is about the text before.
        """
        return self.report(document, await self.link.pull(document))
