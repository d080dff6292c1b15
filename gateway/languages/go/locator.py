"""Resolves Go's imports: to a folder of the module, of one beside it, or of `vendor`.

The module cache never changes, so it is left out.
"""

import functools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Final

from gateway.syntax.locator import Locator

_IMPORTS: Final = re.compile(rb"(?m)^import\s*+(\([^)]*+|.*+)")
_MODULE: Final = re.compile(r'(?m)^module\s+"?([^\s"]+)')
_FOLDER: Final = re.compile(r'(?m)(?:=>|^use|^\s)\s*+"?((?:\.|/(?!/))[^\s"]*)')


class GoLocator(Locator):
    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        super().__init__(root, env)
        self._modules = functools.cache(self._find_modules)

    @classmethod
    def imports(cls, name: str, data: bytes) -> Iterable[str]:
        return (os.fsdecode(path) for listed in _IMPORTS.findall(data) for path in re.findall(rb'"(.+?)"', listed))

    def locate(self, folder: str, written: str) -> Iterator[str]:
        for top in self.above(folder):
            for name, place in self._modules(top):
                if f"{written}/".startswith(f"{name}/"):
                    yield from self._files(place + written[len(name) :]) or [place + written[len(name) :]]
            if "go.mod" in self.names(top):
                yield from self._files(f"{top}/vendor/{written}")

    def _files(self, package: str) -> list[str]:
        return [f"{package}/{name}" for name in self.names(package) if name.endswith(".go")]

    def _find_modules(self, top: str) -> list[tuple[str, str]]:
        """The name and folder of the module in a folder, and of those that its `replace` and `use` lines name."""
        text = self.text(f"{top}/go.mod") + self.text(f"{top}/go.work")
        places = [os.path.normpath(os.path.join(top, path)) for path in (".", *_FOLDER.findall(text))]
        names = ((_MODULE.search(self.text(f"{place}/go.mod")), place) for place in places)
        return [(name[1], place) for name, place in names if name]
