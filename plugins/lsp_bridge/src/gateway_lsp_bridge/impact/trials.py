"""Which servers must be shown a text that is not on the disk, so that some files are judged by it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from gateway.api import Server, Workspace
from gateway_lsp_bridge.served import by_server, served_among, stand_in


async def servers_to_show(
    workspace: Workspace, changed: Iterable[Path], judged: Sequence[Path]
) -> dict[Path, list[Server]]:
    """The servers to show each changed file: its own, and those of other projects and languages that can use it."""
    groups = by_server(workspace, judged, stand_ins=True)[0]
    judges = [
        (await workspace.server(stand_in(workspace, group[0])), set(map(workspace.language, group))) for group in groups
    ]
    shown = {}
    for path in served_among(workspace, changed):
        users = workspace.languages(workspace.root_of(path)).users(workspace.language(path))
        others = (server for server, languages in judges if not languages.isdisjoint(users))
        shown[path] = list(dict.fromkeys([*await workspace.servers(path, ""), *others]))
    return shown
