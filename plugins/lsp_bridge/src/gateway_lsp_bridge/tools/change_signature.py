"""change_signature. It changes a function's parameters with every call, and is refused if one may be left behind."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Final

from msgspec.structs import replace

from gateway.api import GatewayError, Parameter, Signature, Signatures, Workspace, path_to_uri
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.editing import apply, hidden_users, left_alone, leftovers, refactoring
from gateway_lsp_bridge.editing.refactoring import Refactoring, refusal
from gateway_lsp_bridge.editing.signature_edits import Rewrite, SignatureEdits
from gateway_lsp_bridge.served import code_among, holds_tests
from gateway_lsp_bridge.symbols.entries import entry_for
from gateway_lsp_bridge.symbols.invocations import Invocations
from gateway_lsp_bridge.symbols.overrides import Name
from gateway_lsp_bridge.symbols.sheets import Sheets
from gateway_lsp_bridge.symbols.targets import DEFINITION, Target, resolve
from gateway_lsp_bridge.symbols.uses import subject_at
from gateway_lsp_bridge.symbols.verdicts import Place
from gateway_lsp_bridge.tools.get_code_actions import left_to_the_server
from gateway_lsp_bridge.usage.exports import Exports

_AS_TEXT: Final = "edit that as text"
_PLAIN_DECORATOR: Final = re.compile(r"@(?>\w++\.)*+(\w++)\s*+")


async def change_signature(
    workspace: Workspace,
    parameters: Annotated[str, "The whole new list"],
    symbol: str = "",
    file_path: str = "",
    line: int | None = None,
    column: int | None = None,
    arguments: Annotated[str, "name=value, ... for old calls"] = "",
    dry_run: bool = False,
    include_possible: bool = False,
    leave: str = "",
    force: bool = False,
) -> str:
    """Change a TARGET's parameters and every call."""
    with apply.whole_or_refused(workspace, force=force):
        named = await resolve(workspace, symbol, file_path, line, column)
        target = await entry_for(workspace, named, "last" if line is None else "that")
        assert target.symbol
        name, sheets = ".".join(target.symbol.names), Sheets(workspace)
        found = Invocations(workspace, sheets, workspace.language(target.path))
        if (reader := found.reader(target.path)) is None:
            raise await left_to_the_server(workspace, target, "change a signature")
        home, own_class = _function_at(sheets, reader, target, name)
        own = reader.at(home[1])
        if not isinstance(own, Signature):
            raise GatewayError(f"nothing was written: {name} is no function, or its code cannot be parsed")
        listed, values = _listed(reader, own, parameters), _values(reader, arguments)
        subject, kin = await subject_at(workspace, sheets, target, target.symbol.names[-1]), list[Place]()
        found.has_receiver = own.receiver == "instance"
        if own_class is None:
            kin = (await found.of_function(target)).kin
        else:
            await found.of_constructor((target.path, own_class))
        found.signatures[home] = own
        exports = Exports(workspace, root := workspace.root_of(target.path))
        is_top_level = len(target.symbol.names) == 1 or (own_class is not None and len(target.symbol.names) == 2)
        if is_top_level and (use := await exports.taking_unseen(target.path, target.symbol.names[0])):
            found.doubts[use] = "its module is used as a value"
        edits = SignatureEdits(sheets, found, home, listed, values)
        _check_values(edits, values)
        _refuse_for_signatures(workspace, sheets, found, edits, home)
        if not force:
            await _refuse_for_bodies(workspace, sheets, found, edits)
            if not edits.keeps_calls:
                await _refuse_for_decorators(
                    workspace, sheets, found, None if own_class is None else (target.path, own_class)
                )
                if own_class is None and (reason := await hidden_users.of_name(workspace, sheets, subject, kin)):
                    raise refusal(reason)
                if _is_a_test(workspace, target.path, subject.word):
                    raise refusal(
                        f"a test runner calls {name}, and can pass it only fixtures and parameters of its own"
                    )
        chosen = _chosen(workspace, sheets, edits, name, leave, include_possible=include_possible, force=force)
        files = edits.splices(chosen)
        changes = {path_to_uri(path): each.edits() for path, each in files.items()}
        plan = workspace.plan({"changes": changes}, {path: each.text for path, each in files.items()})
        if not plan.files:
            raise GatewayError(f"{name} has these parameters already")
    at_risk = [*sorted(found.files), *await hidden_users.of_its_type(workspace, sheets, subject)]
    change = Refactoring(
        plan=plan, done=f"changed the signature of {name}", at_risk=code_among(workspace, root, at_risk)
    )
    doubtful = _places(workspace, sheets, {each.site.name: each.doubt for each in chosen if each.doubt})
    lines = await refactoring.carry_out(workspace, change, force=force, dry_run=dry_run)
    lines += ["these calls were changed though in doubt:", *doubtful] if doubtful else []
    return answers.answer(workspace, *lines, *([] if edits.keeps_calls else leftovers.in_prose(workspace, found.prose)))


