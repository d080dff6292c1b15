"""Imports in TypeScript and JavaScript. They are followed by the name of the file, whatever folder it is in."""

import fnmatch
import functools
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Final

from gateway.languages.typescript import packages
from gateway.languages.typescript.builds import Package
from gateway.languages.typescript.locator import ScriptLocator
from gateway.languages.typescript.packages import SCRIPTS, SOURCES
from gateway.syntax.facts import Facts
from gateway.syntax.modules import ANYTHING, Anything, Modules

_ENTRY_KEYS: Final = ("exports", "main", "module", "types", "typings", "bin")
_EXTENSION: Final = re.compile(r"(\.d)?\.[cm]?[jt]sx?\Z")


class ScriptModules(Modules):
    locator = ScriptLocator

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.disk = ScriptLocator(root, {})
        self._is_library = functools.cache(self._finds_library)

    def public_names(self) -> Iterable[str]:
        """The names of the package that holds the root, and of the packages up to two folders down."""
        inner = (each.parent for pattern in ("*", "*/*") for each in self.root.glob(f"{pattern}/package.json"))
        own = (each for each in inner if "node_modules" not in each.parts)
        folders = (packages.holder((self.root, *self.root.parents)), *own)
        return [name for folder in folders if isinstance(name := packages.manifest(folder).get("name"), str)]

    def keys_of(self, path: Path) -> list[str]:
        stem = path.name.partition(".")[0]
        return [stem, path.parent.name.partition(".")[0], str(path.parent)] if stem == "index" else [stem]

    def keys_sought(self, importer: Path, written: str) -> Iterable[str] | Anything:
        """The key of an import: its file's name. A name that is no installed library's may be an alias for any file."""
        last = written.rstrip("/").rpartition("/")[2]
        if last in (".", ".."):
            folder = os.path.normpath(importer.parent / written)
            # A `package.json` can name any file as the folder's main one.
            return ANYTHING if os.path.exists(f"{folder}/package.json") else [folder]
        if written.startswith((".", "node:")) or self._is_library(importer.parent, packages.name_in(written)):
            return [last.partition(".")[0]]
        return ANYTHING

    def reaches_all(self, deleted: Path) -> bool:
        return deleted.suffix.lower() in SCRIPTS  # It may have declared globals.

    def is_one_module(self, source: Path, other: Path) -> bool:
        """Whether `other` is a source's build output.

        Declarations lie beside the sources or in a folder of their own, maybe bundled into one file.
        """
        other = other.resolve()
        if not self.may_be_built(other) or source == other or "node_modules" in other.parts:
            return False
        is_declaration, is_namesake = ".d." in other.name, source.name.partition(".")[0] == other.name.partition(".")[0]
        if source.parent == other.parent:
            return is_namesake and (is_declaration or source.name.endswith(SOURCES))
        package = next((folder for folder in source.parents if (folder / "package.json").exists()), self.root)
        if not other.is_relative_to(package) or not source.name.endswith(SOURCES):
            return False
        return other.relative_to(package).parts[0] != source.relative_to(package).parts[0] and is_declaration

    def may_be_built(self, path: Path) -> bool:
        return path.name.endswith((".js", ".mjs", ".cjs", ".d.ts", ".d.mts", ".d.cts"))

    def built_entries(self, path: Path) -> Iterable[tuple[Path, str]]:
        if (folder := packages.holder(path.parents)) is None:
            return ()
        package = Package(folder)
        named = dict.fromkeys(packages.strings([package.manifest.get(key) for key in _ENTRY_KEYS]))
        sources = {entry: str(folder / os.path.splitext(it)[0]) for entry in named if (it := package.source(entry))}
        stem = str(path if path.is_dir() else path.with_suffix(""))
        moving = (
            entry
            for entry, source in sources.items()
            if f"{source}/".startswith(f"{stem}/") or fnmatch.fnmatchcase(stem, source)
        )
        return [(folder / "package.json", entry) for entry in moving]

    def keeps(self, importer: Path, written: str) -> bool:
        """Whether the import uses a package's name.

        A server would make it a relative path, but it is the manifest that must follow the move.
        """
        owner = packages.holder(importer.parents)
        name = packages.name_in(written)
        return not written.startswith(".") and (
            name in packages.dependencies(owner) or bool(packages.installed(importer.parent, name))
        )

    def meanings(self, literal: str, written: str) -> Iterable[str]:
        """The files that a path may mean. A script may leave out an extension or `index`, or write `.js` for `.ts`."""
        starts = (re.sub(r"\.[cm]?jsx?\Z", "", literal), f"{literal}/index") if written.startswith(".") else ()
        return [start + suffix for start in starts for suffix in (".d.ts", *SCRIPTS)]

    def respelled(self, written: str, target: Path, path: str) -> str | None:
        """The new import in the old one's style: with `.js` for `.ts`, without an extension, or without `index`."""
        if not written.startswith(("./", "../")) or not target.is_file():
            return None
        if (last := written.rpartition("/")[2]) == target.name:
            return path
        stem = _EXTENSION.sub("", path)
        if emitted := re.search(r"\.[cm]?jsx?\Z", last):
            return stem + emitted[0]
        return stem if last == "index" or stem.count("/") < 2 else stem.removesuffix("/index")

    def _finds_library(self, folder: Path, package: str) -> bool:
        """Whether a package is an installed library.

        A package of the same repository is a link out of `node_modules`, and so is none.
        """
        if os.path.isdir(installed := folder / "node_modules" / package):
            return "node_modules" in installed.resolve().parts
        return folder != folder.parent and self._is_library(folder.parent, package)


class ComponentModules(ScriptModules):
    @classmethod
    def imports(cls, data: bytes, read: Callable[[], Facts]) -> Iterable[Anything]:
        """A component may import anything, since a framework may give it names that it does not import."""
        return [ANYTHING]
