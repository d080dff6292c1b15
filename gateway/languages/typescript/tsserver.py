"""typescript-language-server. Its pushes have no version and are silent when nothing changes, so we ask tsserver."""

import os
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Final

from gateway.languages.typescript.modules import SOURCES
from gateway.lsp.adapter import Adapter, Link, Report, Toolchain
from gateway.lsp.document import Document
from gateway.protocol.errors import Incomplete
from gateway.protocol.jsonrpc import Json
from gateway.runtime.tree import Change

_SEVERITIES: Final = {"error": 1, "warning": 2, "message": 3, "suggestion": 4}
_MISSING_MODULE: Final = re.compile(r"(?:Cannot find module|declaration file for module|side-effect import of) '(.+?)'")
# An unknown option, a wrong value, missing `types`, a missing base: each leaves the check other than it was meant.
_BROKEN_SETTINGS: Final = (5023, 5025, 5024, 6046, 2688, 5083, 6053)


class Tsserver(Adapter):
    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._created: set[str] = set()
        """The stems of the modules that were created since the projects were last loaded."""
        self._faults: dict[Path | str, str | None] = {}
        """By source file and by tsconfig.json."""
        self._members: set[str] = set()
        """Of the project in which a search was last begun."""
        self._file_list_epoch = link.file_list_epoch

    @classmethod
    def toolchain(cls, root: Path, env: Mapping[str, str]) -> Toolchain:
        folders = [root, *(above for above in root.parents if (above / "package.json").exists())]
        inner = ("", "@types", ".package-lock.json", ".modules.yaml")
        marks = [folder / "node_modules" / name for folder in folders for name in inner]
        return Toolchain(marks=marks + [each.parent / "node_modules" for each in root.glob("*/package.json")])

    @classmethod
    def extended(cls, name: str, folder: Path) -> Iterable[Path]:
        """It may leave out `.json`, and may name a package, which in a monorepo is a link to one of its folders."""
        places = [folder / name]
        if not name.startswith((".", "/")):
            modules = (above / "node_modules" for above in (folder, *folder.parents))
            places += [each / name for each in modules if os.path.exists(each / name.partition("/")[0])]
        endings = [""] if name.endswith(".json") else ["", ".json", "/tsconfig.json"]
        return [Path(f"{place}{ending}") for place in places for ending in endings]

    @classmethod
    def symbol_name(cls, label: str) -> tuple[str, bool]:
        """It names a callback after the function to which it is passed: `describe("cart") callback`."""
        return super().symbol_name(label)[0], not label.endswith(") callback")

    def started(self) -> None:
        """Else tsserver on Linux hears of a new file only after a second without changes, and its importers lack it."""
        self._ask("configure", {"watchOptions": {"synchronousWatchDirectory": True}})

    def changed(self, changes: Mapping[Path, Change]) -> None:
        """Imported JSON and deleted files cannot be opened through LSP. Closing a file makes tsserver read the disk."""
        link, opened = self.link, {document.path for document in self.link.documents()}
        modules = {path: change for path, change in changes.items() if path.suffix == ".json" or link.serves(path)}
        self._created.update(_stem(str(path)) for path, change in modules.items() if change is Change.CREATED)
        unopened = (path for path in modules if path not in opened)
        if paths := [str(path) for path in unopened if path.suffix == ".json" or modules[path] is Change.DELETED]:
            link.outdate()
            self._ask("updateOpen", {"openFiles": [{"file": path, "fileContent": ""} for path in paths]})
            self._ask("updateOpen", {"closedFiles": paths})
        if self._file_list_epoch != link.file_list_epoch:
            self._file_list_epoch, self._faults, self._members = link.file_list_epoch, {}, set()

    async def diagnostics(self, document: Document) -> Report:
        """Only tsserver's own watcher makes it look again for a module. If that has missed one, reload it all."""
        while True:
            created = self._created
            items = await self._problems(document)
            if created.isdisjoint(_stem(name) for item in items for name in _MISSING_MODULE.findall(item["message"])):
                return Report(items, await self._fault_in_settings(document))
            if self._created is created:  # Else another call has just reloaded.
                self._created = set()
                self._ask("reloadProjects", {})

    async def overlooked(self, document: Document) -> Callable[[Path], bool]:
        """tsserver searches only projects with an open file: not a sibling package, nor excluded tests."""
        if str(document.path) not in (members := self._members):
            epoch = self.link.file_list_epoch
            info = await _body(self._ask("projectInfo", {"file": document.uri, "needFileNameList": True}))
            members = set(info["fileNames"])
            self._members = members if epoch == self.link.file_list_epoch else set()
        # Beside TypeScript sources, JavaScript and declarations that belong to no project are the compiler's output.
        return lambda other: str(other) not in members and (_is_source(other) or not _is_source(document.path))

    def _ask(self, command: str, arguments: Json) -> Awaitable[Any]:
        params = {"command": "typescript.tsserverRequest", "arguments": [command, arguments]}
        return self.link.request("workspace/executeCommand", params)

    async def _problems(self, document: Document) -> list[Json]:
        asked = [self._ask(f"{kind}DiagnosticsSync", {"file": document.uri}) for kind in ("syntactic", "semantic")]
        return [_diagnostic(item) for reply in asked for item in await _body(reply)]

    async def _fault_in_settings(self, document: Document) -> str | None:
        """What is wrong in the file's tsconfig.json."""
        if document.path not in (known := self._faults):
            info = await _body(self._ask("projectInfo", {"file": document.uri, "needFileNameList": False}))
            if (config := info["configFileName"]) not in known:
                known[config] = await self._faults_in(config) if config.endswith(".json") else None
            known[document.path] = known[config]
        return known[document.path]

    async def _faults_in(self, config: str) -> str | None:
        arguments = {"file": config, "projectFileName": config, "includeLinePosition": True}
        asked = [self._ask(each, arguments) for each in ("semanticDiagnosticsSync", "compilerOptionsDiagnostics-full")]
        items = [item for reply in asked for item in await _body(reply) if item["code"] in _BROKEN_SETTINGS]
        faults = [f"{item['message'].splitlines()[0]} [typescript {item['code']}]" for item in items]
        return f"{config} does not apply in full: {' '.join(faults)}" if faults else None


async def _body(reply: Awaitable[Any]) -> Any:
    if not isinstance(response := await reply, dict) or "body" not in response:
        raise Incomplete("tsserver gave no answer; call again, or use restart_lsp_server")
    return response["body"]


def _diagnostic(item: Json) -> Json:
    ends = {end: {"line": item[end]["line"] - 1, "character": item[end]["offset"] - 1} for end in ("start", "end")}
    return {
        "range": ends,
        "severity": _SEVERITIES.get(item["category"], 1),
        "code": item.get("code"),
        "source": item.get("source", "typescript"),
        "message": item["text"],
    }


def _stem(name: str) -> str:
    """What the path of a module and an import of it have in common."""
    return re.sub(r"/index(\.[^/]*)?$", "", name).rpartition("/")[2].partition(".")[0]


def _is_source(path: Path) -> bool:
    return path.name.endswith(SOURCES) and not path.stem.endswith(".d")