def _function_at(sheets: Sheets, reader: Signatures, target: Target, name: str) -> tuple[Name, int | None]:
    """Where the function's name stands; and for a constructor, where its class's does.

    A class means its constructor.
    """
    sheet, at = sheets[target.path], target.text.offset(target.position)
    holder = sheet.type_of_member(at)
    if holder and at in reader.constructors(holder.names[0][0]):
        return (target.path, at), holder.names[0][0]
    if not any(each.is_type for each in sheet.defined_at(at)[-1:]):
        return (target.path, at), None
    if not (constructors := reader.constructors(at)):
        raise GatewayError(f"nothing was written: {name} has no constructor of its own")
    return (target.path, constructors[-1]), at


def _listed(reader: Signatures, old: Signature, text: str) -> Sequence[Parameter]:
    """The new parameters, from the caller's text. That may have the brackets, and may lack the receiver."""
    text = text.strip()
    text = text[1:-1] if text.startswith("(") and text.endswith(")") else text
    if old.receiver and not re.match(rf"\s*{re.escape(old.parameters[0].name)}\b", text):
        text = f"{old.parameters[0].text}, {text}"
    try:
        listed = reader.parameters(text)
    except GatewayError as error:
        raise GatewayError(f"nothing was written: `{text}` is no list of parameters: {error}") from None
    if len({each.name for each in listed}) < len(listed):
        raise GatewayError("nothing was written: two of the parameters have one name")
    return listed


def _values(reader: Signatures, text: str) -> Mapping[str, str]:
    try:
        return reader.values(text)
    except GatewayError as error:
        raise GatewayError(f"nothing was written: arguments must be name=expression, ...: {error}") from None


def _check_values(edits: SignatureEdits, values: Mapping[str, str]) -> None:
    names = [each.name for each in edits.change.new if not each.kind.endswith("rest")]
    if unknown := [name for name in values if name not in names]:
        raise GatewayError(f"nothing was written: arguments names {unknown[0]}, which is none of the parameters")
    old = {each.name: each.kind for each in edits.change.old}
    for each in edits.change.new:
        if each.name in old and old[each.name] != each.kind and "rest" in old[each.name] + each.kind:
            raise refusal(f"{each.name} would take another number of arguments", advice=_AS_TEXT)


def _refuse_for_signatures(
    workspace: Workspace, sheets: Sheets, found: Invocations, edits: SignatureEdits, home: Name
) -> None:
    theirs = {name: "it is a library's" for name in found.signatures if workspace.is_dependency(name[0], home[0])}
    if misfits := edits.misfits | theirs:
        places = [line.replace("(possible: ", "(") for line in _places(workspace, sheets, misfits)]
        raise refusal("an overload or an override cannot follow", places, _AS_TEXT)


