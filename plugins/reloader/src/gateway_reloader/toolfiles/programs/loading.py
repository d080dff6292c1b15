"""Imports a Python tool file. No file's code runs before that file has been reported."""

from __future__ import annotations

import hashlib
import importlib.machinery
import importlib.util
import inspect
import itertools
import os
import site
import sys
import time
import traceback
import types
from collections.abc import Callable
from typing import Any

_START_NS = 30_000_000_000
_PACKAGE = "__tools__"
_FOLDER_VARIABLE = "_GATEWAY_TOOL_FOLDER"
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")
_STANDARD = os.path.dirname(os.__file__) + os.sep
_OURS = os.path.dirname(os.path.abspath(__file__))


def report_imports(report: Callable[[str, str | None], None]) -> None:
    """From now on, `report` gets each imported file with its digest, and each that is sought in vain with None."""
    source, extension = importlib.machinery.SourceFileLoader, importlib.machinery.ExtensionFileLoader
    cached_code, create_module = source.get_code, extension.create_module
    find_in_folder = importlib.machinery.FileFinder.find_spec

    def read(loader: Any) -> bytes:
        data: bytes = loader.get_data(loader.path)
        report(loader.path, hashlib.sha1(data).hexdigest())
        return data

    def find_spec(finder: Any, name: str, target: Any = None) -> Any:
        """Report the files whose arrival would change what this import finds."""
        stem = os.path.join(finder.path, name.rpartition(".")[2])
        absent = list(itertools.filterfalse(os.path.isfile, [f"{stem}/__init__.py", f"{stem}.py"]))
        spec = find_in_folder(finder, name, target)
        if _own(stem) or (spec is None and finder.path.endswith(_PACKAGE_FOLDERS)):
            for path in absent:
                report(path, None)
        return spec

    def get_code(loader: Any, name: str) -> Any:
        if _standard(loader.path):
            return cached_code(loader, name)
        data = read(loader)
        # A .pyc passes for current after an edit that keeps the size, within the same second.
        return cached_code(loader, name) if _installed(loader.path) else loader.source_to_code(data, loader.path)

    def create_extension(loader: Any, spec: Any) -> Any:
        if _own(loader.path):
            read(loader)
        return create_module(loader, spec)

    source.get_code, extension.create_module = get_code, create_extension  # type: ignore[method-assign,assignment]
    importlib.machinery.FileFinder.find_spec = find_spec  # type: ignore[method-assign,assignment]


def settled_package_folders() -> set[tuple[str, int]]:
    """The package folders with their times, but for any that may have changed while this interpreter started."""
    return {(folder, changed) for folder, changed in _package_folders() if time.time_ns() - changed > _START_NS}


def catch_up(settled: set[tuple[str, int]]) -> None:
    """Read the .pth files that an editable install has left since this interpreter's start."""
    for folder, _ in _package_folders() - settled:
        site.addsitedir(folder)
    importlib.invalidate_caches()


def make_package() -> None:
    """The tool file's folder as a package, for relative imports."""
    sys.modules[_PACKAGE] = package = types.ModuleType(_PACKAGE)
    package.__path__ = [os.environ[_FOLDER_VARIABLE]]


def public_functions(path: str, root: str) -> dict[str, Callable[..., Any]]:
    """Runs the file, and raises whatever it does."""
    folder = os.environ[_FOLDER_VARIABLE] = os.path.dirname(path)
    # After the standard library, which a tool file called email.py or random.py must not hide.
    place = next((index for index, entry in enumerate(sys.path) if _installed(entry + "/")), len(sys.path))
    sys.path[place:place] = [folder, root]
    make_package()
    name = f"{_PACKAGE}.{os.path.basename(path)[:-3].replace('.', '_')}"
    loader = importlib.machinery.SourceFileLoader(name, path)
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    public = getattr(module, "__all__", None)
    return {
        key: value
        for key, value in vars(module).items()
        if (not key.startswith("_") if public is None else key in public)
        and callable(value)
        and getattr(value, "__module__", None) == name
        and inspect.isfunction(inspect.unwrap(value))
    }


def shown(path: str, root: str) -> str:
    return path.removeprefix(root + os.sep)


def explain(error: BaseException, root: str, path: str = "") -> str:
    """The error, after the innermost place in the user's own code; else after `path`."""
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    what = str(error)
    if isinstance(error, SyntaxError) and error.filename and os.path.isabs(error.filename):
        frames.append((error.filename, error.lineno or 1))
        what = error.msg
    places = [f"{file}:{line}" for file, line in frames if os.path.isabs(file) and _own(file)]
    return ": ".join(filter(None, [shown(places[-1] if places else path, root), type(error).__name__, what]))


def _package_folders() -> set[tuple[str, int]]:
    return {(folder, os.stat(folder).st_mtime_ns) for folder in site.getsitepackages() if os.path.isdir(folder)}


def _installed(path: str) -> bool:
    return any(f"/{name}/" in path for name in _PACKAGE_FOLDERS)


def _standard(path: str) -> bool:
    return path.startswith(_STANDARD) and not _installed(path)


def _own(path: str) -> bool:
    """Whether it is the user's."""
    return not path.startswith(_STANDARD) and not _installed(path) and os.path.dirname(path) != _OURS
