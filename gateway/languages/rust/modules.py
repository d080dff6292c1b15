"""Rust's files. Any may use any other, since cargo checks whole crates."""

import contextlib
import re
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Final

from gateway.syntax.facts import Facts
from gateway.syntax.modules import ANYTHING, Anything, Modules

_INCLUDE: Final = re.compile(r'\binclude(?:_str|_bytes)?!\s*+\(?\s*+(?:"([\w./ -]*+)")?')


class RustModules(Modules):
    embeds = True

    @classmethod
    def imports(cls, data: bytes, read: Callable[[], Facts]) -> Iterable[Anything]:
        return [ANYTHING]

    def public_names(self) -> Iterable[str]:
        """The name of the crate that holds the root, as code spells it."""
        for folder in (self.root, *self.root.parents):
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
                manifest = tomllib.loads((folder / "Cargo.toml").read_text("utf-8-sig"))
                return [(manifest["package"] | manifest.get("lib", {}))["name"].replace("-", "_")]
        return ()

    def example_frame(self, source: Path, code: str, number: int) -> str:
        """A doctest is a crate of its own. It knows this one by its name, and has `std` even if this one has not."""
        if "crate::" in code or code.count("::*") > 1:  # Two wildcards may bring the same name.
            return ""
        crate = "".join(f"use crate as {name};" for name in RustModules(source.parent).public_names())
        std = "extern crate std; use std::{*, prelude::v1::*};"
        return f"mod __example_{number} {{ {crate} {std} fn main() {{\nCODE}} }}"

    def may_be_copy(self, path: Path) -> bool:
        """Many files are named `mod.rs` or `lib.rs`. Cargo marks the folders into which it copies."""
        folders = (folder for folder in path.parents if folder.is_relative_to(self.root))
        return any((folder / mark).exists() for folder in folders for mark in ("CACHEDIR.TAG", ".cargo-checksum.json"))

    @classmethod
    def embedded(cls, code: str) -> Iterable[tuple[int, str]]:
        return [(max(found.start(1), found.start()), found[1] or "") for found in _INCLUDE.finditer(code)]

    def moves_along(self, old: Path, new: Path) -> Iterable[tuple[Path, Path]]:
        """`net.rs` and the folder `net` move together, since the file declares the folder's modules."""
        if old.is_dir():
            return [(old.with_name(f"{old.name}.rs"), new.with_name(f"{new.name}.rs"))]
        return [] if old.stem == "mod" or new.stem == "mod" else [(old.with_suffix(""), new.with_suffix(""))]
