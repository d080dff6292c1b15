"""rename_file. It is refused unless the imports of what moves can be updated."""

import contextlib
from pathlib import Path
from typing import Any, Final

import trio

from gateway.api import GatewayError, Language, Plan, Text, UnreadableFile, Workspace, joined, path_to_uri
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.editing import apply, leftovers, relative_paths
from gateway_lsp_bridge.impact.dependents import affected
from gateway_lsp_bridge.served import by_server, code_among, import_word
from gateway_lsp_bridge.symbols.references import cover

WILL_RENAME: Final = "workspace/willRenameFiles"


async def rename_file(workspace: Workspace, file_path: str, new_path: str, dry_run: bool = False) -> str:
    """Move a file or folder and update the imports of it, all or nothing. Use it instead of mv."""
    old, new = workspace.path(file_path, follow=False), workspace.path(new_path, follow=False)
    if not old.exists():
        raise GatewayError(f"no such file: {old}")
    pair = {"oldUri": path_to_uri(old), "newUri": path_to_uri(new)}
    move = {"documentChanges": [{"kind": "rename", **pair}]}
    workspace.check(workspace.plan(move, {}))
    contents = await workspace.files(old) if old.is_dir() else [old]
    members = code_among(workspace, root := workspace.root_of(old), contents)
    moved = list(dict.fromkeys(map(workspace.language, members)))
    word = import_word(workspace, old)
    holding = await workspace.mentioning(word, root, sources_only=True)
    with apply.whole_or_refused(workspace):
        groups, unserved = by_server(workspace, members)
        workspace.caveats += unserved
        parts = [await _imports_updated(workspace, group, holding, old, new, pair) for group in groups]
        edited = {path: text for part in parts for path, text in part.texts.items()}
        texts = _texts(workspace, [*contents, *holding], edited)
        edit = joined(*(part.edit for part in parts))
        edit, strays = await trio.to_thread.run_sync(
            relative_paths.after_move, root, workspace.languages(root), texts, edit, old, new
        )
        plan = workspace.plan(joined(edit, move), texts | edited)
    astray = relative_paths.reported(workspace, strays)
    if dry_run:
        return apply.preview(workspace, plan)
    users = [*holding, *await _silent_users(workspace, old, new, moved)]
    at_risk = [path for group in by_server(workspace, code_among(workspace, root, users))[0] for path in group]
    done = f"moved {workspace.name(old)} to {workspace.name(new)}"
    lines = [*await apply.carry_out(workspace, plan, done, at_risk=at_risk), *astray]
    if word != import_word(workspace, new):
        lines += await leftovers.of_module(workspace, word, root, old, moved)
    return answers.answer(workspace, *lines)


def _texts(workspace: Workspace, paths: list[Path], edited: dict[Path, Text]) -> dict[Path, Text]:
    """Without binary files; and without links, since a file's paths start where it really is."""
    texts = {}
    for path in paths:
        with contextlib.suppress(UnreadableFile):
            if path.resolve() == path and "\0" not in (text := edited.get(path) or workspace.text(path)).string:
                texts[path] = text
    return texts


async def _silent_users(workspace: Workspace, old: Path, new: Path, moved: list[Language]) -> list[Path]:
    """The files that a move can break although they lack the import word."""
    if old.is_dir():
        return [path for each in moved for path in each.modules_type(workspace.root_of(old)).declared_in(old)]
    if not workspace.language(old).package_is_folder:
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
    language = workspace.language(moving[0])
    texts = {path: workspace.text(path) for path in [*moving, *others]}
    if (edits := language.modules_type(server.root).edits_for_move(texts, old, new)) is not None:
        return workspace.plan({"changes": {path_to_uri(path): found for path, found in edits.items()}}, texts)
    if server.options(WILL_RENAME) is not None:
        await cover(workspace, server, await server.open(moving[0]), import_word(workspace, old))
        return await server.plan(lambda: server.request(WILL_RENAME, {"files": [pair]}))
    if others and not (language.imported_as == "folder" and old.is_file() and old.parent == new.parent):
        names = answers.some([workspace.name(path) for path in others], 10)
        raise GatewayError(
            f"nothing was written: {server.name} cannot update imports; move it yourself, and mend {names}"
        )
    return workspace.plan({}, {})
