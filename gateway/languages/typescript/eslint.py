"""ESLint. One process of ours loads each project's own copy, so nothing else need be installed."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Final

from gateway.languages.typescript import packages
from gateway.lsp.adapter import Adapter, Toolchain
from gateway.protocol.errors import GatewayError
from gateway.protocol.globs import glob_matches
from gateway.runtime.tree import Change

_ENDINGS: Final = ("", ".js", ".cjs", ".json", ".ts", "/index.js")
_READ_BY_PLUGINS: Final = "{tsconfig*,package}.json"


class Eslint(Adapter):
    @classmethod
    def command(cls, found: list[str], project: Path, env: Mapping[str, str]) -> list[str]:
        if not packages.installed(project, "eslint"):
            raise GatewayError("eslint is not in the project's node_modules")
        return ["node", str(Path(__file__).with_name("eslint.cjs"))]

    @classmethod
    def toolchain(cls, project: Path, env: Mapping[str, str]) -> Toolchain:
        """The toolchain, which overrides `CI`.

        With that variable set, typescript-eslint would read each file only once.
        """
        about = f"ESLint {packages.version(packages.installed(project, 'eslint'))}"
        return Toolchain({"TSESTREE_SINGLE_RUN": "false"}, marks=packages.marks(project), about=about)

    @classmethod
    def extended(cls, name: str, folder: Path) -> Iterable[Path]:
        """The project's own modules that ESLint's settings import: by path, or as a package of the workspace."""
        if name.startswith("."):
            return [
                Path(f"{folder / name}{ending}") for ending in _ENDINGS if os.path.isfile(f"{folder / name}{ending}")
            ]
        link = packages.installed(folder, packages.name_in(name)) if re.fullmatch(r"[\w@][\w@./-]*", name) else None
        if link is None or "node_modules" in (package := link.resolve()).parts:
            return []
        entries = packages.strings([packages.manifest(package).get(key) for key in ("exports", "main")])
        named = [f"./{name.removeprefix(packages.name_in(name))}", *(f"./{each}" for each in entries)]
        return [path for each in named for path in cls.extended(each, package)]

    def needs_restart(self, changes: Mapping[Path, Change]) -> bool:
        """Whether a script has come or gone, or a setting has changed.

        ESLint's plugins remember where imports lead, and the compiler's settings.
        """
        return any(
            change is not Change.CHANGED if self.link.serves(path) else glob_matches(_READ_BY_PLUGINS, path.name)
            for path, change in changes.items()
        )
