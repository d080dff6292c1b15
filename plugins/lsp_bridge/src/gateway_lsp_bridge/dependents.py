"""Which files a change can break. Too many is safe and too few is not, so what cannot be narrowed is all.

For languages whose imports can be read off the text, we follow them by the last word of each module's name, through any
number of files. That also finds the users of a name, or a file, that is gone.
"""

import re
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Final

import msgspec

from gateway.api import Workspace
from gateway_lsp_bridge.languages import C_FAMILY, is_code

_UP: Final = "."
"""Stands for an import of one of the file's own folders."""
_BARE: Final = "?"
"""Leads an import that may be a library's, or an alias for any file."""
_EVERYONE: Final = "*"
"""The file declares names that need no import."""


class _Family(msgspec.Struct, frozen=True):
    suffixes: tuple[str, ...]
    imports: Callable[[bytes], frozenset[str]]
    folder_files: tuple[str, ...] = ()
    """The stems of files that are imported by their folder's name."""
    folder_is_module: bool = False
    data: tuple[str, ...] = ()
    """The extensions of other files that can be imported."""


def _python(data: bytes) -> frozenset[str]:
    origin, names = rb"\bfrom[ \t.]++(?!import\b)[\w.\x80-\xff]*+", rb"\((?:#.*+|[^)#])*+|(?:\\\r?\n|.)*+"
    statements = re.findall(rb"%b|\bimport\b[ \t]*+(?:%b)" % (origin, names), data)
    words = {word for statement in statements for word in re.findall(r"\w+", statement.decode(errors="replace"))}
    return frozenset(words | ({_UP} if re.search(rb"from[ \t]++\.++[ \t]*+import\b", data) else set()))


def _script(data: bytes) -> frozenset[str]:
    names = set()
    # The examples in doc comments import the package itself, which would make every file a dependent.
    data = re.sub(rb"(?m)^[ \t]*+(?:\*|//)[ \t]++import\b.*", b"", data)
    for quoted in re.findall(rb"""\b(?:from|import|require|path[ \t]*+=)\s*+\(?\s*+['"]([^'"\n]{1,500}+)['"]""", data):
        module = quoted.decode(errors="replace")
        last = module.rstrip("/").rpartition("/")[2]
        names.add(_UP if last in (".", "..") else last.partition(".")[0])
        if not module.startswith((".", "node:")):
            names.add(_BARE + "/".join(module.split("/")[: 2 if module.startswith("@") else 1]))
    if re.search(rb"\bdeclare\s+(global|module)\b", data) or not re.search(
        rb"(?m)^[ \t\xef\xbb\xbf]*+(import|export)\b|\brequire\(", data
    ):
        names.add(_EVERYONE)
    return frozenset(names)


def _quoted_paths(pattern: bytes) -> Callable[[bytes], frozenset[str]]:
    def imports(data: bytes) -> frozenset[str]:
        paths = (found.decode(errors="replace") for found in re.findall(pattern, data))
        return frozenset(path.rpartition("/")[2].partition(".")[0] for path in paths)

    return imports


def _go(data: bytes) -> frozenset[str]:
    paths = re.findall(rb'"([^"\n]+)"', b"".join(re.findall(rb"\bimport\s*+(?:\((?://.*+|[^)])*+|.*)", data)))
    return frozenset({_UP, *(path.decode(errors="replace").rpartition("/")[2] for path in paths)})


_FAMILIES: Final = (
    _Family((".py", ".pyi"), _python, ("__init__",)),
    _Family((".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"), _script, ("index",), data=(".json",)),
    _Family((".go",), _go, folder_is_module=True),
    _Family(
        C_FAMILY,
        _quoted_paths(rb'#[ \t]*(?:include|import)[ \t]*["<]([^">\n]+)'),
    ),
)


async def affected(workspace: Workspace, changed: Sequence[Path]) -> list[Path]:
    """The changed files that exist, then those that depend on any changed file, the nearest first."""
    found = dict.fromkeys(path for path in changed if path.is_file())
    for root in {workspace.root_of(path) for path in changed}:
        own = [path for path in changed if workspace.root_of(path) == root]
        whole = await _wholly_affected(workspace, root, own)
        for family in _FAMILIES:
            if seeds := [path for path in own if path.suffix.lower() in family.suffixes + family.data]:
                importers = await _importers(workspace, root, family, seeds)
                found |= dict.fromkeys(importers or ())
                whole |= set(family.suffixes) if importers is None else set()
        if whole:
            found |= dict.fromkeys(path for path in await workspace.files(root) if path.suffix.lower() in whole)
    return list(found)


async def _wholly_affected(workspace: Workspace, root: Path, changed: list[Path]) -> set[str]:
    """The extensions all of whose files may be affected: by a settings file, or in a language that we cannot follow."""
    followed = {suffix for family in _FAMILIES for suffix in family.suffixes}
    suffixes: set[str] = set()
    for path in changed:
        for server in workspace.descriptions(root):
            unfollowed = is_code(path) and path.suffix.lower() not in followed and server.language_of(path.name)
            if unfollowed or server.reads_settings_from(path.name):
                suffixes.update(server.languages)
    return suffixes


async def _importers(workspace: Workspace, root: Path, family: _Family, seeds: list[Path]) -> list[Path] | None:
    """None if every file of the family may depend on the seeds."""
    imports = await workspace.search(
        root, family.suffixes, lambda name: name.lower().endswith(family.suffixes), family.imports
    )
    importers: dict[str, list[Path]] = {}
    for path, names in imports.items():
        for name in names:
            for key in _folders(path, root, family) if name == _UP else [name]:
                importers.setdefault(key, []).append(path)
    aliased = [
        path
        for name, paths in importers.items()
        if name[:1] == _BARE and not _is_library(root, name[1:])
        for path in paths
    ]
    queue, seen = deque(seeds), dict.fromkeys(seeds)
    while queue:
        path = queue.popleft()
        # A deleted script may have declared globals, and its text is gone.
        if _EVERYONE in imports.get(path, ()) or (
            path.suffix not in family.data and not path.exists() and _EVERYONE in family.imports(b"")
        ):
            return None
        for other in [*(other for name in _names(path, root, family) for other in importers.get(name, ())), *aliased]:
            if other not in seen:
                seen[other] = None
                queue.append(other)
        aliased = []
    return [path for path in seen if path not in seeds]


def _folders(path: Path, root: Path, family: _Family) -> Iterable[str]:
    return (
        [str(path.parent)] if family.folder_is_module else map(str, path.parents[: len(path.parts) - len(root.parts)])
    )


def _names(path: Path, root: Path, family: _Family) -> list[str]:
    """What an import of this file ends in."""
    stem, folder = path.name.partition(".")[0], path.parent
    if not family.folder_is_module:
        return [stem, folder.name, str(folder)] if stem in family.folder_files else [stem]
    manifest = folder / "go.mod"  # The package at a module's top goes by the module's name.
    module = (
        re.findall(r"(?m)^module\s+\"?(?:\S*/)?([^\s\"]+)", manifest.read_text("utf-8", "replace"))
        if manifest.is_file()
        else []
    )
    return [folder.name, str(folder), *module]


def _is_library(root: Path, package: str) -> bool:
    folder = root / "node_modules" / package
    return folder.is_dir() and "node_modules" in folder.resolve().parts
