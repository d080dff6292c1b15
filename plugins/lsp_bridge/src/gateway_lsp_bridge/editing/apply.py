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

_turns: weakref.WeakValueDictionary[Path | None, trio.Lock] = weakref.WeakValueDictionary()


def in_turn(tool: Callable[..., Awaitable[str]]) -> Callable[..., Awaitable[str]]:
    """Agents send calls side by side. Two edits of a project at once would find each other's change, and refuse."""

    @functools.wraps(tool)
    async def one_at_a_time(workspace: Workspace, **arguments: object) -> str:
        turn = _turns.setdefault(workspace.root if workspace.has_root else None, trio.Lock())
        async with turn:
            return await tool(workspace, **arguments)

    return one_at_a_time


@contextlib.contextmanager
def whole_or_refused(workspace: Workspace) -> Iterator[None]:
    """Around the making of a plan: what would be an incomplete answer is, for an edit, a refusal."""
    try:
        yield
    except Incomplete as error:
        workspace.caveats.append(str(error))
    if workspace.caveats:
        raise GatewayError(
            f"refused, and nothing was written, since this is incomplete: {'; '.join(workspace.caveats)}"
        )


def preview(workspace: Workspace, plan: Plan) -> str:
    workspace.check(plan)
    diff = answers.clipped(plan.diff(workspace.name), "all of the edit is made when you leave out dry_run")
    return answers.answer(workspace, diff)


async def carry_out(
    workspace: Workspace,
    plan: Plan,
    done: str,
    *,
    at_risk: Sequence[Path] | None = None,
    spell: Callable[[str], str] = str,
) -> list[str]:
    """Apply a plan; the lines of its result. `at_risk` are the files that it can break, by default all dependents."""
    workspace.check(plan)
    touched = [each.old_path for each in plan.files if each.old_path]
    for folder in [path for path in touched if path.is_dir()]:
        touched += await workspace.files(folder)
    others = await affected(workspace, touched) if at_risk is None else at_risk
    paths = [path for path in dict.fromkeys([*touched, *others]) if path.is_file()]
    before = await problems.check(workspace, paths, share=0.4)
    moved = {new: before[old] for old in before if (new := plan.destination(old))}
    moved |= {each.new_path: [] for each in plan.files if each.new_path and not each.old_path}
    await workspace.apply(plan)
    after = await problems.check(workspace, list(moved))
    earlier = {path: [msgspec.structs.replace(each, path=path) for each in found] for path, found in moved.items()}
    edits = sum(each.edits for each in plan.files)
    return [
        f"{done}: {answers.count(edits, 'edit')} in {answers.count(len(plan.files), 'file')}",
        *answers.first_few(plan.files, lambda each: _described(workspace, each), 2000),
        *problems.difference(workspace, earlier, after, spell),
    ]


async def conclude(
    workspace: Workspace, plan: Plan, done: str, dry_run: bool, at_risk: Sequence[Path] | None = None
) -> str:
    if dry_run:
        return preview(workspace, plan)
    return answers.answer(workspace, *await carry_out(workspace, plan, done, at_risk=at_risk))


def _described(workspace: Workspace, edit: FileEdit) -> str:
    old, new = (path and workspace.name(path) for path in (edit.old_path, edit.new_path))
    if not (old and new):
        return f"  {old or new} ({'deleted' if old else 'created'})"
    return f"  {old if old == new else f'{old} -> {new}'}" + (f" ({edit.edits})" if edit.edits else "")
