"""The tools that find problems: get_diagnostics and check_edit."""

import contextlib
import re
from pathlib import Path
from typing import Annotated

from gateway.api import GatewayError, Text, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Limit, Offset
from gateway_lsp_bridge.impact import problems
from gateway_lsp_bridge.impact.dependents import affected, affected_since
from gateway_lsp_bridge.impact.new_problems import News
from gateway_lsp_bridge.impact.problems import Severity


class Checks:
    def __init__(self) -> None:
        self._news = News()

    async def get_diagnostics(
        self,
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
            report = {path: await problems.check_file(workspace, path)}
        if offset:  # A later page keeps the order of the first.
            new = self._news.last(workspace.client)
        else:
            new = await self._news.among(workspace, report, None if path else since or "HEAD")
        found = problems.at_least(severity, (problem for each in report.values() for problem in each))
        found.sort(key=lambda problem: problem not in new)
        lines = answers.page(found, lambda each: each.show(workspace, " (new)" if each in new else ""), limit, offset)
        return answers.answer(workspace, *lines, problems.summary(found, len(report)))

    async def check_edit(self, workspace: Workspace, file_path: str, old_text: str, new_text: str) -> str:
        """The problems that replacing old_text with new_text would add and remove, here and in dependent files.
        Writes nothing.
        """
        path = workspace.path(file_path)
        workspace.text(path)
        servers = await workspace.servers(path)
        edited = Text(_replaced((await servers[0].open(path)).text.string, old_text, new_text, workspace.name(path)))
        paths = [each for each in await affected(workspace, [path]) if any(server.serves(each) for server in servers)]
        before = await problems.check(workspace, paths, share=0.5)
        async with contextlib.AsyncExitStack() as stack:
            for server in servers:
                await stack.enter_async_context(server.trial(path, edited.string))
            after = await problems.check(workspace, [each for each in paths if each in before], texts={path: edited})
        return answers.answer(workspace, *problems.difference(workspace, before, after))


async def _at_risk(workspace: Workspace, since: str) -> list[Path]:
    paths = [path for path in workspace.opened if path.exists()] + workspace.unsaved()
    for root in workspace.roots if workspace.has_root or not paths else ():
        paths += await affected_since(workspace, root, since or "HEAD")
    return list(dict.fromkeys(paths))


def _replaced(string: str, old: str, new: str, name: str) -> str:
    """Line endings need not match the file's."""
    pattern = r"\r?\n".join(map(re.escape, re.split(r"\r?\n", old)))
    found = list(re.finditer(pattern, string)) if old or not string else []
    if len(found) != 1:
        advice = "add lines around it" if found else "copy it from the file exactly"
        raise GatewayError(
            f"old_text must stand once in {name}, and stands {answers.count(len(found), 'time')}: {advice}"
        )
    ending = "\r\n" if "\r\n" in string else "\n"
    return string[: found[0].start()] + re.sub(r"\r?\n", ending, new) + string[found[0].end() :]
