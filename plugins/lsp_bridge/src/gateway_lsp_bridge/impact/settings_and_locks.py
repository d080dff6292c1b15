"""Changes that reach code through no import that we can follow: settings, dependencies, and files that are embedded."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Final

from gateway.api import Workspace, glob_matches
from gateway_lsp_bridge.imports import FAMILIES
from gateway_lsp_bridge.languages import HEADERS, is_code

_LOCK_FILES: Final = {
    "{*requirements*.txt,constraints*.txt,pylock*.toml,{uv,poetry,pdm,Pipfile}.lock}": ".py",
    "{package-lock.json,pnpm-lock.yaml,yarn.lock,bun.lock{,b}}": ".ts",
    "go.sum": ".go",
    "Cargo.lock": ".rs",
    "composer.lock": ".php",
    "Gemfile.lock": ".rb",
    "mix.lock": ".ex",
    "pubspec.lock": ".dart",
}
"""Each with an extension of the language whose dependencies it pins."""
_FOLLOWED: Final = frozenset(suffix for family in FAMILIES for suffix in family.suffixes)
_SETTINGS: Final = (".json", ".toml", "_flags.txt", ".clangd")
_REFERENCE: Final = re.compile(rb"""\bextends?"?\s*+[:=]\s*+(\[[^\]]*+|"[^"]*+|'[^']*+)|-include[\s",=]++([^\s",]++)""")
_EMBEDDING: Final = re.compile(rb"//go:embed\b|\binclude(?:_str|_bytes)?!")


async def wholly_affected(
    workspace: Workspace, root: Path, changed: Collection[Path], outside: Iterable[Path] = ()
) -> set[str]:
    """The extensions all of whose files may be affected. Imports are not followed from files `outside` the root."""
    code = {path.name for path in changed if is_code(path) and path.suffix.lower() not in _FOLLOWED}
    names = {path.name for path in changed}
    for path in outside:
        names.add(path.name)
        code |= {path.name} if is_code(path) else set()
    others = [name for name in names if Path(name).suffix.lower() not in _FOLLOWED]
    code |= {suffix for glob, suffix in _LOCK_FILES.items() if any(glob_matches(glob, name) for name in others)}
    others += await _settings_that_name(workspace, root, names)
    return {
        suffix
        for server in workspace.descriptions(root)
        if any(map(server.language_of, code)) or any(map(server.reads_settings_from, others))
        for suffix in server.languages
    }


async def _settings_that_name(workspace: Workspace, root: Path, names: set[str]) -> list[str]:
    """The names of the settings files that extend one of these files, or have it included in all code."""

    def is_settings(name: str) -> bool:
        return name.endswith(_SETTINGS) and any(each.reads_settings_from(name) for each in workspace.descriptions(root))

    found: dict[Path, set[str]] = {}
    if any(name.endswith(_SETTINGS + HEADERS) for name in names):
        for ignored in (False, True):  # A build writes compile_commands.json.
            found |= await workspace.search(root, "references", is_settings, _referred_to, ignored=ignored)
    return [path.name for path, referred in found.items() if referred & names]


def _referred_to(settings: bytes) -> set[str]:
    values = b" ".join({*map(b"".join, _REFERENCE.findall(settings))}).decode(errors="replace")
    names = re.findall(r"""([^\s"'/\\,\[]++)(?!/)""", values)
    return {*names, *(f"{name}.json" for name in names)}


async def embedders(workspace: Workspace, root: Path, changed: Collection[Path]) -> list[Path]:
    """The Go and Rust files that take in other files as they compile, if any such file may be among the changed."""
    if all(path.suffix.lower() in (*_FOLLOWED, ".rs") for path in changed):
        return []
    found = await workspace.search(
        root, "embedders", lambda name: name.endswith((".go", ".rs")), lambda data: bool(_EMBEDDING.search(data))
    )
    return sorted(found)
