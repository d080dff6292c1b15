"""The empty files that a server's command makes by itself, for its edit to fill. typescript-language-server does so.

They are taken away at once and created by the edit instead, so that an edit which is not applied leaves nothing.
"""

import contextlib
import stat
import time
from pathlib import Path
from typing import Any, Final

from gateway.api import Server, Workspace, path_to_uri, uri_to_path

_TICK: Final = 0.01
"""By this many seconds the clock that stamps files can lag."""


async def execute(
    workspace: Workspace, server: Server, command: str, arguments: list[Any]
) -> tuple[Any, dict[str, Any]]:
    """As `Server.execute`, without placeholders."""
    await server.refresh()
    existing = set(await workspace.files(server.root))
    began = time.time() - _TICK  # Tells the age of ignored files, which are not listed.
    result, edit = await server.execute(command, arguments)

    def is_new(path: Path) -> bool:
        return path.is_relative_to(server.root) and server.serves(path) and path not in existing

    creations = []
    for change in edit["documentChanges"]:
        with contextlib.suppress(LookupError, TypeError, OSError):  # The plan says what is wrong with a change.
            path = uri_to_path(change["textDocument"]["uri"])
            if path and is_new(path) and _is_empty_since(path, began):
                path.unlink()
                creations.append({"kind": "create", "uri": path_to_uri(path)})
    return result, {"documentChanges": [*creations, *edit["documentChanges"]]}


def _is_empty_since(path: Path, moment: float) -> bool:
    status = path.lstat()
    return stat.S_ISREG(status.st_mode) and not status.st_size and status.st_mtime >= moment
