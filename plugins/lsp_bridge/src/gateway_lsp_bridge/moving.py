"""rename_file. It is refused unless the imports of what moves can be updated."""

from pathlib import Path
from typing import Any, Final

from gateway.api import GatewayError, Plan, Workspace, joined, path_to_uri
from gateway_lsp_bridge import answers, leftovers, python_imports, writing
from gateway_lsp_bridge.languages import by_server, import_word, is_code
from gateway_lsp_bridge.navigation import cover

_WILL_RENAME: Final = "workspace/willRenameFiles"


async def rename_file(workspace: Workspace, file_path: str, new_path: str, dry_run: bool = False) -> str:
    """Move a file or folder and update the imports of it, all or nothing. Use it instead of mv."""
    old, new = workspace.path(file_path, follow=False), workspace.path(new_path, follow=False)
    if not old.exists():
        raise GatewayError(f"no such file: {old}")
    pair = {"oldUri": path_to_uri(old), "newUri": path_to_uri(new)}
    move = {"documentChanges": [{"kind": "rename", **pair}]}
    workspace.check(workspace.plan(move, {}))
    members = list(filter(is_code, await workspace.files(old) if old.is_dir() else [old]))
    word = import_word(old)
    holding = await workspace.mentioning(word, root := workspace.root_of(old), sources_only=True)
    with writing.whole_or_refused(workspace):
        groups, unserved = by_server(workspace, members)
        workspace.caveats += unserved
        parts = [await _imports_updated(workspace, group, holding, old, new, pair) for group in groups]
        texts = {path: text for part in parts for path, text in part.texts.items()}
        plan = workspace.plan(joined(*(part.edit for part in parts), move), texts)
    if dry_run:
        return writing.preview(workspace, plan)
    at_risk = [path for group in by_server(workspace, filter(is_code, holding))[0] for path in group]
    done = f"moved {workspace.name(old)} to {workspace.name(new)}"
    lines = await writing.carry_out(workspace, plan, done, at_risk=at_risk)
    if word != import_word(new):
        is_python = any(path.suffix in (".py", ".pyi") for path in members)
        folder = (old.parent if old.stem == "__init__" else old).parent
        lines += await leftovers.of_module(workspace, word, root, folder if is_python else None)
    return answers.answer(workspace, *lines)


async def _imports_updated(
    workspace: Workspace, moving: list[Path], holding: list[Path], old: Path, new: Path, pair: dict[str, Any]
) -> Plan:
    """`moving` share their servers; `holding` are the files with the import word in them."""
    server = (await workspace.servers(moving[0]))[0]
    others = [path for path in holding if server.serves(path) and not path.is_relative_to(old)]
    if moving[0].suffix in (".py", ".pyi"):  # No open-source server for Python updates them.
        texts = {path: (await server.open(path)).text for path in [*moving, *others]}
        edits = python_imports.after_move(texts, old, new, server.root)
        return workspace.plan({"changes": {path_to_uri(path): found for path, found in edits.items()}}, texts)
    if server.options(_WILL_RENAME) is not None:
        await cover(workspace, server, await server.open(moving[0]), import_word(old))
        return await server.plan(lambda: server.request(_WILL_RENAME, {"files": [pair]}))
    if others and not (old.suffix == ".go" and old.parent == new.parent):
        names = answers.some([workspace.name(path) for path in others], 10)
        raise GatewayError(
            f"nothing was written: {server.name} cannot update imports; move it yourself, and mend {names}"
        )
    return workspace.plan({}, {})
