"""Telling a running server what has changed on disk. It never waits, so no request can come between its messages."""

from collections.abc import Iterable
from pathlib import Path
from typing import Final

from gateway.lsp.calls.roots import is_dependency
from gateway.lsp.freshness.buffers import Buffers
from gateway.lsp.process.capabilities import WATCHED_FILES
from gateway.lsp.process.connection import Connection
from gateway.protocol.uris import path_to_uri
from gateway.runtime.files import inside
from gateway.runtime.tree import Change, Changes, Tree

# Past this, starting again is quicker than opening and closing each file.
_MAX_REOPENED: Final = 200
_FILE_OPERATIONS: Final = {Change.DELETED: "workspace/didDeleteFiles", Change.CREATED: "workspace/didCreateFiles"}


def accumulate(pending: Changes, changes: Changes) -> None:
    """Fold new changes into those that a server has not yet been told."""
    for path, change in changes.items():
        before = pending.get(path)
        # A file that came and went stays a deletion: the server may have seen it by itself.
        pending[path] = Change.CREATED if before is Change.CREATED and change is Change.CHANGED else change


def needs_restart(connection: Connection, changes: Changes, tree: Tree) -> bool:
    """Whether only a new process takes in these changes. Servers read new settings late or never, with no sign."""
    launch, server = connection.launch, connection.server
    if not changes:
        return launch.dependencies_changed()
    if launch.root in changes:  # Deleted or made anew, and the process still works in the old one.
        return True
    if any(
        is_dependency(path, launch.root) and (server.language_of(path.name) or server.reads_settings_from(path.name))
        for path in changes
        if not tree.watches(path)
    ):
        return True
    settings = (path for path in changes if server.reads_settings_from(path.name))
    # In an ignored folder, such a file is a build's output.
    if launch.dependencies_changed() or any(
        not (tree.ignores(it) and tree.ignores(it.parent / "_")) for it in settings
    ):
        return True
    if launch.extended_changed(changes) or connection.adapter.needs_restart(changes):
        return True
    deleted = (path for path, change in changes.items() if change is Change.DELETED and _is_unheard(connection, path))
    if not all(connection.capabilities.wants(_FILE_OPERATIONS[Change.DELETED], path) for path in deleted):
        return True
    return sum(_reopens(connection, path, change) for path, change in changes.items()) > _MAX_REOPENED


def _is_unheard(connection: Connection, path: Path) -> bool:
    """Whether an undescribed server has not asked to watch one of its files, and so may never read it again."""
    if connection.is_described or connection.server.language_of(path.name) is None:
        return False
    return not connection.capabilities.watches(path, connection.root)


def _reopens(connection: Connection, path: Path, change: Change) -> bool:
    if change.name.lower() in (server := connection.server).reopen_on:
        return server.language_of(path.name) is not None
    return change is not Change.DELETED and _is_unheard(connection, path)


def _tell_of_files(connection: Connection, changes: Changes) -> None:
    """Send `didCreateFiles` and `didDeleteFiles`, as an editor does, for the files that the server does not watch."""
    for change, method in _FILE_OPERATIONS.items():
        paths = (path for path in changes if changes[path] is change and connection.capabilities.wants(method, path))
        if told := [
            {"uri": path_to_uri(it)} for it in paths if not connection.capabilities.watches(it, connection.root)
        ]:
            connection.peer.notify(method, {"files": told})


def tell(connection: Connection, changes: Changes, buffers: Buffers) -> None:
    """Send the server the changes on disk, and the texts that editors have not saved."""
    documents, unsaved = connection.documents, buffers.unsaved_paths()
    if changes:
        _tell_changes(connection, changes)
    else:
        documents.refresh_all(unsaved)
    for path in unsaved:
        if not documents.get(path) and connection.server.language_of(path.name) and inside(path, connection.root):
            documents.open(path)


def _tell_changes(connection: Connection, changes: Changes) -> None:
    documents, server = connection.documents, connection.server
    relevant = {
        path: change
        for path, change in changes.items()
        if server.takes(path.name) or connection.capabilities.watches(path, connection.root)
    }
    if relevant:
        documents.epoch += 1
        connection.disk_epoch += 1
        connection.file_list_epoch += any(change is not Change.CHANGED for change in relevant.values())
        connection.lost_files |= any(
            change is Change.DELETED and server.language_of(path.name) for path, change in relevant.items()
        )
    # Servers ignore the event for a file that is open, so a deleted one is closed first.
    for path in documents:
        documents.refresh(path, touched=path in changes)
    reopened = [path for path, change in relevant.items() if _reopens(connection, path, change)]
    # Before the event, which it has not asked for: Kotlin's server hides a file that it first meets in one.
    _open_and_close(connection, (path for path in reopened if _is_unheard(connection, path)))
    if relevant:
        # One that has named the files that it wants may take an event of any other for a change of its settings.
        wants_all = connection.is_described or not connection.capabilities.has_watchers
        told = (path for path in relevant if wants_all or connection.capabilities.watches(path, connection.root))
        if events := [{"uri": path_to_uri(path), "type": relevant[path]} for path in told]:
            connection.peer.notify(WATCHED_FILES, {"changes": events})
        _tell_of_files(connection, relevant)
        connection.activity.expect("change")
    if not connection.is_described:
        documents.changed.update(path for path in relevant if server.language_of(path.name))
    _open_and_close(connection, (path for path in reopened if not _is_unheard(connection, path)))
    connection.adapter.changed(changes)


def _open_and_close(connection: Connection, paths: Iterable[Path]) -> None:
    """Make a server read the files that are not open."""
    for path in paths:
        if not connection.documents.get(path):
            connection.documents.open_if_readable(path)
            connection.documents.close(path)
