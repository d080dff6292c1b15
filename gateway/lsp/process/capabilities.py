"""What we tell a server that we can do, and what it has told us, statically or by registration."""

import contextlib
import copy
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Final

from gateway.lsp.editor.fitting import dig
from gateway.protocol.globs import glob_matches
from gateway.protocol.jsonrpc import Json
from gateway.protocol.uris import uri_to_path
from gateway.runtime.files import inside

WATCHED_FILES: Final = "workspace/didChangeWatchedFiles"
PULL: Final = "textDocument/diagnostic"
FORMAT: Final = "textDocument/formatting"
ASK_AGAIN: Final = (-32800, -32801, -32802)
"""The errors for a request that the server cancelled, or that a change overtook."""

_KINDS: Final = {"valueSet": list(range(1, 27))}
_MARKUP: Final = ["markdown", "plaintext"]
_ACTION_KINDS: Final = ["", "quickfix", "refactor", "refactor.extract", "refactor.inline", "refactor.rewrite", "source"]

HANDLED_BY_US: Final[Json] = {
    "general": {"positionEncodings": ["utf-16"]},
    "window": {"workDoneProgress": True},
    "workspace": {
        "configuration": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
    },
    "textDocument": {
        "synchronization": {"didSave": True},
        "publishDiagnostics": {"versionSupport": True},
        "diagnostic": {"dynamicRegistration": True},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
    },
}
"""The capabilities that the gateway itself provides, whichever editor is attached."""

FOR_AGENTS: Final[Json] = {
    "workspace": {
        "applyEdit": True,
        "workspaceFolders": True,
        "workspaceEdit": {"documentChanges": True, "resourceOperations": ["create", "rename", "delete"]},
        "symbol": {"symbolKind": _KINDS},
        "executeCommand": {},
        "fileOperations": {"willRename": True, "didCreate": True, "didDelete": True},
        "diagnostics": {"refreshSupport": True},
    },
    "textDocument": {
        "hover": {"contentFormat": _MARKUP},
        "completion": {"completionItem": {"documentationFormat": _MARKUP}},
        "documentSymbol": {"symbolKind": _KINDS},
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": [*_ACTION_KINDS, "source.organizeImports"]}},
            "dataSupport": True,
            "resolveSupport": {"properties": ["edit"]},
        },
        "publishDiagnostics": {"tagSupport": {"valueSet": [1, 2]}, "dataSupport": True},
        **{name: {} for name in ("definition", "typeDefinition", "declaration", "implementation", "references")},
        **{name: {} for name in ("rename", "formatting", "callHierarchy", "typeHierarchy")},
    },
}
"""What agents need. An editor that takes less gets its answers translated, in `editor/forms` and `edit_forms`."""

_READ_BY_AGENTS: Final = ("label", "labelDetails", "detail", "filterText", "sortText")

# Methods whose capability is not their last word and "Provider".
_PROVIDERS: Final = {
    "textDocument/formatting": ("documentFormattingProvider",),
    "textDocument/rangeFormatting": ("documentRangeFormattingProvider",),
    "textDocument/prepareCallHierarchy": ("callHierarchyProvider",),
    "textDocument/prepareTypeHierarchy": ("typeHierarchyProvider",),
    "textDocument/prepareRename": ("renameProvider", "prepareProvider"),
    "textDocument/didSave": ("textDocumentSync", "save"),
    "codeAction/resolve": ("codeActionProvider", "resolveProvider"),
    "workspace/symbol": ("workspaceSymbolProvider",),
    "workspace/willRenameFiles": ("workspace", "fileOperations", "willRename"),
    "workspace/didCreateFiles": ("workspace", "fileOperations", "didCreate"),
    "workspace/didDeleteFiles": ("workspace", "fileOperations", "didDelete"),
}


def beside_agents(editor: Json) -> Json:
    """An editor's capabilities and the agents' together.

    Left out is what would let a server hold something back from agents. The editor then gets that too at once.
    """
    both = _widened(copy.deepcopy(editor), FOR_AGENTS)
    for area, features in FOR_AGENTS.items():
        for name in features:
            if isinstance(feature := both[area][name], dict):
                feature.pop("dynamicRegistration", None)
    both["workspace"]["symbol"].pop("resolveSupport", None)
    item = both["textDocument"]["completion"]["completionItem"]
    if isinstance(late := dig(item, "resolveSupport", "properties"), list):
        item["resolveSupport"]["properties"] = [name for name in late if name not in _READ_BY_AGENTS]
    for name in ("publishDiagnostics", "diagnostic"):  # A problem's whole text stays in its message, as a string.
        if isinstance(feature := both["textDocument"].get(name), dict):
            feature.pop("relatedInformation", None)
            feature.pop("markupMessageSupport", None)
    # Agents are not shown a completion's documentation, and translating it would slow the editor's every keystroke.
    if isinstance(theirs := dig(editor, "textDocument", "completion", "completionItem"), dict):
        item["documentationFormat"] = theirs.get("documentationFormat") or ["plaintext"]
    both.pop("offsetEncoding", None)  # An older way to ask for another encoding than UTF-16.
    return dict(both)


