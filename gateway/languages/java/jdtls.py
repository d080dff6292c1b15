"""Eclipse's jdtls. It imports a project by its build, offline; without one it must be told where the sources begin."""

import contextlib
import hashlib
import itertools
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Final

from gateway.languages.java import builds
from gateway.languages.java.backlog import Backlog
from gateway.lsp.adapter import Adapter, Link, Report, Toolchain
from gateway.lsp.document import Document
from gateway.protocol.errors import GatewayError
from gateway.protocol.jsonrpc import Json
from gateway.protocol.uris import path_to_uri
from gateway.runtime import home
from gateway.runtime.tree import Change

_BUILDS: Final = (builds.MAVEN, *builds.GRADLE)
_ECLIPSE: Final = ".classpath"
_COMPILER: Final = Path(__file__).with_name("compiler.prefs")
_USUAL_LIMIT: Final = 100
"""Of the problems in one file. A project's or an editor's own settings for the compiler may bring it back."""
_PACKAGE: Final = re.compile(r"(?m)^\s*package\s+([\w.]+)\s*;")
_NOT_SOURCES: Final = ("node_modules", "build", "target", "out")
_MAX_FOLDERS: Final = 5000
_FAILED_IMPORT: Final = re.compile(r"Synchronize project \S+ failed")
_UNREAD_BUILD: Final = "jdtls could not read the Gradle build offline: build the project once, then restart_lsp_server"
_TASK: Final = "536871362"
"""The code of a marked comment, which the limit does not count."""
_TOO_OLD: Final = "is no longer supported. Minimal supported version"
"""jdtls says this about one file, and then calls all files clean."""


class Jdtls(Adapter):
    options_without_editor = {"settings": {"java": {"edit": {"validateAllOpenBuffersOnChanges": False}}}}

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._has_started = self._import_has_failed = False
        self._backlog = Backlog(link)

    @classmethod
    def project(cls, folders: Sequence[Path], env: Mapping[str, str]) -> Path | None:
        """The folder of the outermost build, which holds the others as modules."""
        return next((folder for folder in reversed(folders) if builds.present(folder, (*_BUILDS, _ECLIPSE))), None)

    @classmethod
    def command(cls, found: list[str], project: Path, env: Mapping[str, str]) -> list[str]:
        """The command, with an index for this project.

        By default jdtls shares one index among all projects whose folders have the same name.
        """
        return found if "-data" in found else [*found, "-data", str(_index(project, env))]

    @classmethod
    def prepare(cls, root: Path, env: Mapping[str, str]) -> Mapping[str, str]:
        """Give jdtls an empty list of Gradle's versions.

        It needs none, but downloads one at each start unless it has a fresh one.
        """
        _keep(index := _index(root, env), root)
        versions = index / "cache/tooling/gradle/versions.json"
        with contextlib.suppress(OSError):
            versions.parent.mkdir(parents=True, exist_ok=True)
            versions.write_text("[]")
        return {"XDG_CACHE_HOME": str(versions.parents[2])}

    @classmethod
    def toolchain(cls, project: Path, env: Mapping[str, str]) -> Toolchain:
        java: Json = {"import": (importers := _importers(project, env)), "settings": {"url": path_to_uri(_COMPILER)}}
        marks = builds.unfetched(project, env)
        if any(each["enabled"] for each in importers.values()) or builds.present(project, [_ECLIPSE]):
            return Toolchain(initialization_options={"settings": {"java": java}}, marks=marks)
        starts = {_source_root(path): path for path in _one_of_each_folder(project)}
        inner = sorted(os.path.relpath(each, project) for each in starts if each and each.is_relative_to(project))
        java["project"] = {"sourcePaths": inner}
        # jdtls makes up a project for this file, unless it lies in the `src` of a build. The file need not exist.
        first = [project / "NoSuchFile.java"] if builds.present(project, _BUILDS) else [*starts.values()][:1]
        unknown = "the build cannot be read offline, so its libraries are not known: build the project once"
        return Toolchain(
            initialization_options={"settings": {"java": java}, "triggerFiles": list(map(path_to_uri, first))},
            marks=marks,
            about=f"sources in {', '.join(inner)}" if inner else "",
            gap=unknown if builds.names_libraries(project) else "",
        )

    def notified(self, method: str, params: Any) -> None:
        self._has_started |= method == "language/status" and params["type"] == "ServiceReady"
        self._import_has_failed |= method == "window/logMessage" and bool(_FAILED_IMPORT.search(params["message"]))

    def is_ready(self) -> bool:
        """Whether jdtls has said `ServiceReady`."""
        return self._has_started

    def rewritten(self, document: Document) -> None:
        self._backlog.add(document)

    def is_behind(self) -> bool:
        return bool(self._backlog)

    async def catch_up(self) -> None:
        await self._backlog.work_off()

    async def diagnostics(self, document: Document) -> Report:
        items = await self._backlog.check(document)
        return self.reviewed(Report(items or [], f"jdtls did not check {document.path}" if items is None else None))

    async def outline(self, document: Document) -> list[Json] | None:
        """After a failed import it gives every file an empty outline, which would pass for "no such symbol"."""
        await self.link.until(self.is_ready)
        if self._import_has_failed and not await self.link.request("textDocument/documentSymbol", document.params()):
            raise GatewayError(_UNREAD_BUILD)
        return None

    def reviewed(self, report: Report) -> Report:
        if self._import_has_failed:
            return Report(report.items, gap=_UNREAD_BUILD)
        if self.link.has_pushed(_TOO_OLD):
            return Report(report.items, gap="jdtls checks nothing, since the project asks for a Java older than 8")
        if sum(item.get("code") != _TASK for item in report.items) == _USUAL_LIMIT:
            return Report(report.items, gap=f"jdtls may have stopped after {_USUAL_LIMIT} problems in one file")
        notices = [item for item in report.items if "only syntax errors are reported" in item["message"]]
        items = [item for item in report.items if item not in notices]
        return Report(items, skipped="which is in no source folder of the build") if notices else report

    def needs_restart(self, changes: Mapping[Path, Change]) -> bool:
        """Whether a new file begins a source folder that jdtls has not been told of."""
        known = self.link.initialization_options["settings"]["java"].get("project", {}).get("sourcePaths")
        if known is None:
            return False
        roots = {_source_root(path) for path in changes if changes[path] is Change.CREATED and self.link.serves(path)}
        return not roots <= {None, *(self.link.root / each for each in known)}


