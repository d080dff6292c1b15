"""Python's servers, and finding a project's virtual environment though nobody activated it."""

import contextlib
import os
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Final

from gateway.lsp.description import LanguageServer, Recipe, Toolchain
from gateway.runtime.tree import Change

_USUAL_NAMES: Final = (".venv", "venv")
# pyright's readiness is logged at this level. And once the section exists, it looks in src/ only if told to.
_ANALYSIS: Final = {"logLevel": "Information", "autoSearchPaths": True}


def _environment(root: Path, env: Mapping[str, str]) -> Path | None:
    """The project's own before the client's: in the root, above it within the repository, or in one of its modules."""
    for folder in (root, *root.parents):
        if found := next((folder / name for name in _USUAL_NAMES if (folder / name / "pyvenv.cfg").is_file()), None):
            return found
        if (folder / ".git").is_dir() or not any((above / ".git").exists() for above in folder.parents):
            break
    for pattern in ("*/pyvenv.cfg", "*/.venv/pyvenv.cfg"):
        if len(markers := list(root.glob(pattern))) == 1:
            return markers[0].parent
    activated = env.get("VIRTUAL_ENV") or env.get("CONDA_PREFIX")
    return Path(activated) if activated else None


def _toolchain(root: Path, env: Mapping[str, str]) -> Toolchain:
    marks = [root / name / "pyvenv.cfg" for name in _USUAL_NAMES]
    variables = {}
    if environment := _environment(root, env):
        prefixes = [environment]
        variables["PATH"] = f"{environment / 'bin'}{os.pathsep}{env.get('PATH', os.defpath)}"
        if (environment / "pyvenv.cfg").is_file():
            variables["VIRTUAL_ENV"] = str(environment)
    else:
        interpreter = shutil.which("python3", path=env.get("PATH"))
        prefix = Path(interpreter or "/usr/bin/python3").parent.parent
        # pyenv's shims stand beside its versions; Debian's pip installs under /usr/local.
        prefixes = [prefix, prefix / "local", Path(env.get("HOME", "/"), ".local"), *prefix.glob("versions/3*")]
    marks += [folder for prefix in prefixes for folder in prefix.glob("lib/python3*/*-packages")]
    return Toolchain(variables, identity=str(environment or ""), marks=marks)


def _configures_ruff(root: Path) -> bool:
    with contextlib.suppress(OSError):
        if b"[tool.ruff" in (root / "pyproject.toml").read_bytes():
            return True
    return (root / "ruff.toml").exists() or (root / ".ruff.toml").exists()


_server = partial(
    LanguageServer,
    languages={".py": "python", ".pyi": "python"},
    root_markers=["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"],
    recipe=Recipe(toolchain=_toolchain),
    indexing=None,
)
_pyright = partial(
    _server,
    settings_files=["pyproject.toml", "pyrightconfig.json"],
    diagnostics="pull",
    ready_log=r"Found \d+ source files?|No source files found",
    recipe=Recipe(toolchain=_toolchain, reopens=[Change.CREATED], extends=True, defers_outside=True),
)

SERVERS: Final = (
    _pyright(
        name="pyright",
        command=["pyright-langserver", "--stdio"],
        install="npm install -g pyright",
        settings={"python": {"analysis": _ANALYSIS}},
    ),
    _pyright(
        name="basedpyright",
        command=["basedpyright-langserver", "--stdio"],
        install="pip install basedpyright",
        settings={"basedpyright": {"analysis": _ANALYSIS}},
    ),
    _server(
        name="ty",
        command=["ty", "server"],
        install="pip install ty",
        settings_files=["pyproject.toml", "ty.toml"],
        diagnostics="pull",
        # It tells a file's revisions apart by their times, which `cp -p` keeps and two quick writes share.
        recipe=Recipe(toolchain=_toolchain, reopens=[Change.CHANGED]),
    ),
    _server(
        name="pyrefly",
        command=["pyrefly", "lsp"],
        install="pip install pyrefly",
        settings_files=["pyproject.toml", "pyrefly.toml"],
        indexing="",
        needs_open_files=True,
    ),
    _server(name="jedi", command=["jedi-language-server"], install="pip install jedi-language-server"),
    _server(name="pylsp", command=["pylsp"], install="pip install python-lsp-server"),
    _server(
        name="ruff",
        command=["ruff", "server"],
        install="pip install ruff",
        settings_files=["pyproject.toml", "ruff.toml", ".ruff.toml"],
        diagnostics="pull",
        companion=True,
        recipe=Recipe(wanted=_configures_ruff, extends=True),
    ),
)
