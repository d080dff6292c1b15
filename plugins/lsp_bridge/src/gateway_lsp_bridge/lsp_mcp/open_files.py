"""The files that a client keeps open, and telling its subscriptions of them."""

import weakref
from collections.abc import Callable
from pathlib import Path

from gateway.api import Client, Host, Workspace

on_open_or_close: weakref.WeakKeyDictionary[Client, set[Callable[[], None]]] = weakref.WeakKeyDictionary()
"""The callbacks of the subscriptions to all of a client's open documents."""


async def keep(host: Host, workspace: Workspace, path: Path, language_id: str) -> None:
    workspace.text(path)
    is_new = path not in workspace.opened
    await workspace.keep_open(path, language_id)
    if is_new:
        announce(host, workspace.client)


def announce(host: Host, client: Client) -> None:
    host.announce("resources")
    for wake in on_open_or_close.get(client, ()):
        wake()
