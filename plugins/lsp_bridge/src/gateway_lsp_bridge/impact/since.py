"""The baseline that a call of get_diagnostics means, and the checks that are kept for the baselines used lately."""

from collections.abc import Hashable
from pathlib import Path
from typing import Final

from gateway.api import GatewayError, Workspace
from gateway_lsp_bridge.impact import git_changes
from gateway_lsp_bridge.impact.baseline import Baseline
from gateway_lsp_bridge.impact.breakage import Breakage

_KEPT: Final = 8


class Baselines:
    def __init__(self) -> None:
        self._kept: dict[Hashable, Breakage] = {}

    async def breakage(self, workspace: Workspace, root: Path, since: str) -> tuple[Breakage, str]:
        """The check for the baseline that `since` means, and that baseline's name.

        If there is no baseline, every problem is new, and the name says why.
        """
        await workspace.written(root, float("inf"))  # This raises if the folder is gone.
        try:
            commit, name = await commit_meant(workspace, root, since)
            return await self._at(workspace, root, commit), name
        except GatewayError as error:
            if since not in ("", "HEAD"):
                raise GatewayError(f"cannot compare with {since}: {error}") from None
            return await self._at(workspace, root, ""), str(error)

    async def _at(self, workspace: Workspace, root: Path, commit: str) -> Breakage:
        if (breakage := self._kept.pop(key := (root, commit, *workspace.client.use), None)) is None:
            breakage = Breakage(await Baseline.of_commit(workspace, root, commit) if commit else Baseline(root))
        self._kept[key] = breakage
        if len(self._kept) > _KEPT:
            del self._kept[next(iter(self._kept))]
        return breakage


async def commit_meant(workspace: Workspace, root: Path, since: str) -> tuple[str, str]:
    """The commit that `since` means, and its name.

    The default is the HEAD of when the client connected, or of the last switch of branches since.
    """
    if since not in ("", "HEAD"):
        return await git_changes.commit_of(workspace, root, since), since
    if (heads := workspace.client.heads(root)) is None:
        raise GatewayError("this is no git repository")
    first, now = heads
    head = now.commit or await git_changes.commit_of(workspace, root, "HEAD")
    if since:
        return head, since
    commit = (first.commit if first.branch == now.branch else await git_changes.last_switch(workspace, root)) or head
    return commit, "HEAD" if commit == head else commit[:8]
