"""How to start a server for a project and a client's environment, and when that start is out of date."""

import os
import shutil
import sys
from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Final

import msgspec

from gateway.lsp.description import LanguageServer, merged
from gateway.lsp.process import installed
from gateway.protocol.errors import GatewayError
from gateway.runtime import files

PROGRAM_FOLDERS: Final = ("node_modules/.bin", ".venv/bin", "venv/bin")


class Seat(msgspec.Struct, frozen=True, eq=False):
    """A server's place in a repository, for one project."""

    server: LanguageServer
    root: Path
    """The folder in which the server works."""
    folders: Sequence[Path]
    """The project's folder, and then the folders above it in the repository."""

    @property
    def project(self) -> Path:
        return self.folders[0]

    def program(self, env: Mapping[str, str]) -> str | None:
        own = [f"{folder}/{name}" for folder in self.folders for name in PROGRAM_FOLDERS]
        beside_us = os.path.dirname(sys.executable)  # Where our dependencies' programs are, also under pipx.
        on_path = filter(os.path.isabs, env.get("PATH", os.defpath).split(os.pathsep))
        folders = [*own, f"{installed.links()}/{self.server.name}", *on_path, beside_us]
        found = shutil.which(os.path.expanduser(self.server.command[0]), path=os.pathsep.join(folders))
        return found and os.path.abspath(found)

    def command(self, env: Mapping[str, str]) -> list[str]:
        """The command that starts the server. If it is missing, a `GatewayError` says what to install."""
        if (program := self.program(env)) is None:
            raise GatewayError(missing(self.server))
        env = installed.on_path(self.server.name, env)
        try:
            return self.server.adapter_type.command([program, *self.server.command[1:]], self.project, env)
        except GatewayError as error:
            raise GatewayError(missing(self.server, str(error))) from None


def missing(server: LanguageServer, cause: str = "") -> str:
    return f"{cause or f'{server.command[0]} was not found'}: {advice(server)}"


def advice(server: LanguageServer) -> str:
    """What to do about a server that is missing or does not start."""
    if server.packages:
        return f"install it with `gateway install {server.name}`"
    if server.install.startswith("https://"):
        return f"get it from {server.install}"
    return f"install it with `{server.install}`" if server.install else f"correct [servers.{server.name}] command"


class Launch:
    """One way to start a server. Clients and projects whose launches have the same `key` share it."""

    def __init__(self, seat: Seat, env: Mapping[str, str]) -> None:
        server, root = seat.server, seat.root
        self.seat, self.server, self.root, self.client_env = seat, server, root, env
        self.command = seat.command(env)
        env = installed.on_path(server.name, env)
        self.toolchain = toolchain = server.adapter_type.toolchain(seat.project, env)
        self.env: Mapping[str, str] = {**env, **toolchain.env, **server.env}
        self.initialization_options: Mapping[str, Any] = merged(
            toolchain.initialization_options, server.initialization_options
        )
        self.key = (server.name, root, os.path.realpath(self.command[0]), toolchain.identity, server)
        self.settings_above: list[Path] = []
        self._marks: dict[str, tuple[int | None, int | None]] = {}
        self._extended: dict[Path, int | None] = {}

    def prepare(self) -> None:
        """Do the slow work before a process starts: note the files that it depends on, and call the adapter."""
        above = [folder / name for folder in self.root.parents for name in self.server._settings_files]
        self.settings_above = [path for path in above if os.path.exists(path)]
        self.mark([*self.toolchain.marks, *self.settings_above])
        if files.inside(launcher := Path(self.command[0]), installed.links()):
            self.mark([launcher])  # An upgrade deletes the old version's files, which its process may still need.
        self.env = {**self.env, **self.server.adapter_type.prepare(self.root, self.env)}

    def mark(self, paths: Iterable[Path]) -> None:
        """From now on, a change to one of these is a change of dependencies. Each costs every call a `stat`."""
        for path in map(str, paths):
            if path not in self._marks:
                self._marks[path] = files.stamp(path), _fingerprint(path)

    def extend(self, paths: Iterable[Path]) -> None:
        """Note files of the watched tree from which the server's settings files take settings."""
        self._extended |= {path: _fingerprint(str(path)) for path in paths}

    def extended_changed(self, written: Container[Path]) -> bool:
        """Whether a file given to `extend` has new content. Frameworks write such files unchanged on every run."""
        return any(path in written and _fingerprint(str(path)) != known for path, known in self._extended.items())

    def dependencies_changed(self) -> bool:
        for path, (stamp, fingerprint) in self._marks.items():
            if not files.unchanged(path, stamp):
                stamp = files.stamp(path)
                if _fingerprint(path) != fingerprint:
                    return True
                self._marks[path] = stamp, fingerprint
        return False


def _fingerprint(path: str) -> int | None:
    """A hash of a file's bytes, or of a folder's entries without the caches that a program leaves there."""
    try:
        if not os.path.isdir(path):
            return hash(Path(path).read_bytes())
        with os.scandir(path) as entries:
            return hash(frozenset((e.name, e.inode()) for e in entries if not e.name.startswith((".", "__pycache__"))))
    except OSError:
        return None