async def _refuse_for_bodies(workspace: Workspace, sheets: Sheets, found: Invocations, edits: SignatureEdits) -> None:
    """Refuse to remove a parameter that a body uses, or to add one that hides a name. A checker may miss both."""
    for (path, at), change in edits.changes.items():
        named, sheet = found.signatures[path, at].mentions.items(), sheets[path]
        mentions = {name: offset for offset, name in reversed(list(named)) if not edits.drops((path, offset))}
        kept = {name for each in change.new for name in each.binds}
        lost = [name for each in change.removed for name in each.binds if name not in kept]
        if members := [each.name for each in change.removed if each.is_member]:
            raise refusal(f"{members[0]} is also a member of the class")
        if used := [name for name in lost if name in mentions]:
            advice = f"remove that use first; to rename a parameter, use rename_symbol; or {refactoring.FORCE}"
            raise refusal(
                f"{used[0]} is still used", answers.places(workspace, path, [sheet.spot(mentions[used[0]])]), advice
            )
        had = {name for each in change.old for name in each.binds}
        for name in sorted(kept.intersection(mentions) - had):
            server = await workspace.server(path, DEFINITION)
            await server.open(path)
            if await server.definitions(sheet.params(mentions[name])):
                raise refusal(
                    f"{name} means something else there", answers.places(workspace, path, [sheet.spot(mentions[name])])
                )


async def _refuse_for_decorators(
    workspace: Workspace, sheets: Sheets, found: Invocations, own_class: Name | None
) -> None:
    """Refuse if a decorator of the function or its class may call it, or if its signature has an `obstacle`."""
    starts = {name: each.span[0] for name, each in found.signatures.items()}
    starts |= {own_class: sheets[own_class[0]].around(own_class[1])[-1].span[0]} if own_class else {}
    for (path, at), start in starts.items():
        sheet = sheets[path]
        head, parts = sheet.facts.head(start, at), []
        start = head.start
        for kind, text in head.parts:
            plain = _PLAIN_DECORATOR.fullmatch(text)
            parts += [] if plain and await found.only_wraps((path, start + plain.start(1))) else [(kind, text)]
            start += len(text)
        obstacle = found.signatures[path, at].obstacle if (path, at) != own_class else ""
        if reason := obstacle or hidden_users.of_decorators(sheet.language, replace(head, parts=parts), "it"):
            raise refusal(reason, answers.places(workspace, path, [sheet.spot(at)]))


def _chosen(
    workspace: Workspace,
    sheets: Sheets,
    edits: SignatureEdits,
    name: str,
    leave: str,
    *,
    include_possible: bool,
    force: bool,
) -> list[Rewrite]:
    """The calls to rewrite. Raises if a possible one would be left."""

    def place(name: Name) -> Place:
        return name[0], sheets[name[0]].spot(name[1])

    doubts = edits.doubts | {each.site.name: each.doubt for each in edits.rewrites if each.doubt}
    spared = left_alone.named(workspace, leave, list(map(place, doubts)))
    rewrites = [each for each in edits.rewrites if place(each.site.name) not in spared]
    # A sure call is changed with `force` too, though its arguments may have side effects: left alone, it would break.
    chosen = [each for each in rewrites if include_possible or not each.doubt or (force and not each.site.doubt)]
    done = {each.site.name for each in chosen}
    if not force and (left := {it: why for it, why in doubts.items() if it not in done and place(it) not in spared}):
        advice = refactoring.POSSIBLE
        if left.keys() & edits.doubts.keys():
            advice = advice.replace("changes the rest", "changes the plain calls")
        raise refusal(
            f"{name} has {answers.count(len(left), 'possible use')}", _places(workspace, sheets, left), advice
        )
    return chosen


def _places(workspace: Workspace, sheets: Sheets, reasons: Mapping[Name, str]) -> list[str]:
    places = {(path, sheets[path].spot(at)): reasons[path, at] for path, at in sorted(reasons)}
    return refactoring.some_uses(workspace, {}, places) if places else []


def _is_a_test(workspace: Workspace, path: Path, word: str) -> bool:
    pattern = workspace.language(path).tests
    return bool(pattern and re.fullmatch(pattern, word)) and holds_tests(workspace, path)
