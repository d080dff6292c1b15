"""What a `cargo check` read, and what it never came to. rust-analyzer passes on only the errors that have a place in
the source, so the rest is taken from the copy of cargo's output that it keeps in the target folder.
"""

import contextlib
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final

import msgspec

from gateway.protocol.errors import GatewayError
from gateway.protocol.jsonrpc import Json
from gateway.runtime import children
from gateway.runtime.files import inside

_CLOCK_SLACK: Final = 0.02
_BUILD_SCRIPT: Final = ["custom-build"]
_FAILURE: Final = re.compile(r"^error: (?!could not compile)(.*?)(?=^error|^warning|stack backtrace:|\Z)", re.M | re.S)
_NOISE: Final = re.compile(r"note: [^\n]*|Caused by:\s+process didn't exit successfully.*?--- stderr", re.S)


class Workspace(msgspec.Struct, frozen=True):
    """A part of what `cargo metadata` prints."""

    workspace_root: str
    target_directory: str
    packages: list[Json]


class Run(msgspec.Struct):
    """One check of all workspaces."""

    roots: set[Path] = set()
    """The first file of each target."""
    compiled: set[Path] = set()
    """The files of the targets that passed, with the files that they include."""
    script_inputs: set[Path] = set()
    """The files and folders whose change makes a build script run again."""
    failed: dict[Path, str] = {}
    """The targets with errors, by their root files.

    The value is an error that no source file shows, if there is one.
    """
    causes: dict[Path, str] = {}
    """The reason for each workspace in which the check failed, by the workspace's folder."""

    def depends_on(self, path: Path) -> bool:
        """Whether a change to a file may change the run's outcome.

        Any file may if the run failed, since it then does not say what it read.
        """
        if self.causes or path.parent.name == ".cargo":
            return True
        path = _real(path)
        return path in self.compiled or not self.script_inputs.isdisjoint((path, *path.parents))

    def gap(self, path: Path) -> str | None:
        """Why the compiler's errors in a file may be missing."""
        own = [root for root in self.failed if root == path or self._may_be_module(path, root)]
        if unseen := next(filter(None, map(self.failed.get, own)), None):
            return f"cargo check failed outside the source: {unseen}"
        if own or path in self.compiled or _real(path) in self.compiled:
            return None
        if cause := next(filter(None, map(self.causes.get, path.parents)), None):
            return f"cargo check stopped before it had checked all files: {cause}"
        return f"cargo does not check {path}: no target of the workspace uses it with the active features"

    def _may_be_module(self, path: Path, root: Path) -> bool:
        return path not in self.roots and root.name != "build.rs" and inside(path, root.parent)


def with_its_programs(env: Mapping[str, str]) -> dict[str, str]:
    """An environment whose PATH also has cargo's own folder, where rust-analyzer looks too."""
    home = env.get("CARGO_HOME") or f"{env.get('HOME')}/.cargo"
    return {**env, "PATH": f"{env.get('PATH', os.defpath)}{os.pathsep}{home}/bin"}


async def workspace(manifest: Path, env: Mapping[str, str]) -> Workspace:
    command = ["cargo", "metadata", "--no-deps", "--format-version=1", "--color=never"]
    env = with_its_programs(env)
    try:
        return msgspec.json.decode(await children.run(command, cwd=manifest.parent, env=env), type=Workspace)
    except msgspec.DecodeError as error:
        raise GatewayError(f"cannot read what cargo says of {manifest}: {error}") from None


def last_run(workspaces: Iterable[Workspace], since: float) -> Run | None:
    """The last check, from its logs; None unless each workspace has a whole log from after `since`.

    Before October 2025 the server kept no logs.
    """
    run = Run()
    try:
        for each in workspaces:
            target = Path(each.target_directory)
            logs = [*target.glob("flycheck*/stdout"), *target.glob("rust-analyzer/flycheck*/stdout")]
            whole = [_take(run, each, log) for log in logs if log.stat().st_mtime > since - _CLOCK_SLACK]
            if not any(whole):
                return None
            run.roots |= {_real(it["src_path"]) for package in each.packages for it in package["targets"]}
    except (OSError, LookupError, msgspec.DecodeError):  # The check is not cargo's, or another has begun.
        return None
    return run


