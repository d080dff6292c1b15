"""Which servers serve a file."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import msgspec

from gateway.lsp.description import LanguageServer
from gateway.lsp.process.launch import find_program, missing
from gateway.protocol.errors import GatewayError, UsageError
from gateway.runtime import files
from gateway.syntax.language import Language
from gateway.syntax.languages import Languages


class Choices(msgspec.Struct, dict=True):
    """The servers and languages that are known for one project."""

    servers: Mapping[str, LanguageServer]
    use: Sequence[str] = ()
    own: Collection[str] = ()
    """Those that the user has described, which come before the catalogue's."""
    described: Mapping[str, Language] = {}

    @cached_property
    def languages(self) -> Languages:
        """Those that are described; and for the files that only a server claims, the language that it gives them."""
        claimed = {key for language in self.described.values() for key in language.files}
        given = {
            key: name for server in reversed(list(self.servers.values())) for key, name in server.languages.items()
        }
        languages = dict(self.described)
        for key, name in given.items():
            if key not in claimed:
                language = languages.get(name) or Language(name=name)
                if key == "*":  # Any file is code to such a server, but not in the syntax of this language.
                    language = Language(name=key)
                languages[language.name] = msgspec.structs.replace(language, files=[*language.files, key])
        return Languages(languages.values(), files.first_line)

    @cached_property
    def settings_pattern(self) -> str:
        """A glob for the names of all servers' settings files."""
        return "{" + ",".join({glob: None for server in self.servers.values() for glob in server.settings_files}) + "}"

    @cached_property
    def root_markers(self) -> set[str]:
        return {marker for server in self.servers.values() for marker in server.root_markers}

    def knows(self, file_name: str) -> bool:
        return self.languages.claiming(file_name) is not None

    def named(self, name: str) -> LanguageServer:
        if name not in self.servers:
            near = difflib.get_close_matches(name, self.servers, 1)
            hint = f"did you mean {near[0]}?" if near else f"add it as [servers.{name}] in the configuration"
            raise UsageError(f"unknown language server {name}; {hint}")
        return self.servers[name]


class Selection(msgspec.Struct, frozen=True):
    root: Path
    active: list[LanguageServer]
    """The main one first."""
    spare: list[LanguageServer]
    """Installed companions that nobody asked for. They serve only what no active server can, such as formatting."""


def select(
    choices: Choices, file_name: str, root: Path, env: Mapping[str, str], use: Sequence[str], in_editor: Collection[str]
) -> Selection:
    """Those named in `use`; else the user's own; else the one that an editor runs; else the first that is installed."""
    able = [server for server in choices.servers.values() if server.takes(file_name)]
    companions = [server for server in able if server.companion and find_program(server, root, env)]
    if named := [server for name in use or choices.use if (server := choices.named(name)) in able]:
        named.sort(key=lambda each: each.companion)
        return Selection(root, named, [server for server in companions if server not in named])
    language = choices.languages.of(file_name)
    rank = {name: index for index, name in enumerate(language.servers)}
    mains = sorted((each for each in able if not each.companion), key=lambda each: rank.get(each.name, len(rank)))
    active = (
        [server for server in able if server.name in choices.own and not server.companion]
        or [server for server in mains if server.name in in_editor][:1]
        or next(([server] for server in mains if find_program(server, root, env)), [])
    )
    active += [s for s in companions if s.name in in_editor or s.adapter_type.wanted(root)]
    if not active:
        kind = f"{Path(file_name).suffix} files" if Path(file_name).suffix else file_name
        advice = f"{missing(mains[0])}, or add another" if mains else "add one"
        is_source = bool(mains) or language.kind == "code"
        raise NoServer(f"no language server for {kind}: {advice} under [servers] in the configuration", is_source)
    return Selection(root, active, [server for server in companions if server not in active])


class NoServer(GatewayError):
    """No server is there for a file. `is_source` says that it is code, or that a known server is not installed."""

    def __init__(self, message: str, is_source: bool) -> None:
        super().__init__(message)
        self.is_source = is_source
