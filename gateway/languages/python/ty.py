"""ty. It checks a whole project in parallel and incrementally, which is many times quicker than file by file."""

import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Final

from gateway.languages.python.servers import PythonServer
from gateway.lsp.adapter import Link
from gateway.runtime.files import inside
from gateway.runtime.ignore import RULE_FILES, IgnoreRules
from gateway.runtime.tree import Change

_LEFT_OUT: Final = re.compile(r"/(\.[^/]*|_build|__pypackages__|buck-out|dist|node_modules|site-packages|venv)/")


class Ty(PythonServer):
    options_without_editor = {"diagnosticMode": "workspace"}

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._rules: dict[str, IgnoreRules | None] = {}
        """The ignore rules of each folder; None for a folder that ty does not enter."""

    def may_skip(self, path: Path) -> bool:
        below_root = str(path).removeprefix(str(self.link.root))
        is_unusual = not (self.link.serves(path) and inside(path, self.link.root))
        return self._has_filters or is_unusual or _LEFT_OUT.search(below_root) is not None

    def changed(self, changes: Mapping[Path, Change]) -> None:
        if any(path.name in RULE_FILES for path in changes):
            self._rules = {}

    def surveys(self, path: Path) -> bool:
        """Whether ty's own walk finds a file. That walk follows no link, and obeys ignore files whatever git tracks."""
        if not inside(path, self.link.root) or (rules := self._rules_in(os.path.dirname(path))) is None:
            return False
        return not (path.name.startswith(".") or rules.ignores(str(path)) or os.path.islink(path))

    def _rules_in(self, folder: str) -> IgnoreRules | None:
        if folder not in self._rules:
            if folder == "/" or (inside(self.link.root, Path(folder)) and os.path.exists(f"{folder}/.git")):
                self._rules[folder] = IgnoreRules(folder, None)
            else:
                outer = self._rules_in(os.path.dirname(folder))
                is_entered = outer and not (outer.ignores(f"{folder}/") or os.path.islink(folder))
                self._rules[folder] = IgnoreRules(folder, outer) if is_entered else None
        return self._rules[folder]

    @cached_property
    def _has_filters(self) -> bool:
        return self._settings_match(r"\b(?:in|ex)clude\b", "ty.toml", "ty")
