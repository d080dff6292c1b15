"""Whether a change makes a cycle of imports that breaks. The modules are loaded on paper, from each possible start.

A module fails if, as it loads, it needs a definition whose statement has not run yet. Only the failures that the old
code did not have count, since the model is coarse.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from gateway.api import Imported, Mention, Namespace, Statement
from gateway_lsp_bridge.editing.bindings import Bindings

Files = Callable[[Path], Bindings | None]
_Need = tuple[Path, int, str]
"""A module, the start of one of its statements, and the name for which that must have run."""


class Failure(msgspec.Struct, frozen=True):
    name: str
    cycle: Sequence[Path]
    """From the module that defines the name, by way of the one that needs it, back to the first."""
    way_in: Sequence[Path] = ()
    """The modules that were loading when the cycle began, the outermost first."""

    def reason(self, name_of: Callable[[Path], str]) -> str:
        """The words of a refusal."""
        chain = " -> ".join(map(name_of, self.cycle))
        return f"it would make an import cycle that breaks: {chain}, where {self.name} is not yet defined"


def new_failure(before: Files, after: Files, changed: Sequence[Path], stand_ins: Mapping[Path, Path]) -> Failure | None:
    """A failure that only the new code has. `stand_ins` maps a new file to the old one that held its code."""
    old, new = _Program(before, changed), _Program(after, changed)
    for entry in new.core:
        if failures := new.load(entry):
            known = old.load(stand_ins.get(entry, entry))
            if fresh := [each for key, each in failures.items() if key not in known]:
                return fresh[0]
    return None


def failures(files: Files, changed: Sequence[Path]) -> dict[Path, dict[str, Failure]]:
    """For each module that a program may start with: by name, the definitions that are surely needed too early."""
    program = _Program(files, changed)
    loaded = {entry: program.load(entry) for entry in program.core}
    return {entry: {name: it for (name, is_sure), it in own.items() if is_sure} for entry, own in loaded.items()}


class _Program:
    def __init__(self, files: Files, changed: Sequence[Path]) -> None:
        self._files, self._changed = files, changed
        self._needs = functools.cache(self._find_needs)

    @functools.cached_property
    def core(self) -> dict[Path, Bindings]:
        """The changed modules, and those that they load and that load them. The order of no other can matter."""
        reached = list(self._changed)
        importers: dict[Path, list[Path]] = {path: [] for path in reached}
        for path in reached:
            file = self._files(path)
            imports = [each for statement in file.namespace.statements for each in statement.imports] if file else []
            imports += file.namespace.imports if file and path in self._changed else ()
            for other in {it for each in imports if file for it in _loaded(file.namespace, each)} | set(
                file.namespace.loaded_with(path) if file else ()
            ):
                reached += [] if other in importers else [other]
                importers.setdefault(other, []).append(path)
        for path in reached:  # A function may run while its file loads, and then import one of these.
            for each in file.namespace.imports if (file := self._files(path)) else ():
                if each.is_nested and not each.is_type and each.module in importers:
                    importers[Path(each.module)].append(path)
        core = list(self._changed)
        for path in core:
            core += set(importers[path]).difference(core)
        return {path: file for path in [*self._changed, *sorted(core)] if (file := self._files(path))}

    def load(self, entry: Path) -> dict[tuple[str, bool], Failure]:
        """The failures when a program starts with one module, by the missing name and whether it is surely needed."""
        failures: dict[tuple[str, bool], Failure] = {}
        done: dict[Path, set[int]] = {}
        chain: list[Path] = []

        def run(path: Path) -> Iterator[Path]:
            file = self.core[path]
            for statement in sorted(file.namespace.statements, key=lambda each: not each.is_hoisted):
                for imported in filter(file.loads, statement.imports):
                    yield from _loaded(file.namespace, imported)
                needs, imported_at_once = self._needs(path, statement.span[0])
                for need, is_outright in [*needs.items(), *dict.fromkeys(imported_at_once, True).items()]:
                    owner, start, name = need
                    is_late = start not in done[owner] if owner in done else not is_outright
                    if is_late and ((owner, start) != (path, statement.span[0]) or need in imported_at_once):
                        first = chain.index(owner) if owner in chain else -1
                        failures.setdefault((name, is_outright), Failure(name, [*chain[first:], owner], chain[:first]))
                done[path].add(statement.span[0])

        stack = [iter(self.core[entry].namespace.loaded_with(entry))] if entry in self.core else []
        while stack:
            if (path := next(stack[-1], None)) is None:
                stack.pop()
                del chain[-1:]
            elif path in self.core and path not in done:
                done[path] = set()
                chain.append(path)
                stack.append(run(path))
        return failures

    def _find_needs(self, path: Path, start: int) -> tuple[dict[_Need, bool], list[_Need]]:
        """What must have run before a statement does, each with whether it is needed outright.

        Then what the functions that it calls import. That may be the statement's own name, which it cannot have yet.
        """
        file, needs = self.core[path], dict[_Need, bool]()
        statement = file.statement_at(start)
        copied = statement.imports if file.namespace.copies_imports else ()
        for imported in (each for each in copied if each.member and not each.is_type and each.module != path):
            names = self._all_names(imported.module) if imported.member == "*" else [imported.member]
            needs |= {need: True for name in names for need in self._exported(imported.module, [name], set())}
        runs: list[_Need] = []
        for mention in (each for each in file.mentions(statement) if each.when == "load" and not _is_set(each)):
            found = list(self._own(path, mention.names, set()))
            needs |= dict.fromkeys(found, True)
            runs += found if mention.is_run else (each for each in found if self._has_hooks(each))
        seen, imported_at_once = set(runs), [each for called in runs for each in self._imported_by_a_call(called)]
        for owner, at, _ in runs:
            mentions = self.core[owner].mentions(self.core[owner].statement_at(at))
            inner = {it for each in mentions if each.when != "never" for it in self._own(owner, each.names, set())}
            span = self.core[owner].statement_at(at).span
            for each in self.core[owner].namespace.imports:  # What a function imports must have loaded by then.
                if each.is_nested and each.local and span[0] <= each.span[0] < span[1]:
                    inner.update(self._through(each, [each.local], set()))
            runs += inner - seen
            seen |= inner
        return dict.fromkeys(runs, False) | needs, imported_at_once

    def _imported_by_a_call(self, function: _Need) -> Iterator[_Need]:
        """What a function imports by name in its own body, and not in an inner function's."""
        file = self.core[function[0]]
        start, end = file.statement_at(function[1]).span
        for each in file.namespace.imports if file.namespace.copies_imports else ():
            if each.is_nested and each.member and start <= (at := each.span[0]) < end:
                holders = [it for it in file.namespace.facts.definitions if it.span[0] < at < it.span[1]]
                if len(holders) == 1 and not holders[0].is_type:
                    yield from self._through(each, [each.local], set())

    def _has_hooks(self, need: _Need) -> bool:
        """Whether a definition, or one that it is built from, has code that runs when it is merely used."""
        reached = [need]
        for path, start, _ in reached:
            file = self.core[path]
            if (statement := file.statement_at(start)).has_hooks:
                return True
            bases = (each for each in file.mentions(statement) if each.when == "load")
            reached += {it for each in bases for it in self._own(path, each.names, set())}.difference(reached)
        return False

    def _own(self, path: Path, names: Sequence[str], seen: set[object]) -> Iterator[_Need]:
        """The statements behind a name of a module's own code."""
        file = self.core[path]
        if definitions := [each for each in file.definitions(names[0]) if not each.is_type]:
            yield path, definitions[0].span[0], names[0]
        elif served := file.serving(names):
            yield from () if served[0].is_type else [(path, file.statement_at(served[0].span[0]).span[0], names[0])]
        for imported in file.serving(names) or ([] if definitions else file.wildcards):
            yield from self._through(imported, names, seen)

    def _through(self, imported: Imported, names: Sequence[str], seen: set[object]) -> Iterator[_Need]:
        if imported.member:
            names = names if imported.member == "*" else [imported.member, *names[1:]]
        else:
            names = names[imported.local.count(".") + 1 :]
            if "." in imported.local and imported.module in self.core and not imported.is_type:
                # A package gets a module as its member only when that has loaded to its end.
                last = self.core[module := Path(imported.module)].namespace.statements[-1:]
                yield from ((module, each.span[0], imported.local) for each in last)
        yield from self._exported(imported.module, names, seen) if names and not imported.is_type else ()

    def _exported(self, module: Path | str, names: Sequence[str], seen: set[object]) -> Iterator[_Need]:
        """The statements behind a name that another module takes."""
        if not isinstance(module, Path) or module not in self.core or (key := (module, names[0])) in seen:
            return
        seen.add(key)
        file = self.core[module]
        for statement, own in file.exports(names[0])[:1]:
            yield from () if statement.is_type else [(module, statement.span[0], names[0])]
            passed_on = [each for each in statement.imports if each.local == own and not each.binds]
            for imported in passed_on:
                yield from self._through(imported, names, seen)
            yield from () if passed_on else self._own(module, [own, *names[1:]], seen)
            return
        for imported in file.wildcards:
            if found := list(self._through(imported, names, seen)):
                yield from [(module, file.statement_at(imported.span[0]).span[0], names[0]), *found]

    def _all_names(self, module: Path | str) -> Iterable[str]:
        statements: Sequence[Statement] = (
            self.core[module].namespace.statements if isinstance(module, Path) and module in self.core else ()
        )
        return [name for each in statements for name, _ in each.exports]


def _loaded(namespace: Namespace, imported: Imported) -> Sequence[Path]:
    return namespace.loaded_with(imported.module) if isinstance(imported.module, Path) and not imported.is_type else ()


def _is_set(mention: Mention) -> bool:
    return mention.is_write and len(mention.names) == 1
