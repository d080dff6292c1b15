"""Finding a project's virtual environment, though nobody activated it."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from gateway.lsp.adapter import Toolchain

_USUAL_NAMES: Final = (".venv", "venv")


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


def toolchain(root: Path, env: Mapping[str, str]) -> Toolchain:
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
