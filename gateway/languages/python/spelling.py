"""Converts between a Python module's file and the name by which one importer gets it."""

import keyword
from collections.abc import Iterable
from pathlib import Path

from gateway.languages.python.locator import PythonLocator
from gateway.protocol.errors import GatewayError


class Spelling:
    def __init__(self, disk: PythonLocator, importer: Path, planned: Path | None) -> None:
        self._disk, self._importer, self._planned = disk, importer, planned
        starts = (Path(each) for each in disk.starts(str(importer.parent)) if "-packages" not in each)
        # A folder within a package is a part of that package, even without an __init__.py.
        self._starts = [each for each in starts if each == disk.root or not self._packages(each)]

    def file_of(self, written: str) -> Path | None:
        """The project's file for a module as an import writes it."""
        parts, level = written.lstrip(".").split("."), len(written) - len(written.lstrip("."))
        starts = self._importer.parents[level - 1 : level] if level else self._starts
        return next(filter(None, (self._module_at(start.joinpath(*parts)) for start in starts)), None)

    def name_of(self, module: Path, models: Iterable[str]) -> str:
        """The name by which to import a module, in the style of `models`.

        It is relative if the first model is, and otherwise starts in the folder where they start.
        """
        models, path = list(models), module.parent if module.stem == "__init__" else module.with_suffix("")
        shared = [each for each in self._importer.parents if path.is_relative_to(each)]
        if models[:1] and models[0].startswith(".") and shared and self._packages(shared[0]):
            level = self._importer.parents.index(shared[0]) + 1
            return "." * level + self._dotted(path, shared[0])
        starts = sorted((each for each in self._starts if each in path.parents), key=lambda each: -len(each.parts))
        used = (
            start
            for model in models
            for start in starts
            if not model.startswith(".") and self._module_at(start.joinpath(*model.split(".")))
        )
        if (start := next(used, starts[0] if starts else None)) is None:
            raise GatewayError(f"{module.name} is not on its import path")
        return self._dotted(path, start)

    def with_packages(self, module: Path) -> list[Path]:
        """The `__init__.py` of each package that holds a module, the outermost first; then the module."""
        return [*(each / "__init__.py" for each in reversed(self._packages(module.parent))), module]

    def _packages(self, folder: Path) -> list[Path]:
        within = (each for each in (folder, *folder.parents) if each.is_relative_to(self._disk.root))
        return [each for each in within if self._exists(each / "__init__.py")]

    def _module_at(self, path: Path) -> Path | None:
        return next(filter(self._exists, (path / "__init__.py", Path(f"{path}.py"), Path(f"{path}.pyi"))), None)

    def _exists(self, path: Path) -> bool:
        return path == self._planned or self._disk.exists(str(path))

    @staticmethod
    def _dotted(path: Path, start: Path) -> str:
        parts = path.relative_to(start).parts
        if not all(part.isidentifier() and not keyword.iskeyword(part) for part in parts):
            raise GatewayError(f"{'.'.join(parts)} is no name for a module")
        return ".".join(parts)
