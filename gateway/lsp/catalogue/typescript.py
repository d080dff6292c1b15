"""typescript-language-server. Its pushes have no version and are silent when nothing changes, so we ask tsserver."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Final

from gateway.lsp.connection import Connection
from gateway.lsp.description import Json, LanguageServer, Recipe, Toolchain
from gateway.lsp.documents import Document
from gateway.protocol import jsonrpc
from gateway.protocol.errors import Incomplete
from gateway.protocol.uris import path_to_uri
from gateway.runtime.peer import Pending
from gateway.runtime.tree import Change, Changes

_SEVERITIES: Final = {"error": 1, "warning": 2, "message": 3, "suggestion": 4}


def _ask(connection: Connection, command: str, arguments: Json) -> Pending:
    params = {"command": "typescript.tsserverRequest", "arguments": [command, arguments]}
    return connection.peer.ask("workspace/executeCommand", params)


async def _body(pending: Pending) -> Any:
    response = jsonrpc.load(await pending.result())
    if not isinstance(response, dict) or "body" not in response:
        raise Incomplete("tsserver gave no answer; call again, or use restart_lsp_server")
    return response["body"]


async def _diagnose(connection: Connection, document: Document) -> list[Json]:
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
        diagnose=_diagnose,
        unseen=_unseen,
        told=_told,
        toolchain=_toolchain,
        reopens=[Change.CREATED, Change.CHANGED],
        acknowledges=["_typescript.rename"],
    ),
)
