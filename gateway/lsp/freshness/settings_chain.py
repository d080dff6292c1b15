"""The files from which a server's settings files take settings, by `extends` or `extend`. They may have any name.

They are found once for each process, since a change to any file of the chain starts another.
"""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

import trio

from gateway.lsp.calls.roots import is_dependency
from gateway.lsp.process.launch import Launch
from gateway.runtime import files
from gateway.runtime.tree import Tree

# One pattern for TOML and for JSON with comments. A match in a comment or in another tool's table does no harm.
_STRING: Final = r""""[^"\n]+"|'[^'\n]+'"""
_EXTENDS: Final = re.compile(rf"""\bextends?["']?\s*[:=]\s*(\[[^\]]*\]|{_STRING})""")


async def follow(launch: Launch, tree: Tree) -> None:
    """Have a launch go out of date when one of them changes."""
    server = launch.server
    own = await tree.paths(lambda name: name.endswith((".json", ".toml")) and server.reads_settings_from(name))
    found = await trio.to_thread.run_sync(_chain, [*map(Path, own), *launch.settings_above])
    ours = [path for path in found if not is_dependency(path, launch.root)]
    launch.extend(ours)
    unwatched = (path for path in ours if not tree.watches(path))
    launch.mark(path for path in unwatched if os.path.exists(path.parent) or not files.inside(path, launch.root))


def _chain(settings: Iterable[Path]) -> set[Path]:
    """With those that do not exist yet."""
    found: set[Path] = set()
    unread = list(settings)
    while unread:
        new = {path for path in _named_in(unread.pop()) if not os.path.isdir(path)} - found
        found |= new
        unread += new
    return found


def _named_in(settings: Path) -> Iterator[Path]:
    with contextlib.suppress(files.UnreadableFile):
        for value in _EXTENDS.findall(files.read_source(settings).text.string):
            for name in re.findall(_STRING, value):
                for path in _meanings(os.path.expanduser(name[1:-1]), settings.parent):
                    yield from map(Path, (os.path.normpath(path), os.path.realpath(path)))


def _meanings(name: str, folder: Path) -> list[str]:
    """TypeScript may leave out `.json`, and may name a package, which in a monorepo is a link to one of its folders."""
    places = [folder / name]
    if not name.startswith((".", "/")):
        package = name.partition("/")[0]
        modules = (above / "node_modules" for above in (folder, *folder.parents))
        places += [each / name for each in modules if os.path.exists(each / package)]
    endings = [""] if name.endswith((".json", ".toml")) else ["", ".json", "/tsconfig.json"]
    return [f"{place}{ending}" for place in places for ending in endings]
