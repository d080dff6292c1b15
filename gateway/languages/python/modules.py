"""How Python's modules find each other."""

import functools
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any, Final

from gateway.languages.python import moves
from gateway.languages.python.locator import PythonLocator
from gateway.languages.python.statements import imports_in
from gateway.protocol.positions import Text
from gateway.syntax.facts import Facts
from gateway.syntax.modules import Anything, Modules

_ON_PATH: Final = "/"
_OF_TESTS: Final = frozenset({"test", "tests", "conftest"})
_IMPORTS_ALL: Final = re.compile(r"\bimport\s*+\*")
_OUTER_NAME: Final = re.compile(r"(?<![\w$}])(\w+)[./]\Z")


class PythonModules(Modules):
    locator = PythonLocator

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.disk = PythonLocator(root, {})
        self._is_package = functools.cache(lambda folder: os.path.exists(f"{folder}/__init__.py"))
        self._is_on_path = functools.cache(self._find_on_path)
        self._beside = functools.lru_cache(400)(self._find_beside)

    @classmethod
    def imports(cls, data: bytes, read: Callable[[], Facts]) -> Iterable[str | Anything]:
        return imports_in(data)

    def public_names(self) -> Iterable[str]:
        """The root's packages; and the modules in `src`, or in the root if that has no package."""
        packages = {it.parent.name for pattern in ("*", "src/*") for it in self.root.glob(f"{pattern}/__init__.py")}
        modules = (*self.root.glob("src/*.py"), *(() if packages - _OF_TESTS else self.root.glob("*.py")))
        return {*packages, *(each.stem for each in modules)} - _OF_TESTS - {"__init__", *sys.stdlib_module_names}

    def example_frame(self, source: Path, code: str, number: int) -> str:
        """A doctest has its module's names, as a function does. But no function can hold an `import *`."""
        return "" if _IMPORTS_ALL.search(code) else f"def __example_{number}():\n    CODE"

    def keys_of(self, path: Path) -> list[str]:
        """A file's dotted names, from each folder above it.

        But `import json` does not mean the json.py in a package.
        """
        parts = [*str(path.parent).replace("-stubs", "").split("/"), path.stem]
        parts = parts[: -1 if path.stem == "__init__" else None]
        starts = [
            start
            for start, part in enumerate(parts)
            if part not in sys.stdlib_module_names or not os.path.exists("/".join([*parts[:start], "__init__.py"]))
        ]
        marks = [(start, "") for start in starts]
        marks += [(start, _ON_PATH) for start in starts if self._is_on_path("/".join(parts[:start]))]
        return [mark + ".".join(names[start:]) for names in (parts, [*parts[:-1], "*"]) for start, mark in marks]

    def reach(self, path: Path, key: str) -> str:
        """The package, if the key starts within one.

        Imports start there only for its own files, which may be run as scripts.
        """
        start = str(path).rsplit("/", key.count(".") + 1 + (path.stem == "__init__" and not key.endswith("*")))[0]
        is_package = not key.startswith((".", _ON_PATH)) and self._is_package(start)
        return f"{start}/" if is_package and not self._is_on_path(start) else ""

    def keys_sought(self, importer: Path, written: str) -> Iterable[str]:
        module, *members = written.split(" ")
        if level := len(module) - len(module.lstrip(".")):
            module = ".".join([*str(importer).replace("-stubs", "").split("/")[:-level], module[level:]]).rstrip(".")
        if members:
            keys = [module, *(f"{module}.{member}" for member in members)]
        else:  # `import a.b` binds `a`.
            keys = list(accumulate(module.split("."), "{}.{}".format))
        # A module beside the importer, or above it, hides other modules of its name, except those on the search path.
        starts = [] if level else self._beside(os.path.dirname(importer), module.partition(".")[0])
        return [start + key for start in (*starts, _ON_PATH) for key in keys] if starts else keys

    def _find_beside(self, folder: str, name: str) -> list[str]:
        """The prefix of the keys of each module `name` that lies in `folder` or above it.

        Only folders below the root that are not packages count.
        """
        return [
            f"{each}/".replace("-stubs", "").replace("/", ".")
            for each in self.disk.above(folder)
            if len(each) > len(str(self.root))
            and not self._is_package(each)
            and any(map(self.disk.exists, (f"{each}/{name}.py", f"{each}/{name}/__init__.py")))
        ]

    def _find_on_path(self, folder: str) -> bool:
        """Whether a project's imports may start in a folder, whichever file imports."""
        if len(folder) <= len(str(self.root)):
            return True
        is_project = any(os.path.exists(f"{folder}/{name}") for name in ("pyproject.toml", "setup.py", "setup.cfg"))
        return is_project or folder.endswith(("/src", "/typings")) or folder in self.disk.search_paths(str(self.root))

    def is_one_module(self, source: Path, other: Path) -> bool:
        return source.with_suffix("") == other.with_suffix("")  # One is the other's stub.

    def reaches_all(self, deleted: Path) -> bool:
        return deleted.stem == "__init__"

    def edits_for_move(self, texts: Mapping[Path, Text], old: Path, new: Path) -> dict[Path, list[dict[str, Any]]]:
        """The edits of the imports. We compute them, since no open-source server for Python does."""
        return moves.after_move(texts, old, new, self.root)

    def moves_along(self, old: Path, new: Path) -> Iterable[tuple[Path, Path]]:
        """A module's stub moves with it."""
        return [(old.with_suffix(".pyi"), new.with_suffix(".pyi"))] if old.suffix == new.suffix == ".py" else []

    def would_hide(self, module: Path, statement: str) -> bool:
        """Whether the statement imports the module's name, and its folder is no package.

        Such a folder may stand first on the search path.
        """
        names_it = re.match(rf"(?:from|import(?:.*,)?)\s++{re.escape(module.stem)}\b", statement)
        return names_it is not None and not (module.parent / "__init__.py").exists()

    def may_name(self, module: Path, before: str, after: str, *, in_code: bool) -> bool:
        """Whether the word may mean this module.

        After a name other than that of the module's folder, it means another module.
        """
        if after.startswith(".py"):  # A script may be run from any folder that it is copied to.
            return True
        folder = (module.parent if module.stem == "__init__" else module).parent
        if (outer := _OUTER_NAME.search(before)) and outer[1] != folder.name:
            return False
        return not in_code or before.endswith((".", "/")) or not (folder / "__init__.py").exists()
