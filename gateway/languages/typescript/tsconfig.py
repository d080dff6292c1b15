"""Reading a tsconfig.json with its bases, as far as choosing files and servers needs it."""

import contextlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Final

import msgspec

from gateway.languages import jsonc
from gateway.languages.typescript.locator import exported, package_and_path
from gateway.protocol.jsonrpc import Json
from gateway.runtime import files

NAMES: Final = ("tsconfig.json", "jsconfig.json")
_FOLDERS: Final = ("rootDir", "outDir", "baseUrl")


class Settings(msgspec.Struct):
    options: Json = {}
    folders: dict[str, Path] = {}
    """The folders that `rootDir`, `outDir` and `baseUrl` name."""
    aliases: list[str] = []
    """The keys of `paths`."""
    aliases_from: Path | None = None
    references: list[Path] = []
    missing: list[str] = []
    """The files that it extends and that do not exist."""


def read(path: Path, seen: tuple[Path, ...] = ()) -> Settings:
    own, settings = jsonc.parsed(path), Settings()
    bases = own.get("extends")
    for name in (each for each in (bases if isinstance(bases, list) else [bases]) if isinstance(each, str)):
        if (base := next(filter(os.path.isfile, meanings(name, path.parent)), None)) is None:
            # Only a relative name is surely missing, since a package's `exports` may lead anywhere.
            settings.missing += [name] if name.startswith(".") else []
        elif base.resolve() not in seen:
            below = read(base.resolve(), (*seen, base.resolve()))
            settings.options |= below.options
            settings.folders |= below.folders
            settings.missing += below.missing
            if below.aliases_from:
                settings.aliases, settings.aliases_from = below.aliases, below.aliases_from
    options = _of_type(own.get("compilerOptions"), dict)
    settings.options |= options
    settings.folders |= {key: _from(path, options[key]) for key in _FOLDERS if isinstance(options.get(key), str)}
    if isinstance(options.get("paths"), dict):
        settings.aliases, settings.aliases_from = list(options["paths"]), path
    references = (_of_type(each, dict).get("path") for each in _of_type(own.get("references"), list))
    settings.references = [_from(path, each) for each in references if isinstance(each, str)]
    return settings


def meanings(name: str, folder: Path) -> Iterable[Path]:
    """The files that a name after `extends` may mean.

    It may leave out `.json`, and may name a package, which in a monorepo is a link.
    """
    places = [folder / name]
    if not name.startswith((".", "/")):
        modules = (above / "node_modules" for above in (folder, *folder.parents))
        package, inner = package_and_path(name)
        for store in (each for each in modules if os.path.exists(each / name.partition("/")[0])):
            places.append(store / name)
            with contextlib.suppress(OSError, ValueError, AttributeError):
                targets = exported(json.loads((store / package / "package.json").read_bytes()), inner)
                places += (store / package / target for target in targets)
    endings = ("", ".json", "/tsconfig.json")
    return [Path(f"{place}{ending}") for place in places for ending in endings[: 1 if place.suffix == ".json" else 3]]


def nearest(path: Path, top: Path, names: Iterable[str] = NAMES) -> Path | None:
    """The nearest file with one of some names above a path, up to the folder `top`."""
    places = (folder / name for folder in path.parents if files.inside(folder, top) for name in names)
    return next(filter(os.path.isfile, places), None)


def _of_type(value: object, kind: type) -> Any:
    return value if isinstance(value, kind) else kind()


def _from(file: Path, relative: str) -> Path:
    return Path(os.path.normpath(file.parent / relative))
