"""svelte-language-server. It uses only names that `gateway.api` has too, as a plugin's adapter would."""

from collections.abc import Mapping
from pathlib import Path
from typing import Final

from gateway.lsp.adapter import Adapter
from gateway.protocol.uris import path_to_uri
from gateway.runtime.tree import Change

_SCRIPTS: Final = (".ts", ".mts", ".cts", ".tsx", ".js", ".mjs", ".cjs", ".jsx", ".json")


class Svelte(Adapter):
    def changed(self, changes: Mapping[Path, Change]) -> None:
        """Make the server read changed scripts again. It keeps its own copy of each that a component imports.

        Watched files do not suffice: the server asks to hear of them only some time after it starts, and never of
        `.tsx`.
        """
        for path, change in changes.items():
            if change is not Change.DELETED and path.name.endswith(_SCRIPTS):
                self.link.notify("$/onDidChangeTsOrJsFile", {"uri": path_to_uri(path)})
                self.link.outdate()

    def can_replace(self, path: Path) -> bool:
        return path.name.endswith(_SCRIPTS)

    def replace(self, path: Path, text: str | None) -> None:
        changes = {} if text is None else {"changes": [{"text": text}]}
        self.link.notify("$/onDidChangeTsOrJsFile", {"uri": path_to_uri(path)} | changes)
