"""get_impact: what a change can reach, and which tests to run. Too many is safe, and too few is not."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from gateway.api import GatewayError, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Limit
from gateway_lsp_bridge.impact.baseline import Baseline
from gateway_lsp_bridge.impact.dependents import Changed
from gateway_lsp_bridge.impact.since import commit_meant
from gateway_lsp_bridge.served import holds_tests
from gateway_lsp_bridge.symbols.targets import resolve
from gateway_lsp_bridge.usage.spread import Spread, User

T = TypeVar("T")


async def get_impact(
    workspace: Workspace,
    symbol: str = "",
    file_path: str = "",
    line: int | None = None,
    column: int | None = None,
    limit: Limit = None,
) -> str:
    """What a TARGET, or all changes so far, can reach; which tests to run."""
    root = workspace.root_of(workspace.path(file_path)) if file_path else workspace.root
    spread = Spread(workspace, root)

    def section(title: str, items: Sequence[T], show: Callable[[T], str], budget: int) -> list[str]:
        def indented(item: T) -> str:
            return f"  {show(item)}"

        if limit:
            more = [f"(and {len(items) - limit} more; raise the limit)"] if len(items) > limit else []
            return [title, *map(indented, items[:limit]), *more] if items else []
        return [title, *answers.first_few(items, indented, budget, "pass a limit", most=budget // 40)] if items else []

    def user(each: User) -> str:
        holder = each.holder and f" [in {'.'.join(filter(None, (each.holder.holder, each.holder.name)))}]"
        doubt = each.doubt and f" (possible: {each.doubt})"
        return f"{answers.places(workspace, each.path, [each.spot])[0]}{holder or ''}{doubt}"

    def file(path: Path) -> str:
        return f"{workspace.name(path)} ({spread.files[path]})"

    if symbol or line is not None or column is not None:
        await spread.of_symbol(await resolve(workspace, symbol, file_path, line, column))
        first = answers.count(len(spread.users), "use")
    else:
        changed, first = await _changed(workspace, root, file_path)
        await spread.of_files(changed, "named" if file_path else "changed")
    others = [path for path in spread.files if not holds_tests(workspace, path, "")]
    with_examples = await spread.add_examples()
    tests = [path for path in spread.files if path in with_examples or holds_tests(workspace, path)]
    others = [path for path in others if not (path in with_examples and workspace.language(path).kind == "data")]
    reasons = [f"{workspace.name(path)} ({why})" for path, why in spread.widened.items() if why]
    all_tests = sum(path in with_examples or holds_tests(workspace, path) for path in await workspace.files(root))
    reach = f"{answers.count(len(others), 'file')}, and {len(tests)} of {answers.count(all_tests, 'test file')}"
    return answers.answer(
        workspace,
        *section("users:", spread.users, user, 2500),
        *section("files that it reaches:", others, file, 2000),
        *section("tests to run, nearest first:", tests, file, 4000),
        *([f"note: widened to all that imports {answers.some(reasons)}"] if reasons else ()),
        f"{first}; reaches {reach}",
    )


async def _changed(workspace: Workspace, root: Path, file_path: str) -> tuple[Changed, str]:
    """The files that the caller names, or else those changed since the baseline; and a phrase that counts them."""
    if file_path:
        if not (path := workspace.path(file_path)).is_dir():
            workspace.text(path)
        paths = await workspace.files(path) if path.is_dir() else [path]
        return Changed(paths), f"{answers.count(len(paths), 'file')} named"
    try:
        commit, name = await commit_meant(workspace, root, "")
        baseline = await Baseline.of_commit(workspace, root, commit)
    except GatewayError as error:
        raise GatewayError(f"cannot tell what has changed: {error}; name a symbol or a file_path") from None
    await baseline.update(workspace)
    if baseline.is_opaque:
        return Changed(await workspace.files(root)), f"any file may have changed since {name}"
    return baseline.changed, f"{answers.count(len(baseline.changed.paths()), 'file')} changed since {name}"
