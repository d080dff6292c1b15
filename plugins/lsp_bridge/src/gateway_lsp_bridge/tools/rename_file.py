"""rename_file. It updates what names the file, and is refused if it would leave a possible use or add an error."""

import contextlib
import functools
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final

import trio

from gateway.api import (
    GatewayError,
    Plan,
    Range,
    Text,
    UnreadableFile,
    Workspace,
    joined,
    path_to_uri,
    uri_to_path,
)
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.editing import apply, left_alone, obstacles, refactoring, relative_paths
from gateway_lsp_bridge.editing.module_names import ModuleNames
from gateway_lsp_bridge.editing.refactoring import Refactoring, refusal
from gateway_lsp_bridge.editing.relative_paths import Stray
from gateway_lsp_bridge.impact.dependents import affected
from gateway_lsp_bridge.impact.surroundings import around
from gateway_lsp_bridge.secrets import may_hold_secrets
from gateway_lsp_bridge.served import by_server, code_among, import_word
from gateway_lsp_bridge.symbols.outline import order
from gateway_lsp_bridge.symbols.references import cover

WILL_RENAME: Final = "workspace/willRenameFiles"

_QUOTED: Final = re.compile(r"""(['"`]).*?\1""")
"""An old problem quotes the new path after a move, and is the same problem."""
_Edits = dict[Path, list[dict[str, Any]]]


async def rename_file(
    workspace: Workspace,
    file_path: str,
    new_path: str,
    dry_run: bool = False,
    include_possible: bool = False,
    leave: str = "",
    force: bool = False,
) -> str:
    """Move a file or folder and update its imports. Use it instead of mv."""
    old, new = workspace.path(file_path, follow=False), workspace.path(new_path, follow=False)
    if not old.exists():
        raise GatewayError(f"no such file: {old}")
    members = code_among(workspace, root := workspace.root_of(old), await _contents(workspace, old))
    languages = list(dict.fromkeys(map(workspace.language, members)))
    along = [pair for each in languages for pair in each.modules_type(root).moves_along(old, new) if pair[0].exists()]
    moves = {"documentChanges": [{"kind": "rename", **_pair(*each)} for each in [(old, new), *along]]}
    workspace.check(bare := workspace.plan(moves, {}))

    def moved(path: Path) -> Path:
        return bare.destination(path) or path

    obstacles.refuse_a_submodule(workspace, old)
    with apply.whole_or_refused(workspace, force=force):
        if not force:
            obstacles.refuse_losing_a_file(workspace, members, moved)
            await obstacles.refuse_dangling_links(workspace, root, moved)
            await obstacles.refuse_hiding_a_module(workspace, languages, old, new)
        top = await around(workspace, root)
        holding = await workspace.mentioning(import_word(workspace, old), top, sources_only=True)
        # A folder that belongs to a file is a module by that file's name.
        lead = along[0] if along and old.is_dir() else (old, new)
        edits, texts = await _imports_updated(workspace, members, holding, *lead)
        texts = _texts(workspace, [*await apply.touched(workspace, bare), *holding], texts) | texts
        strays = await trio.to_thread.run_sync(
            relative_paths.astray, root, workspace.languages(root), _unlinked(texts), moved
        )
        strays += relative_paths.in_manifests(workspace, languages, old, new)
        strays += await ModuleNames(workspace, old, new, languages).astray()
        spared = left_alone.named(workspace, leave, [each.place for each in strays if not each.is_sure])
        left = _mend(workspace, strays, edits, lambda stray: include_possible and stray.place not in spared)
        if (possible := [each for each in left if not (each.is_prose or each.place in spared)]) and not force:
            reason = f"the move has {answers.count(len(possible), 'possible use')}"
            advice = (
                f"mend them first, {left_alone.ADVICE}, or {refactoring.FORCE}"
                if include_possible
                else refactoring.POSSIBLE
            )
            raise refusal(reason, _listed(workspace, possible, lambda path: path), advice)
        edit = {"changes": {path_to_uri(path): found for path, found in edits.items()}}
        plan = workspace.plan(joined(edit, moves), {path: texts.get(path) or workspace.text(path) for path in edits})
    listed = _listed(workspace, left, moved)
    at_risk = code_among(workspace, root, [*holding, *await _silent_users(workspace, old, new)])
    done = f"moved {workspace.name(old)} to {workspace.name(new)}"
    verify = None if force or dry_run else await obstacles.against_a_cycle(workspace, members, moved)
    move = Refactoring(plan=plan, done=done, at_risk=at_risk, spell=functools.partial(_QUOTED.sub, ""), verify=verify)
    lines = await refactoring.carry_out(workspace, move, force=force, dry_run=dry_run)
    return answers.answer(
        workspace, *lines, *listed, *[f"{answers.count(len(left), 'place')} left as before"] * bool(left)
    )


def _pair(old: Path, new: Path) -> dict[str, str]:
    return {"oldUri": path_to_uri(old), "newUri": path_to_uri(new)}


async def _contents(workspace: Workspace, path: Path) -> list[Path]:
    return await workspace.files(path) if path.is_dir() else [path]


