"""The packages of one repository, which import each other's builds. Servers are shown their sources instead.

A build may be old or missing, and a name in it is not the name in the source. So a server gets each package's manifest
with its entries turned from `dist/` to `src/`. Where that cannot be done, `Siblings.gap` tells of an old build.
"""

import hashlib
import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Final

from gateway.languages.typescript import packages
from gateway.languages.typescript.builds import Package, imported_by
from gateway.languages.typescript.packages import SCRIPTS, SOURCES
from gateway.protocol.jsonrpc import Json
from gateway.runtime import home
from gateway.runtime.files import inside
from gateway.runtime.tree import Change

_VARIABLE: Final = "GATEWAY_MANIFESTS"
_DEPTH: Final = 6


def prepare(root: Path) -> dict[str, str]:
    """Write the manifests of a root's packages to a file, with their entries pointing at the sources.

    Returns the environment variable that names that file.
    """
    found, users = list(map(Package, _folders(root))), defaultdict[str, list[Package]](list)
    for package in found:
        for name in packages.dependencies(package.folder):
            users[name].append(package)
    views = {
        each.folder: each.with_sources(users[str(each.manifest.get("name"))]) for each in found if each.folder != root
    }
    if not any(views.values()):
        return {_VARIABLE: ""}
    data = json.dumps({str(folder.resolve() / "package.json"): view for folder, view in views.items() if view}).encode()
    file = Path(home.private(), "manifests", f"{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}.json")
    file.parent.mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
        draft.write(data)
    os.replace(draft.name, file)
    return {_VARIABLE: str(file)}


def _folders(root: Path) -> Iterator[Path]:
    for folder, below, names in os.walk(root):
        is_deep = folder.count("/") - str(root).count("/") >= _DEPTH
        below[:] = [name for name in below if not (is_deep or name == "node_modules" or name.startswith("."))]
        if "package.json" in names:
            yield Path(folder)


class Siblings:
    """The sibling packages as one server process sees them. The server starts again when a manifest changes."""

    def __init__(self, env: Mapping[str, str]) -> None:
        written = json.loads(Path(file).read_bytes()) if (file := env.get(_VARIABLE)) else {}
        self.views: dict[Path, Json] = {Path(manifest).parent: view for manifest, view in written.items()}
        """The manifests that the server has in place of the disk's."""
        self._packages: dict[Path, Package] = {}
        self._direct: dict[Path, dict[Path, Path]] = {}
        self._current: set[tuple[Path, str]] = set()
        """The entries that point at a source, or whose build was last found to be as new as the source."""

    def links(self, package: Path) -> dict[Path, Path]:
        """The links through which a package reaches its siblings, at any depth, and their folders."""
        found, unread = dict[Path, Path](), [package]
        for folder in unread:
            if folder not in self._direct:
                is_member = packages.workspace_of(folder) not in (None, folder)
                needed = self._package(folder).needs() if is_member else packages.dependencies(folder)
                self._direct[folder] = _links(folder, needed)
            found |= self._direct[folder]
            unread += (real for real in dict.fromkeys(self._direct[folder].values()) if real not in unread)
        return found

    def is_outdated(self, changes: Mapping[Path, Change]) -> bool:
        """Whether an entry has gained or lost its source."""
        moved = (
            path for path, change in changes.items() if change is not Change.CHANGED and path.name.endswith(SOURCES)
        )
        for folder in filter(None, {packages.holder(path.parents) for path in moved if ".d." not in path.name}):
            if (view := self.views.get(folder)) and Package(folder).with_sources() != view:
                return True
        return False

    def changed(self, changes: Mapping[Path, Change]) -> None:
        for path in changes:
            self._current = {each for each in self._current if not inside(path, each[0])}
            for folder in self._direct.keys() & path.parents if path.name.endswith(SCRIPTS) else ():
                self._direct[folder] |= _links(folder, map(packages.name_in, imported_by([path])))

    def gap(self, package: Path, code: str) -> str | None:
        """Why a package's code may have been checked against an outdated build of a sibling; None if it was not."""
        for folder in (each for each in dict.fromkeys(self.links(package).values()) if each != package):
            sibling = self._package(folder)
            name = sibling.manifest.get("name", folder.name)
            for path, (entry, *_) in sibling.entries().items():
                is_used = path == "." or f"{name}{path[1:].partition('*')[0]}" in code
                if not is_used or self._package(package).refers_to(folder) or not self._is_behind(sibling, entry):
                    continue
                return f"{name} was seen through its build, which is missing or older than its source: build {folder}"
        return None

    def _is_behind(self, sibling: Package, entry: str) -> bool:
        """Whether a sibling's build is missing or old.

        It may lie where nothing is watched, so only a "no" is cached.
        """
        if (key := (sibling.folder, entry)) not in self._current:
            if not (sibling.folder in self.views and sibling.source(entry)) and sibling.is_behind(entry):
                return True
            self._current.add(key)
        return False

    def _package(self, folder: Path) -> Package:
        if folder not in self._packages:
            self._packages[folder] = Package(folder)
        return self._packages[folder]


def _links(folder: Path, names: Iterable[str]) -> dict[Path, Path]:
    links = filter(None, (packages.installed(folder, name) for name in names))
    return {link: real for link in links if "node_modules" not in (real := link.resolve()).parts}
