"""A root may be one folder of a repository, as when an agent starts in one package. Its users may lie anywhere in that.

If code elsewhere in the repository imports from the root, searches for uses and checks span the repository. Otherwise
the rest of it, which may be huge, is never read.
"""

import math
import re
from collections.abc import Collection
from pathlib import Path
from typing import Final

import trio

from gateway.api import Language, Workspace
from gateway_lsp_bridge.impact import git_changes, versions

_KEPT_FOR: Final = 100
"""A finding that nothing outside uses a root is kept for this many times as long as it took."""
_MOST_READ: Final = 500
"""If more files than this hold one of the root's names, the root counts as used without reading them."""

_found: dict[Path, tuple[Path, float]] = {}
"""The result of `around` for each root, and the time on trio's clock until which it holds."""


async def around(workspace: Workspace, root: Path) -> Path:
    """The folder that holds all code which can use a root's: the root itself, or the top of its repository."""
    folder, until = _found.get(root, (root, -math.inf))
    if (began := trio.current_time()) < until:
        return folder
    heads = None if (root / ".git").exists() else workspace.client.heads(root)
    if heads is None or workspace.root_of(top := heads[1].top) != top:  # The home folder is no root.
        return root
    if await _is_imported(workspace, root):
        _found[root] = top, math.inf
    else:
        _found[root] = root, began + _KEPT_FOR * (trio.current_time() - began)
    return _found[root][0]


async def _is_imported(workspace: Workspace, root: Path) -> bool:
    languages = workspace.languages(root)
    own = {each for each in map(languages.of, await workspace.files(root)) if each.kind == "code"}
    users = {user for language in own for user in languages.users(language)}
    names = {root.name, *(name for language in own for name in language.modules_type(root).public_names())} - {""}
    paths = await git_changes.mentioning_outside(workspace, root, names)
    if len(paths := [path for path in paths if languages.of(path) in users]) > _MOST_READ:
        return True
    return await trio.to_thread.run_sync(lambda: any(_imports(path, languages.of(path), names) for path in paths))


def _imports(path: Path, language: Language, names: Collection[str]) -> bool:
    """Whether a file has one of `names` in an import; or anywhere in its code, if its imports are not all known."""
    data = versions.read(path) or b""
    facts = language.read(data.decode("utf-8-sig", "replace"))
    imports = list(language.modules_type.imports(data, lambda: facts))
    known = [each for each in imports if isinstance(each, str)]
    is_all = language.modules and len(known) == len(imports)
    named = re.compile("|".join(rf"(?<![\w-]){re.escape(name)}(?![\w-])" for name in names))
    return any(map(named.search, known if is_all else [*known, facts.mask]))
