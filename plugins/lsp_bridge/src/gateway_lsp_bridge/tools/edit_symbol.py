"""edit_symbol: replacing, deleting and writing beside a whole definition."""

import re
import textwrap
from pathlib import Path
from typing import Final

from gateway.api import GatewayError, Language, Workspace, path_to_uri
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Spot
from gateway_lsp_bridge.editing import apply, drafts, hidden_users, left_alone, leftovers, refactoring
from gateway_lsp_bridge.editing.drafts import Draft
from gateway_lsp_bridge.editing.extents import Extent, extent_of, written_in
from gateway_lsp_bridge.editing.line_edits import Action, deletion, edits_for
from gateway_lsp_bridge.editing.refactoring import Refactoring, refusal
from gateway_lsp_bridge.served import code_among
from gateway_lsp_bridge.symbols.entries import entry_for
from gateway_lsp_bridge.symbols.outline import OUTLINE, outline
from gateway_lsp_bridge.symbols.overrides import Hierarchy
from gateway_lsp_bridge.symbols.sheets import Sheets
from gateway_lsp_bridge.symbols.subjects import Subject
from gateway_lsp_bridge.symbols.targets import Target, resolve
from gateway_lsp_bridge.symbols.unnamed_uses import all_uses
from gateway_lsp_bridge.symbols.uses import Uses, declarations, subject_at
from gateway_lsp_bridge.symbols.verdicts import Place

_LEFTOVERS_SHOWN: Final = 10


async def edit_symbol(
    workspace: Workspace,
    action: Action,
    symbol: str = "",
    file_path: str = "",
    line: int | None = None,
    column: int | None = None,
    text: str = "",
    dry_run: bool = False,
    include_possible: bool = False,
    leave: str = "",
    force: bool = False,
) -> str:
    """Edit the whole definition of a TARGET. replace keeps its decorators and comments."""
    if (action == "delete") == bool(text.strip()):
        raise GatewayError("delete takes no text" if action == "delete" else f"{action} needs text")
    with apply.whole_or_refused(workspace, force=force):
        named = await resolve(workspace, symbol, file_path, line, column)
        if action in ("insert_before", "insert_after"):  # Never between the overloads of one name.
            target = await entry_for(workspace, named, "first" if action == "insert_before" else "last")
        else:
            target = await entry_for(workspace, named, "only" if line is None else "that")
        server = await workspace.server(target.path, OUTLINE)
        document = await target.document(server)
        language, part = written_in(workspace, target)
        extent = extent_of(target, language, part, await outline(server, document))
        assert target.symbol is not None
        name = ".".join(target.symbol.names)
        if target.path != named.path and _means_an_import(
            workspace.language(named.path), named, action, text, line is not None
        ):
            raise GatewayError(
                f"nothing was written: this would edit the definition of {name}, not the import. Edit an import as "
                f"text; for the definition, name its file: {answers.place(workspace, target.path, target.position)}"
            )
        _refuse_if_entangled(extent, name, action, text)
        if action == "delete":
            removal = await _deletion(workspace, target, extent, name, leave, force)
        else:
            edits = edits_for(
                document.text, language, extent, action, _draft(target, language, extent, action, text, name)
            )
            plan = workspace.plan({"changes": {document.uri: edits}}, {target.path: document.text})
    note = "" if language.has_syntax else f"note: the comments of {language.name} are not known, so none was moved\n"
    if action != "delete":
        done = "replaced" if action == "replace" else action.replace("insert_", "inserted ")
        return note + await apply.conclude(workspace, plan, f"{done} {name}", dry_run)
    lines = await refactoring.carry_out(workspace, removal, force=force, dry_run=dry_run)
    if not (dry_run or target.symbol.is_local):
        lines += await _leftovers(workspace, target, target.symbol.names[-1])
    return note + answers.answer(workspace, *lines)


async def _leftovers(workspace: Workspace, target: Target, word: str) -> list[str]:
    """A name that stands in many places has namesakes, which are only counted."""
    *places, count = await leftovers.of_name(workspace, workspace.root_of(target.path), word)
    return [*places, count] if len(places) <= _LEFTOVERS_SHOWN else [count]


def _refuse_if_entangled(extent: Extent, name: str, action: Action, code: str) -> None:
    removes = action in ("replace", "delete")
    # The text for `typedef struct node {...} Node` defines both names again.
    lost = [each for each in extent.declared_with if not re.search(rf"\b{re.escape(each)}\s*+\{{", code)]
    if removes and lost:
        reason = f"is declared together with {answers.some(lost)}"
    elif extent.may_go_on and action != "insert_before":
        reason = "may end further down than its server says"
    elif extent.shares_line or (removes and extent.holds_more):
        reason = "shares a line or a statement with other code"
    elif not extent.head.is_sure and action != "insert_after":
        reason = "may begin further up than its server says"
    else:
        return
    raise GatewayError(f"nothing was written: {name} {reason}; edit it as text")


