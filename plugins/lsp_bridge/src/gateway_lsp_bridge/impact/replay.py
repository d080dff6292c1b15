"""The problems that files had at a baseline, found after the fact.

Where the old texts alone bring the baseline back, the running servers try them. A trial can neither delete a file nor
change a setting, so otherwise second servers check a copy of the project.
"""

import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Final

import msgspec
import trio

from gateway.api import Client, GatewayError, Server, Text, Workspace
from gateway_lsp_bridge.impact.baseline import Baseline
from gateway_lsp_bridge.impact.dependents import Dependents
from gateway_lsp_bridge.impact.findings import Companions, Findings, find
from gateway_lsp_bridge.impact.project_copy import ProjectCopy
from gateway_lsp_bridge.served import by_server, import_word, stand_in

_MAX_TRIED: Final = 100


class Replay:
    def __init__(self, baseline: Baseline, dependents: Dependents) -> None:
        self._baseline, self._dependents = baseline, dependents
        self._copy: tuple[ProjectCopy, Client, set[Path]] | None = None
        """The copy, the client for whom its servers run, and the toolchains' marks that were known when it was made."""

    async def findings(self, workspace: Workspace, wanted: Companions, until: float) -> dict[Path, Findings]:
        """The old findings of files that existed at the baseline.

        A file that cannot be checked is left out, with a caveat.
        """
        found: dict[Path, Findings] = {}
        for paths in by_server(workspace, list(wanted), stand_ins=True)[0]:
            group = {path: wanted[path] for path in paths}
            main, *others = await workspace.servers(stand_in(workspace, paths[0]))
            servers = [main, *(it for it in others if any(it.name in names for names in group.values()))]
            texts = await self._old_texts(workspace, servers)
            untried = self._baseline.changed.only(set(self._baseline.changed.paths()) - texts.keys())
            beyond = set(await self._dependents.of(workspace, untried)).union(untried.own)
            if beyond.isdisjoint(group):
                found |= await self._tried(workspace, servers, group, texts, until)
            else:
                found |= await self._in_copy(workspace, servers, group, until)
        return found

    async def _old_texts(self, workspace: Workspace, servers: list[Server]) -> dict[Path, Text]:
        """The old texts of the changed files, where a trial of them brings the baseline back."""
        baseline, links = self._baseline, await workspace.links(self._baseline.root)
        linked = [Path(os.path.realpath(link)) for link in links]
        paths = [
            path
            for path in baseline.changed.paths()
            if all(server.can_try(path) for server in servers if server is servers[0] or server.serves(path))
            and path.is_file()
            and not any(path.is_relative_to(each) for each in (*links, *linked))
        ]
        if len(paths) > _MAX_TRIED:
            return {}
        old = await baseline.contents(workspace, paths)
        texts = {path: Text((data or b"").decode("utf-8-sig", "replace")) for path, data in old.items()}
        for path in [path for path, data in old.items() if data is None]:
            # Even empty, an added file may stand in for a module that was missing, or hide another.
            users = await workspace.mentioning(word := import_word(workspace, path), baseline.root, sources_only=True)
            in_old = re.compile(rf"\b{re.escape(word)}\b").search
            if not old.keys() >= set(users) or any(in_old(text.string) for text in texts.values()):
                del texts[path]
        return texts

    async def _tried(
        self, workspace: Workspace, servers: list[Server], group: Companions, texts: Mapping[Path, Text], until: float
    ) -> dict[Path, Findings]:
        async with contextlib.AsyncExitStack() as stack:
            for server in servers:
                for path in filter(server.can_try, texts):
                    stack.enter_context(server.briefly(path))
                    await stack.enter_async_context(server.trial(path, texts[path].string))
            return (await find(workspace, list(group), until, most_texts=0, texts=texts, companions=group))[0]

    async def _in_copy(
        self, workspace: Workspace, servers: list[Server], group: Companions, until: float
    ) -> dict[Path, Findings]:
        copy, client = await self._current_copy(workspace, servers)
        twins = {copy.of(path): path for path in group}
        companions = {twin: group[path] for twin, path in twins.items()}
        client = msgspec.structs.replace(client, use=[server.name for server in servers])
        with workspace.elsewhere(client) as other:
            found, _ = await find(other, list(twins), until, most_texts=0, prefix=copy.folder, companions=companions)
            workspace.caveats += other.caveats
        return {twins[twin]: findings for twin, findings in found.items()}

    async def _current_copy(self, workspace: Workspace, servers: list[Server]) -> tuple[ProjectCopy, Client]:
        baseline, root, client = self._baseline, self._baseline.root, workspace.client
        described = {each.name: each for each in workspace.descriptions(root)}
        toolchains = [described[each.name].adapter_type.toolchain(each.root, client.env) for each in servers]
        marks = {mark for toolchain in toolchains for mark in toolchain.marks}
        if self._copy is None or not marks <= self._copy[2]:
            marks |= self._copy[2] if self._copy else set()
            copy = ProjectCopy(heads[1].top if baseline.commit and (heads := client.heads(root)) else root)
            files = [*await workspace.listing(root), *await workspace.listing(root, ignored=True)]
            old = await baseline.contents(workspace, baseline.changed.paths())
            try:
                await trio.to_thread.run_sync(copy.fill, files, old, marks, client.env)
            except OSError as error:
                raise GatewayError(f"cannot make a temporary copy of the project: {error}") from None
            if not await baseline.is_current(workspace):
                raise GatewayError("files were written while the project was being copied")
            self._copy = copy, Client(root=copy.of(root), root_is_fixed=True, env=copy.env, read_only=True), marks
        return self._copy[:2]
