"""What installing some servers takes on this machine: the folders to fill, and the package managers' commands."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Final

import msgspec

from gateway.lsp.description import LanguageServer, Packages
from gateway.lsp.process import installed
from gateway.protocol.errors import GatewayError, UsageError

_OLDEST_NODE: Final = 22
_NODE: Final = Packages(conda=["nodejs=26.10.0"], megabytes=195)
_MICROMAMBA: Final = Packages(conda=["micromamba=2.9.0"], megabytes=20)
_RATTLER: Final = "py-rattler==0.28.0"
_DIGITS: Final = 10
MARK: Final = "whole"
"""The file that is written last into a bundle's folder."""
_PROGRAM_FOLDERS: Final = ("node_modules/.bin", "pypi/bin", "conda/bin")


class Bundle(msgspec.Struct, eq=False):
    """One folder of packages. It is named after them, so servers with the same packages share it."""

    name: str
    packages: Packages
    folder: Path
    commands: list[list[str]] = []
    needs: list["Bundle"] = []
    """The runtimes that come along, since the machine lacks them."""
    path: list[Path] = []
    """The folders that go first on the PATH, for the commands and for the launchers."""

    @property
    def mark(self) -> Path:
        return self.folder / MARK

    @property
    def scratch(self) -> Path:
        """A folder that only the commands need."""
        return self.folder / "scratch"

    def with_needs(self) -> list["Bundle"]:
        """This bundle and all that it needs, in the order of installing."""
        return [*dict.fromkeys(each for need in self.needs for each in need.with_needs()), self]

    def launcher(self, program: str) -> str:
        """A script that runs one of its programs, with the variables that its packages need."""
        folders = [str(each) for name in _PROGRAM_FOLDERS if (each := self.folder / name).is_dir()]
        if (found := shutil.which(program, path=os.pathsep.join(folders))) is None:
            raise GatewayError(f"its packages have no program {program}")
        first, last = ("".join(f"{shlex.quote(str(each))}:" for each in it) for it in (self.path, folders))
        env = {name: value.replace("FOLDER", str(self.folder)) for name, value in self.packages.env.items()}
        lines = [
            "#!/bin/sh",
            f'export PATH={first}"$PATH":{last[:-1]}',  # The project's own compiler comes before one that came along.
            *(f"export {shlex.quote(f'{name}={value}')}" for name, value in env.items()),
            f'exec {shlex.quote(found)} "$@"',
        ]
        return "".join(f"{line}\n" for line in lines)


class Planner:
    """Makes the bundle of each server, with the runtimes that this machine lacks. It changes nothing on the disk."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._path = env.get("PATH", os.defpath)
        self._bundles: dict[Path, Bundle] = {}

    def bundle_of(self, server: LanguageServer) -> Bundle:
        assert server.packages
        if any("/" in name or name.startswith(".") for name in (server.name, server.command[0])):
            raise UsageError(f"[servers.{server.name}] has packages, so its name and its program must be plain names")
        return self._bundle(server.name, server.packages, "packages")

    def _bundle(self, name: str, packages: Packages, kind: str) -> Bundle:
        bundle = Bundle(name, packages, _folder(kind, packages))
        if bundle.folder in self._bundles:
            return self._bundles[bundle.folder]
        if packages.conda:
            if (manager := shutil.which("micromamba", path=self._path)) is None:
                bundle.needs.append(self._micromamba)
                manager = str(self._micromamba.folder / "conda/bin/micromamba")
            channel = ["--override-channels", "--channel", "conda-forge"]
            target = str(bundle.folder / "conda")
            bundle.commands.append([manager, "create", "--yes", "--prefix", target, *channel, *packages.conda])
        if packages.pypi:
            bundle.commands += _pip(bundle.folder / "pypi", packages.pypi)
        if packages.npm:
            if not self._has_node:
                bundle.needs.append(node := self._bundle("Node", _NODE, "runtimes"))
                bundle.path.append(node.folder / "conda/bin")
            plainly = ["--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts"]
            bundle.commands.append(["npm", "install", "--prefix", str(bundle.folder), *plainly, *packages.npm])
        self._bundles[bundle.folder] = bundle
        return bundle

    @cached_property
    def _micromamba(self) -> Bundle:
        bundle = Bundle("micromamba", _MICROMAMBA, _folder("runtimes", _MICROMAMBA))
        script, venv = Path(__file__).with_name("fetch_micromamba.py"), bundle.scratch / "venv"
        fetch = [venv / "bin/python", "-I", script, *_MICROMAMBA.conda, bundle.folder / "conda", bundle.scratch]
        bundle.commands += [*_pip(venv, [_RATTLER]), list(map(str, fetch))]
        return bundle

    @cached_property
    def _has_node(self) -> bool:
        node, npm = (shutil.which(name, path=self._path) for name in ("node", "npm"))
        said = subprocess.run([node, "--version"], capture_output=True, text=True).stdout if node and npm else ""
        return (major := re.match(r"v(\d+)", said)) is not None and int(major[1]) >= _OLDEST_NODE


def bundle_folders() -> list[Path]:
    """The folders of all bundles, whole or not. Whatever else the user keeps in the data folder is not among them."""
    ours = "*-" + "[0-9a-f]" * _DIGITS
    return [each for kind in ("packages", "runtimes") for each in installed.data().glob(f"{kind}/{ours}")]


def _folder(kind: str, packages: Packages) -> Path:
    digest = hashlib.sha256(msgspec.json.encode([packages.names, packages.files])).hexdigest()[:_DIGITS]
    first = re.sub(r"[^\w.]+", "-", packages.names[0]).strip("-.")[-40:]
    return installed.data() / kind / f"{first}-{digest}"


def _pip(venv: Path, requirements: Sequence[str]) -> list[list[str]]:
    """The commands that fill a virtual environment. Without -I, pip would leave out what is on the PYTHONPATH."""
    install = [str(venv / "bin/python"), "-I", "-m", "pip", "install", "--disable-pip-version-check", "--no-compile"]
    return [[sys.executable, "-m", "venv", str(venv)], [*install, *requirements]]
