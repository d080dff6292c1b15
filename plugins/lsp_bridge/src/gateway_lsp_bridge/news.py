"""Which problems are new to a client: those that were not there at its previous check."""

import contextlib
import weakref
from pathlib import Path
from typing import Final

import msgspec

from gateway.api import Client, GatewayError, Workspace
from gateway_lsp_bridge import problems
from gateway_lsp_bridge.changes import changed_files, text_at
from gateway_lsp_bridge.problems import Problem, Report

_MAX_REVERTED: Final = 100


class _Seen(msgspec.Struct):
    """What earlier checks found."""

    report: Report = {}
    new: set[Problem] = set()
    since: str | None = None
    """Of the last check without a file. A file which that check left out was then as it is at this revision."""


class News:
    def __init__(self) -> None:
        self._seen: weakref.WeakKeyDictionary[Client, _Seen] = weakref.WeakKeyDictionary()
        self._latest = _Seen()

    def last(self, client: Client) -> set[Problem]:
        return self._of(client).new

    async def among(self, workspace: Workspace, report: Report, since: str | None) -> set[Problem]:
        """`since` is the revision of a check without a file."""
        seen = self._of(workspace.client)
        before = {path: seen.report[path] for path in report if path in seen.report}
        if seen.since and (unseen := [path for path in report if report[path] and path not in before]):
            earlier = await _at_revision(workspace, unseen, seen.since)
            before |= {path: earlier.get(path, []) for path in unseen}
        seen.new = {new for path, old in before.items() for new in problems.missing_from(old, report[path])}
        seen.report |= report
        seen.since = since or seen.since
        return seen.new

    def _of(self, client: Client) -> _Seen:
        # Each `gateway call` is a new client, which takes up from the last check that anyone made.
        seen = self._seen.get(client) or msgspec.structs.replace(self._latest, report=dict(self._latest.report))
        self._latest = self._seen[client] = seen
        return seen


async def _at_revision(workspace: Workspace, paths: list[Path], since: str) -> Report:
    """The problems that files had at a revision. One is left out, so that all its problems are new, if in doubt."""
    report: Report = {}
    caveats = len(workspace.caveats)
    by_root = {workspace.root_of(path): None for path in paths}
    for root in by_root:
        with contextlib.suppress(GatewayError):
            found = await _tried(workspace, root, [path for path in paths if workspace.root_of(path) == root], since)
            report |= {} if workspace.caveats[caveats:] else found
        del workspace.caveats[caveats:]
    return report


async def _tried(workspace: Workspace, root: Path, paths: list[Path], since: str) -> Report:
    """Check files while their servers have the revision's text of all that has changed."""
    if (changed := await changed_files(workspace, root, since)) is None:
        return {}
    servers = list({server: None for path in paths for server in await workspace.servers(path)})
    settings = [each for each in workspace.descriptions(root) if each.name in {server.name for server in servers}]
    if any(each.reads_settings_from(path.name) for each in settings for path in changed):
        return {}
    changed = [path for path in {*changed, *workspace.unsaved()} if any(server.serves(path) for server in servers)]
    if len(changed) > _MAX_REVERTED or not all(map(Path.exists, changed)):
        return {}
    texts = {path: await text_at(workspace, path, since) for path in changed}
    async with contextlib.AsyncExitStack() as stack:
        for server in servers:
            for path in filter(server.serves, texts):
                await stack.enter_async_context(server.trial(path, texts[path].string))
        return await problems.check(workspace, paths, texts=texts, share=0.5)
