"""Which servers serve a file."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import msgspec

from gateway.lsp.description import LanguageServer
from gateway.lsp.process.launch import find_program, missing
from gateway.protocol.errors import GatewayError, UsageError


class Choices(msgspec.Struct, dict=True):
    """The servers known for one project, in order of preference."""

    servers: Mapping[str, LanguageServer]
    use: Sequence[str] = ()
    own: Collection[str] = ()
    """Those that the user has described, which come before the catalogue's."""

    @cached_property
    def file_names(self) -> set[str]:
        """The whole names and the extensions that some server claims."""
        return {key for server in self.servers.values() for key in server.languages}

    @cached_property
    def root_markers(self) -> set[str]:
        return {marker for server in self.servers.values() for marker in server.root_markers}

    def knows(self, file_name: str) -> bool:
        keys = self.file_names
        return file_name in keys or file_name[file_name.rfind(".") :].lower() in keys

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
    mains = [server for server in able if not server.companion]
    active = (
        [server for server in mains if server.name in choices.own]
        or [server for server in mains if server.name in in_editor][:1]
        or next(([server] for server in mains if find_program(server, root, env)), [])
    )
    active += [s for s in companions if s.name in in_editor or s.recipe.wanted is None or s.recipe.wanted(root)]
    if not active:
        kind = f"{Path(file_name).suffix} files" if Path(file_name).suffix else file_name
        advice = f"{missing(mains[0])}, or add another" if mains else "add one"
        raise NoServer(f"no language server for {kind}: {advice} under [servers] in the configuration", bool(mains))
    return Selection(root, active, [server for server in companions if server not in active])


class NoServer(GatewayError):
    """No server is there for a file. `is_source` says that the catalogue knows one, which is not installed."""

    def __init__(self, message: str, is_source: bool) -> None:
        super().__init__(message)
        self.is_source = is_source
