"""typescript-language-server. Its pushes have no version and are silent when nothing changes, so we ask tsserver."""

import contextlib
import re
import uuid
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, Final

from gateway.languages.typescript import packages, tsconfig
from gateway.languages.typescript.packages import SOURCES
from gateway.languages.typescript.plugins import ASTRO, COMPONENTS, SVELTE, VUE, Plugin, unread_components
from gateway.languages.typescript.servers import BROKEN_SETTINGS, NodeServer
from gateway.lsp.adapter import Link, Report, Toolchain
from gateway.lsp.document import Document
from gateway.protocol.errors import GatewayError, Incomplete
from gateway.protocol.jsonrpc import Json, RpcError
from gateway.runtime import files
from gateway.runtime.tree import Change
from gateway.syntax import markup

_SEVERITIES: Final = {"error": 1, "warning": 2, "message": 3, "suggestion": 4}
_MISSING_MODULE: Final = re.compile(r"(?:Cannot find module|declaration file for module|side-effect import of) '(.+?)'")


class Tsserver(NodeServer):
    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._created: set[str] = set()
        """The stems of the modules that were created since the projects were last loaded."""
        self._settings: dict[Path, str | None] = {}
        """For each source file, the tsconfig.json that includes it."""
        self._faults: dict[str, str | None] = {}
        """What is wrong with each tsconfig.json, if anything."""
        self._version = ""
        self._deleted: set[Path] = set()
        """The components that were deleted since it started."""
        self._members: set[str] = set()
        """The files of the project in which a search was last begun."""
        self._file_list_epoch = link.file_list_epoch

    @classmethod
    def toolchain(cls, project: Path, env: Mapping[str, str]) -> Toolchain:
        library, plugins = packages.compiler_library(project), cls._plugins(project, env)
        options: Json = {"tsserver": {"path": str(library / "lib/tsserver.js")}} if library else {}
        version, loaded = packages.version(library), {each["name"] for each in plugins}
        absent = (it for it in (SVELTE, ASTRO) if it.name not in loaded and packages.installed(project, it.framework))
        advice = (f"for imports of .{it.framework} files, `npm install -g {it.name}`" for it in absent)
        if (
            not library
            and (table := packages.plug_and_play(project))
            and (wanted := packages.declared(project, "typescript"))
        ):
            # Only the TypeScript that Yarn has patched can read that table.
            about, identity = f"TypeScript {wanted}, through {table}", f"{table} {wanted}"
            variables = {"GATEWAY_PLUG_AND_PLAY": str(table), "GATEWAY_PROJECT": str(project)}
            return Toolchain(
                variables, {"plugins": plugins} if plugins else {}, identity, packages.marks(project), about
            )
        return Toolchain(
            initialization_options=options | ({"plugins": plugins} if plugins else {}),
            identity=" ".join([version, *(each["location"] for each in plugins)]),
            marks=packages.marks(project),
            about="; ".join(filter(None, [version and f"TypeScript {version}", *advice])),
        )

    @classmethod
    def _plugins(cls, project: Path, env: Mapping[str, str]) -> list[Json]:
        needed = (each for each in (SVELTE, ASTRO) if packages.installed(project, each.framework))
        return [{"name": each.name, "location": str(found)} for each in needed if (found := each.find(project, env))]

    @property
    def version(self) -> str:
        return self._version

    def notified(self, method: str, params: Any) -> None:
        if method == "$/typescriptVersion":
            self._version = params["version"]

    def started(self) -> None:
        """Have tsserver report new files at once.

        On Linux it would wait for a second without changes, and the importers would lack the file.
        """
        self._ask("configure", {"watchOptions": {"synchronousWatchDirectory": True}})

    def needs_restart(self, changes: Mapping[Path, Change]) -> bool:
        """Whether a deleted component has come back. A project that only imports it would go on taking it for empty."""
        return super().needs_restart(changes) or any(
            changes[it] is not Change.DELETED for it in self._deleted & changes.keys()
        )

    def changed(self, changes: Mapping[Path, Change]) -> None:
        """Have tsserver read changed JSON, components and deleted files, which LSP cannot open.

        Opening and closing a file makes it read the disk.
        """
        super().changed(changes)
        link, opened = self.link, {document.path for document in self.link.documents()}
        imported = (".json", *(f".{each.framework}" for each in (SVELTE, ASTRO) if self._has(each)))
        modules = {path: change for path, change in changes.items() if path.suffix in imported or link.serves(path)}
        self._created.update(_stem(str(path)) for path, change in modules.items() if change is Change.CREATED)
        self._deleted.update(path for path in modules if modules[path] is Change.DELETED and path.suffix in COMPONENTS)
        unopened = (path for path in modules if not (path in opened and link.serves(path)))
        if paths := [str(path) for path in unopened if not link.serves(path) or modules[path] is Change.DELETED]:
            link.outdate()
            self._ask("updateOpen", {"openFiles": [{"file": path, "fileContent": ""} for path in paths]})
            self._ask("updateOpen", {"closedFiles": paths})
        if self._file_list_epoch != link.file_list_epoch:
            self._file_list_epoch, self._settings, self._faults, self._members = link.file_list_epoch, {}, {}, set()

    async def diagnostics(self, document: Document) -> Report:
        """A document's diagnostics.

        If an import of a new file fails, the projects are reloaded, since only tsserver's own watcher makes it look
        again.
        """
        while True:
            created = self._created
            items = await self._problems(document)
            if created.isdisjoint(_stem(name) for item in items for name in _MISSING_MODULE.findall(item["message"])):
                settings = await self._settings_of(document)
                gaps = [settings and self._faults[settings], unread_components(document, self._has)]
                return self.report(document, items, "; ".join(filter(None, gaps)), is_loose=not settings)
            if self._created is created:  # Otherwise another call has just reloaded.
                self._created = set()
                self._ask("reloadProjects", {})

    async def unopened(self, path: Path) -> Report | None:
        """The report on a closed file, if its own tsconfig.json is loaded.

        For any other file of a loaded project, tsserver may answer by the settings of a project that only imports it.
        """
        if not (self.link.documents() and path.name.endswith(SOURCES)):
            return None
        document = Document(path, str(path), files.read_source(path).text, "", 0)
        with contextlib.suppress(RpcError, Incomplete):  # The file is in no project that is loaded.
            if await self._settings_of(document) == str(tsconfig.nearest(path, self.link.root)):
                return await self.diagnostics(document)
        self._settings.pop(path, None)
        return None

    async def overlooked(self, document: Document) -> Callable[[Path], bool]:
        """A test for the files to open.

        Only projects with an open file are searched, and so not a sibling package or excluded tests.
        """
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

    def _has(self, plugin: Plugin) -> bool:
        return any(each.get("name") == plugin.name for each in self.link.initialization_options.get("plugins", ()))

    async def _settings_of(self, document: Document) -> str | None:
        """The file's tsconfig.json, whose faults are then known."""
        while document.path not in (known := self._settings):
            info = await _body(self._ask("projectInfo", {"file": document.uri, "needFileNameList": False}))
            config, faults = info["configFileName"] if info["configFileName"].endswith(".json") else None, self._faults
            if config and config not in faults:
                faults[config] = await self._faults_in(config)
            known[document.path] = config
        return known[document.path]

    async def _faults_in(self, config: str) -> str | None:
        arguments = {"file": config, "projectFileName": config, "includeLinePosition": True}
        asked = [self._ask(each, arguments) for each in ("semanticDiagnosticsSync", "compilerOptionsDiagnostics-full")]
        items = [item for reply in asked for item in await _body(reply) if item["code"] in BROKEN_SETTINGS]
        faults = [f"{item['message'].splitlines()[0]} [typescript {item['code']}]" for item in items]
        return f"{config} does not apply in full: {' '.join(faults)}" if faults else None


