"""rename_symbol. It changes every sure use, and is refused if it would leave a possible one or add an error."""

import functools
import re
from pathlib import Path
from typing import Any, Final

from gateway.api import (
    GatewayError,
    Language,
    Plan,
    RpcError,
    Server,
    Text,
    Workspace,
    apply_edits,
    joined,
    uri_to_path,
)
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.editing import apply, clashes, hidden_users, left_alone, leftovers, refactoring, substitution
from gateway_lsp_bridge.editing.name_edits import NameEdits
from gateway_lsp_bridge.editing.refactoring import Refactoring, refusal
from gateway_lsp_bridge.secrets import may_hold_secrets
from gateway_lsp_bridge.served import code_among, served_among
from gateway_lsp_bridge.symbols import lookups
from gateway_lsp_bridge.symbols.outline import word_pattern
from gateway_lsp_bridge.symbols.places import places_of
from gateway_lsp_bridge.symbols.sheets import Sheets
from gateway_lsp_bridge.symbols.subjects import Subject
from gateway_lsp_bridge.symbols.targets import (
    DEFINITION,
    Target,
    definitions_named,
    resolve,
    sources_mentioning,
    word_at,
)
from gateway_lsp_bridge.symbols.uses import Uses, subject_at, uses_by_name
from gateway_lsp_bridge.tools.rename_file import WILL_RENAME

_RENAME: Final = "textDocument/rename"


async def rename_symbol(
    workspace: Workspace,
    new_name: str,
    symbol: str = "",
    file_path: str = "",
    line: int | None = None,
    column: int | None = None,
    dry_run: bool = False,
    include_possible: bool = False,
    leave: str = "",
    force: bool = False,
) -> str:
    """Rename a TARGET everywhere. Refused if it would break code."""
    with apply.whole_or_refused(workspace, force=force):
        target = await resolve(workspace, symbol, file_path, line, column)
        server = await workspace.server(target.path, _RENAME)
        old_name = word_at(await target.document(server), target.position)
        _check_name(new_name, old_name, workspace.language(target.path))
        target = await _at_definition(workspace, server, target, old_name)
        subject = await subject_at(workspace, sheets := Sheets(workspace), target, old_name)
        if key := await _key_that_fills(workspace, sheets, subject):
            await clashes.refuse_a_sibling(server, target, new_name)
            target, subject = key, await subject_at(workspace, sheets, key, old_name)
        uses = (await uses_by_name(workspace, target, whole_family=True)).with_confirmed_as_sure()
        taken = await places_of(workspace, root := workspace.root_of(target.path), new_name)
        if not subject.language.overloads:
            await clashes.refuse_a_sibling(server, target, new_name)
            await clashes.refuse_an_override(workspace, sheets, subject, new_name, taken)
        _refuse_a_librarys_name(workspace, target, uses)
        if not force:
            await clashes.refuse_a_name_of_examples(workspace, sheets, subject, uses, new_name, taken)
            await _refuse_for_hidden_users(workspace, sheets, subject, uses, new_name)
        edits = await _edits(workspace, target, subject, uses, new_name)
        if not (any(edits.by_file.values()) or edits.structure):
            where = answers.place(workspace, target.path, target.position)
            raise GatewayError(f"nothing was written: {server.name} has no edits to rename {where}")
        spared = left_alone.named(workspace, leave, uses.possible)
        possible = {place: why for place, why in uses.possible.items() if place not in spared}
        if include_possible:
            edits.add(place for place in possible if not may_hold_secrets(workspace, place[0]))
        elif not force and (left := {place: why for place, why in possible.items() if not edits.has(place)}):
            places = refactoring.some_uses(workspace, {}, left)
            raise refusal(f"{old_name} has {answers.count(len(left), 'possible use')}", places, refactoring.POSSIBLE)
        edits.spell_out_shorthands()
        built = await workspace.ignored(path for path, _ in uses.kin)
        edit = joined(
            edits.edit(path for path in list(edits.by_file) if path not in built), {"documentChanges": edits.structure}
        )
        plan = workspace.plan(edit, edits.texts)
    either = re.compile(f"{word_pattern(old_name).pattern}|{word_pattern(new_name).pattern}")
    at_risk = [*(path for path, _ in uses.possible), *await hidden_users.of_its_type(workspace, sheets, subject)]
    rename = Refactoring(
        plan=plan,
        done=f"renamed {old_name} to {new_name}",
        at_risk=code_among(workspace, root, at_risk),
        rebuilt={
            path: Text(apply_edits(edits.texts[path], [*edits.by_file[path].values()]))
            for path in built
            if path in edits.texts
        },
        spell=functools.partial(either.sub, ""),
        verify=clashes.against_capture(workspace, sheets, subject, edits, new_name, taken),
        proof=substitution.proof(workspace, sheets, subject, uses, edits, new_name, taken),
    )
    lines = await refactoring.carry_out(workspace, rename, force=force, dry_run=dry_run)
    lines += [f"note: build again, for {answers.some([*map(workspace.name, built)])}"] if built and not dry_run else []
    return answers.answer(workspace, *lines, *([] if dry_run else await leftovers.of_name(workspace, root, old_name)))


def _check_name(new: str, old: str, language: Language) -> None:
    if new == old:
        raise GatewayError(f"it is named {new} already")
    if not language.is_name(new):
        raise GatewayError(f"{new!r} is not a name in {language.name}: give one identifier")


