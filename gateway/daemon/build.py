"""Which code a daemon runs, and whether a new one would run other code.

A build is known by the content of its files, since a version number says nothing of a checkout or a reinstall. Of two
installations that differ, the one that was written last counts as the newer, so their clients cannot take turns.
"""

import contextlib
import functools
import hashlib
import importlib.machinery
import importlib.util
import itertools
import os
import stat
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Final

import gateway
from gateway.daemon import plugins as loading
from gateway.daemon.plugins import Plugin
from gateway.runtime import files

_MODULES: Final = (*importlib.machinery.SOURCE_SUFFIXES, *importlib.machinery.EXTENSION_SUFFIXES)
_MAX_FILES: Final = 5000
_OURS: Final = os.path.dirname(gateway.__file__)


class _Code:
    """The files with certain endings under a folder, or one file."""

    def __init__(self, top: str, endings: tuple[str, ...] = ("",)) -> None:
        self._top, self._endings = top, endings
        self._stamps: dict[str, int | None] = {top: files.UNSURE}
        """The stamps of the files, and of the folders, whose stamps change with their entries."""
        self.digest, self.written_ns = "", 0
        self.look()
        self.first_digest = self.digest

    def look(self) -> None:
        """Bring `digest` and `written_ns` up to date. Nothing is read while every stamp is the same."""
        if all(itertools.starmap(files.unchanged, self._stamps.items())):
            return
        self._stamps, digest, written = {self._top: None}, hashlib.sha256(), 0
        for path, status in itertools.islice(self._walk(self._top), _MAX_FILES):
            self._stamps[path] = files.stamp_of(status)
            if stat.S_ISREG(status.st_mode):
                with contextlib.suppress(OSError), open(path, "rb") as file:
                    digest.update(b"%b\0%b\0" % (os.fsencode(path.removeprefix(self._top)), file.read()))
                    written = max(written, os.fstat(file.fileno()).st_ctime_ns)  # It may have been written meanwhile.
        self.digest, self.written_ns = digest.hexdigest()[:8], written

    def _walk(self, path: str) -> Iterator[tuple[str, os.stat_result]]:
        with contextlib.suppress(OSError):
            if stat.S_ISDIR((status := os.stat(path)).st_mode):
                yield path, status
                for name in sorted(os.listdir(path)):
                    if not name.startswith((".", "__pycache__")):
                        yield from self._walk(f"{path}/{name}")
            elif path.endswith(self._endings):
                yield path, status


def version() -> str:
    """The release's number, a `+`, and a digest of this build's files."""
    return f"{gateway.__version__}+{_Code(_OURS).digest}"


class Build:
    """The code of this process: the gateway's, and that of its plugins."""

    def __init__(self, plugins: Sequence[Plugin]) -> None:
        self._own = _Code(_OURS)
        self.version = f"{gateway.__version__}+{self._own.digest}"
        if gateway._imported_ns < self._own.written_ns <= time.time_ns():  # We may have read some of each build.
            self._own.first_digest = ""
        self._others = functools.lru_cache(8)(_Code)
        self._of_plugins: dict[str, _Code] = {}
        self._path_stamps: dict[str, int | None] = {}
        self._installed = self._first_installed = {(plugin.name, plugin.origin) for plugin in plugins}
        self._note(plugins)

    @property
    def state(self) -> object:
        """A value that stands for the code that was on the disk at the last call of `change`."""
        return self._installed, [code.digest for code in (self._own, *self._of_plugins.values())]

    def change(self, plugins: Sequence[Plugin]) -> str:
        """How this installation has changed since we started; empty if it has not."""
        self._note(plugins)
        for code in (self._own, *self._of_plugins.values()):
            code.look()
        if not self._path_stamps or not all(itertools.starmap(files.unchanged, self._path_stamps.items())):
            self._path_stamps = {path: files.stamp(path) for path in sys.path}
            self._installed = {(plugin.name, plugin.origin) for plugin in loading.discover(None, (), {})}
        if self._own.digest != self._own.first_digest:
            return "the gateway's code has changed"
        if self._installed != self._first_installed:
            return "the installed plugins have changed"
        changed = (path for path, code in self._of_plugins.items() if code.digest != code.first_digest)
        return next((f"the code of {os.path.basename(path)} has changed" for path in changed), "")

    def is_older_than(self, installation: str) -> bool:
        """Whether the package in that folder is another build, and was written after ours."""
        if not installation or installation == _OURS:
            return False
        (other := self._others(installation)).look()
        return other.digest != self._own.first_digest and other.written_ns > self._own.written_ns

    def _note(self, plugins: Sequence[Plugin]) -> None:
        """Follow these plugins' code from now on. Only modules count, since a plugin may keep data beside them."""
        for path in (path for plugin in plugins if plugin.selected for path in _places(plugin)):
            if path not in self._of_plugins and not path.startswith(f"{_OURS}/"):
                self._of_plugins[path] = _Code(path, _MODULES)


def _places(plugin: Plugin) -> list[str]:
    """The folders of a plugin's package, or its one file. They are found even if it has failed to import."""
    with contextlib.suppress(ImportError, ValueError):
        if spec := importlib.util.find_spec(plugin.module.partition(":")[0].partition(".")[0]):
            return list(spec.submodule_search_locations or filter(None, [spec.origin]))
    return []
