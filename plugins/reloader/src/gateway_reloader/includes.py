"""The files that `--include` names, and the barrier over them.

Each pattern is watched from its last folder without a wildcard, so naming an ignored folder such as `dist` reaches it.
"""

import contextlib
import glob
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Final

import trio

from gateway.api import Change, Host, Tree, glob_matches
from gateway_reloader.file_digests import Sources, Stamp, digest_of, stamp_of

_WILDCARD: Final = re.compile(r"[*?\[{]")
_EDITOR_LEFTOVER: Final = re.compile(r"\..*\.sw.|.*~|\.#.*|#.*#|4913|\.DS_Store")

# These two pace only what nobody waits for. A request never does: it goes through `settle`.
_LOOK_SECONDS: Final = 0.25
_QUIET_SECONDS: Final = 0.1


def has_wildcard(pattern: str) -> bool:
    return _WILDCARD.search(pattern) is not None


def _split(pattern: str, folder: Path) -> tuple[Path, str]:
    """The literal start of a pattern, and the rest."""
    pattern = os.path.expanduser(pattern)
    parts = Path(pattern).parts
    literal = len(parts)
    if not os.path.exists(folder / pattern):  # A real name may have brackets in it.
        literal = next((index for index, part in enumerate(parts) if has_wildcard(part)), literal)
    return Path(os.path.abspath(folder.joinpath(*parts[:literal]))), "/".join(parts[literal:])


class Includes:
    """`changed` gathers the files that were saved since the last `take`."""

    def __init__(self, host: Host, folder: Path, patterns: Iterable[str]) -> None:
        self.changed: set[Path] = set()
        self._host = host
        self._patterns: dict[Path, list[str]] = {}
        for pattern in patterns:
            start, rest = _split(pattern, folder)
            self._patterns.setdefault(start, []).append(rest)
        self._trees: dict[Path, Tree] = {}
        self._files: dict[Path, tuple[Stamp | None, Sources]] = {}
        self._settling = trio.Lock()
        self._news = trio.Event()
        self._nursery: trio.Nursery | None = None

    async def run(self, saved: Callable[[], None], task_status: trio.TaskStatus[None]) -> None:
        """Watch, and call `saved` when a burst of saves is over and nobody has taken it."""
        async with trio.open_nursery() as self._nursery:
            await self.settle()
            self.changed.clear()
            task_status.started()
            while self._patterns:
                with trio.move_on_after(_LOOK_SECONDS):
                    await self._news.wait()
                await self.settle()
                while self._news.is_set():
                    self._news = trio.Event()
                    await trio.sleep(_QUIET_SECONDS)
                    await self.settle()
                if self.changed:
                    saved()

    async def settle(self) -> None:
        """The barrier: afterwards, `changed` holds every earlier save."""
        for start, rests in self._patterns.items():
            if start in self._trees:
                await self._trees[start].settle()
            elif os.path.isdir(start):
                await self._open(start)
            elif "" in rests:
                self._look_at(start)

    def take(self) -> set[Path]:
        """Call it just before starting the code anew."""
        taken, self.changed = self.changed, set()
        for path in taken:
            # Python takes a .pyc for current after an edit that keeps the size, within the same second.
            for cached in (
                path.parent.glob(f"__pycache__/{glob.escape(path.stem)}.*.pyc") if path.suffix == ".py" else ()
            ):
                with contextlib.suppress(OSError):
                    cached.unlink()
        return taken

    def _note(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self.changed.add(path)
            self._news.set()

    def _look_at(self, path: Path) -> None:
        stamp, known = stamp_of(str(path)), self._files.get(path)
        if known is None or known[0] != stamp or known[1].outdated():
            self._files[path] = stamp, (content := Sources())
            content.add(str(path), stamp and digest_of(str(path)))
            self._note([path])

    async def _open(self, start: Path) -> None:
        assert self._nursery is not None
        async with self._settling:
            if start not in self._trees:
                with trio.CancelScope(shield=True):
                    self._trees[start] = await self._nursery.start(self._watch, start)
        await self._trees[start].settle()

    async def _watch(self, start: Path, task_status: trio.TaskStatus[Tree]) -> None:
        def wanted(path: Path) -> bool:
            relative = str(path.relative_to(tree.root))
            return not _EDITOR_LEFTOVER.fullmatch(path.name) and any(
                glob_matches(rest, relative) or glob_matches(rest + "/**", relative) if rest else in_folder(path)
                for rest in self._patterns[start]
            )

        def in_folder(path: Path) -> bool:
            return not tree.watches(path) or not tree.ignores(path)

        def heard(changes: Mapping[Path, Change]) -> None:
            self._note(filter(wanted, changes))

        async with self._host.watch(start) as tree:
            with tree.listen(heard):
                self._note(filter(wanted, map(Path, await tree.paths(lambda name: True))))
                task_status.started(tree)
                await trio.sleep_forever()