async def _at_definition(workspace: Workspace, server: Server, target: Target, name: str) -> Target:
    """Asked at a use, a server may only give the import an alias."""
    if server.options(DEFINITION) is None or target.symbol:
        return await _at_source(workspace, target, name, target.path)
    for each in await server.locations(DEFINITION, await target.params(server)):
        document = await server.open(each.path) if server.serves(each.path) else None
        if document and word_at(document, each.range["start"]) == name:
            return await _at_source(workspace, Target(each.path, document.text, each.range["start"]), name, target.path)
    return target


async def _at_source(workspace: Workspace, definition: Target, name: str, user: Path) -> Target:
    """A definition in the project's own files: this one, or the one from which it was built."""
    path, root = definition.path, workspace.root_of(user)
    if workspace.is_dependency(path, user):
        where = "an installed dependency" if path.is_relative_to(root) else "a file outside the project"
        raise GatewayError(f"nothing was written: {name} is defined in {where}, {path}")
    if not await workspace.ignored([path]):
        return definition
    sheets, modules = Sheets(workspace), workspace.language(path).modules_type(root)
    sources = [each for each in await sources_mentioning(workspace, name, root) if modules.is_one_module(each, path)]
    qualifier = sheets[path].qualifier(definition.text.offset(definition.position))
    found = await definitions_named(workspace, ".".join([*(qualifier or ()), name]), sources)
    if len({each.path for each in found}) != 1:
        advice = "rename it in the file from which that is made"
        raise refusal(f"{name} is defined in {workspace.name(path)}, which git ignores", advice=advice)
    return found[0]


async def _key_that_fills(workspace: Workspace, sheets: Sheets, subject: Subject) -> Target | None:
    """Of a parameter: the member that is spread into it. Renaming that takes the parameter along."""
    if not (subject.called_as and "spread" in subject.language.lookups):
        return None
    paths = await sources_mentioning(workspace, subject.word, workspace.root_of(subject.homes[0][0]))
    named = ((path, at) for path in paths for at in sheets[path].definitions_of(subject.word))
    keyed = [each for each in named if lookups.is_keyed(sheets, each)]
    for link in await lookups.spread(workspace, sheets, subject.word, keyed):
        for path, at in link.intersection(keyed) if subject.homes[0] in link else ():
            return Target(path, sheets[path].text, sheets[path].text.position(at))
    return None


def _refuse_a_librarys_name(workspace: Workspace, target: Target, uses: Uses) -> None:
    if theirs := [
        answers.places(workspace, path, [spot])[0]
        for path, spot in uses.kin
        if workspace.is_dependency(path, target.path)
    ]:
        raise refusal(f"{uses.word} is also a library's name for it", theirs[:3], "to part from that, edit it as text")


async def _refuse_for_hidden_users(
    workspace: Workspace, sheets: Sheets, subject: Subject, uses: Uses, new_name: str
) -> None:
    tests = subject.language.tests
    if subject.is_callable and tests and re.fullmatch(tests, subject.word) and not re.fullmatch(tests, new_name):
        raise refusal(f"a test runner finds {subject.word} by its name, and would not find {new_name}")
    if reason := await hidden_users.of_name(workspace, sheets, subject, uses.kin):
        raise refusal(reason)


async def _edits(workspace: Workspace, target: Target, subject: Subject, uses: Uses, new_name: str) -> NameEdits:
    edits = NameEdits(workspace, subject, new_name)
    for path in served_among(workspace, uses.sure):
        await (await workspace.server(path)).open(path)  # Some servers rename only in open files.
    kin = [Target(path, workspace.text(path), {"line": spot[0], "character": spot[1]}) for path, spot in uses.kin]
    for each in [target, *kin]:
        if (each.position["line"], each.position["character"]) in edits.by_file[each.path]:
            continue
        try:
            plan = await _servers_plan(workspace, each, new_name)
        except GatewayError as error:
            if not isinstance(error.__cause__, RpcError):
                raise
            if not kin:  # With kin, a server refuses what would part a method from its interface; we rename both.
                raise GatewayError(f"nothing was written: {error}") from None
        else:
            edits.take(plan.edit, plan.texts)
    if any(edits.by_file.values()) or edits.structure or kin:
        edits.add((path, spot) for path, spots in uses.sure.items() for spot in spots)
    return edits


async def _servers_plan(workspace: Workspace, target: Target, new_name: str) -> Plan:
    server = await workspace.server(target.path, _RENAME)

    async def renamed() -> Any:
        edit = joined(await server.request(_RENAME, await target.params(server) | {"newName": new_name}))
        return {"documentChanges": [each for each in edit["documentChanges"] if not _is_in_a_notebook(workspace, each)]}

    plan = await server.plan(renamed)
    if plan.files and not any(each.edits for each in plan.files) and server.options(WILL_RENAME) is not None:
        return await _with_text_edits(server, plan)
    return plan


def _is_in_a_notebook(workspace: Workspace, change: dict[str, Any]) -> bool:
    """There a server counts in the cells' code, and not in the file."""
    path = uri_to_path(change["textDocument"]["uri"]) if "textDocument" in change else None
    return path is not None and workspace.language(path).modules_type.extracts


async def _with_text_edits(server: Server, moves: Plan) -> Plan:
    """When a rename moves files, a server may hold back the text edits until it is asked about those moves."""
    changes = moves.edit["documentChanges"]
    pairs = [{"oldUri": each["oldUri"], "newUri": each["newUri"]} for each in changes if each.get("kind") == "rename"]

    async def completed() -> Any:
        return joined(await server.request(WILL_RENAME, {"files": pairs}), moves.edit)

    plan = await server.plan(completed)
    if not any(each.edits for each in plan.files):
        raise GatewayError(f"nothing was written: {server.name} would move files, but leave the name in the code")
    return plan
