"""Resolves a script's imports: by a relative path, by an alias of tsconfig.json, or in `node_modules`."""

import contextlib
import functools
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Final

from gateway.languages.typescript import packages
from gateway.syntax.locator import Locator

# A pattern, since parsing a library's declarations takes ten times as long. A match in a comment does no harm.
_IMPORT: Final = re.compile(
    rb"""(?:from|import|require|types\s*=|(path)\s*=)[\s(]*+(?:/\*.{0,200}?\*/\s*+)?["'`]([^"'`\s]{1,300}+)"""
)
_ALIAS: Final = re.compile(r'"([^"]+)"\s*:\s*\[([^\]]*)\]')
_BASE: Final = re.compile(r'"baseUrl"\s*:\s*"([^"]*)"')
_SCRIPT: Final = re.compile(r"\.([cm]?)jsx?\Z")
_TYPED: Final = (".ts", ".tsx", ".d.ts")
_UNTYPED: Final = (".js", ".jsx", ".json")
_GLOBAL_TYPES: Final = "\0"
"""A made-up import that stands for the global types, which every file gets without importing them."""


class ScriptLocator(Locator):
    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        super().__init__(root, env)
        self._aliases = functools.cache(self._find_aliases)
        self._package = functools.cache(self._find_in_package)

    @classmethod
    def imports(cls, name: str, data: bytes) -> Iterator[str]:
        if "/node_modules/" not in name:
            yield _GLOBAL_TYPES
        elif _SCRIPT.search(name):  # The compiler does not follow a library's JavaScript.
            return
        for is_path, written in _IMPORT.findall(data):
            yield "./" * bool(is_path) + os.fsdecode(written)

    def locate(self, folder: str, written: str) -> Iterable[str]:
        if f"{written}/".startswith(("./", "../", "/")):
            path = os.path.normpath(os.path.join(folder, written))
            return self._files(path) or [path, *(_SCRIPT.sub("", path) + ending for ending in _TYPED)]
        stores = [f"{each}/node_modules" for each in self.above(folder) if not each.endswith("/node_modules")]
        installed = list(filter(self.exists, stores))
        if written == _GLOBAL_TYPES:
            types = [f"{store}/@types/{name}" for store in installed for name in self.names(f"{store}/@types")]
            return [path for package in types for path in self._package(package, "")]
        name, inner = package_and_path(written)
        aliased = [] if "/node_modules/" in folder else list(self._aliased(folder, written))
        found = [path for each in aliased for path in self._files(each)]
        for store in installed:
            for package in filter(
                self.exists, (f"{store}/{name}", f"{store}/@types/{name.lstrip('@').replace('/', '__')}")
            ):
                found += self._package(package, inner)
        return found or [*aliased, *(f"{store}/{name}" for store in installed[:1] or [f"{self.root}/node_modules"])]

    def _files(self, path: str) -> list[str]:
        """The files that a path may mean, with or without its extension. Those with types hide the others."""
        script = _SCRIPT.search(path)
        stem, kind = (path[: script.start()], script[1]) if script else (path, "")
        starts = (stem, f"{path}/index") if self.exists(path) else (stem,)
        typed = [start + ending for start in starts for ending in ((f".{kind}ts", f".d.{kind}ts") if kind else _TYPED)]
        untyped = (path, *(start + ending for start in starts for ending in _UNTYPED))
        return list(filter(self.exists, typed)) or [it for it in untyped if self.exists(it) and os.path.isfile(it)]

    def _find_in_package(self, package: str, inner: str) -> list[str]:
        """A package's manifest, and the files that a path within the package means under any condition."""
        package, entries = os.path.realpath(package), [inner or "index"]
        with contextlib.suppress(ValueError, AttributeError, RecursionError):
            manifest = json.loads(self.text(f"{package}/package.json"))
            entries += packages.strings([manifest.get(key) for key in ("types", "typings", "main") if not inner])
            entries += exported(manifest, inner)
            for paths in manifest.get("typesVersions", {}).values():
                entries += [path for entry in entries for path in _mapped(paths, entry.removeprefix("./"))]
        found = [path for entry in entries for path in self._files(os.path.normpath(f"{package}/{entry}"))]
        return [f"{package}/package.json", *(found or [os.path.normpath(f"{package}/{entry}") for entry in entries])]

    def _aliased(self, folder: str, written: str) -> Iterator[str]:
        for each in self.above(folder):
            for base, paths in self._aliases(each):
                yield from (os.path.normpath(os.path.join(base, path)) for path in _mapped(paths, written))

    def _find_aliases(self, folder: str) -> list[tuple[str, dict[str, list[str]]]]:
        """The aliases of each of a folder's settings files: the folder where its `paths` start, and those `paths`."""
        found = []
        for name in filter(re.compile(r"[tj]sconfig.*\.json").fullmatch, self.names(folder)):
            base = _BASE.search(text := self.text(f"{folder}/{name}"))
            aliases = _ALIAS.findall(text.partition('"paths"')[2].partition("}")[0])
            paths = {"*": ["*"]} if base else {}
            paths |= {alias: re.findall(r'"([^"]+)"', targets) for alias, targets in aliases}
            found.append((os.path.join(folder, base[1] if base else ""), paths))
        return found


def package_and_path(written: str) -> tuple[str, str]:
    """The package that a name starts with, and the path within it."""
    parts, size = written.split("/"), 2 if written.startswith("@") else 1
    return "/".join(parts[:size]), "/".join(parts[size:])


def exported(manifest: Mapping[str, Any], inner: str) -> list[str]:
    """What a package's `exports` make of a path within it, under any condition."""
    exports = manifest.get("exports")
    by_path = isinstance(exports, dict) and any(key.startswith(".") for key in exports)
    return list(_mapped(exports if by_path and exports else {".": exports}, f"./{inner}".rstrip("/")))


def _mapped(patterns: Mapping[str, Any], path: str) -> Iterator[str]:
    """What a table from patterns with a `*` to targets makes of a path."""
    for pattern, targets in patterns.items():
        start, star, end = pattern.partition("*")
        if (path.startswith(start) and path.endswith(end)) if star else path == pattern:
            yield from (
                each.replace("*", path[len(start) : len(path) - len(end)]) for each in packages.strings(targets)
            )
