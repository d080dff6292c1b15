"""What every tool that writes does with its plan: show it, or apply it and say which problems came and went."""

import contextlib
import functools
import weakref
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path

import msgspec
import trio

from gateway.api import FileEdit, GatewayError, Incomplete, Plan, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.impact import problems
from gateway_lsp_bridge.impact.dependents import affected
from gateway_lsp_bridge.secrets import may_hold_secrets

_turns: weakref.WeakValueDictionary[Path | None, trio.Lock] = weakref.WeakValueDictionary()


def in_turn(tool: Callable[..., Awaitable[str]]) -> Callable[..., Awaitable[str]]:
    """Make a project's edits wait for each other. Agents send calls side by side, and these would refuse each other."""

    @functools.wraps(tool)
    async def one_at_a_time(workspace: Workspace, **arguments: object) -> str:
        turn = _turns.setdefault(workspace.root if workspace.has_root else None, trio.Lock())
        async with turn:
            return await tool(workspace, **arguments)

    return one_at_a_time


@contextlib.contextmanager
def whole_or_refused(workspace: Workspace, *, force: bool = False) -> Iterator[None]:
    """Refuse an edit if the block that plans it leaves the answer incomplete.

    With `force`, refuse only if the block could make no plan.
    """
    try:
        yield
    except Incomplete as error:
        workspace.caveats.append(str(error))
        force = False
    if workspace.caveats and not force:
        raise GatewayError(
            f"refused, and nothing was written, since this is incomplete: {'; '.join(workspace.caveats)}"
        )


def diff(workspace: Workspace, plan: Plan) -> str:
    shown = plan.diff(workspace.name, functools.partial(may_hold_secrets, workspace))
    return answers.clipped(shown, "all of the edit is made when you leave out dry_run")


async def touched(workspace: Workspace, plan: Plan) -> list[Path]:
    """The files that a plan changes or moves, with those in its folders."""
    paths = [each.old_path for each in plan.files if each.old_path]
    return [file for path in paths for file in (await workspace.files(path) if path.is_dir() else [path])]


def described(workspace: Workspace, plan: Plan, done: str) -> list[str]:
    edits = sum(each.edits for each in plan.files)
    return [
        f"{done}: {answers.count(edits, 'edit')} in {answers.count(len(plan.files), 'file')}",
        *answers.first_few(plan.files, lambda each: _described(workspace, each), 2000),
    ]


async def conclude(
    workspace: Workspace, plan: Plan, done: str, dry_run: bool, at_risk: Sequence[Path] | None = None
) -> str:
    """Write an edit that may add problems, and say which came and went. By default all dependents are `at_risk`."""
    workspace.check(plan)
    if dry_run:
        return answers.answer(workspace, diff(workspace, plan))
    own = await touched(workspace, plan)
    others = await affected(workspace, own) if at_risk is None else at_risk
    old = await problems.check(
        workspace, [path for path in dict.fromkeys([*own, *others]) if path.is_file()], share=0.4
    )
    moved = {new: old[path] for path in old if (new := plan.destination(path))}
    moved |= {each.new_path: [] for each in plan.files if each.new_path and not each.old_path}
    await workspace.apply(plan)
    after = await problems.check(workspace, list(moved))
    before = {path: [msgspec.structs.replace(each, path=path) for each in found] for path, found in moved.items()}
    return answers.answer(workspace, *described(workspace, plan, done), *problems.difference(workspace, before, after))


def _described(workspace: Workspace, edit: FileEdit) -> str:
    old, new = (path and workspace.name(path) for path in (edit.old_path, edit.new_path))
    if not (old and new):
        return f"  {old or new} ({'deleted' if old else 'created'})"
    return f"  {old if old == new else f'{old} -> {new}'}" + (f" ({edit.edits})" if edit.edits else "")
