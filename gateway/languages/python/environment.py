"""Finds where a Python project begins, and its virtual environment, which need not be activated."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Final

from gateway.lsp.adapter import Toolchain
from gateway.protocol.uris import uri_to_path

_USUAL_NAMES: Final = (".venv", "venv")


_MANIFESTS: Final = ("pyproject.toml", "setup.py", "setup.cfg")
_CHECKERS_FILES: Final = ("pyrightconfig.json", "ty.toml", "pyrefly.toml")
_CHECKERS_TABLE: Final = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*\[+[ \t]*tool\.(?:(?:based)?pyright|ty|pyrefly)\b")


def project(folders: Sequence[Path], env: Mapping[str, str]) -> Path | None:
    """The nearest folder that a server in the one above it would judge wrongly.

    Such a folder has its own settings or environment, or is the outermost package, or has a `src` that is not
    installed. So the members of a uv workspace share its server.
    """
    packages = [folder for folder in folders if any((folder / name).is_file() for name in _MANIFESTS)]
    for folder in folders:
        if own_environment(folder) or _has_settings(folder):
            return folder
        if folder in packages and (folder == packages[-1] or _has_hidden_sources(folder, env)):
            return folder
    return None


def _has_settings(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        if _CHECKERS_TABLE.search((folder / "pyproject.toml").read_bytes()):
            return True
    return any((folder / name).is_file() for name in _CHECKERS_FILES)


def _has_hidden_sources(package: Path, env: Mapping[str, str]) -> bool:
    if not (sources := package / "src").is_dir():
        return False
    found = environment(package, env)
    for file in found.glob("lib/python3*/site-packages/*.pth") if found else ():
        with contextlib.suppress(OSError):
            if os.fsencode(sources) in file.read_bytes().splitlines():
                return False
    return True


def own_environment(folder: Path) -> Path | None:
    return next((folder / name for name in _USUAL_NAMES if (folder / name / "pyvenv.cfg").is_file()), None)


def environment(root: Path, env: Mapping[str, str]) -> Path | None:
    """A project's virtual environment.

    It is looked for in the root, above it within the repository, and in its subfolders. The client's comes last.
    """
    for folder in (root, *root.parents):
        if found := own_environment(folder):
            return found
        if (folder / ".git").is_dir() or not any((above / ".git").exists() for above in folder.parents):
            break
    for pattern in ("*/pyvenv.cfg", "*/.venv/pyvenv.cfg"):
        if len(markers := list(root.glob(pattern))) == 1:
            return markers[0].parent
    activated = env.get("VIRTUAL_ENV") or env.get("CONDA_PREFIX")
    return Path(activated) if activated else None


def toolchain(root: Path, env: Mapping[str, str]) -> Toolchain:
    marks = [root / name / "pyvenv.cfg" for name in _USUAL_NAMES]
    variables = {}
    if found := environment(root, env):
        prefixes = [found]
        variables["PATH"] = f"{found / 'bin'}{os.pathsep}{env.get('PATH', os.defpath)}"
        if (found / "pyvenv.cfg").is_file():
            variables["VIRTUAL_ENV"] = str(found)
    else:
        interpreter = shutil.which("python3", path=env.get("PATH"))
        prefix = Path(interpreter or "/usr/bin/python3").parent.parent
        # pyenv's shims stand beside its versions; Debian's pip installs under /usr/local.
        prefixes = [prefix, prefix / "local", Path(env.get("HOME", "/"), ".local"), *prefix.glob("versions/3*")]
    marks += [folder for prefix in prefixes for folder in prefix.glob("lib/python3*/*-packages")]
    return Toolchain(variables, identity=str(found or ""), marks=marks, about=f"environment {found}" if found else "")


def sources_of_copies(root: Path, env: Mapping[str, str]) -> list[Path]:
    """The import roots of the repository's own packages that the environment holds only a copy of."""
    found, top = (
        environment(root, env),
        next((each for each in (root, *root.parents) if (each / ".git").exists()), root),
    )
    packages = []
    for record in found.glob("lib/python3*/site-packages/*.dist-info/direct_url.json") if found else ():
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            origin = json.loads(record.read_bytes())
            if not origin["dir_info"].get("editable") and (package := uri_to_path(origin["url"])):
                packages += [package] if package.is_relative_to(top) else []
    return [package / "src" if (package / "src").is_dir() else package for package in sorted(packages)]
