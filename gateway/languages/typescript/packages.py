"""Finding npm packages as Node does, and reading their manifests."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Final

from gateway.protocol.globs import glob_matches
from gateway.protocol.jsonrpc import Json

SOURCES: Final = (".ts", ".tsx", ".mts", ".cts")
SCRIPTS: Final = (*SOURCES, ".js", ".jsx", ".mjs", ".cjs")

_DEPENDENCIES: Final = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_ITEM: Final = re.compile(r"""(?:-\s|[\[,])\s*+["']?([\w.*@/-]++)""")
_COMPILERS: Final = ("@typescript/native", "typescript")
"""A project that needs the old compiler's API too keeps that as `typescript`, and builds with the other."""


def manifest(package: Path | None) -> Json:
    """A package's `package.json`; empty if it cannot be read.

    The package manager and the compiler then fail too, and say why.
    """
    try:
        found = json.loads((package / "package.json").read_bytes()) if package else {}
    except (OSError, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def version(package: Path | None) -> str:
    return str(manifest(package).get("version", ""))


def holder(folders: Iterable[Path]) -> Path | None:
    """The first of some folders that is a package."""
    return next((folder for folder in folders if os.path.isfile(f"{folder}/package.json")), None)


def dependencies(package: Path | None) -> dict[str, str]:
    found = manifest(package)
    return {
        name: str(it) for key in _DEPENDENCIES if isinstance(found.get(key), dict) for name, it in found[key].items()
    }


def declared(folder: Path, name: str) -> str | None:
    """The range of versions that the nearest package with such a dependency asks for."""
    return next((wanted[name] for each in (folder, *folder.parents) if name in (wanted := dependencies(each))), None)


def name_in(imported: str) -> str:
    """The name of the package that an import begins with."""
    return "/".join(imported.split("/")[: 2 if imported.startswith("@") else 1])


def installed(folder: Path, *names: str) -> Path | None:
    """The folder of the package that code in `folder` gets for one of `names`. It may be a link."""
    return holder(each / "node_modules" / name for each in (folder, *folder.parents) for name in names)


def beside(name: str, project: Path, env: Mapping[str, str], *programs: str) -> Path | None:
    """The package of that name that was installed along with one of some programs."""
    paths = [*(f"{each}/node_modules/.bin" for each in (project, *project.parents)), env.get("PATH", os.defpath)]
    found = filter(None, (shutil.which(program, path=os.pathsep.join(paths)) for program in programs))
    return next((package.resolve() for each in found if (package := installed(Path(each).resolve(), name))), None)


def compiler(folder: Path) -> Path | None:
    return installed(folder, *_COMPILERS)


def is_native(package: Path | None) -> bool:
    """Whether a package is TypeScript 7 or later: a native program, with no tsserver and no API for plugins."""
    major = version(package).partition(".")[0]
    return major.isdigit() and int(major) >= 7


def compiler_library(project: Path) -> Path | None:
    """The project's TypeScript, if it is one that a server in Node can load."""
    package = installed(project, "typescript")
    return package.resolve() if package and (package / "lib/tsserver.js").is_file() else None


def workspace_of(folder: Path) -> Path | None:
    """The nearest folder, from this one up, that lists the members of a workspace."""
    return next((each for each in (folder, *folder.parents) if _members(each)), None)


def is_left_out(package: Path) -> bool:
    """Whether a package lies in an installed workspace, but is no member and has nothing installed, as a template."""
    folders = (package, *package.parents)
    top = next((each for each in folders if (each / "node_modules").is_dir() or (each / ".pnp.cjs").exists()), package)
    if top == package or (workspace := workspace_of(top)) is None:
        return False
    return not any(
        glob_matches(os.path.normpath(each), str(package.relative_to(workspace))) for each in _members(workspace)
    )


def _members(folder: Path) -> list[str]:
    """The globs for a workspace's members.

    From pnpm's file we take every item of a list, since one too many does no harm.
    """
    with contextlib.suppress(OSError):
        return _ITEM.findall((folder / "pnpm-workspace.yaml").read_text("utf-8-sig", "replace"))
    return list(strings(manifest(folder).get("workspaces")))


def strings(value: Any) -> Iterator[str]:
    """All strings in a piece of a manifest, at any depth."""
    if isinstance(value, str):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from strings(each)


def plug_and_play(folder: Path) -> Path | None:
    """Yarn's table of dependencies, which stands in place of `node_modules`."""
    return next(filter(os.path.isfile, (each / ".pnp.cjs" for each in (folder, *folder.parents))), None)


def marks(project: Path) -> list[Path]:
    """The paths that change when a dependency of the project is installed."""
    folders = [project, *(above for above in project.parents if (above / "package.json").exists())]
    records = (".pnp.cjs", "node_modules/.package-lock.json", "node_modules/.modules.yaml")
    return [
        *(folder / name for folder in folders for name in ("node_modules", "node_modules/@types")),
        *(folder / name for folder in dict.fromkeys([project, folders[-1]]) for name in records),
    ]
