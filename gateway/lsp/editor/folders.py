"""The workspace folders that one editor adds. A folder stays as long as any editor has it. The root always stays."""

from collections.abc import Iterable
from typing import Final

from gateway.lsp.editor.translation import Translation
from gateway.lsp.process.connection import Connection
from gateway.lsp.process.instance import Instance
from gateway.protocol.jsonrpc import Json

CHANGE_FOLDERS: Final = "workspace/didChangeWorkspaceFolders"


class Folders:
    def __init__(self, instance: Instance, names: Translation) -> None:
        self._instance, self._names = instance, names

    def change(self, added: Iterable[Json], removed: Iterable[Json]) -> None:
        names = self._names
        added, removed = (
            [folder for folder in each if names.path(folder["uri"]) != self._instance.root] for each in (added, removed)
        )
        for folder in removed:
            names.folders.pop(folder["uri"], None)
        names.folders |= {folder["uri"]: folder for folder in added}
        shared = {uri for other in names.others() for uri in other.folders}
        added, removed = ([folder for folder in each if folder["uri"] not in shared] for each in (added, removed))
        _tell(self._instance.connection, added, removed)

    def replay(self, connection: Connection) -> None:
        _tell(connection, list(self._names.folders.values()), [])

    def remove_all(self) -> None:
        self.change([], self._names.folders.values())


def _tell(connection: Connection | None, added: list[Json], removed: list[Json]) -> None:
    if connection and (added or removed):
        connection.peer.notify(CHANGE_FOLDERS, {"event": {"added": added, "removed": removed}})
