"""Converts between a script's file and the string by which one importer gets it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from gateway.languages.typescript import packages
from gateway.languages.typescript.modules import ScriptModules
from gateway.protocol.errors import GatewayError

_EXTENSION: Final = re.compile(r"(?:\.d)?\.([cm]?)([jt])sx?\Z")


class Spelling:
    def __init__(self, modules: ScriptModules, importer: Path, planned: Path | None) -> None:
        self._modules, self._importer, self._planned = modules, importer, planned

    def file_of(self, written: str) -> Path | None:
        """The project's file for an import. An import by a package's name counts as a library's."""
        disk = self._modules.disk
        if not written.startswith(".") and self._modules.keeps(self._importer, written):
            return None
        for each in map(Path, disk.locate(str(self._importer.parent), written)):
            if self._planned and _stem(each) == _stem(self._planned):
                return self._planned
            if each.is_file() and each.is_relative_to(disk.root) and "node_modules" not in each.parts:
                return each
        return None

    def name_of(self, module: Path, models: Sequence[str]) -> str:
        """The string by which to import a module.

        It uses the alias of the first of `models` if that reaches the module. Otherwise it is relative, with their
        extension.
        """
        if models and not models[0].startswith(".") and (aliased := self._aliased(module, models[0])):
            return aliased
        if packages.holder(module.parents) != packages.holder(self._importer.parents):
            raise GatewayError(f"{module.name} is in another package")
        path = os.path.relpath(module, self._importer.parent)
        return self._ending(path if path.startswith("../") else f"./{path}", models)

    def _aliased(self, module: Path, model: str) -> str:
        if (known := self.file_of(model)) in (module, None):
            return model if known else ""
        assert known
        words, folder = _EXTENSION.sub("", model).split("/"), _stem(known)
        folder = folder.parent if folder.name == "index" and words[-1] != "index" else folder
        while words and words[-1] == folder.name:
            words, folder = words[:-1], folder.parent
            if module.is_relative_to(folder):
                name = self._ending("/".join([*words, str(module.relative_to(folder))]), [model])
                return name if self.file_of(name) == module else ""
        return ""

    def _ending(self, path: str, models: Sequence[str]) -> str:
        """A path with the extension that an import needs.

        Node finds a JavaScript module only with its extension, and TypeScript may want that of its output.
        """
        if not (own := _EXTENSION.search(path)):
            return path
        scripts = [each for each in models if _EXTENSION.search(each) or "." not in each.rpartition("/")[2]]
        usual = _EXTENSION.search(scripts[0]) if scripts else None
        if usual and usual[2] == "t":
            return path
        is_module = packages.manifest(packages.holder(self._importer.parents)).get("type") == "module"
        if usual or own[1] or (not scripts and (is_module or own[2] == "j")):
            return path if own[2] == "j" else f"{path[: own.start()]}.{own[1]}js"
        stem = path[: own.start()]
        return stem.removesuffix("/index") if stem.count("/") > 1 else stem


def _stem(path: Path) -> Path:
    return Path(_EXTENSION.sub("", str(path)))