def _importers(project: Path, env: Mapping[str, str]) -> Json:
    """The settings that enable only the build tools whose import will work.

    After a failed import, jdtls knows no file of the project.
    """
    has_maven = bool(builds.present(project, [builds.MAVEN])) and not builds.unfetched(project, env)
    maven = {"enabled": has_maven, "offline": {"enabled": True}}
    return {"maven": maven, "gradle": builds.gradle(project, env) or {"enabled": False}}


def _index(project: Path, env: Mapping[str, str]) -> Path:
    """The folder of a project's index. An index remembers how the project was imported, so each way has its own."""
    digest = hashlib.sha256(os.fsencode(f"{project} {_importers(project, env)}"))
    return Path(home.path(), "jdtls", digest.hexdigest()[:16])


def _keep(index: Path, project: Path) -> None:
    """Link an index to its project, and delete the indexes whose project is gone. Each takes 40 MB or more."""
    with contextlib.suppress(OSError):
        index.parent.mkdir(parents=True, exist_ok=True)
        for link in (each for each in index.parent.iterdir() if each.is_symlink() and not each.exists()):
            shutil.rmtree(link.with_suffix(""), ignore_errors=True)
            link.unlink()
        index.with_suffix(".project").symlink_to(project)


def _one_of_each_folder(project: Path) -> Iterator[Path]:
    for parent, folders, names in itertools.islice(os.walk(project), _MAX_FOLDERS):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_SOURCES)
        yield from [Path(parent, name) for name in sorted(names) if name.endswith(".java")][:1]


def _source_root(path: Path) -> Path | None:
    """The folder at which the file's package begins; None if the file does not lie where its package says."""
    try:
        found = _PACKAGE.search(path.read_text("utf-8-sig", "replace"))
    except OSError:
        return None
    names = tuple(found[1].split(".")) if found else ()
    folders = path.parent.parts
    return path.parents[len(names)] if folders[len(folders) - len(names) :] == names else None
