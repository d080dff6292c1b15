"""Bringing a GHCi up to date with one file and its imports, while compiling as little as is safe.

GHCi speaks only of the modules that it compiles again, and picks those by their files' times. So each module's
problems are kept here, files are compared by content, and on any doubt all is loaded anew.
"""

import contextlib
import hashlib
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Final

import msgspec
import trio

from gateway.api import Change
from gateway_haskell import ghc_output
from gateway_haskell.ghc_output import Pass, Problem
from gateway_haskell.ghci import Ghci, quoted

SOURCES: Final = (".hs", ".lhs", ".hs-boot", ".lhs-boot", ".hsig")

_DEFER: Final = ("defer-type-errors", "defer-typed-holes", "defer-out-of-scope-variables")
_STRICT: Final = f":set -fno-show-valid-hole-fits {' '.join(f'-fno-{flag}' for flag in _DEFER)}"
_LENIENT: Final = f":set -fshow-valid-hole-fits {' '.join(f'-f{flag}' for flag in _DEFER)}"
_SPLICES: Final = frozenset(["TemplateHaskell", "QuasiQuotes"])
_READS_FILES: Final = _SPLICES | {"CPP", "cpp", "pgmF"}
_EXTENSION: Final = re.compile(rf"(?:\b|-X)({'|'.join(_READS_FILES)})\b")
_INCLUDE: Final = re.compile(rb'#[ \t]*include[ \t]*"([^"\n\0]+)"')
_TICK_NS: Final = 20_000_000  # File times come from a coarser clock.


class Report(msgspec.Struct, frozen=True):
    problems: list[Problem]
    own: list[Problem]
    """The problems of the file itself. A LINE pragma or an #include may place them in another file."""
    loaded: set[Path]
    """The modules that were checked to their end. Errors in types and names do not keep one out."""
    unlisted_holes: list[Problem]
    """The holes for which GHC gave no fits, because their module silences that message or has a graver error."""


class _Source(msgspec.Struct, frozen=True):
    digest: bytes
    """The digest of the file and of the files that it includes, which may lie where nothing is watched."""
    modified: int
    changed: int
    extensions: frozenset[str]
    """The file's language extensions that make its meaning depend on more than its imports' types."""
    has_options: bool


Sources = Mapping[Path, _Source | None]


