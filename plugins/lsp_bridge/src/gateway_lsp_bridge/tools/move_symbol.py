"""move_symbol. It takes a definition to another file, and is refused if a name would change its meaning."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Final, TypeVar

import trio

from gateway.api import GatewayError, Plan, Text, Workspace, joined, path_to_uri
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.editing import apply, hidden_users, left_alone, leftovers, refactoring
from gateway_lsp_bridge.editing.module_readers import Readers
from gateway_lsp_bridge.editing.optional_modules import OptionalModules
from gateway_lsp_bridge.editing.postponement import Postponement
from gateway_lsp_bridge.editing.redirection import Redirection
from gateway_lsp_bridge.editing.redraft import Redraft
from gateway_lsp_bridge.editing.refactoring import Refactoring, refusal
from gateway_lsp_bridge.editing.relocation import Relocation
from gateway_lsp_bridge.editing.splices import edits_between
from gateway_lsp_bridge.impact.surroundings import around
from gateway_lsp_bridge.secrets import may_hold_secrets
from gateway_lsp_bridge.served import code_among, holds_tests
from gateway_lsp_bridge.symbols.entries import entry_for
from gateway_lsp_bridge.symbols.sheets import Sheet, Sheets
from gateway_lsp_bridge.symbols.targets import Target, resolve
from gateway_lsp_bridge.symbols.unnamed_uses import all_uses
from gateway_lsp_bridge.symbols.uses import Uses, subject_at
from gateway_lsp_bridge.tools.apply_code_action import planned_action
from gateway_lsp_bridge.tools.get_code_actions import code_actions, left_to_the_server, titled

T = TypeVar("T")

_AS_TEXT: Final = "move it as text"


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
        await _check_places(workspace, target, new := workspace.path(new_path))
        if workspace.language(target.path).namespace_type is None:
            moved, notes = await _by_the_server(workspace, target, new), list[str]()
        else:
            moved, notes = await _by_us(workspace, target, new, leave, include_possible=include_possible, force=force)
    lines = await refactoring.carry_out(workspace, moved, force=force, dry_run=dry_run)
    return answers.answer(workspace, *lines, *notes)


async def _by_us(
    workspace: Workspace, target: Target, new: Path, leave: str, *, include_possible: bool, force: bool
) -> tuple[Refactoring, list[str]]:
    """With the notes for its answer."""
    assert target.symbol
    name, source, language = target.symbol.names[-1], target.path, workspace.language(target.path)
    uses, top = await all_uses(workspace, target), await around(workspace, root := workspace.root_of(source))
    if twins := [it for it in uses.sure if it != source and language.modules_type(root).is_one_module(source, it)]:
        raise refusal(f"{name} is also defined in {workspace.name(twins[0])}", advice=_AS_TEXT)
    naming = {path: await workspace.mentioning(language.import_word(path), top) for path in (source, new)}
    files = Redraft(
        top, workspace.languages(root), lambda it: trio.from_thread.run_sync(workspace.text, it), source, new
    )
    move = await _in_thread(lambda: Relocation(files, name, source, new, target.text.offset(target.position)))
    if not force and (reason := move.hazard() or await _hidden_users(workspace, target, move)):
        raise refusal(reason)
    readers = Readers(move, naming[source])
    concerned = await _in_thread(lambda: readers.concerned(uses.possible))
    possible = await _in_thread(readers.replacements) | concerned
    spared = left_alone.named(workspace, leave, possible)
    included = [it for it in concerned if include_possible and it not in spared]
    if not force and (left := {it: why for it, why in sorted(possible.items()) if it not in (*spared, *included)}):
        places = refactoring.some_uses(workspace, {}, left)
        raise refusal(f"{name} has {answers.count(len(left), 'possible use')}", places, refactoring.POSSIBLE)
    secret = {path for path, _ in included if may_hold_secrets(workspace, path)}
    users = Redirection(move, readers)
    await _in_thread(lambda: users.rewrite_paths(included, secret))
    await _in_thread(move.carry_out)
    await _in_thread(lambda: users.carry_out(uses.sure))
    importers = {path: [it for it in own if not holds_tests(workspace, it, "")] for path, own in naming.items()}
    notes = await _made_to_load(workspace, move, uses, importers, is_passed_on=bool(users.left), force=force)
    if names := [*map(workspace.name, dict.fromkeys(users.left))]:
        notes.append(f"note: {workspace.name(source)} passes it on, for {answers.some(names)}")
    notes += leftovers.in_prose(workspace, await _in_thread(lambda: list(filter(readers.is_qualified, uses.prose))))
    at_risk = code_among(workspace, root, [*uses.sure, *(path for path, _ in possible)])
    done = f"moved {name} to {workspace.name(new)}"
    return Refactoring(plan=_plan(workspace, files), done=done, at_risk=at_risk, origins={new: source}), notes


async def _made_to_load(
    workspace: Workspace,
    move: Relocation,
    uses: Uses,
    importers: Mapping[Path, Sequence[Path]],
    *,
    is_passed_on: bool,
    force: bool,
) -> list[str]:
    """Postpone the new imports that would break a cycle or load an optional module. Returns the notes that say so."""

    def is_taken(path: Path, name: str) -> bool:
        return (is_passed_on and path == move.source) or name != move.name or Readers(move, uses.named, path).take(name)

    optional = await _in_thread(lambda: OptionalModules(move, importers))
    imports = Postponement(move.files, move.source, move.target, is_taken)
    if not force and await _in_thread(optional.loads_the_new_file):
        raise refusal(f"{move.target.name} is only imported on demand, and would be loaded always")
    await _in_thread(lambda: imports.keep_unloaded(optional.gained()))
    still_gained = await _in_thread(optional.gained)
    if still_gained and not force:
        raise refusal(f"{move.source.name} is only imported on demand, and so is what {move.name} needs")
    if (failure := await _in_thread(imports.untangle)) and not force:
        advice = "choose another file, or first move what the two files share to a third"
        raise refusal(failure.reason(workspace.name), advice=advice)
    return [
        f"note: so that the modules still load, {workspace.name(path)} has a new import {place}"
        for path, place in dict.fromkeys(imports.postponed)
    ]


async def _by_the_server(workspace: Workspace, target: Target, new: Path) -> Refactoring:
    """A server names the new file itself. Where a folder is one package, any other name there does as well."""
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


async def _in_thread(work: Callable[[], T]) -> T:
    """Many files may have to be parsed. What speaks against the move is a refusal."""
    try:
        return await trio.to_thread.run_sync(work, abandon_on_cancel=True)
    except GatewayError as error:
        raise refusal(str(error), advice=_AS_TEXT) from None


async def _check_places(workspace: Workspace, target: Target, new: Path) -> None:
    language, name = workspace.language(target.path), workspace.name(new)
    if target.symbol and target.symbol.depth:
        raise refusal(f"{'.'.join(target.symbol.names)} is not at the top level of its file", advice=_AS_TEXT)
    if new == target.path:
        raise GatewayError(f"it is in {name} already")
    other = workspace.language(new)
    is_alike = other is language or (language.namespace and other.namespace == language.namespace)
    if new.is_dir() or not is_alike or other.modules_type.extracts:
        raise GatewayError(f"nothing was written: new_path must be a file of {language.name}, and {name} is none")
    if workspace.is_dependency(target.path, new) or await workspace.ignored([target.path]):
        raise GatewayError(f"nothing was written: {workspace.name(target.path)} is no source of this project")
    modules = language.modules_type(root := workspace.root_of(target.path))
    for path in () if new.exists() else await workspace.mentioning(language.import_word(new), root, sources_only=True):
        facts = Sheet(workspace, path).facts if workspace.language(path) is language else None
        if facts and any(modules.would_hide(new, facts.code[slice(*each)]) for each in facts.import_statements):
            raise refusal(
                f"{name} would hide a module that {workspace.name(path)} imports", advice="choose another name"
            )


async def _hidden_users(workspace: Workspace, target: Target, move: Relocation) -> str:
    subject = await subject_at(workspace, sheets := Sheets(workspace), target, move.name)
    language, facts = subject.language, sheets[target.path].facts
    heads = (facts.head(each.span[0]) for each in move.statements)
    decorated = next(filter(None, (hidden_users.of_decorators(language, it, move.name) for it in heads)), "")
    if decorated and not move.stays_bound:
        return f"{decorated}, and nothing may load the new file"
    if language.tests and re.fullmatch(language.tests, move.name):
        was_found, is_found = (holds_tests(workspace, path, facts.code) for path in (move.source, move.target))
        if was_found and not is_found:
            return f"a test runner would not look for {move.name} in {workspace.name(move.target)}"
    return await hidden_users.of_name(workspace, sheets, subject)


def _plan(workspace: Workspace, files: Redraft) -> Plan:
    created = [{"kind": "create", "uri": path_to_uri(path)} for path in files.edited if not path.exists()]
    changes = {path_to_uri(path): edits_between(files.texts[path], files.final(path)) for path in files.edited}
    return workspace.plan(joined({"documentChanges": created}, {"changes": changes}), files.texts)
