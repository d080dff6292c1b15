"""The sample projects, and the working copies that a run makes of them."""

import argparse
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import TOOLS, committed, git

_BUILDS = {
    ".venv": ("python", "ty", "pyright"),
    "tsconfig.json": ("typescript", "typescript"),
    "go.mod": ("go", "gopls"),
    "Cargo.toml": ("rust", "rust-analyzer"),
    "pom.xml": ("java", "jdtls"),
    "CMakeLists.txt": ("cpp", "clangd"),
}


@dataclass(frozen=True)
class Project:
    name: str
    language: str
    servers: tuple[str, ...]
    stamp: str
    """The file under TOOLS that says which versions are installed. Empty for a project of the user's."""
    common: str = ""
    """A method whose name stands in about 500 places."""
    unsteady: tuple[str, ...] = ()
    """Tests that pass or fail by chance, by the start of their ids."""
    folder: Path | None = None

    @classmethod
    def at(cls, named: str) -> "Project":
        """A project of the user's, by its folder on the command line. Its build file tells its language."""
        folder = Path(named).expanduser().resolve()
        for marker, (language, *servers) in _BUILDS.items():
            if (folder / marker).exists():
                return cls(folder.name, language, tuple(servers), "", folder=folder)
        raise argparse.ArgumentTypeError(f"{folder} has none of: {', '.join(_BUILDS)}")

    @property
    def installed(self) -> Path:
        return self.folder or TOOLS / "projects" / self.name

    def copy(self, root: Path) -> Path:
        """A copy at `root`, committed to a repository of its own. Its virtual environment imports the copy."""
        shutil.copytree(self.installed, root, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        for path in root.glob(".venv/lib/*/site-packages/*.pth"):
            path.write_text(path.read_text().replace(str(self.installed.resolve()), str(root)))
        return committed(root)


PROJECTS = [
    Project("flask", "python", ("ty", "pyright"), "truth/flask.done", common="_AppCtxGlobals.get"),
    Project("httpx", "python", ("ty", "pyright"), "truth/httpx.done", unsteady=("tests/test_timeouts.py",)),
    Project(
        "click", "python", ("ty", "pyright"), "truth/click.done", unsteady=("tests/test_utils.py::test_echo_via_pager",)
    ),
    Project("rxjs", "typescript", ("typescript",), "typescript_project.done"),
    Project("logrus", "go", ("gopls",), "truth/logrus.done"),
]


def is_changed(root: Path) -> bool:
    """Whether a copy differs from what git has staged."""
    status = subprocess.check_output(["git", "status", "--porcelain"], cwd=root, text=True)
    return any(line[1] != " " for line in status.splitlines())


def reset(root: Path) -> None:
    git(root, "reset", "-q", "--hard")
    git(root, "clean", "-qfd")


def tracked(root: Path, pattern: str) -> list[str]:
    return subprocess.check_output(["git", "ls-files", pattern], cwd=root, text=True).splitlines()


def grep(root: Path, word: str, *options: str) -> list[str]:
    """The lines that `git grep -w` prints."""
    result = subprocess.run(["git", "grep", "-IFwn", *options, "-e", word], cwd=root, capture_output=True)
    if result.returncode > 1:
        raise RuntimeError(result.stderr.decode())
    return [line.decode(errors="replace") for line in result.stdout.splitlines()]
