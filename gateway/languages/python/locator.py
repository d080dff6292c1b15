"""Resolves Python's imports: in the project's folders, those that its settings name, and its environment's."""

import functools
import os
import re
import sys
from collections.abc import Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Final

from gateway.languages.python import environment
from gateway.languages.python.statements import imports_in
from gateway.syntax.locator import Locator

_SETTINGS: Final = ("pyproject.toml", "ty.toml", "pyrightconfig.json", "pyrefly.toml")
_SEARCH_PATHS: Final = re.compile(
    r"""\b(?:extra-paths|extraPaths|stubPath|search-path|root)"?\s*[=:]\s*(\[[^\]]*|.*)"""
)
_ENDINGS: Final = (".py", ".pyi")


class PythonLocator(Locator):
    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        super().__init__(root, env)
        self.starts = functools.lru_cache(400)(self._find_starts)
        self.search_paths = functools.cache(self._find_named)
        self._having = functools.lru_cache(2000)(self._find_having)
        self._module = functools.lru_cache(2000)(self._find_module)

    @classmethod
    def identity(cls, env: Mapping[str, str]) -> Hashable:
        return tuple(env.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PATH"))

    @classmethod
    def imports(cls, name: str, data: bytes) -> Iterable[str]:
        return (
            each for each in imports_in(data) if re.split(r"[. ]", each, maxsplit=1)[0] not in sys.stdlib_module_names
        )

    def locate(self, folder: str, written: str) -> Iterator[str]:
        module, *members = written.split(" ")
        parts = list(filter(None, module.split(".")))
        if level := len(module) - len(module.lstrip(".")):
            starts = self.above(folder)[level - 1 : level]
        elif not parts:
            return
        elif not (starts := self._having(self.starts(folder), parts[0])):
            yield from (f"{start}/{parts[0]}{end}" for start in self.starts(folder) for end in ("", *_ENDINGS))
        for start in starts:
            yield from self._descend(start, parts, members)
            if parts and f"{parts[0]}-stubs" in self.names(start):
                yield from self._descend(start, [f"{parts[0]}-stubs", *parts[1:]], members)

    def _descend(self, folder: str, parts: list[str], members: list[str]) -> Iterator[str]:
        """Each package on the way to a module, the module, and those of its members that are modules."""
        for part in parts:
            yield from (found := self._module(folder, part))
            if part not in self.names(folder):
                yield from () if found else (f"{folder}/{part}{end}" for end in ("", *_ENDINGS))
                return
            folder = f"{folder}/{part}"
        for member in members:
            # Most members are not modules. But outside installed packages, such a module may be generated later.
            yield from self._module(folder, member) or [f"{folder}/{member}.py"] * ("-packages/" not in folder)

    def _find_module(self, folder: str, name: str) -> list[str]:
        inner = (f"/__init__{end}" for end in _ENDINGS if name in self.names(folder))
        return [path for end in (*_ENDINGS, *inner) if self.exists(path := f"{folder}/{name}{end}")]

    def _find_having(self, starts: tuple[str, ...], name: str) -> list[str]:
        return [start for start in starts if any(name + end in self.names(start) for end in ("", "-stubs", *_ENDINGS))]

    def _find_starts(self, folder: str) -> tuple[str, ...]:
        """The folders from which an import in a folder's file may start."""
        root, above = str(self.root), self.above(folder)
        if is_library := "-packages" in folder or root not in above:
            above = above[: next((at for at, each in enumerate(above) if each.endswith("-packages")), 0) + 1][-1:]
        else:
            above = above[: above.index(root) + 1]
        own = [each for each in above if "__init__.py" not in self.names(each)]
        projects = [each for each in above if not is_library and not self.names(each).isdisjoint(_SETTINGS)]
        return tuple(dict.fromkeys([*own, *(each for it in (*projects, root) for each in self.search_paths(it))]))

    def _find_named(self, project: str) -> list[str]:
        """The search paths of a folder that is a project."""
        marks = environment.toolchain(Path(project), self.env).marks
        libraries = [str(mark) for mark in marks if mark.name.endswith("-packages")]
        settings = "\n".join(self.text(f"{project}/{name}") for name in _SETTINGS)
        named = [name for value in _SEARCH_PATHS.findall(settings) for name in re.findall(r"""["'](.+?)["']""", value)]
        named += [".", "src", "typings", *filter(None, self.env.get("PYTHONPATH", "").split(os.pathsep))]
        paths = [os.path.join(project, name) for name in named]
        for library in libraries:  # An editable install.
            lists = (self.text(f"{library}/{name}") for name in self.names(library) if name.endswith(".pth"))
            paths += (os.path.join(library, line) for text in lists for line in text.splitlines())
        return [os.path.normpath(path) for path in (*paths, *libraries) if os.path.isdir(path)]
