"""The empty files that a server's command makes by itself, for its edit to fill. Some servers do so.

They are taken away at once and created by the edit instead, so that an edit which is not applied leaves nothing.
A file is the command's only if it appeared while the command ran, is empty, and its edit or its arguments name it.
"""

import contextlib
import os
import stat
import time
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any, Final

import trio

from gateway.api import GatewayError, Server, Workspace, path_to_uri, uri_to_path
from gateway_lsp_bridge import answers

Json = dict[str, Any]

_TICK: Final = 0.01
"""By this many seconds the clock that stamps files can lag."""
_GRACE_SECONDS: Final = 2
"""How long a command that is cancelled may still take to send the edit that names its files."""


async def execute(workspace: Workspace, server: Server, command: str, arguments: list[Any]) -> tuple[Any, Json]:
    """As `Server.execute`, without placeholders, however the command ends."""
    await server.refresh()
    existing = set(await workspace.files(server.root))
    named = [path for path in _paths_in(arguments) if not os.path.lexists(path)]
    began = time.time() - _TICK  # Tells the age of ignored files, which are not listed.
    outcome: list[tuple[Any, Json] | GatewayError] = []

    def is_placeholder(path: Path) -> bool:
        is_new = path.is_relative_to(server.root) and server.serves(path) and path not in existing
        return is_new and _is_empty_since(path, began)

    async def run() -> None:
        try:
            result, edit = await server.execute(command, arguments)
            taken = _remove(filter(is_placeholder, _edited(edit)))
            creations = [{"kind": "create", "uri": path_to_uri(path)} for path in taken]
            outcome.append((result, {"documentChanges": [*creations, *edit["documentChanges"]]}))
        except GatewayError as error:
            outcome.append(error)
        finally:
            if not outcome or isinstance(outcome[0], GatewayError):
                _remove(filter(is_placeholder, named))

    await _with_grace(run)
    if not isinstance(error := outcome[0], GatewayError):
        return error
    if left := [workspace.name(path) for path in await workspace.files(server.root) if is_placeholder(path)]:
        raise GatewayError(
            f"{error}\nThese empty files appeared meanwhile, and stay since nothing shows that {command} made them: "
            + answers.some(left)
        )
    raise error


async def _with_grace(run: Callable[[], Awaitable[None]]) -> None:
    """Run a function that a cancellation reaches only after `_GRACE_SECONDS`."""
    scope, ended = trio.CancelScope(shield=True), trio.Event()

    async def shielded() -> None:
        with scope:
            await run()
        ended.set()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(shielded)
        try:
            await ended.wait()
        finally:
            scope.relative_deadline = _GRACE_SECONDS


def _edited(edit: Json) -> Iterator[Path]:
    for change in edit["documentChanges"]:
        with contextlib.suppress(LookupError, TypeError):  # The plan says what is wrong with a change.
            if path := uri_to_path(change["textDocument"]["uri"]):
                yield path


def _paths_in(value: object) -> Iterator[Path]:
    """The absolute paths and the URIs of files in a JSON value."""
    if isinstance(value, str):
        if path := Path(value) if value.startswith("/") else value.startswith("file:") and uri_to_path(value):
            yield Path(os.path.normpath(path))
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _paths_in(item)


def _is_empty_since(path: Path, moment: float) -> bool:
    with contextlib.suppress(OSError, ValueError):
        status = path.lstat()
        return stat.S_ISREG(status.st_mode) and not status.st_size and status.st_mtime >= moment
    return False


def _remove(paths: Iterator[Path]) -> list[Path]:
    """Delete some files. Returns those that could be deleted."""
    removed = []
    for path in paths:
        with contextlib.suppress(OSError):
            path.unlink()
            removed.append(path)
    return removed
