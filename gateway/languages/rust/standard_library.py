"""The standard library's source, in a form that rust-analyzer can read without the network.

The server asks cargo how the library's crates hang together. Cargo can say so only once it has downloaded their
dependencies. Without that answer the server knows neither `assert_eq!` nor `Vec`, and so no name within them. If the
folder has no manifest, though, the server links the crates by itself.
"""

import contextlib
import hashlib
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from gateway.languages.rust import cargo
from gateway.runtime import home

_VARIABLE: Final = "RUST_SRC_PATH"
_IN_SYSROOT: Final = "lib/rustlib/src/rust/library"
_SECONDS: Final = 10


def prepare(root: Path, env: Mapping[str, str]) -> dict[str, str]:
    """The environment variable that names the source; none if the source is missing, or the user has named it."""
    ours, env = Path(home.path(), "rust"), cargo.with_its_programs(env) | {"RUSTUP_AUTO_INSTALL": "0"}
    if _VARIABLE in env and not Path(env[_VARIABLE]).is_relative_to(ours):
        return {}
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        sysroot = os.fsdecode(_run(["rustc", "--print", "sysroot"], root, env).stdout).strip()
        if sysroot and (manifest := Path(sysroot, _IN_SYSROOT, "Cargo.toml")).exists():
            linked = ours / hashlib.sha256(os.fsencode(sysroot)).hexdigest()[:16] / _IN_SYSROOT
            if _VARIABLE in env or not _cargo_can_read(manifest, env | {"RUSTUP_TOOLCHAIN": sysroot}):
                _link_crates(manifest.parent, linked)
                return {_VARIABLE: str(linked)}
    return {}


def _cargo_can_read(manifest: Path, env: Mapping[str, str]) -> bool:
    """The library's manifest uses unstable features, which RUSTC_BOOTSTRAP allows."""
    command = ["cargo", "metadata", "--offline", "--locked", "--format-version=1"]
    try:
        return not _run(command, manifest.parent, {**env, "RUSTC_BOOTSTRAP": "1"}).returncode
    except subprocess.TimeoutExpired:  # Another cargo may hold the lock on the cache.
        return False


def _link_crates(library: Path, linked: Path) -> None:
    linked.mkdir(parents=True, exist_ok=True)
    for folder in filter(Path.is_dir, library.iterdir()):
        with contextlib.suppress(FileExistsError):
            (linked / folder.name).symlink_to(folder)


def _run(command: list[str], folder: Path, env: Mapping[str, str]) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS)
