"""From a source file to the command that starts a GHCi for it: cabal's, stack's, or GHC's own."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Final, Literal

import msgspec

from gateway.api import GatewayError, Workspace, run
from gateway_haskell import cabal_file
from gateway_haskell.cabal_file import Component, Package

_NO_CODE: Final = "-fno-code"
_AT_START: Final = ("-ignore-dot-ghci", _NO_CODE)
_MODULE: Final = re.compile(r"\bmodule\s+([\w.']+)")
_COMMENT: Final = re.compile(r"\{-.*?(?:-\}|\Z)|--[^\r\n]*", re.DOTALL)
_OUTSIDE: Final = re.compile(r"(?<![\w/.])\.\./[^\s,*\"']*")


class Config(msgspec.Struct):
    build_tool: Literal["auto", "cabal", "stack", "none"] = "auto"
    ghc_options: list[str] = []


class Project(msgspec.Struct, frozen=True):
    """How to start a GHCi for some files. Files whose projects are equal share a GHCi."""

    command: tuple[str, ...]
    cwd: Path
    folders: tuple[Path, ...]
    """The folders in which a change can matter."""
    search_path: str
    """The client's `PATH`, which decides the compiler."""
    package: Package | None = None
    components: tuple[Component, ...] = ()
    """The components that GHCi reads as source. It gets the project's other code as built packages."""

    def with_code(self) -> "Project":
        """The same project, compiled to bytecode, which takes longer.

        A running GHCi cannot switch: it would keep old code linked.
        """
        return msgspec.structs.replace(self, command=tuple(it for it in self.command if not it.endswith(_NO_CODE)))

    def reads_source_of(self, path: Path) -> bool:
        return self.package is not None and self.package.component_of(path) in self.components


async def project_of(workspace: Workspace, path: Path, config: Config) -> Project:
    search_path = workspace.client.env.get("PATH", os.defpath)
    above = [folder for folder in path.parents if not Path.home().is_relative_to(folder)]
    home = next((folder for folder in above if _cabal_files(folder) or (folder / "package.yaml").is_file()), None)
    if home and config.build_tool != "none":
        tool, top = _build_tool(above[above.index(home) :], config, search_path)
        if (program := shutil.which(tool, path=search_path)) is None:
            workspace.caveats.append(f"{tool} is not installed, so the package's dependencies and options are not used")
        elif project := await _in_package(workspace, path, program, home, top, config):
            return project
    if (ghc := shutil.which("ghc", path=search_path)) is None:
        raise GatewayError("ghc was not found: install it with `ghcup install ghc` or `apt install ghc`")
    root = workspace.root_of(path)
    imports = dict.fromkeys([_source_root(path, workspace.text(path).string), root, (home or root) / "src"])
    options = ["-i", *(f"-i{os.path.relpath(folder, root)}" for folder in imports), *_AT_START, *config.ghc_options]
    return Project((ghc, "--interactive", *options), root, (root,), search_path)


def _build_tool(folders: Sequence[Path], config: Config, search_path: str) -> tuple[str, Path]:
    """The build tool, and the top of its project.

    If both cabal and stack would do, it is the one that has built there.
    """
    cabal_top = next((folder for folder in folders if (folder / "cabal.project").is_file()), folders[0])
    stack_top = next((folder for folder in folders if (folder / "stack.yaml").is_file()), None)
    tool: str = config.build_tool
    if tool == "auto" and stack_top:
        built = {"stack": (stack_top / ".stack-work").is_dir(), "cabal": (cabal_top / "dist-newstyle").is_dir()}
        tool = max(built, key=lambda name: (bool(shutil.which(name, path=search_path)), built[name]))
    return ("stack", stack_top or folders[0]) if tool == "stack" else ("cabal", cabal_top)


async def _in_package(
    workspace: Workspace, path: Path, program: str, home: Path, top: Path, config: Config
) -> Project | None:
    """The project for a file in a package; None if the file is in no component, as a script is."""
    env, is_stack = workspace.client.env, os.path.basename(program) == "stack"
    package = _package(workspace, home)
    if is_stack and (home / "package.yaml").is_file() and not package.component_of(path):
        await run([program, "--no-install-ghc", "ide", "targets"], cwd=home, env=env)  # This writes the .cabal file.
        package = _package(workspace, home)
    if (component := package.component_of(path)) is None:
        return None
    components, options = [component], [*_AT_START, *config.ghc_options]
    if is_stack:
        # stack's repl does not build the package's own library, so that has to be read as source too.
        library = [each for each in package.components if (each.kind, each.name) == ("lib", package.name)]
        components = list(dict.fromkeys([*library, component]))
        targets = [
            f"{package.name}:lib" if each.kind == "lib" else f"{package.name}:{each.kind}:{each.name}"
            for each in components
        ]
        command = ["--no-install-ghc", "repl", "--no-load", *(f"--ghci-options={each}" for each in options), *targets]
    else:
        target = f"{package.name}:{component.kind}:{component.name}"
        command = ["repl", "--offline", *(f"--repl-options={each}" for each in options), target]
    listing = top / ("stack.yaml" if is_stack else "cabal.project")
    named = _OUTSIDE.findall(workspace.text(listing).string) if listing.is_file() else []
    outside = [(top / name).resolve() for name in named] + [each for it in components for each in it.folders]
    outside = [each.parent if each.suffix == ".cabal" else each for each in outside if not each.is_relative_to(top)]
    folders = (top, *dict.fromkeys(filter(Path.is_dir, outside)))
    return Project((program, *command), home, folders, env.get("PATH", os.defpath), package, tuple(components))


def _cabal_files(folder: Path) -> list[Path]:
    return sorted(filter(Path.is_file, folder.glob("?*.cabal")))


def _package(workspace: Workspace, home: Path) -> Package:
    return cabal_file.parse("".join(workspace.text(file).string for file in _cabal_files(home)[:1]), home)


def _source_root(path: Path, text: str) -> Path:
    """The folder from which a module's name leads to its file."""
    names = [tuple(name.split(".")) for name in _MODULE.findall(_COMMENT.sub(" ", text))]
    # The word `module` can also stand in the prose of a literate file, and in the rest of a nested comment.
    parents = max(names, key=lambda name: name[-1] == path.stem, default=())[:-1]
    return path.parents[len(parents)] if parents and path.parent.parts[-len(parents) :] == parents else path.parent
