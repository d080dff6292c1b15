"""What we know about a language server before it runs."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec

from gateway.lsp.adapter import Adapter
from gateway.protocol.globs import glob_matches
from gateway.protocol.jsonrpc import Json
from gateway.syntax.language import subclass

DiagnosticsMode = Literal["auto", "pull", "push", "save", "none"]
ChangeName = Literal["created", "changed"]


class Packages(msgspec.Struct, frozen=True, kw_only=True):
    """What `gateway install` fetches for a server, each package with its version as its manager writes that."""

    npm: Sequence[str] = ()
    pypi: Sequence[str] = ()
    conda: Sequence[str] = ()
    """From conda-forge."""
    env: Mapping[str, str] = {}
    """The variables that they need to run. `FOLDER` stands for the folder that holds them."""
    files: Mapping[str, str] = {}
    """Texts that the packages lack, by their paths in that folder."""
    megabytes: int = 0
    """On the disk."""
    licence: str = ""
    """Its name, if it is not open source."""

    def __post_init__(self) -> None:
        if not self.names:
            raise ValueError("give packages under npm, pypi or conda")

    @property
    def names(self) -> list[str]:
        return [*self.npm, *self.pypi, *self.conda]


class LanguageServer(msgspec.Struct, frozen=True, kw_only=True):
    """A language server, as the catalogue, a plugin or the configuration describes it."""

    name: str
    command: Sequence[str]
    """The program is looked for in the project's node_modules and virtual environment, then among the installed
    servers, then on the client's PATH."""
    languages: Mapping[str, str] = {}
    """From an extension with its dot, a whole file name, or `*`, to LSP's language id. The files of each `Language`
    that names this server are added."""
    root: str = ""
    """The folder that it works in, if that is not the project's root; a relative one starts there."""
    root_markers: Sequence[str] = ()
    install: str = ""
    """The command or the address by which to get it, if it has no `packages`."""
    packages: Packages | None = None
    settings: Mapping[str, Any] = {}
    initialization_options: Mapping[str, Any] = {}
    env: Mapping[str, str] = {}
    companion: bool = False
    """Runs beside a file's main server, not in its place."""
    asked_by: Mapping[str, str] = {}
    """How a project asks for it: from a glob for a file's name to a pattern that the file must hold."""
    on_request: bool = False
    """It serves only the projects that ask for it."""
    only_for: Sequence[str] = ()
    """For a companion that does little: the only methods for which it is started."""
    spans_projects: bool = False
    """One process in the root serves all projects with the same toolchain. Otherwise each project has its own."""
    settings_files: Sequence[str] = ()
    """Globs for file names. When such a file changes, the server starts again. Default: the root markers."""
    diagnostics: DiagnosticsMode = "auto"
    """With `auto`, a trial text shows whether and how it reports. `save` pushes, but only for a saved text."""
    ready_log: str = ""
    """A pattern. The server is not ready until it has logged a match."""
    indexing: str | None = ""
    """A pattern for the titles of progress during which answers are partial. Empty: any title. None: no such time."""
    needs_open_files: bool = False
    """It finds a name's uses only in open files, so the files that mention the name are opened first."""
    only_with: str = ""
    """A pattern. The server passes over a file that has no match, so its silence there is no verdict."""
    extends: Sequence[str] = ()
    """The keys or flags with which its settings files take in other files, of any name."""
    capabilities: Mapping[str, Any] = {}
    """Declared to it besides ours."""
    acknowledges: Sequence[str] = ()
    """Requests of its own that it wants answered, though only an editor could act on them."""
    reopen_on: Sequence[ChangeName] = ()
    """The changes on disk that it takes in at once only if the file is opened and closed."""
    compiles_on_save: bool = False
    """Some problems come from a compiler that reads the disk. Its adapter sets that off."""
    sees_unsaved: bool | None = None
    """Whether it judges a file, and the files that use it, by its unsaved text. None: only if that is likely."""
    caches_by_text: bool = False
    """It repeats its old verdict on a file whose own text is the same, whatever else has changed."""
    counts_characters: bool = False
    """Its columns are characters, whatever encoding it has agreed to."""
    omits_declaration: bool = False
    """It leaves the definition out of a name's references, even when asked for it."""
    obeys_gitignore: bool = False
    """Its command-line checker passes over the files that git ignores, even where the project imports them."""
    adapter: type[Adapter] | str = Adapter
    """Its quirks. A string, `module:Class`, is imported when the server is first needed."""

    @property
    def adapter_type(self) -> type[Adapter]:
        return subclass(self.adapter, Adapter)

    @property
    def _is_described(self) -> bool:
        """Whether someone has said how it reports. Otherwise nothing is taken for granted about it."""
        return self.diagnostics != "auto" or self.adapter_type.diagnostics is not Adapter.diagnostics

    @property
    def _settings_files(self) -> Sequence[str]:
        """Where nobody has named them, the files that mark its projects are the likeliest to hold its settings."""
        return self.settings_files or self.root_markers

    def language_of(self, name: str) -> str | None:
        """The language id for a file name; None if the file is not this server's."""
        languages = self.languages
        extension = name[name.rfind(".") :]
        return languages.get(name) or languages.get(extension) or languages.get(extension.lower())

    def reads_settings_from(self, name: str) -> bool:
        return any(glob_matches(pattern, name) for pattern in self._settings_files)

    def is_for(self, method: str) -> bool:
        return not self.only_for or method in self.only_for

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