def _take(run: Run, workspace: Workspace, log: Path) -> bool:
    """Add a log to the run. False if it breaks off."""
    lines = [msgspec.json.decode(line) for line in log.read_bytes().splitlines() if line.startswith(b'{"reason"')]
    packages: dict[str, Path] = {}
    errors = []
    for line in lines:
        match line:
            case {"reason": "compiler-artifact"} if "path+file:" in line["package_id"]:
                packages[line["package_id"]] = Path(line["manifest_path"]).parent
                run.compiled.update(_real(workspace.workspace_root, name) for name in _sources(line))
            case {"reason": "build-script-executed"} if line["package_id"] in packages:
                run.script_inputs.update(_real(packages[line["package_id"]], name) for name in _script_inputs(line))
            case {"reason": "compiler-message", "message": {"level": "error"} as error}:
                errors.append(words := _in_words(error))
                root = _real(line["target"]["src_path"])
                run.failed[root] = run.failed.get(root) or ("" if _is_shown(error, workspace) else words)
    if failure := _FAILURE.search(log.with_name("stderr").read_text(errors="replace")):
        errors.insert(0, _NOISE.sub("", failure[1]))
    if errors:
        run.causes[_real(workspace.workspace_root)] = errors[0]
    return bool(errors) or {"reason": "build-finished", "success": True} in lines[-1:]


def _sources(artifact: Json) -> Iterator[str]:
    """The source files of an artifact. rustc lists them for `make`, beside its output."""
    output = Path(artifact["filenames"][0])
    is_script = artifact["target"]["kind"] == _BUILD_SCRIPT
    for rules in output.parent.glob("*.d") if is_script else [output.with_name(f"{output.stem.removeprefix('lib')}.d")]:
        yield from (
            name.replace("\\ ", " ") for name in re.findall(r"(?m)^([^#\n].*):$", os.fsdecode(rules.read_bytes()))
        )


def _script_inputs(executed: Json) -> list[str]:
    """The inputs of a build script. A script that names none depends on its whole package."""
    said = Path(executed["out_dir"]).with_name("output").read_text(errors="replace")
    return re.findall(r"(?m)^cargo::?rerun-if-changed=(.*)", said) if ":rerun-if-" in said else ["."]


def _is_shown(error: Json, workspace: Workspace) -> bool:
    names = [span["file_name"] for span in error["spans"] if span["is_primary"]]
    target = _real(workspace.target_directory)
    return any(name.endswith(".rs") and not inside(_real(workspace.workspace_root, name), target) for name in names)


def _in_words(error: Json) -> str:
    places = [f" at {span['file_name']}:{span['line_start']}" for span in error["spans"] if span["is_primary"]]
    return "".join([error["message"], *places[:1]])


def _real(*parts: Path | str) -> Path:
    return Path(os.path.realpath(Path(*parts)))


def workspace_folder(folders: Sequence[Path]) -> Path | None:
    """The workspace of the nearest crate among some folders, the nearest first; or that crate, if it is in none."""
    manifests = [folder / "Cargo.toml" for folder in folders if (folder / "Cargo.toml").is_file()]
    for manifest in manifests:
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            table = tomllib.loads(manifest.read_text("utf-8-sig"))["workspace"]
            if not any(manifests[0].is_relative_to(manifest.parent / each) for each in table.get("exclude", ())):
                return manifest.parent
            break
    else:  # Without a `[workspace]`, a crate that has no lock file of its own is built as a part of the one around it.
        manifests = [each for each in manifests if each.with_name("Cargo.lock").exists()] or manifests[-1:]
    return manifests[0].parent if manifests else None
