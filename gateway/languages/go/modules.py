"""Go's packages, which are folders, and the files that `//go:embed` takes in."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Final

from gateway.languages.go.locator import GoLocator
from gateway.syntax.facts import Facts
from gateway.syntax.modules import Anything, Modules

_OWN_PACKAGE: Final = "."
_EMBED: Final = re.compile(r"//go:embed([ \t].*)")
_NO_ALIAS: Final = re.compile(r"(?:[\r\n(;]|\bimport)[ \t]*+\Z")
_PATTERN: Final = re.compile(r'"([^"]*)"|`([^`]*)`|(\S+)')


def embed_patterns(code: str) -> Iterator[tuple[int, str]]:
    """Each pattern after a `//go:embed`, with its offset and without its quotes."""
    for line in _EMBED.finditer(code):
        for found in _PATTERN.finditer(code, *line.span(1)):
            yield found.start(found.lastindex or 0), found[found.lastindex or 0]


def _package(path: Path) -> list[str]:
    return re.findall(r"(?m)^package\s+(\w+)", path.read_text("utf-8-sig", "replace"))[:1]


class GoModules(Modules):
    locator = GoLocator

    def public_names(self) -> Iterable[str]:
        """The import path of the root's module."""
        with contextlib.suppress(OSError):
            return re.findall(r'(?m)^module\s+"?([^\s"]+)', (self.root / "go.mod").read_text("utf-8-sig", "replace"))
        return ()

    embeds = True

    @classmethod
    def imports(cls, data: bytes, read: Callable[[], Facts]) -> Iterable[str | Anything]:
        return [_OWN_PACKAGE, *super().imports(data, read)]

    def keys_of(self, path: Path) -> list[str]:
        manifest = path.parent / "go.mod"  # The package at a module's top goes by the module's name.
        text = manifest.read_text("utf-8", "replace") if manifest.is_file() else ""
        return [path.parent.name, str(path.parent), *re.findall(r"(?m)^module\s+\"?(?:\S*/)?([^\s\"]+)", text)]

    def keys_sought(self, importer: Path, written: str) -> list[str]:
        return [str(importer.parent) if written == _OWN_PACKAGE else written.rpartition("/")[2]]

    def is_foreign(self, facts: Facts, qualifier: str, source: Path) -> bool:
        """Whether the qualifier names another imported package.

        Nothing else in a file can have such a name, unless the file itself declares it.
        """
        unnamed = (each for each in facts.imports if _NO_ALIAS.search(facts.code, max(each.at - 80, 0), each.at - 1))
        is_package = any((each.written or "").rpartition("/")[2] == qualifier for each in unnamed)
        is_declared = re.search(rf"(?<![\w.]){re.escape(qualifier)}\b(?!\.)", facts.mask)
        return is_package and not is_declared and qualifier not in (*self.keys_of(source), *_package(source))

    def is_one_module(self, source: Path, other: Path) -> bool:
        """Whether two files are in one package.

        They can then define one name only if they are for different platforms or tags.
        """
        return source.parent == other.parent and _package(source) == _package(other)

    @classmethod
    def embedded(cls, code: str) -> Iterator[tuple[int, str]]:
        for offset, pattern in embed_patterns(code):
            path = pattern.removeprefix("all:")
            yield offset + len(pattern) - len(path), re.split(r"[*?\[]", path)[0]
