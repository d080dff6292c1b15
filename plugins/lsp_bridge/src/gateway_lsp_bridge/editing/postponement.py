"""Postpones imports that a move has added, where they would break a cycle or load a module that was optional.

Only the move's own imports are touched, and as few of them as will do.
"""

import itertools
from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Final, Literal

import msgspec

from gateway.api import Imported, Statement
from gateway_lsp_bridge.editing import loading
from gateway_lsp_bridge.editing.bindings import Bindings
from gateway_lsp_bridge.editing.redraft import Redraft

_MOST_EDGES: Final = 3
"""A move that needs more detours than this goes to the wrong file."""
_MOST_TRIALS: Final = 24

Place = Literal["in the functions that use it", "below the code that must load first"]
_Edge = tuple[Path, Path | str]
"""A file, and a module that it imports."""


class _Draft(msgspec.Struct, frozen=True):
    """The files' texts with the imports of some edges postponed."""

    edges: frozenset[_Edge]
    texts: dict[Path, str]
    postponed: Sequence[tuple[Path, Place]]


class Postponement:
    """For one move. `is_taken` says whether other files may get a name from a file, which must then keep it."""

    def __init__(self, files: Redraft, source: Path, target: Path, is_taken: Callable[[Path, str], bool]) -> None:
        self._files, self._source, self._target, self._is_taken = files, source, target, is_taken
        self.postponed: list[tuple[Path, Place]] = []
        """Each file with the place that one of its imports got. Imports for type checkers are not listed."""

    def keep_unloaded(self, modules: Iterable[Path | str]) -> None:
        """Have the new file import some modules only when its functions run, as far as that is possible."""
        for module in modules:
            for each in self._added((self._target, module)):
                self._take_out_of_loading(self._target, each)

    def untangle(self) -> loading.Failure | None:
        """Postpone imports until the modules load. If they never do, change nothing and return the first failure."""
        if (first := self._failure(())) is None:
            return None
        start = self._draft(frozenset())
        unsolved, tried = deque([(start, first)]), [start.texts]
        while unsolved and len(tried) <= _MOST_TRIALS:
            draft, failure = unsolved.popleft()
            edges = [it for it in self._edges(failure) if it not in draft.edges and len(draft.edges) < _MOST_EDGES]
            # A function that runs while the modules load may be served only by an import that stays at the top level.
            for may_leave_top_level, edge in itertools.product((True, False), edges):
                self._restore(draft)
                for each in self._added(edge):
                    if not (may_leave_top_level and self._take_out_of_loading(edge[0], each)):
                        self._lower(edge[0], each)
                if (new := self._draft(draft.edges | {edge})).texts not in tried:
                    tried.append(new.texts)
                    if (remaining := self._failure([path for path, _ in new.edges])) is None:
                        return None
                    unsolved.append((new, remaining))
        self._restore(start)
        return first

    def _draft(self, edges: frozenset[_Edge]) -> _Draft:
        return _Draft(edges, dict(self._files.edited), tuple(self.postponed))

    def _restore(self, draft: _Draft) -> None:
        self._files.go_back_to(draft.texts)
        self.postponed = list(draft.postponed)

    def _failure(self, others: Collection[Path]) -> loading.Failure | None:
        changed = list(dict.fromkeys([self._source, self._target, *others]))
        stand_ins = {} if self._target.exists() else {self._target: self._source}
        return loading.new_failure(self._files.before, self._files.after, changed, stand_ins)

    def _edges(self, failure: loading.Failure) -> list[_Edge]:
        """The imports that lead to a failure: first the new file's, then the old file's, then those of the users."""
        edges = [*itertools.pairwise(failure.cycle), *itertools.pairwise([*failure.way_in, failure.cycle[0]])]
        return sorted(edges, key=lambda edge: (edge[0] != self._target, edge[0] != self._source))

    def _added(self, edge: _Edge) -> list[Imported]:
        """The imports at a file's top level that the move has given it from one module."""
        path, module = edge
        if path not in self._files.edited or (old := self._files.before(path)) is None:
            return []
        had = {(it.member, it.local) for it in old.namespace.imports if it.module == module and it.is_eager}
        imports = (each for each in self._files[path].namespace.imports if each.module == module and each.is_eager)
        return [each for each in imports if each.local and (each.member, each.local) not in had]

    def _take_out_of_loading(self, path: Path, imported: Imported) -> bool:
        """Import a name only for type checkers and in the functions that use it. False if the file itself needs it."""
        files, name = self._files, imported.local.partition(".")[0]
        file, old = files[path], files.before(path)
        if imported.is_export or not file.namespace.copies_imports:
            return False
        had_it = old and (old.definitions(name) or any(each.is_eager for each in old.imports_of(name)))
        if old and had_it and (name in old.namespace.published or self._is_taken(path, name)):
            return False
        if len(file.imports_of(name)) > 1:  # As `a.b` and `a.c`: one of them in a function would hide the other.
            return False
        if not (mentions := file.mentions_of(name)):  # It is there for other projects.
            return False
        if at_run_time := [each for each in mentions if each.when != "never"]:
            if not (splices := file.namespace.deferring(imported, at_run_time)):
                return False
            files.edit(path, splices)
            self.postponed.append((path, "in the functions that use it"))
        files.drop(path, imported)
        if any(each.when == "never" for each in mentions):
            files.add(path, msgspec.structs.replace(imported, is_type=True))
        return True

    def _lower(self, path: Path, imported: Imported) -> None:
        """Move an import down to the first statement that may need it while the file loads, or else to the end."""
        files, texts = self._files, dict(self._files.edited)
        name, statements = imported.local.partition(".")[0], files[path].namespace.statements
        user = _first_to_need(files[path], name)
        if not any(each.defines for each in statements[: statements.index(user) if user else None]):
            return
        files.drop(path, imported)
        if splices := files[path].namespace.adding_above(imported, _first_to_need(files[path], name)):
            files.edit(path, splices)
            self.postponed.append((path, "below the code that must load first"))
        else:
            files.go_back_to(texts)


def _first_to_need(file: Bindings, name: str) -> Statement | None:
    """The first statement that uses a name while the file loads, or runs one of the file's definitions that may."""
    reaching = [name]
    for each in reaching:
        users = (file.statement_at(it.at) for it in file.mentions_of(each) if it.when != "never")
        reaching += {own for user in users for own in user.defines}.difference(reaching)
    for statement in file.namespace.statements:
        for mention in file.mentions(statement):
            is_direct = mention.names[0] == name and (mention.when == "load" or mention.is_annotation)
            if is_direct or (mention.when == "load" and mention.is_run and mention.names[0] in reaching):
                return statement
    return None