class Loader:
    def __init__(self, ghci: Ghci) -> None:
        self._ghci = ghci
        self._target: Path | None = None
        self._sources: dict[Path, _Source | None] = {}
        """Each source as GHCi has read it; None if that is not known."""
        self._problems: dict[Path, list[Problem]] = {}
        self._unlisted: set[Problem] = set()
        self._excused: set[Path] = set()
        """The modules that loaded only because errors were deferred. GHCi takes them for sound."""
        self._whole = False
        self._extensions: set[str] = set()

    async def prepare(self) -> None:
        await self._ghci.ask(_STRICT)
        self._extensions = set(_EXTENSION.findall(await self._ghci.ask(":show language")))

    @property
    def has_splices(self) -> bool:
        """Whether what was loaded last may run code as it is compiled."""
        return self._uses(_SPLICES)

    def _uses(self, extensions: frozenset[str]) -> bool:
        each = (source.extensions for source in self._sources.values() if source)
        return not extensions.isdisjoint(self._extensions.union(*each))

    async def load(self, target: Path, changes: Mapping[Path, Change]) -> Report:
        """Load a file, and report on it. `changes` are the project's changes since the last call."""
        began = time.time_ns()
        before = await trio.to_thread.run_sync(_read, {target, *self._sources})
        if (outcome := await self._reload(target, before, changes)) is None:
            self._problems = {}
            outcome = await self._compile(f":load {quoted(f'*{target}')}")
        lenient = {} if outcome.ok or not outcome.compiled else (await self._defer_errors(outcome)).compiled
        loaded = await self._loaded()
        reached = {*loaded, *outcome.compiled, *lenient}
        self._target, self._whole = target, target in loaded
        self._problems = {path: problems for path, problems in self._problems.items() if path in reached}
        problems = [*outcome.early, *(problem for each in self._problems.values() for problem in each)]
        self._unlisted.intersection_update(problems)
        self._sources = {
            path: now if now and (now == before.get(path) or now.changed < began - _TICK_NS) else None
            for path, now in (await trio.to_thread.run_sync(_read, {target, *reached})).items()
        }
        for path in lenient:  # A module's own options can silence a deferred error.
            source = self._sources[path]
            if not source or source.has_options or any(problem.is_error for problem in self._problems[path]):
                self._excused.add(path)
        self._excused &= loaded
        own = list(dict.fromkeys(self._problems.get(target, ())))
        return Report(list(dict.fromkeys(problems)), own, loaded, list(self._unlisted))

    async def _reload(self, target: Path, now: Sources, changes: Mapping[Path, Change]) -> Pass | None:
        """Compile only what has changed. Returns None if the outcome of that cannot be trusted."""
        edited = {path for path, known in self._sources.items() if not _same(known, now[path])}
        reads_files = self._uses(_READS_FILES)
        if self._target is None or not all(_is_newer(now[path], self._sources[path]) for path in edited):
            return None
        for path in changes.keys() - self._sources.keys():
            may_redirect_import = changes[path] is not Change.CHANGED or not self._whole
            if may_redirect_import if path.suffix in SOURCES else reads_files:
                return None
        # GHC skips a module whose imports look as before, though one with deferred errors may now be faulty or sound.
        due = edited | self._excused if edited else edited
        if target == self._target:
            outcome = await self._compile(":reload")
        else:
            added = await self._compile(f":add {quoted(f'*{target}')}")  # In this order, shared imports stay loaded.
            outcome = await self._compile(f":unadd {quoted(str(self._target))}")
            loaded = await self._loaded()
            if not loaded <= self._problems.keys():  # GHCi has taken one file's `Main` for another's.
                return None
            outcome.compiled = {
                path: added.compiled[path] for path in loaded & added.compiled.keys()
            } | outcome.compiled
        return outcome if due <= outcome.compiled.keys() else None

    async def _loaded(self) -> set[Path]:
        return ghc_output.loaded_files(await self._ghci.ask(":show modules"), self._ghci.cwd)

    async def _defer_errors(self, strict: Pass) -> Pass:
        """Load again past the errors: one can hide another, and a module that is not loaded has no types to give.

        This cannot be the only pass, because `{-# OPTIONS_GHC -w #-}` would then make a faulty module look sound.
        """
        await self._ghci.ask(_LENIENT)
        lenient = await self._compile(":reload")
        await self._ghci.ask(_STRICT)
        for path, problems in lenient.compiled.items():
            places = {(each.line, each.column) for each in problems if each.is_error}
            errors = [each for each in strict.compiled.get(path, ()) if each.is_error]
            silenced = [each for each in errors if (each.line, each.column) not in places]
            self._problems[path] = [*problems, *silenced]
            self._unlisted.update(filter(ghc_output.hole_in, silenced))
        return lenient

    async def _compile(self, command: str) -> Pass:
        outcome = ghc_output.read_pass(await self._ghci.ask(command), self._ghci.cwd)
        self._problems |= outcome.compiled
        self._excused -= outcome.compiled.keys()
        return outcome


def _same(known: _Source | None, now: _Source | None) -> bool:
    return bool(known and now and known.digest == now.digest)


def _is_newer(now: _Source | None, known: _Source | None) -> bool:
    return bool(known and now and now.modified > known.modified)


def _read(paths: Iterable[Path]) -> dict[Path, _Source | None]:
    return {path: _source(path) for path in paths}


def _source(path: Path) -> _Source | None:
    try:
        data, status = path.read_bytes(), path.stat()
    except OSError:
        return None
    pragmas = " ".join(re.findall(r"\{-#[^#]*", data.decode("latin-1")))
    digest, changed = hashlib.sha256(data), status.st_ctime_ns
    for content, included in _included(path, data):
        digest.update(hashlib.sha256(content).digest())
        changed = max(changed, included.st_ctime_ns)
    return _Source(
        digest.digest(),
        status.st_mtime_ns,
        changed,
        frozenset(_EXTENSION.findall(pragmas)),
        "OPTIONS" in pragmas.upper(),
    )


def _included(path: Path, data: bytes) -> Iterator[tuple[bytes, os.stat_result]]:
    """The content and status of each file that `#include "..."` reaches from its includer's folder, at any depth."""
    seen, pending = {path}, [(path, data)]
    while pending:
        includer, text = pending.pop()
        for name in _INCLUDE.findall(text):
            each = includer.parent / os.fsdecode(name)
            with contextlib.suppress(OSError):
                if each.is_file() and (real := each.resolve()) not in seen:
                    seen.add(real)
                    pending.append((each, content := each.read_bytes()))
                    yield content, each.stat()
