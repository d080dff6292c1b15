"""One package of a repository: which sources its built entries come from, and whether those can stand in for them."""

import contextlib
import fnmatch
import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Final

from gateway.languages.typescript import packages, tsconfig
from gateway.languages.typescript.packages import SOURCES
from gateway.protocol.jsonrpc import Json
from gateway.runtime.files import inside

_BUILT: Final = re.compile(r"(?:\./)?(.+?)(?:\.d\.[cm]?ts|\.[cm]?js)")
_FORMAT_FOLDER: Final = re.compile(r"[cm]js|commonjs|dts|es\w{0,4}|lib|src|types?|typings")
_EMITTED: Final = {".ts": ".js", ".tsx": ".js", ".mts": ".mjs", ".cts": ".cjs"}
_USUAL_SOURCES: Final = ("src", "src/lib", "source", "lib", ".")
_IMPORTED: Final = re.compile(r"""\b(?:from|import)\s*+\(?\s*+["']([^"'.\s][^"'\s]*+)""")
_DECLARES: Final = re.compile(r"(?m)^(?:declare (?!module)|interface |type )")
_IS_MODULE: Final = re.compile(r"(?m)^(?:import|export)\b")


class Package:
    def __init__(self, folder: Path) -> None:
        self.folder, self.manifest = folder, packages.manifest(folder)
        self._settings = [tsconfig.read(path) for path in sorted(folder.glob("tsconfig*.json"))]
        named = (
            os.path.relpath(each, folder)
            for each in self._folders("rootDir")
            if inside(each, folder) and each != folder
        )
        self._source_folders = dict.fromkeys([*named, *_USUAL_SOURCES])

    def with_sources(self, users: Iterable["Package"] = ()) -> Json | None:
        """The package's manifest, with its entries pointing at the sources.

        None if it has no such entry, or if that would mislead.
        """
        turned = {entry: source for each in self.entries().values() for entry in each if (source := self.source(entry))}
        if not turned or self._has_own_aliases() or self._has_own_globals() or any(map(self._is_foreign_to, users)):
            return None
        if "exports" in self.manifest:
            return self.manifest | {"exports": _replaced(self.manifest["exports"], turned)}
        entry, source = next(iter(turned.items()))
        built, sources = (os.path.dirname(os.path.normpath(each)) for each in (entry, source))
        deep = {f"{built}/*": [f"{sources or '.'}/*", f"{built}/*"]} if built else {}
        return {"typesVersions": {"*": deep}} | self.manifest | {"types": source, "typings": source}

    def entries(self) -> dict[str, list[str]]:
        """The built files that each of the package's import paths may mean. Declarations are preferred."""
        exports = self.manifest.get(
            "exports", [self.manifest.get(key) for key in ("types", "typings", "main", "module")]
        )
        is_by_path = isinstance(exports, dict) and any(key.startswith(".") for key in exports)
        by_path = exports if is_by_path else {".": exports}
        built = {
            path: [each for each in packages.strings(value) if _BUILT.fullmatch(each)]
            for path, value in by_path.items()
        }
        return {path: [each for each in own if ".d." in each] or own for path, own in built.items() if own}

    def source(self, entry: str) -> str | None:
        """The source of a built file, as an import spells it. Both may hold a `*`."""
        built = _BUILT.fullmatch(entry)
        parts = built[1].split("/") if built else []
        places = [(".", parts)] if len(parts) == 1 else []
        for start in range(1, len(parts)):
            places += ((folder, parts[start:]) for folder in self._source_folders)
            if not (_FORMAT_FOLDER.fullmatch(parts[start]) or self._holds_main_entry(parts[: start + 1])):
                break
        for folder, rest in [*places, (".", parts)]:
            stem = os.path.normpath("/".join([folder, *rest]))
            for candidate in (stem, f"{stem}/index"):
                for suffix, emitted in _EMITTED.items():
                    pattern = glob.escape(candidate + suffix).replace("[*]", "*")
                    if any(not each.endswith(f".d{suffix}") for each in glob.iglob(pattern, root_dir=self.folder)):
                        return f"./{candidate}{emitted}"
        return None

    def is_behind(self, entry: str) -> bool:
        """Whether the build that holds an entry is missing, or older than a source."""
        build = self.folder / os.path.normpath(entry).partition("/")[0]
        if "build" not in (self.manifest.get("scripts") or ()) and not self._folders("outDir"):
            return False
        sources = [path for path in self._sources if not inside(path, build)]
        return _newest(sources) > _newest([build, *build.rglob("*"), *self.folder.glob("*.tsbuildinfo")])

    def refers_to(self, other: Path) -> bool:
        """Whether this package has a project reference to another, whose sources the compiler then finds by itself."""
        return any(inside(path, other) for each in self._settings for path in each.references)

    def needs(self) -> set[str]:
        """The names of the packages that it declares or imports. npm and Yarn let it use siblings undeclared."""
        return {*packages.dependencies(self.folder), *map(packages.name_in, imported_by(self._sources))}

    def _has_own_globals(self) -> bool:
        """Whether its sources can use names from declarations that an importer does not load."""
        texts = (_text(path) for path in self._sources if path.name.endswith(".d.ts"))
        return any(
            "declare global" in text or (_DECLARES.search(text) and not _IS_MODULE.search(text)) for text in texts
        )

    def _is_foreign_to(self, user: "Package") -> bool:
        """Whether its sources would not compile under an importer's options, or have other types there."""
        if not (user._settings and self._settings):
            return False
        has_jsx = any(path.suffix == ".tsx" for path in self._sources)
        return (has_jsx and not any(user._options("jsx"))) or self._is_strict != user._is_strict

    @property
    def _is_strict(self) -> bool:
        """Whether the package has `strictNullChecks`. From TypeScript 6 on, that is the default."""
        major = packages.version(packages.compiler(self.folder)).partition(".")[0]
        given = self._options("strictNullChecks") or self._options("strict")
        return any(given) if given else major.isdigit() and int(major) >= 6

    def _options(self, key: str) -> list[Any]:
        return [each.options[key] for each in self._settings if key in each.options]

    def _holds_main_entry(self, parts: list[str]) -> bool:
        """Whether a folder is a whole build, as `build/modern` may be, and not the build of one folder of sources."""
        return any(os.path.normpath(each).startswith("/".join([*parts, ""])) for each in self.entries().get(".", ()))

    def _folders(self, key: str) -> list[Path]:
        return [each.folders[key] for each in self._settings if key in each.folders]

    @property
    def _sources(self) -> list[Path]:
        folder = next(self.folder / name for name in self._source_folders if (self.folder / name).is_dir())
        found: list[Path] = []
        for parent, below, names in os.walk(folder):
            below[:] = [name for name in below if name != "node_modules" and not name.startswith(".")]
            found += (
                Path(parent, name) for name in names if name.endswith((*SOURCES, ".js", ".jsx", ".vue", ".svelte"))
            )
        return found

    def _has_own_aliases(self) -> bool:
        """Whether its sources import by a name that only its own settings resolve. An importer would see `any`."""
        own = (each for each in self._settings if each.aliases_from and inside(each.aliases_from, self.folder))
        aliases = [alias for each in own for alias in each.aliases if alias != "*"]
        for base in (each for each in self._folders("baseUrl") if inside(each, self.folder)):
            modules = (path.stem for path in base.glob("[!.]*") if path.is_dir() or path.name.endswith(SOURCES))
            aliases += (module + ending for module in modules for ending in ("", "/*"))
        names = imported_by(self._sources) if aliases else ()
        unknown = (name for name in names if not packages.installed(self.folder, packages.name_in(name)))
        return any(fnmatch.fnmatchcase(name, alias) for name in unknown for alias in aliases)


def imported_by(paths: Iterable[Path]) -> set[str]:
    """The imports of some files, except the relative ones."""
    return {name for path in paths for name in _IMPORTED.findall(_text(path))}


def _replaced(value: Any, turned: dict[str, str]) -> Any:
    if isinstance(value, dict):
        own = [turned[each] for each in packages.strings(value) if each in turned]
        is_by_path = any(key.startswith(".") for key in value)
        return (
            {key: _replaced(each, turned) for key, each in value.items()}
            if is_by_path or len(set(own)) != 1
            else own[0]
        )
    if isinstance(value, list):
        return [_replaced(each, turned) for each in value]
    return turned.get(value, value) if isinstance(value, str) else value


def _text(path: Path) -> str:
    with contextlib.suppress(OSError):
        return path.read_text("utf-8-sig", "replace")
    return ""


def _newest(paths: Iterable[Path]) -> float:
    times = [0.0]
    for path in paths:
        with contextlib.suppress(OSError):
            times += [path.stat().st_mtime] if path.is_file() else []
    return max(times)
