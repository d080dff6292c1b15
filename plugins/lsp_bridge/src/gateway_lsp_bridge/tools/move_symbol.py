"""move_symbol. It takes a definition to another file, and is refused if a name would change its meaning."""

import itertools
from pathlib import Path

import trio

from gateway.api import Language, Plan, Text, Workspace, joined, path_to_uri
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.editing import apply, left_alone, leftovers, move_checks, refactoring
from gateway_lsp_bridge.editing.module_readers import Readers
from gateway_lsp_bridge.editing.move_checks import AS_TEXT, in_thread
from gateway_lsp_bridge.editing.redirection import Redirection
from gateway_lsp_bridge.editing.redraft import Redraft
from gateway_lsp_bridge.editing.refactoring import Refactoring, refusal
from gateway_lsp_bridge.editing.relocation import Relocation
from gateway_lsp_bridge.editing.splices import edits_between
from gateway_lsp_bridge.impact.surroundings import around
from gateway_lsp_bridge.secrets import may_hold_secrets
from gateway_lsp_bridge.served import code_among, holds_tests
from gateway_lsp_bridge.symbols.entries import entry_for
from gateway_lsp_bridge.symbols.targets import Target, resolve
from gateway_lsp_bridge.symbols.unnamed_uses import all_uses
from gateway_lsp_bridge.tools.apply_code_action import planned_action
from gateway_lsp_bridge.tools.get_code_actions import code_actions, left_to_the_server, titled


async def move_symbol(
    workspace: Workspace,
    new_path: str,
    symbol: str = "",
    file_path: str = "",
    line: int | None = None,
    column: int | None = None,
    dry_run: bool = False,
    include_possible: bool = False,
    leave: str = "",
    force: bool = False,
) -> str:
    """Move a TARGET to another file, with imports and users."""
    with apply.whole_or_refused(workspace, force=force):
        target = await entry_for(workspace, await resolve(workspace, symbol, file_path, line, column), "first")
        await move_checks.refuse_unfit_files(workspace, target, new := workspace.path(new_path))
        if workspace.language(target.path).namespace_type is None:
            moved, notes = await _by_the_server(workspace, target, new), list[str]()
        else:
            moved, notes = await _by_us(workspace, target, new, leave, include_possible=include_possible, force=force)
    lines = await refactoring.carry_out(workspace, moved, force=force, dry_run=dry_run)
    return answers.answer(workspace, *lines, *notes)


async def _by_us(
    workspace: Workspace, target: Target, new: Path, leave: str, *, include_possible: bool, force: bool
) -> tuple[Refactoring, list[str]]:
    """Work out the move with the language's `Namespace`. Returns it with the notes for the answer."""
    assert target.symbol
    name, source, language = target.symbol.names[-1], target.path, workspace.language(target.path)
    uses, top = await all_uses(workspace, target), await around(workspace, root := workspace.root_of(source))
    if twins := [it for it in uses.sure if it != source and language.modules_type(root).is_one_module(source, it)]:
        raise refusal(f"{name} is also defined in {workspace.name(twins[0])}", advice=AS_TEXT)
    naming = {path: await workspace.mentioning(language.import_word(path), top) for path in (source, new)}
    files = Redraft(
        top, workspace.languages(root), lambda it: trio.from_thread.run_sync(workspace.text, it), source, new
    )
    move = await in_thread(lambda: Relocation(files, name, source, new, target.text.offset(target.position)))
    if not force and (reason := move.hazard() or await move_checks.hidden_user(workspace, target, move)):
        raise refusal(reason)
    readers = Readers(move, naming[source])
    concerned = await in_thread(lambda: readers.concerned(uses.possible))
    possible = await in_thread(readers.replacements) | concerned
    spared = left_alone.named(workspace, leave, possible)
    included = [it for it in concerned if include_possible and it not in spared]
    if not force and (left := {it: why for it, why in sorted(possible.items()) if it not in (*spared, *included)}):
        places = refactoring.some_uses(workspace, {}, left)
        raise refusal(f"{name} has {answers.count(len(left), 'possible use')}", places, refactoring.POSSIBLE)
    secret = {path for path, _ in included if may_hold_secrets(workspace, path)}
    users = Redirection(move, readers)
    await in_thread(lambda: users.rewrite_paths(included, secret))
    await in_thread(move.carry_out)
    await in_thread(lambda: users.carry_out(uses.sure))
    importers = {path: [it for it in own if not holds_tests(workspace, it, "")] for path, own in naming.items()}
    notes = await move_checks.make_it_load(workspace, move, uses, importers, is_passed_on=bool(users.left), force=force)
    if not force:
        await move_checks.refuse_new_members(workspace, files, naming)
        await move_checks.refuse_broken_examples(workspace, move)
    if names := [*map(workspace.name, dict.fromkeys(users.left))]:
        notes.append(f"note: {workspace.name(source)} passes it on, for {answers.some(names)}")
    notes += leftovers.in_prose(workspace, await in_thread(lambda: list(filter(readers.is_qualified, uses.prose))))
    at_risk = code_among(workspace, root, [*uses.sure, *(path for path, _ in possible)])
    done = f"moved {name} to {workspace.name(new)}"
    return Refactoring(plan=_plan(workspace, files), done=done, at_risk=at_risk, origins={new: source}), notes


async def _by_the_server(workspace: Workspace, target: Target, new: Path) -> Refactoring:
    """Have the server move it to a new file, which we rename. That is safe only where a folder is one package."""
    assert target.symbol
    where, offered = target.symbol.range, {}
    if workspace.language(new).package_is_folder and new.parent == target.path.parent and not new.exists():
        offered = titled(await code_actions(workspace, target.path, where))
    if not (titles := [title for title, (_, action) in offered.items() if "newfile" in action.get("kind", "").lower()]):
        raise await left_to_the_server(workspace, target, f"move a definition to {workspace.name(new)}")
    plan, _ = await planned_action(workspace, target, where, titles[0])
    changes = {path_to_uri(it.old_path or new): edits_between(Text(it.before), it.after) for it in plan.files}
    edit = joined({"documentChanges": [{"kind": "create", "uri": path_to_uri(new)}]}, {"changes": changes})
    done = f"moved {target.symbol.names[-1]} to {workspace.name(new)}"
    package = [each for each in await workspace.files(new.parent) if each.parent == new.parent]
    return Refactoring(plan=workspace.plan(edit, plan.texts), done=done, at_risk=package, origins={new: target.path})


def _package_files(language: Language, new: Path) -> list[Path]:
    """The files, such as `__init__.py`, that a new file's new folders need to be parts of the package around them."""
    folders = list(itertools.takewhile(lambda each: not each.exists(), new.parents))
    if not (folders and language.namespace_type and language.namespace_type.loads_packages):
        return []
    names = [name for stem in language.folder_files if (folders[-1].parent / (name := stem + new.suffix)).exists()]
    return [path for folder in reversed(folders) for name in names if (path := folder / name) != new]


def _plan(workspace: Workspace, files: Redraft) -> Plan:
    new = [each for path in files.edited if not path.exists() for each in (*_package_files(files.language, path), path)]
    created = [{"kind": "create", "uri": path_to_uri(path)} for path in new]
    changes = {path_to_uri(path): edits_between(files.texts[path], files.final(path)) for path in files.edited}
    return workspace.plan(joined({"documentChanges": created}, {"changes": changes}), files.texts)
