"""Which problems are new to a client: those that were not there at its previous check."""

import contextlib
import weakref
from pathlib import Path
from typing import Final

import msgspec

from gateway.api import Client, GatewayError, Server, Text, Workspace
from gateway_lsp_bridge.impact import problems
from gateway_lsp_bridge.impact.git_changes import changed_files, commit_of, text_at
from gateway_lsp_bridge.impact.problems import Problem, Report
from gateway_lsp_bridge.served import import_word

_MAX_REVERTED: Final = 100

_Problems = dict[Path, list[Problem]]


class _Seen(msgspec.Struct):
    """What earlier checks found."""

    report: _Problems = {}
    new: set[Problem] = set()
    covered: set[Path] = set()
    """By the last check without a file."""
    commits: dict[Path, str | None] = {}
    """For each root, what that check compared with. A file which it left out was then as it is at that commit."""


class NewProblems:
    def __init__(self) -> None:
        self._seen: weakref.WeakKeyDictionary[Client, _Seen] = weakref.WeakKeyDictionary()
        self._latest = _Seen()

    def last(self, client: Client) -> set[Problem]:
        return self._of(client).new

    async def among(self, workspace: Workspace, report: Report, since: str | None) -> set[Problem]:
        """`since` is the revision of a check without a file."""
        seen = self._of(workspace.client)
        before = {path: seen.report[path] for path in report if path in seen.report}
        if seen.commits and (unseen := [path for path in report if report[path] and path not in before]):
            earlier = await _at_commits(workspace, unseen, seen.commits)
            before |= {path: earlier.get(path, []) for path in unseen}
        seen.new = {new for path, old in before.items() for new in problems.missing_from(old, report[path])}
        seen.report |= report
        if since:
            for path in () if workspace.caveats else seen.covered - report.keys():
                seen.report.pop(path, None)
            roots = workspace.roots if workspace.has_root else {workspace.root_of(path) for path in report}
            seen.covered, seen.commits = set(report), {root: await commit_of(workspace, root, since) for root in roots}
        return seen.new

    def _of(self, client: Client) -> _Seen:
        # Each `gateway call` is a new client, which takes up from the last check that anyone made.
        seen = self._seen.get(client) or msgspec.structs.replace(self._latest, report=dict(self._latest.report))
        self._latest = self._seen[client] = seen
        return seen


async def _at_commits(workspace: Workspace, paths: list[Path], commits: dict[Path, str | None]) -> _Problems:
    """The problems that files had. One is left out, so that all its problems are new, if in doubt."""
    report: _Problems = {}
    caveats = len(workspace.caveats)
    for root, commit in commits.items():
        if commit and (own := [path for path in paths if workspace.root_of(path) == root]):
            with contextlib.suppress(GatewayError):
                found = await _tried(workspace, root, own, commit)
                report |= {} if workspace.caveats[caveats:] else found
            del workspace.caveats[caveats:]
    return report


async def _tried(workspace: Workspace, root: Path, paths: list[Path], commit: str) -> _Problems:
    """Check files while their servers have the commit's text of all that has changed."""
    servers = list({server: None for path in paths for server in await workspace.servers(path)})
    if (texts := await _earlier_texts(workspace, root, servers, commit)) is None:
        return {}
    async with contextlib.AsyncExitStack() as stack:
        for server in servers:
            for path in filter(server.serves, texts):
                await stack.enter_async_context(server.trial(path, texts[path].string))
        return await problems.check(workspace, paths, texts=texts, share=0.5)


async def _earlier_texts(
    workspace: Workspace, root: Path, servers: list[Server], commit: str
) -> dict[Path, Text] | None:
    """None if no texts can bring back the commit's state. A trial can neither add a file nor take one away."""
    if (changed := await changed_files(workspace, root, commit)) is None:
        return None
    settings = [each for each in workspace.descriptions(root) if each.name in {server.name for server in servers}]
    if any(each.reads_settings_from(path.name) for each in settings for path in changed):
        return None
    changed = [path for path in {*changed, *workspace.unsaved()} if any(server.serves(path) for server in servers)]
    if len(changed) > _MAX_REVERTED or any(path.is_symlink() or not path.exists() for path in changed):
        return None
    texts = {}
    for path in changed:
        text = await text_at(workspace, path, commit)
        if text is None and set(
            await workspace.mentioning(import_word(workspace, path), root, sources_only=True)
        ) - set(changed):
            return None  # Even empty, the added file may hide the module that those meant.
        texts[path] = text or Text("")
    names = {path.name for path in changed}
    linked = [path for path in await workspace.files(root) if path.name in names or path.is_symlink()]
    return texts | {path: texts[real] for path in linked if (real := path.resolve()) in texts}
