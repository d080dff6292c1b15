"""A refactoring is tried before it stands, and refused if it leaves a possible use or adds an error.

The servers try it in memory. What they cannot try, such as a move or what a compiler reads from the disk, is written,
checked, and taken back.
"""

import contextlib
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Final

import msgspec

from gateway.api import GatewayError, Plan, Server, Text, Workspace, joined, path_to_uri
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.editing import apply, left_alone
from gateway_lsp_bridge.impact import problems
from gateway_lsp_bridge.impact.problems import Report
from gateway_lsp_bridge.impact.surroundings import around
from gateway_lsp_bridge.impact.trials import servers_to_show
from gateway_lsp_bridge.served import by_server, served_among
from gateway_lsp_bridge.symbols.places import Places
from gateway_lsp_bridge.symbols.uses import listing
from gateway_lsp_bridge.symbols.verdicts import Place

_SHOWN: Final = 30
FORCE: Final = "pass force=true to write it all the same"
POSSIBLE: Final = f"{left_alone.ADVICE}; include_possible=true changes the rest, and force=true writes without them"
_NOTHING: Final = "nothing was written: "
_UNTRIED: Final = "note: not checked, since this can be tried only on the disk; the real call may be refused"


def refusal(reason: str, places: Iterable[str] = (), advice: str = FORCE) -> GatewayError:
    listed = list(places)
    if not listed:
        return GatewayError(f"{_NOTHING}{reason.removesuffix(';')}; {advice}")
    return GatewayError("\n".join([f"{_NOTHING}{reason}:", *listed, advice]))


def some_uses(workspace: Workspace, sure: Places, possible: Mapping[Place, str]) -> list[str]:
    """The lines that list the first uses in a refusal."""
    lines = listing(workspace, sure, possible, _SHOWN)
    rest = sum(map(len, sure.values())) + len(possible) - _SHOWN
    return [*lines[:_SHOWN], f"and {rest} more, which find_references lists"] if rest > 0 else lines


class Refactoring(msgspec.Struct, kw_only=True):
    plan: Plan
    done: str
    """What was done, for the first line of the answer."""
    at_risk: Sequence[Path] = ()
    """The files that it can break, besides those that it changes."""
    rebuilt: Mapping[Path, Text] = {}
    """Build output as the next build will leave it. It is tried along with the plan, and not written."""
    origins: Mapping[Path, Path] = {}
    """For a file that gets code from another: that one, whose old problems may come along."""
    spell: Callable[[str], str] = str
    """Makes a problem's words the same before and after."""
    verify: Callable[[], Awaitable[None]] | None = None
    """Runs while the servers have the new code, and may raise a refusal."""
    proof: Callable[[], Awaitable[Collection[Path]]] | None = None
    """Runs likewise, and gives the files that need no check."""


async def carry_out(workspace: Workspace, refactoring: Refactoring, *, force: bool, dry_run: bool) -> list[str]:
    """Try a refactoring and write it, or raise a refusal. Returns the lines of the answer."""
    refactoring = await _within_the_root(workspace, refactoring, force)
    workspace.check(plan := refactoring.plan)
    touched = await apply.touched(workspace, plan)
    unchecked = by_server(workspace, touched)[1]
    paths = served_among(workspace, dict.fromkeys([*touched, *refactoring.at_risk]))
    texts = _new_texts(refactoring, paths)
    servers = await servers_to_show(workspace, texts, paths)
    stays = all(each.old_path == each.new_path for each in plan.files)
    if stays and all(server.can_try(path) for path, own in servers.items() for server in own):
        lines = await _in_memory(workspace, refactoring, paths, texts, servers, force=force, dry_run=dry_run)
    elif dry_run:
        return [apply.diff(workspace, plan).rstrip("\n"), _UNTRIED]
    else:
        lines = await _on_disk(workspace, refactoring, [path for path in paths if path.is_file()], force)
    if dry_run:
        return [apply.diff(workspace, plan)]
    return [
        *apply.described(workspace, plan, refactoring.done),
        *(f"note: of the check, {it}" for it in unchecked),
        *lines,
    ]


