"""rename_file. It is refused unless the imports of what moves can be updated."""

import contextlib
from pathlib import Path
from typing import Any, Final

import trio

from gateway.api import GatewayError, Plan, Text, UnreadableFile, Workspace, joined, path_to_uri
from gateway_lsp_bridge import answers, python_imports
from gateway_lsp_bridge.editing import apply, leftovers, relative_paths
from gateway_lsp_bridge.impact.dependents import affected
from gateway_lsp_bridge.languages import by_server, import_word, is_code, is_source
from gateway_lsp_bridge.navigation import cover

WILL_RENAME: Final = "workspace/willRenameFiles"
_PACKAGE_IS_A_FOLDER: Final = (".go", ".java", ".kt", ".scala")


async def rename_file(workspace: Workspace, file_path: str, new_path: str, dry_run: bool = False) -> str:
    """Move a file or folder and update the imports of it, all or nothing. Use it instead of mv."""
    old, new = workspace.path(file_path, follow=False), workspace.path(new_path, follow=False)
    if not old.exists():
        raise GatewayError(f"no such file: {old}")
    pair = {"oldUri": path_to_uri(old), "newUri": path_to_uri(new)}
    move = {"documentChanges": [{"kind": "rename", **pair}]}
    workspace.check(workspace.plan(move, {}))
    contents = await workspace.files(old) if old.is_dir() else [old]
    members = list(filter(is_code, contents))
    word = import_word(old)
    holding = await workspace.mentioning(word, root := workspace.root_of(old), sources_only=True)
    with apply.whole_or_refused(workspace):
        groups, unserved = by_server(workspace, members)
        workspace.caveats += unserved
        parts = [await _imports_updated(workspace, group, holding, old, new, pair) for group in groups]
        edited = {path: text for part in parts for path, text in part.texts.items()}
        texts = _texts(workspace, [*contents, *holding], edited)
        edit = joined(*(part.edit for part in parts))
        edit, strays = await trio.to_thread.run_sync(relative_paths.after_move, texts, edit, old, new)
        plan = workspace.plan(joined(edit, move), texts | edited)
    astray = relative_paths.reported(workspace, strays)
    if dry_run:
        return apply.preview(workspace, plan)
    users = [*holding, *await _silent_users(workspace, old, new)]
    at_risk = [path for group in by_server(workspace, filter(is_code, users))[0] for path in group]
    done = f"moved {workspace.name(old)} to {workspace.name(new)}"
    lines = [*await apply.carry_out(workspace, plan, done, at_risk=at_risk), *astray]
    if word != import_word(new):
        is_python = any(path.suffix in (".py", ".pyi") for path in members)
        folder = (old.parent if old.stem == "__init__" else old).parent
        is_data = not any(is_source(workspace, path) for path in members)
        lines += await leftovers.of_module(workspace, word, root, folder if is_python else None, is_data)
    return answers.answer(workspace, *lines)


def _texts(workspace: Workspace, paths: list[Path], edited: dict[Path, Text]) -> dict[Path, Text]:
    """Without binary files; and without links, since a file's paths start where it really is."""
    texts = {}
    for path in paths:
        with contextlib.suppress(UnreadableFile):
            if path.resolve() == path and "\0" not in (text := edited.get(path) or workspace.text(path)).string:
                texts[path] = text
    return texts


async def _silent_users(workspace: Workspace, old: Path, new: Path) -> list[Path]:
    """The files that a move can break although they lack the import word."""
    if old.is_dir():
        return [old.with_name(f"{old.name}.rs")]  # It declares the modules in the folder of its name.
    if old.suffix not in _PACKAGE_IS_A_FOLDER:
        return []
    if old.parent == new.parent:  # An ending such as `_test` or `_windows` takes a file out of the build.
        return sorted(old.parent.glob(f"*{old.suffix}"))
    return await affected(workspace, [old, new])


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
    if server.options(WILL_RENAME) is not None:
        await cover(workspace, server, await server.open(moving[0]), import_word(old))
        return await server.plan(lambda: server.request(WILL_RENAME, {"files": [pair]}))
    if others and not (old.suffix == ".go" and old.parent == new.parent):
        names = answers.some([workspace.name(path) for path in others], 10)
        raise GatewayError(
            f"nothing was written: {server.name} cannot update imports; move it yourself, and mend {names}"
        )
    return workspace.plan({}, {})
