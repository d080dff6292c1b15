"""The files whose changes pyright follows: those that its settings `include` and do not `exclude`.

It checks any other file that is open or imported, but drops every event about it.
"""

import os
import tomllib
from pathlib import Path
from typing import Any

from gateway.languages import jsonc
from gateway.protocol.globs import glob_matches
from gateway.protocol.jsonrpc import Json
from gateway.runtime import files


class Scope:
    def __init__(self, root: Path, table: str) -> None:
        self._root = root
        self._patterns: dict[str, list[str]] = {}
        path = root / "pyrightconfig.json"
        chain = [path if path.exists() else root / "pyproject.toml"]
        for path in chain:
            settings = _settings(path, table)
            for key in ("include", "exclude"):
                if isinstance(own := settings.get(key), list):
                    self._patterns.setdefault(key, [os.path.relpath(path.parent / str(it), root) for it in own])
            if isinstance(base := settings.get("extends"), str) and (path.parent / base).resolve() not in chain:
                chain.append((path.parent / base).resolve())

    def has(self, path: Path) -> bool:
        if not files.inside(path, self._root):
            return False
        relative = path.relative_to(self._root)
        names = [str(each) for each in (relative, *relative.parents)]

        def matches(patterns: list[str]) -> bool:
            return any(glob_matches(pattern, name) for pattern in patterns for name in names)

        return matches(self._patterns.get("include") or ["."]) and not matches(self._patterns.get("exclude", []))


def _settings(path: Path, table: str) -> Json:
    if path.suffix != ".toml":
        return jsonc.parsed(path)
    try:
        tools: Any = tomllib.loads(files.read_source(path).text.string)["tool"]
        return dict(tools[table])
    except (files.UnreadableFile, ValueError, LookupError, TypeError):
        return {}
