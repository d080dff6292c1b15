"""The adapters of Python's servers."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from gateway.languages.python import environment
from gateway.lsp.adapter import Adapter, Toolchain
from gateway.runtime.files import inside
from gateway.runtime.tree import Change


class PythonServer(Adapter):
    """Any server that needs the project's virtual environment."""

    @classmethod
    def toolchain(cls, root: Path, env: Mapping[str, str]) -> Toolchain:
        return environment.toolchain(root, env)


class Pyright(PythonServer):
    def needs_restart(self, changes: Mapping[Path, Change]) -> bool:
        """It takes source outside its root for a library, and puts off reading a change there for a minute."""
        return any(self.link.serves(path) and not inside(path, self.link.root) for path in changes)


class Ruff(Adapter):
    @classmethod
    def wanted(cls, root: Path) -> bool:
        with contextlib.suppress(OSError):
            if b"[tool.ruff" in (root / "pyproject.toml").read_bytes():
                return True
        return (root / "ruff.toml").exists() or (root / ".ruff.toml").exists()