async def _within_the_root(workspace: Workspace, refactoring: Refactoring, force: bool) -> Refactoring:
    """Refuse edits in the rest of the root's repository. With `force`, drop them instead."""
    plan, roots = refactoring.plan, workspace.roots if workspace.has_root else []
    tops = [top for root in roots if (top := await around(workspace, root)) != root]
    beyond = [it for it in plan.texts if any(map(it.is_relative_to, tops)) and not any(map(it.is_relative_to, roots))]
    if not beyond or any(workspace.root_of(it) not in tops for it in beyond):  # Another worktree may be written to.
        return refactoring
    if not force:
        advice = f"make {tops[0]} the root with start_lsp, or pass force=true to leave those as they are"
        raise refusal("it would change files outside the root", answers.first_few(beyond, str, 2000), advice)
    uris = set(map(path_to_uri, beyond))
    changes = [it for it in joined(plan.edit)["documentChanges"] if it.get("textDocument", {}).get("uri") not in uris]
    plan = workspace.plan({"documentChanges": changes}, plan.texts)
    return msgspec.structs.replace(refactoring, plan=plan, at_risk=[*refactoring.at_risk, *beyond], proof=None)


def _new_texts(refactoring: Refactoring, paths: list[Path]) -> dict[Path, Text]:
    """The edited files' new texts, under each name that a symlink gives them."""
    plan = refactoring.plan
    real = {each.old_path.resolve(): Text(each.after) for each in plan.files if each.old_path and each.edits}
    named = {path: real[path.resolve()] for path in (*plan.texts, *paths) if path.resolve() in real}
    return named | dict(refactoring.rebuilt)


async def _in_memory(
    workspace: Workspace,
    refactoring: Refactoring,
    paths: list[Path],
    texts: Mapping[Path, Text],
    servers: Mapping[Path, list[Server]],
    *,
    force: bool,
    dry_run: bool,
) -> list[str]:
    """Try a refactoring in the servers' memory. The old text is checked only where the new one has problems."""
    async with contextlib.AsyncExitStack() as stack:
        for path, own in servers.items():
            for server in own:
                await stack.enter_async_context(server.trial(path, texts[path].string))
        sound = set(await refactoring.proof() if refactoring.proof else ())
        after = await problems.check(
            workspace, [it for it in paths if it not in sound], texts=texts, share=0.6, linters=False
        )
        if refactoring.verify and not force:
            await refactoring.verify()
        before = Report()
        if suspects := [path for path, found in after.items() if problems.at_least("warning", found)]:
            await stack.aclose()
            suspects += {refactoring.origins.get(path, path) for path in suspects}.difference(suspects)
            before = await problems.check(workspace, suspects, share=0.9, linters=False)
        *lines, count = _judged(workspace, refactoring, before, after, force)
        if not dry_run:  # If the trial is still on, the servers keep its texts, and need not work through them again.
            await workspace.apply(refactoring.plan)
    return [*lines, f"{count}; in {len(sound)} more only the name changed" if sound else count]


async def _on_disk(workspace: Workspace, refactoring: Refactoring, paths: list[Path], force: bool) -> list[str]:
    plan = refactoring.plan
    old = await problems.check(workspace, paths, share=0.4, linters=False)
    before = Report({new: found for path, found in old.items() if (new := plan.destination(path))})
    before.is_cut = old.is_cut
    created = served_among(workspace, [each.new_path for each in plan.files if each.new_path and not each.old_path])
    before |= {path: [] for path in created}
    if force:
        await workspace.apply(plan)
    with contextlib.nullcontext() if force else workspace.on_trial(plan):
        after = await problems.check(
            workspace, [*created, *filter(None, map(plan.destination, paths))], share=0.9, linters=False
        )
        if refactoring.verify and not force:
            await refactoring.verify()
        return _judged(workspace, refactoring, before, after, force)


def _judged(workspace: Workspace, refactoring: Refactoring, before: Report, after: Report, force: bool) -> list[str]:
    """The lines that say which problems it adds. Raises if one is an error, or if the check was cut short."""
    old = {path: [*own, *before.get(refactoring.origins.get(path, Path()), ())] for path, own in before.items()}
    new = (problems.missing_from(old[path], after[path], refactoring.spell) for path in after if path in old)
    added = problems.at_least("warning", (problem for found in new for problem in found))
    if not force and (errors := problems.at_least("error", added)):
        listed = answers.first_few(errors, lambda each: each.show(workspace), answers.BUDGET - 500)
        raise refusal(f"it would add {answers.count(len(errors), 'error')}", listed)
    if not force and (before.is_cut or after.is_cut):
        raise refusal(f"it could not be tried in full ({'; '.join(dict.fromkeys(workspace.caveats))})")
    lines = answers.first_few(added, lambda each: each.show(workspace, " (new)"), 3500)
    return [*lines, f"{answers.count(len(added), 'problem')} added, in {problems.checked(workspace, after, after)}"]
