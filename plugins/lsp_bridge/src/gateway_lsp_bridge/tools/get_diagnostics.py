"""get_diagnostics: the problems of a file or folder, or "what did I break?"."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated

from gateway.api import GatewayError, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Limit, Offset
from gateway_lsp_bridge.impact import problems
from gateway_lsp_bridge.impact.dependents import affected_since
from gateway_lsp_bridge.impact.new_problems import NewProblems
from gateway_lsp_bridge.impact.problems import Severity


def with_memory() -> Callable[..., Awaitable[str]]:
    """The tool, with a memory of its own for what each client has seen."""
    seen = NewProblems()

    async def get_diagnostics(
        workspace: Workspace,
        file_path: Annotated[str, "A file or folder"] = "",
        since: Annotated[str, "A git revision"] = "HEAD",
        severity: Severity = "warning",
        limit: Limit = None,
        offset: Offset = 0,
    ) -> str:
        """Errors and warnings, current with the disk. Without file_path it answers "what did I break?": it checks
        the files that differ from `since` and all that depend on them. Call it after editing.
        """
        path = workspace.path(file_path) if file_path else None
        if path is None:
            report = await problems.check(workspace, await _at_risk(workspace, since))
        elif path.is_dir():
            if not (paths := await workspace.files(path)):
                raise GatewayError(f"{file_path} has no source files, or git ignores them: name a file")
            report = await problems.check(workspace, paths)
        else:
            workspace.text(path)
            await problems.check_file(workspace, path, report := problems.Report())
        if path is None or path.is_dir():
            for root in [workspace.root_of(path)] if path else workspace.roots if workspace.has_root else ():
                doubts = await workspace.doubts(root)
                workspace.caveats += [
                    f"ignored files were left out, though they may be tracked: {it}" for it in doubts[:1]
                ]
        if report.skipped and len(report.skipped) == len(report):
            workspace.caveats.append(next(iter(report.skipped.values())))
        if offset:  # A later page keeps the order of the first.
            new = seen.last(workspace.client)
        else:
            new = await seen.among(workspace, report, None if path else since or "HEAD")
        found = problems.at_least(severity, (problem for each in report.values() for problem in each))
        found.sort(key=lambda problem: problem not in new)
        lines = answers.page(found, lambda each: each.show(workspace, " (new)" if each in new else ""), limit, offset)
        return answers.answer(workspace, *lines, problems.summary(workspace, found, report))

    return get_diagnostics


async def _at_risk(workspace: Workspace, since: str) -> list[Path]:
    paths = [path for path in workspace.opened if path.exists()] + workspace.unsaved()
    for root in workspace.roots if workspace.has_root or not paths else ():
        paths += await affected_since(workspace, root, since or "HEAD")
    return list(dict.fromkeys(paths))
