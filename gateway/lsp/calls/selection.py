"""Which servers serve a file."""

import contextlib
import difflib
import functools
import itertools
import os
import re
from collections.abc import Collection, Container, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import msgspec

from gateway.lsp.calls.layout import Layout, Site
from gateway.lsp.description import LanguageServer
from gateway.lsp.process.capabilities import FORMAT
from gateway.lsp.process.launch import Seat
from gateway.protocol.errors import GatewayError, UsageError
from gateway.protocol.globs import glob_matches
from gateway.runtime import files
from gateway.runtime.clients import Client
from gateway.syntax.language import Language
from gateway.syntax.languages import Languages


class Choices(msgspec.Struct, dict=True):
    """The servers and languages that are known for one project."""

    servers: Mapping[str, LanguageServer]
    use: Sequence[str] = ()
    own: Collection[str] = ()
    """The servers that the user has described, which come before the catalogue's."""
    described: Mapping[str, Language] = {}

    @cached_property
    def languages(self) -> Languages:
        """The described languages; and for the files that only a server claims, the language that it gives them."""
        claimed = {key for language in self.described.values() for key in language.files}
        given = {
            key: name for server in reversed(list(self.servers.values())) for key, name in server.languages.items()
        }
        languages = dict(self.described)
        for key, name in given.items():
            if key not in claimed:
                language = languages.get(name) or Language(name=name)
                # A server that claims `*` takes any file, but that file need not have this language's syntax.
                if key == "*":
                    language = Language(name=key)
                languages[language.name] = msgspec.structs.replace(language, files=[*language.files, key])
        return Languages(languages.values(), files.first_line)

    @cached_property
    def settings_pattern(self) -> str:
        """A glob for the names of all servers' settings files."""
        return "{" + ",".join({glob: None for each in self.servers.values() for glob in each._settings_files}) + "}"

    @cached_property
    def root_markers(self) -> set[str]:
        return {marker for server in self.servers.values() for marker in server.root_markers}

    @cached_property
    def layout(self) -> Layout:
        globs = {glob for server in self.servers.values() for glob in (*server.asked_by, *server.settings_files)}
        return Layout("{" + ",".join(globs | self.root_markers) + "}")

    def knows(self, file_name: str) -> bool:
        return self.languages.claiming(file_name) is not None

    def named(self, name: str) -> LanguageServer:
        if name not in self.servers:
            near = difflib.get_close_matches(name, self.servers, 1)
            hint = f"did you mean {near[0]}?" if near else f"add it as [servers.{name}] in gateway.toml"
            raise UsageError(f"unknown language server {name}; {hint}")
        return self.servers[name]


class Selection(msgspec.Struct, frozen=True):
    """The servers for the files of one kind at one site."""

    active: list[Seat] = []
    """The servers that run for these files, the main one first."""
    stand_ins: list[Seat] = []
    """The servers that take the main one's place, in order, if it cannot start."""
    formatters: list[Seat] = []
    """The formatters that the project asks for, installed or not. They are preferred to the main server."""
    spare: list[Seat] = []
    """Installed companions that nobody asked for. They serve only what no active server can, such as formatting."""
    lacking: list[tuple[Seat, str]] = []
    """The servers that the project asks for but that are not installed, each with what to do."""
    refusal: str = ""
    """The reason why no server is active, if none is."""
    is_source: bool = True
    installed: int | None = None
    """The stamp of the installed servers' folder. When it changes, a lacking server may have been installed."""


