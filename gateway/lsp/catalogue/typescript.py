"""typescript-language-server. Its pushes have no version and are silent when nothing changes, so we ask tsserver."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Final, cast

from gateway.lsp.description import Json, LanguageServer, Recipe, Toolchain
from gateway.lsp.freshness.documents import Document
from gateway.lsp.process.connection import Connection
from gateway.protocol import jsonrpc
from gateway.protocol.errors import Incomplete
from gateway.protocol.uris import path_to_uri
from gateway.runtime.peer import Pending
from gateway.runtime.tree import Change, Changes

_SEVERITIES: Final = {"error": 1, "warning": 2, "message": 3, "suggestion": 4}
_MISSING_MODULE: Final = re.compile(r"(?:Cannot find module|declaration file for module|side-effect import of) '(.+?)'")
# An unknown option, a wrong value, missing `types`, a missing base: each leaves the check other than it was meant.
_BROKEN_SETTINGS: Final = (5023, 5025, 5024, 6046, 2688, 5083, 6053)


def _ask(connection: Connection, command: str, arguments: Json) -> Pending:
    params = {"command": "typescript.tsserverRequest", "arguments": [command, arguments]}
    return connection.peer.ask("workspace/executeCommand", params)


async def _body(pending: Pending) -> Any:
    response = jsonrpc.load(await pending.result())
    if not isinstance(response, dict) or "body" not in response:
        raise Incomplete("tsserver gave no answer; call again, or use restart_lsp_server")
    return response["body"]


def _greeted(connection: Connection) -> None:
    """Else tsserver on Linux hears of a new file only after a second without changes, and its importers lack it."""
    _ask(connection, "configure", {"watchOptions": {"synchronousWatchDirectory": True}})


async def _diagnose(connection: Connection, document: Document) -> list[Json]:
    """Only tsserver's own watcher makes it look again for a module. If that has missed one, reload: slow, but sure."""
    while True:
        created = connection.memory.setdefault("created", set())
        items = await _problems(connection, document)
        missing = (_stem(name) for item in items for name in _MISSING_MODULE.findall(item["message"]))
        if created.isdisjoint(missing):
            return items
        if connection.memory["created"] is created:  # Else another call has just reloaded.
            connection.memory["created"] = set()
            _ask(connection, "reloadProjects", {})


def _stem(name: str) -> str:
    """What the path of a module and an import of it have in common."""
    return re.sub(r"/index(\.[^/]*)?$", "", name).rpartition("/")[2].partition(".")[0]


async def _problems(connection: Connection, document: Document) -> list[Json]:
    asked = [_ask(connection, f"{kind}DiagnosticsSync", {"file": document.uri}) for kind in ("syntactic", "semantic")]
    return [
        {
            "range": {
                end: {"line": item[end]["line"] - 1, "character": item[end]["offset"] - 1} for end in ("start", "end")
            },
            "severity": _SEVERITIES.get(item["category"], 1),
            "code": item.get("code"),
            "source": item.get("source", "typescript"),
            "message": item["text"],
        }
        for pending in asked
        for item in await _body(pending)
    ]


async def _gap(connection: Connection, path: Path) -> str | None:
    """What is wrong in the file's tsconfig.json."""
    epoch, known = connection.memory.get("settings", (None, {}))
    if epoch != connection.file_list_epoch:
        known = {}
        connection.memory["settings"] = connection.file_list_epoch, known
    if path not in known:
        info = await _body(_ask(connection, "projectInfo", {"file": path_to_uri(path), "needFileNameList": False}))
        if (config := info["configFileName"]) not in known:
            known[config] = await _faults(connection, config) if config.endswith(".json") else None
        known[path] = known[config]
    return cast(str | None, known[path])


async def _faults(connection: Connection, config: str) -> str | None:
    arguments = {"file": config, "projectFileName": config, "includeLinePosition": True}
    asked = [
        _ask(connection, each, arguments) for each in ("semanticDiagnosticsSync", "compilerOptionsDiagnostics-full")
    ]
    items = [item for pending in asked for item in await _body(pending) if item["code"] in _BROKEN_SETTINGS]
    faults = [f"{item['message'].splitlines()[0]} [typescript {item['code']}]" for item in items]
    return f"{config} does not apply in full: {' '.join(faults)}" if faults else None


async def _unseen(connection: Connection, path: Path) -> Callable[[Path], bool]:
    """tsserver searches only projects with an open file: not a sibling package, nor tests that tsconfig leaves out."""
    epoch, members = connection.memory.get("project", (None, ()))
    if epoch != connection.file_list_epoch or str(path) not in members:
        epoch = connection.file_list_epoch
        info = await _body(_ask(connection, "projectInfo", {"file": path_to_uri(path), "needFileNameList": True}))
        members = set(info["fileNames"])
        connection.memory["project"] = epoch, members
    # Beside TypeScript sources, JavaScript and declarations that belong to no project are the compiler's output.
    return lambda other: str(other) not in members and (_is_source(other) or not _is_source(path))


def _told(connection: Connection, changes: Changes) -> None:
    """Imported JSON and deleted files cannot be opened through LSP. Closing a file makes tsserver read the disk."""
    paths = [
        str(path)
        for path, change in changes.items()
        if path.suffix == ".json" or (change is Change.DELETED and connection.server.language_of(path.name))
        if not connection.documents.get(path)
    ]
    connection.memory.setdefault("created", set()).update(
        _stem(str(path))
        for path, change in changes.items()
        if change is Change.CREATED and (path.suffix == ".json" or connection.server.language_of(path.name))
    )
    if paths:
        connection.documents.epoch += 1
        _ask(connection, "updateOpen", {"openFiles": [{"file": path, "fileContent": ""} for path in paths]})
        _ask(connection, "updateOpen", {"closedFiles": paths})


def _is_source(path: Path) -> bool:
    return path.name.endswith((".ts", ".tsx", ".mts", ".cts")) and not path.stem.endswith(".d")


def _toolchain(root: Path, env: Mapping[str, str]) -> Toolchain:
    folders = [root, *(above for above in root.parents if (above / "package.json").exists())]
    inner = ("", "@types", ".package-lock.json", ".modules.yaml")
    marks = [folder / "node_modules" / name for folder in folders for name in inner]
    return Toolchain(marks=marks + [each.parent / "node_modules" for each in root.glob("*/package.json")])


SERVER: Final = LanguageServer(
    name="typescript",
    command=["typescript-language-server", "--stdio"],
    languages={
        **dict.fromkeys([".ts", ".mts", ".cts"], "typescript"),
        **dict.fromkeys([".js", ".mjs", ".cjs"], "javascript"),
        ".tsx": "typescriptreact",
        ".jsx": "javascriptreact",
    },
    root_markers=["tsconfig.json", "jsconfig.json", "package.json"],
    install="npm install -g typescript-language-server@5 typescript@5",
    # Without the syntax server, which answers from one file while the project loads, every answer is whole.
    initialization_options={"disableAutomaticTypingAcquisition": True, "tsserver": {"useSyntaxServer": "never"}},
    settings_files=["{ts,js}config*.json", "package.json"],
    indexing=None,
    recipe=Recipe(
        greeted=_greeted,
        diagnose=_diagnose,
        gap=_gap,
        unseen=_unseen,
        told=_told,
        toolchain=_toolchain,
        reopens=[Change.CREATED, Change.CHANGED],
        extends=True,
        acknowledges=["_typescript.rename"],
    ),
)