def _widened(theirs: Any, ours: Any) -> Any:
    """All that either declares. Where the order of a list is a preference, ours come first."""
    if isinstance(ours, dict):
        theirs = theirs if isinstance(theirs, dict) else {}
        return theirs | {key: _widened(theirs.get(key), value) for key, value in ours.items()}
    if isinstance(ours, list) and isinstance(theirs, list):
        return [*ours, *(each for each in theirs if each not in ours)]
    return ours


class Capabilities:
    def __init__(self, static: Json) -> None:
        self.static = static
        self.registrations: dict[str, Json] = {}
        self._superseded: list[Json] = []
        """Registrations whose id was used again. A server may add watchers under an old id, and mean both."""
        self.revision = 0

    def register(self, registrations: Iterable[Json]) -> None:
        self.revision += 1
        for registration in registrations:
            if (old := self.registrations.get(registration["id"])) and old not in (registration, *self._superseded):
                self._superseded.append(old)
            self.registrations[registration["id"]] = registration

    def unregister(self, registrations: Iterable[Json]) -> None:
        for registration in registrations:
            self.registrations.pop(registration["id"], None)
            self._superseded = [each for each in self._superseded if each["id"] != registration["id"]]

    def options(self, method: str) -> Mapping[str, Any] | None:
        """What the server said about a method; None if it has not declared it."""
        value: Any = self.static
        if method == "textDocument/didSave" and value.get("textDocumentSync") in (1, 2):
            return {}  # Editors take the old form, a bare number, to include saves; fortls reports only then.
        for key in _PROVIDERS.get(method) or (method.rpartition("/")[2] + "Provider",):
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None and value is not False:
            return value if isinstance(value, dict) else {}
        return next(iter(self._registered(method)), None)

    @property
    def sync_kind(self) -> int:
        """0: the server wants no changes; 1: whole texts; 2: ranges will do."""
        sync = self.static.get("textDocumentSync")
        kind = sync.get("change") if isinstance(sync, dict) else sync
        return kind or next((options.get("syncKind", 1) for options in self._registered("textDocument/didChange")), 0)

    @property
    def has_watchers(self) -> bool:
        return any(True for _ in self._watchers())

    def watches(self, path: Path, root: Path) -> bool:
        for base, pattern in self._watchers():
            relative = str(path)[len(str(base or root)) + 1 :] if inside(path, base or root) else None
            if (not base and glob_matches(pattern, str(path))) or (relative and glob_matches(pattern, relative)):
                return True
        return False

    def wants(self, operation: str, path: Path) -> bool:
        """Whether it has asked to hear of an operation, such as `workspace/didCreateFiles`, on this file."""
        patterns = (dig(each, "pattern") for each in (self.options(operation) or {}).get("filters") or ())
        globs = (dig(each, "glob") for each in patterns if dig(each, "matches") != "folder")
        return any(isinstance(glob, str) and glob_matches(glob.lower(), str(path).lower()) for glob in globs)

    def watched_folders(self) -> list[Path]:
        """The folders that the server's watch patterns name, the outermost first."""
        fixed = [base or Path(re.split(r"[*?{\[]", pattern)[0] + "_").parent for base, pattern in self._watchers()]
        return sorted({folder for folder in fixed if folder.is_absolute()})

    def _watchers(self) -> Iterator[tuple[Path | None, str]]:
        for options in self._registered(WATCHED_FILES):
            for watcher in options.get("watchers") or ():
                with contextlib.suppress(LookupError, TypeError, AttributeError):  # A malformed one watches nothing.
                    if isinstance(pattern := watcher["globPattern"], str):
                        yield None, pattern
                    else:
                        base = pattern["baseUri"]
                        yield uri_to_path(base if isinstance(base, str) else base["uri"]), str(pattern["pattern"])

    def _registered(self, method: str) -> list[Json]:
        every = (*self.registrations.values(), *self._superseded)
        return [each.get("registerOptions") or {} for each in every if each["method"] == method]