def select(
    choices: Choices, file_name: str, root: Path, site: Site, client: Client, in_editor: Container[tuple[str, Path]]
) -> Selection:
    """Choose a file's servers: those named in `use`; or else the user's own; or else the best of the installed ones."""
    language, env = choices.languages.of(file_name), client.env
    # The language of a file's whole name goes before that of its extension, and so do its servers.
    overruled = set(choices.languages.of(f"_{Path(file_name).suffix}").servers) - set(language.servers)
    able = [server for server in choices.servers.values() if server.takes(file_name) and server.name not in overruled]
    asking = {server.name: _asking(server, site) for server in able}
    seats = {server.name: seat_of(server, root, site, env, asking[server.name]) for server in able}
    lack = functools.cache(lambda seat: _lack(seat, env))

    def is_wanted(seat: Seat) -> bool:
        return (
            not seat.server.on_request or bool(asking[seat.server.name]) or (seat.server.name, seat.root) in in_editor
        )

    def rank(seat: Seat) -> tuple[int, bool, bool, int]:
        """The key that sorts servers by preference.

        First comes one that serves only on request, the nearest request first; then an editor's; then one that the
        project asks for; then the rest.
        """
        name, asker = seat.server.name, asking[seat.server.name]
        nearness = len(asker.parts) if asker and seat.server.on_request else 0
        usual = language.servers.index(name) if name in language.servers else len(language.servers)
        return -nearness, (name, seat.root) not in in_editor, asker is None, usual

    companions = [seat for seat in seats.values() if seat.server.companion]
    mains = sorted((seat for seat in seats.values() if not seat.server.companion), key=rank)
    mains = list(filter(is_wanted, mains)) or mains
    asked = [seat for seat in companions if asking[seat.server.name]]
    formatters = sorted((seat for seat in asked if seat.server.is_for(FORMAT)), key=_does_more)
    if named := [seats[name] for name in client.use or choices.use if choices.named(name) in able]:
        active, stand_ins, lacking = sorted(named, key=lambda seat: seat.server.companion), [], []
    else:
        own = [seat for seat in seats.values() if seat.server.name in choices.own and seat in mains]
        installed = [] if own else [seat for seat in mains if not lack(seat)]
        beside = [seat for seat in companions if is_wanted(seat) and _does_more(seat)]
        active, stand_ins = own or installed[:1], installed[1:]
        passed_over = [] if own else itertools.takewhile(lack, mains)
        lacking = [(it, lack(it)) for it in (*passed_over, *beside) if asking[it.server.name] and lack(it)]
        # A linter alone would call code clean that nothing has compiled.
        active += [seat for seat in beside if not lack(seat)] if active or not mains else []
    spare = [seat for seat in companions if seat not in active and not seat.server.only_for and not lack(seat)]
    if active:
        return Selection(active, stand_ins, formatters, spare, lacking)
    kind = f"{Path(file_name).suffix} files" if Path(file_name).suffix else file_name
    advice = f"{lack(mains[0])}, or add another" if mains else "add one"
    refusal = f"no language server for {kind}: {advice} under [servers] in gateway.toml"
    if language.kind == "fragment" and not mains:
        refusal = f"{kind} are read only as part of other files: ask about one of those, or about the name there"
    return Selection(
        formatters=formatters,
        lacking=[(seat, lack(seat)) for seat in mains[:1]],
        refusal=refusal,
        is_source=bool(mains) or language.kind == "code",
    )


def seat_of(server: LanguageServer, root: Path, site: Site, env: Mapping[str, str], asking: Path | None = None) -> Seat:
    """The place in which a server runs for a site.

    That is never above the root, even if the project begins further up.
    """
    if server.root:
        fixed = (root / os.path.expanduser(server.root)).resolve()
        return Seat(server, fixed, [fixed])
    own = site.folders[: site.folders.index(root) + 1]
    project = server.adapter_type.project(own, env) or (asking if asking in own else None) or root
    return Seat(server, root if server.spans_projects else project, site.folders[site.folders.index(project) :])


def _does_more(seat: Seat) -> bool:
    """Whether a server does more than format."""
    return set(seat.server.only_for) != {FORMAT}


def _asking(server: LanguageServer, site: Site) -> Path | None:
    """The nearest folder with a file that asks for a server."""
    for folder, names in zip(site.folders, site.markers, strict=True) if server.asked_by else ():
        for (glob, pattern), name in itertools.product(server.asked_by.items(), names):
            if glob_matches(glob, name) and (not pattern or _holds(folder / name, pattern)):
                return folder if server.adapter_type.wanted(site.folders[0]) else None
    return None


def _holds(path: Path, pattern: str) -> bool:
    with contextlib.suppress(files.UnreadableFile):
        return re.search(pattern, files.read_bytes(path)[0].decode("utf-8-sig", "replace"), re.MULTILINE) is not None
    return False


def _lack(seat: Seat, env: Mapping[str, str]) -> str:
    """A message that says what is not installed; empty if the server can be run."""
    try:
        seat.command(env)
    except GatewayError as error:
        return str(error)
    return ""


class NoServer(GatewayError):
    """A file has no server. `is_source` says that the file is code, or that a known server for it is not installed."""

    def __init__(self, message: str, is_source: bool) -> None:
        super().__init__(message)
        self.is_source = is_source
