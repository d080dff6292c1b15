"""find_symbol: the definitions of a name."""

import contextlib
from pathlib import Path

import trio

from gateway.api import GatewayError, UnreadableFile, Workspace, uri_to_path
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Limit, Offset
from gateway_lsp_bridge.editing import extents
from gateway_lsp_bridge.secrets import may_hold_secrets
from gateway_lsp_bridge.served import by_server, served_among
from gateway_lsp_bridge.symbols import targets
from gateway_lsp_bridge.symbols.outline import OUTLINE, Symbol, outline, split_name
from gateway_lsp_bridge.symbols.targets import SEARCH, Target
from gateway_lsp_bridge.usage.folder_map import code_under


async def find_symbol(
    workspace: Workspace,
    query: str,
    file_path: str = "",
    include_body: bool = False,
    limit: Limit = None,
    offset: Offset = 0,
) -> str:
    """Where a name (or Class.method) is defined. Unlike grep it lists no uses."""
    if not (query := query.strip()):
        raise GatewayError("the query is empty: give a name")
    where = workspace.path(file_path) if file_path else workspace.root
    if where.is_dir():
        folders = [where] if file_path else workspace.roots
        paths = [path for folder in folders for path in await targets.sources_mentioning(workspace, query, folder)]
        if is_foreign := bool(file_path) and not paths and not await workspace.files(where):
            paths = await _holding(workspace, where, split_name(query)[-1])
        workspace.caveats += by_server(workspace, paths)[1]
    else:
        await (await workspace.server(where, OUTLINE)).open(where)
        paths, is_foreign = [where], False
    found = await targets.definitions_named(workspace, query, paths)
    found = found or [it for it in (() if file_path else await targets.in_a_library(workspace, query)) if it.symbol]
    summary = answers.count(len(found), "symbol")
    if not found:
        found = await (
            _similar_in(workspace, query, paths) if is_foreign or where.is_file() else _similar(workspace, query, where)
        )
        summary = f"no symbol is named `{query}`" + (f"; {len(found)} with that in the name" if found else "")

    def show(target: Target) -> str:
        assert target.symbol is not None
        head = f"{answers.place(workspace, target.path, target.position)} [{_described(target.symbol)}]"
        return (
            f"{head}\n{extents.source(workspace, target)}"
            if include_body and not may_hold_secrets(workspace, target.path)
            else head
        )

    return answers.answer(workspace, *answers.page(found, show, limit, offset), summary)


def _described(symbol: Symbol) -> str:
    return f"{symbol.kind} {'.'.join(symbol.names)}"


async def _holding(workspace: Workspace, folder: Path, part: str) -> list[Path]:
    """The code files that hold some letters, in a folder that no search covers, such as a library's."""
    paths, needle = await code_under(workspace, folder), part.lower().encode()

    def holds(path: Path) -> bool:
        with contextlib.suppress(OSError):
            return path.is_file() and needle in path.read_bytes().lower()
        return False

    return await trio.to_thread.run_sync(lambda: list(filter(holds, paths)), abandon_on_cancel=True)


async def _similar_in(workspace: Workspace, query: str, paths: list[Path]) -> list[Target]:
    found = []
    for path in served_among(workspace, paths):
        server = await workspace.server(path, OUTLINE)
        with server.briefly(path):
            symbols = await outline(server, document := await server.open(path))
        alike = (
            each
            for each in symbols
            if query.lower() in each.names[-1].lower() and (len(paths) == 1 or not each.is_local)
        )
        found += [Target(path, document.text, each.position, each) for each in alike]
    return found


async def _similar(workspace: Workspace, query: str, where: Path) -> list[Target]:
    """The symbols with the query in their name. The server's search finds the files; their outlines add the classes."""
    part = query.lower()
    languages = workspace.languages(root := workspace.root_of(where))
    holding = await workspace.search(
        root, ("part", part), lambda name: languages.of(name).kind != "data", lambda data: part.encode() in data.lower()
    )
    found, outlined = list[Target](), dict[Path, None]()
    for group in by_server(workspace, sorted(path for path in holding if path.is_relative_to(where)))[0]:
        server, members = await workspace.server(group[0]), set(group)
        if server.options(SEARCH) is not None:
            with contextlib.suppress(UnreadableFile):  # Some servers know no symbols until a file is open.
                await server.open(group[0])
            for item in await server.request(SEARCH, {"query": query}) or ():
                if (path := uri_to_path(item["location"]["uri"])) and path in members and part in item["name"].lower():
                    if server.options(OUTLINE) is None:
                        found += targets.targets_of(workspace, server, path, item)
                    else:
                        outlined[path] = None
    return found + await _similar_in(workspace, query, list(outlined))
