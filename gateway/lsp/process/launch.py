"""From a description, a project and a client's environment to a command; and knowing when that is out of date."""

import os
import shutil
import sys
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import Any

from gateway.lsp.description import LanguageServer, merged
from gateway.protocol.errors import GatewayError
from gateway.runtime import files


def find_program(server: LanguageServer, root: Path, env: Mapping[str, str]) -> str | None:
    own = [root / "node_modules/.bin", root / ".venv/bin"]
    beside_us = os.path.dirname(sys.executable)  # Where our dependencies' programs are, also under pipx.
    folders = [*map(str, own), *filter(os.path.isabs, env.get("PATH", os.defpath).split(os.pathsep)), beside_us]
    found = shutil.which(os.path.expanduser(server.command[0]), path=os.pathsep.join(folders))
    return found and os.path.abspath(found)


def missing(server: LanguageServer) -> str:
    advice = f"install it with `{server.install}`" if server.install else f"correct [servers.{server.name}] command"
    return f"{server.command[0]} was not found: {advice}"


class Launch:
    """One way to start a server. Clients whose launches have the same `key` share it."""

    def __init__(self, server: LanguageServer, root: Path, env: Mapping[str, str]) -> None:
        if (program := find_program(server, root, env)) is None:
            raise GatewayError(missing(server))
        toolchain = server.adapter_type.toolchain(root, env)
        self.server, self.root, self.client_env = server, root, env
        self.command = [program, *server.command[1:]]
        self.env: Mapping[str, str] = {**env, **toolchain.env, **server.env}
        self.initialization_options: Mapping[str, Any] = merged(
            toolchain.initialization_options, server.initialization_options
        )
        self.key = (server.name, root, os.path.realpath(program), toolchain.identity, server.settings)
        above = [folder / name for folder in root.parents for name in server.settings_files]
        self.settings_above = [path for path in above if os.path.exists(path)]
        self._marks: dict[str, tuple[int | None, int | None]] = {}
        self._extended: dict[Path, int | None] = {}
        self.mark([*toolchain.marks, *self.settings_above])

    def mark(self, paths: Iterable[Path]) -> None:
        """From now on, a change to one of these is a change of dependencies. Each costs every call a `stat`."""
        for path in map(str, paths):
            self._marks.setdefault(path, (files.stamp(path), _fingerprint(path)))

    def extend(self, paths: Iterable[Path]) -> None:
        """Note files of the watched tree from which the server's settings files take settings."""
        self._extended |= {path: _fingerprint(str(path)) for path in paths}

    def extended_changed(self, written: Container[Path]) -> bool:
        """By content, since frameworks write such files anew on every run."""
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
    """Of a file's bytes, or of a folder's entries apart from the caches that running a program leaves there."""
    try:
        if not os.path.isdir(path):
            return hash(Path(path).read_bytes())
        with os.scandir(path) as entries:
            return hash(frozenset((e.name, e.inode()) for e in entries if not e.name.startswith((".", "__pycache__"))))
    except OSError:
        return None