def _means_an_import(language: Language, use: Target, action: Action, code: str, by_line: bool) -> bool:
    """A use stands for its definition, but whoever writes an import, or inserts at one, means the place of the use."""
    new = language.read(textwrap.dedent(code))
    rest = new.mask
    for start, end in new.import_statements:
        rest = rest[:start] + " " * (end - start) + rest[end:]
    if new.import_statements and not re.search(r"\w", rest):
        return True
    at, statements = use.text.offset(use.position), language.read(use.text.string).import_statements
    return by_line and action.startswith("insert") and any(start <= at < end for start, end in statements)


async def _deletion(
    workspace: Workspace, target: Target, extent: Extent, name: str, leave: str, force: bool
) -> Refactoring:
    assert target.symbol is not None
    server, sheets = await workspace.server(target.path, OUTLINE), Sheets(workspace)
    subject = await subject_at(workspace, sheets, target, target.symbol.names[-1])
    uses = await all_uses(workspace, target)
    if not force:
        no_users = await declarations(workspace, target) | left_alone.named(workspace, leave, uses.possible)
        _refuse_if_used(
            workspace, target, extent, name, uses, no_users | await _independent(workspace, sheets, subject, uses)
        )
        symbols = await outline(server, await target.document(server))
        reason = hidden_users.of_position(target, extent, symbols)
        reason = reason or hidden_users.of_decorators(subject.language, extent.head, subject.word)
        reason = reason or hidden_users.of_template(target, extent.head, subject.word)
        if reason := reason or await hidden_users.of_name(workspace, sheets, subject):
            raise refusal(reason)
    edit = {"changes": {path_to_uri(target.path): [deletion(target.text, subject.language, extent)]}}
    at_risk = [
        *uses.sure,
        *(path for path, _ in uses.possible),
        *await hidden_users.of_its_type(workspace, sheets, subject),
        *await hidden_users.of_its_members(workspace, target),
    ]
    plan = workspace.plan(edit, {target.path: target.text})
    return Refactoring(
        plan=plan, done=f"deleted {name}", at_risk=code_among(workspace, workspace.root_of(target.path), at_risk)
    )


async def _independent(workspace: Workspace, sheets: Sheets, subject: Subject, uses: Uses) -> set[Place]:
    """A member's definitions in other types, which do without it; but not an abstract one that it supplies."""
    hierarchy, home = Hierarchy(workspace, sheets), subject.homes[0]
    if not (subject.language.has_bases and (own := hierarchy.type_of(home))):
        return set()
    found = set()
    for path, spots in uses.sure.items():
        sheet = sheets[path]
        for at in sheet.definitions_of(subject.word):
            is_supplied = sheet.has_trait(at, "abstract") and not await hierarchy.overrides((path, at), home)
            is_elsewhere = hierarchy.type_of((path, at)) not in (None, own) and not sheet.is_member(at)
            if is_elsewhere and not is_supplied and sheet.spot(at) in spots:
                found.add((path, sheet.spot(at)))
    return found


def _refuse_if_used(
    workspace: Workspace, target: Target, extent: Extent, name: str, uses: Uses, no_users: set[Place]
) -> None:
    def is_user(path: Path, spot: Spot) -> bool:
        is_within = path == target.path and extent.first <= spot[0] < extent.end
        return not ((path, spot) in no_users or is_within or workspace.is_dependency(path, target.path))

    sure = {path: found for path, spots in uses.sure.items() if (found := [it for it in spots if is_user(path, it)])}
    possible = {place: reason for place, reason in uses.possible.items() if is_user(*place)}
    if total := sum(map(len, sure.values())) + len(possible):
        reason = f"{name} {'still has' if sure else 'may have'} {answers.count(total, 'use')}"
        ways = "remove them first" if sure else f"remove them first, {left_alone.ADVICE}"
        advice = f"a delete cannot change them, even with include_possible: {ways}, or {refactoring.FORCE}"
        raise refusal(reason, refactoring.some_uses(workspace, sure, possible), advice)


def _draft(target: Target, language: Language, extent: Extent, action: Action, code: str, name: str) -> Draft:
    new = drafts.draft(code, target.text, extent, language)
    if action == "replace" and drafts.is_only_a_body(new, target, extent):
        raise GatewayError(f"nothing was written: the text is only a body; give all of {name}, from its first line")
    if reason := drafts.misfit(new, code, extent, language):
        raise GatewayError(f"nothing was written: in the place of {name}, the text {reason}; edit it as text")
    return new