class Vue(Tsserver):
    """typescript-language-server with Vue's plugin, which is what `vue-tsc` runs.

    It serves a Vue project's scripts too.
    """

    @classmethod
    def command(cls, found: list[str], project: Path, env: Mapping[str, str]) -> list[str]:
        if not VUE.find(project, env):
            raise GatewayError(f"{VUE.name} was not found")
        return found

    @classmethod
    def _plugins(cls, project: Path, env: Mapping[str, str]) -> list[Json]:
        own = {"name": VUE.name, "location": str(VUE.find(project, env)), "languages": ["vue"]}
        return [own, *super()._plugins(project, env)]

    async def outline(self, document: Document) -> list[Json] | None:
        """A component's outline, which the plugin does not give.

        Its scripts are outlined alone, in their places, as an unsaved file.
        """
        if document.language_id != VUE.framework:
            return None
        text, pieces, done = document.text.string, [], 0
        for start, end in markup.scripts(text):
            pieces += [re.sub(r"[^\r\n]", lambda it: " " * (1 + (it[0] > "\uffff")), text[done:start]), text[start:end]]
            done = end
        item = {"uri": f"untitled:{uuid.uuid4()}"}
        language = "typescriptreact" if re.search(r"""lang=["'][jt]sx""", text) else "typescript"
        opened = item | {"languageId": language, "version": 1, "text": "".join(pieces)}
        self.link.notify("textDocument/didOpen", {"textDocument": opened})
        try:
            return list(await self.link.request("textDocument/documentSymbol", {"textDocument": item}) or ())
        finally:
            self.link.notify("textDocument/didClose", {"textDocument": item})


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