def _texts(workspace: Workspace, paths: list[Path], known: dict[Path, Text]) -> dict[Path, Text]:
    """The texts of those that are not binary."""
    texts = {}
    for path in paths:
        with contextlib.suppress(UnreadableFile):
            if "\0" not in (text := known.get(path) or workspace.text(path)).string:
                texts[path] = text
    return texts


def _unlinked(texts: dict[Path, Text]) -> dict[Path, Text]:
    """A file's paths start where it really is, and not at a link to it."""
    return {path: text for path, text in texts.items() if path.resolve() == path}


def _mend(workspace: Workspace, strays: list[Stray], edits: _Edits, is_wanted: Callable[[Stray], bool]) -> list[Stray]:
    """Add the edits for the strays that are sure, or wanted. Returns those that are left."""
    left: list[Stray] = []
    taken: defaultdict[tuple[Path, int], list[Range]] = defaultdict(list)
    for path, span in ((path, each["range"]) for path, own in edits.items() for each in own):
        for line in range(span["start"]["line"], span["end"]["line"] + 1):
            taken[path, line].append(span)
    for stray in strays:
        on_its_line = taken[stray.path, stray.range["start"]["line"]]
        if any(_overlap(stray.range, each) for each in on_its_line):
            continue
        on_its_line.append(stray.range)
        if stray.mended and (stray.is_sure or is_wanted(stray)) and not may_hold_secrets(workspace, stray.path):
            edits.setdefault(stray.path, []).append({"range": stray.range, "newText": stray.mended})
        else:
            left.append(stray)
    return left


def _overlap(one: Range, other: Range) -> bool:
    return order(one["start"]) <= order(other["end"]) and order(other["start"]) <= order(one["end"])


def _listed(workspace: Workspace, strays: list[Stray], moved: Callable[[Path], Path]) -> list[str]:
    """Each under the name that its file will have. The lines are quoted and counted as they are before the move."""

    def show(stray: Stray) -> str:
        place = answers.place(workspace, stray.path, stray.range["start"]).removeprefix(workspace.name(stray.path))
        reason = "" if may_hold_secrets(workspace, stray.path) else f": {stray.reason}"
        return f"{workspace.name(moved(stray.path))}{place} ({'in text' if stray.is_prose else 'possible'}{reason})"

    return answers.first_few(strays, show, 4000)


async def _silent_users(workspace: Workspace, old: Path, new: Path) -> list[Path]:
    """The files that a move can break although they lack the import word."""
    if old.is_dir() or not workspace.language(old).package_is_folder:
        return []
    if old.parent == new.parent:  # An ending such as `_test` or `_windows` takes a file out of the build.
        return sorted(old.parent.glob(f"*{old.suffix}"))
    return await affected(workspace, [old, new])


async def _imports_updated(
    workspace: Workspace, members: list[Path], holding: list[Path], old: Path, new: Path
) -> tuple[_Edits, dict[Path, Text]]:
    """The edits of the languages and servers of the code that moves, and the texts that they are for."""
    # Where we can read a language's imports ourselves, it needs no server.
    needy = [path for path in members if not ((it := workspace.language(path)).imports or it.modules_type.extracts)]
    workspace.caveats += by_server(workspace, needy)[1]
    edits: _Edits = {}
    texts: dict[Path, Text] = {}
    for group in by_server(workspace, members)[0]:
        plan = await _by_one_server(workspace, group, holding, old, new)
        texts |= plan.texts
        for change in plan.edit["documentChanges"]:
            if "edits" not in change or (path := uri_to_path(change["textDocument"]["uri"])) is None:
                raise GatewayError("nothing was written: the server would move other files too; rename the module")
            modules = workspace.language(path).modules_type(workspace.root_of(path))
            for each in change["edits"]:
                text = plan.texts[path]
                written = text.string[text.offset(each["range"]["start"]) : text.offset(each["range"]["end"])]
                if not (each["newText"].startswith(".") and modules.keeps(path, written)):
                    edits.setdefault(path, []).append(each)
    return {path: found for path, found in edits.items() if found}, texts


async def _by_one_server(workspace: Workspace, moving: list[Path], holding: list[Path], old: Path, new: Path) -> Plan:
    """`moving` share their servers; `holding` are the files with the import word in them."""
    server = await workspace.server(moving[0])
    others = [path for path in holding if server.serves(path) and not path.is_relative_to(old)]
    language = workspace.language(moving[0])
    texts = {path: workspace.text(path) for path in [*moving, *others]}
    if (edits := language.modules_type(server.root).edits_for_move(texts, old, new)) is not None:
        return workspace.plan({"changes": {path_to_uri(path): found for path, found in edits.items()}}, texts)
    if server.options(WILL_RENAME) is not None:
        await cover(workspace, server, await server.open(moving[0]), import_word(workspace, old))
        return await server.plan(lambda: server.request(WILL_RENAME, {"files": [_pair(old, new)]}))
    # A file of a package is not imported by itself; the check shows whether its package can spare it.
    if others and not language.imports and not (language.imported_as == "folder" and old.is_file()):
        names = answers.some([workspace.name(path) for path in others], 10)
        raise GatewayError(
            f"nothing was written: {server.name} cannot update imports; move it yourself, and mend {names}"
        )
    return workspace.plan({}, {})
