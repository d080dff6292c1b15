"""What we know about a language server before it runs."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from gateway.protocol.globs import glob_matches

if TYPE_CHECKING:
    from gateway.lsp.freshness.documents import Document
    from gateway.lsp.process.connection import Connection
    from gateway.runtime.tree import Changes

Json = dict[str, Any]
DiagnosticsMode = Literal["auto", "pull", "push"]


class Toolchain(msgspec.Struct, frozen=True):
    """What a server needs to know about one project's compiler and dependencies."""

    env: Mapping[str, str] = {}
    initialization_options: Mapping[str, Any] = {}
    identity: str = ""
    """Clients whose toolchains differ in this do not share a server."""
    marks: Sequence[Path] = ()
    """Paths outside the watched tree. When one changes, a dependency has, and the server starts again."""


class Recipe(msgspec.Struct, frozen=True):
    """The small functions for a server that data cannot describe. Private to the catalogue."""

    readiness: str = ""
    """In words, for the docs, when `ready` is set."""
    ready: "Callable[[Connection], object] | None" = None
    greeted: "Callable[[Connection], None] | None" = None
    """Called after the handshake, before any document is opened."""
    diagnose: "Callable[[Connection, Document], Awaitable[list[Json]]] | None" = None
    gap: "Callable[[Connection, Path], Awaitable[str | None]] | None" = None
    """After `diagnose`: why the file's diagnostics may not be whole."""
    toolchain: Callable[[Path, Mapping[str, str]], Toolchain] | None = None
    unseen: "Callable[[Connection, Path], Awaitable[Callable[[Path], bool]]] | None" = None
    """Given the file asked about, a test for files that the server overlooks unless they are open."""
    told: "Callable[[Connection, Changes], None] | None" = None
    """Called at a barrier with all changes, for what no notification brings about."""
    includes: Callable[[Path], bool] | None = None
    """Whether source may include a file that is in none of its languages."""
    misses: "Callable[[Connection, Changes], bool] | None" = None
    """Whether one of these changes is such that only a new process takes it in."""
    wanted: Callable[[Path], bool] | None = None
    """For a companion: whether the project at this root has asked for it."""
    capabilities: Mapping[str, Any] = {}
    reopens: Sequence[int] = ()
    """The kinds of change that the server takes in at once only if the file is opened and closed."""
    acknowledges: Sequence[str] = ()
    """Requests of its own that it wants answered, though only an editor could act on them."""
    extends: bool = False
    """Its settings files can take settings from others, of any name."""
    defers_outside: bool = False
    """It takes source outside its root for a library, and puts off reading a change there for a minute."""
    forgets_early_documents: bool = False
    """It does not analyse what was opened before `ready_log`, so that is sent again."""
    includes_from_disk: bool = False
    """A file's dependents see its saved text, whatever the server has been sent."""
    compiles_on_save: bool = False
    """Some problems come from a compiler that reads the disk. `diagnose` sets it off."""


class LanguageServer(msgspec.Struct, frozen=True, kw_only=True):
    """A language server, as the catalogue, a plugin or the configuration describes it."""

    name: str
    command: Sequence[str]
    """The program is looked for in the project's node_modules and virtual environment, then on the client's PATH."""
    languages: Mapping[str, str]
    """From an extension with its dot, a whole file name, or `*`, to LSP's language id."""
    root: str = ""
    """The folder that it works in, if that is not the project's root; a relative one starts there."""
    root_markers: Sequence[str] = ()
    install: str = ""
    """How to get it, for the message when it is missing."""
    settings: Mapping[str, Any] = {}
    initialization_options: Mapping[str, Any] = {}
    env: Mapping[str, str] = {}
    companion: bool = False
    """Runs beside a file's main server, not in its place."""
    settings_files: Sequence[str] = ()
    """Globs for file names. When such a file changes, the server starts again."""
    diagnostics: DiagnosticsMode = "auto"
    """`auto` pulls if the server can, waits for its push if it pushes, and merges the two."""
    ready_log: str = ""
    """A pattern. The server is not ready until it has logged a match."""
    indexing: str | None = ""
    """A pattern for the titles of progress during which answers are partial. Empty: any title. None: no such time."""
    needs_open_files: bool = False
    """It finds a name's uses only in open files, so the files that mention the name are opened first."""
    only_with: str = ""
    """A pattern. The server passes over a file that has no match, so its silence there is no verdict."""
    recipe: Recipe = Recipe()

    def language_of(self, name: str) -> str | None:
        """The language id for a file name; None if the file is not this server's."""
        languages = self.languages
        extension = name[name.rfind(".") :]
        return languages.get(name) or languages.get(extension) or languages.get(extension.lower())

    def reads_settings_from(self, name: str) -> bool:
        return any(glob_matches(pattern, name) for pattern in self.settings_files)

    def takes(self, name: str) -> bool:
        """Whether it can be asked about a file: one of its languages, or any if it claims `*`."""
        return "*" in self.languages or self.language_of(name) is not None


def merged(below: Mapping[str, Any], above: Mapping[str, Any]) -> Json:
    """Two trees of settings as one. Where both have a leaf, `above` wins."""
    result = dict(below)
    for key, value in above.items():
        under = result.get(key)
        result[key] = merged(under, value) if isinstance(under, Mapping) and isinstance(value, Mapping) else value
    return result
