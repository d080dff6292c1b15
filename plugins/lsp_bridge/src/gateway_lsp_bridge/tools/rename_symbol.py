"""rename_symbol. It is refused unless all uses are known."""

import re
from typing import Any, Final

from gateway.api import GatewayError, Language, Plan, Server, Workspace, joined
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.editing import apply, leftovers
from gateway_lsp_bridge.symbols.outline import OUTLINE, outline, word_pattern
from gateway_lsp_bridge.symbols.targets import DEFINITION, Target, resolve, word_at
from gateway_lsp_bridge.symbols.uses import uses_by_name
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
) -> str:
    """Rename a TARGET in all files or none. Safer than search and replace; lists where the old name remains."""
    with apply.whole_or_refused(workspace):
        target = await resolve(workspace, symbol, file_path, line, column)
        server = await workspace.server(target.path, _RENAME)
        document = await target.document(server)
        old_name = word_at(document, target.position)
        _check_name(new_name, old_name, language := workspace.language(target.path))
        target = await _at_definition(workspace, server, target, old_name)
        if not language.overloads:
            await _refuse_a_clash(server, target, new_name)
        uses = await uses_by_name(workspace, target, whole_family=True)
        kin = [Target(path, workspace.text(path), {"line": at[0], "character": at[1]}) for path, at in uses.kin]
        family = [target, *kin]
        for path in uses.sure:
            await server.open(path)  # Some servers rename only in open files.

        async def renamed() -> Any:
            edits = [
                await server.request(_RENAME, await each.params(server) | {"newName": new_name}) for each in family
            ]
            return edits[0] if len(edits) == 1 else _as_one(edits)

        plan = await server.plan(renamed)
        if plan.files and not any(each.edits for each in plan.files) and server.options(WILL_RENAME) is not None:
            plan = await _with_text_edits(server, plan)
    if not plan.files:
        where = answers.place(workspace, target.path, target.position)
        raise GatewayError(f"nothing was written: {server.name} has no edits to rename {where}")
    if dry_run:
        return apply.preview(workspace, plan)
    # Only a file with one of the two names in it can be affected.
    holding = [
        path
        for name in (old_name, new_name)
        for path in await workspace.mentioning(name, server.root, sources_only=True)
    ]
    either = re.compile(f"{word_pattern(old_name).pattern}|{word_pattern(new_name).pattern}")
    lines = await apply.carry_out(
        workspace,
        plan,
        f"renamed {old_name} to {new_name}",
        at_risk=list(filter(server.serves, holding)),
        spell=lambda words: either.sub("", words),
    )
    return answers.answer(workspace, *lines, *await leftovers.of_name(workspace, server, old_name))


def _check_name(new: str, old: str, language: Language) -> None:
    if new == old:
        raise GatewayError(f"it is named {new} already")
    if not language.is_name(new):
        raise GatewayError(f"{new!r} is not a name in {language.name}: give one identifier")


async def _at_definition(workspace: Workspace, server: Server, target: Target, name: str) -> Target:
    """Asked at a use, TypeScript would only give the import an alias."""
    if server.options(DEFINITION) is not None:
        for each in await server.locations(DEFINITION, await target.params(server)):
            document = await server.open(each.path) if server.serves(each.path) else None
            if document and word_at(document, each.range["start"]) == name:
                if not each.path.is_relative_to(server.root):
                    raise GatewayError(f"nothing was written: {name} is defined outside the project, in {each.path}")
                return Target(each.path, document.text, each.range["start"])
    return target


async def _refuse_a_clash(server: Server, target: Target, new_name: str) -> None:
    document = await target.document(server)
    if server.options(OUTLINE) is None:
        return
    symbols = await outline(server, document)
    for own in [each for each in symbols if each.position == target.position]:
        if twin := next((each for each in symbols if each.names == (*own.names[:-1], new_name)), None):
            raise GatewayError(
                f"nothing was written: {'.'.join(twin.names)} exists, on line {twin.position['line'] + 1}"
            )


async def _with_text_edits(server: Server, moves: Plan) -> Plan:
    """When a rename moves files, rust-analyzer holds back the text edits until it is asked about those moves."""
    changes = moves.edit["documentChanges"]
    pairs = [{"oldUri": each["oldUri"], "newUri": each["newUri"]} for each in changes if each.get("kind") == "rename"]

    async def completed() -> Any:
        return joined(await server.request(WILL_RENAME, {"files": pairs}), moves.edit)

    plan = await server.plan(completed)
    if not any(each.edits for each in plan.files):
        raise GatewayError(f"nothing was written: {server.name} would move files, but leave the name in the code")
    return plan


def _as_one(edits: list[Any]) -> dict[str, Any]:
    """Renames that were all computed for the same texts."""
    by_uri: dict[str, list[Any]] = {}
    for change in joined(*edits)["documentChanges"]:
        by_uri.setdefault(change["textDocument"]["uri"], []).extend(change["edits"])
    return {"changes": {uri: list({str(each): each for each in found}.values()) for uri, found in by_uri.items()}}
