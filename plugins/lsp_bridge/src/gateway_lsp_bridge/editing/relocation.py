"""Taking one definition from its file to another, with the imports that it needs. Every name keeps its meaning."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec

from gateway.api import GatewayError, Imported, Mention
from gateway_lsp_bridge.editing.bindings import Bindings
from gateway_lsp_bridge.editing.redraft import Redraft, Splice
from gateway_lsp_bridge.editing.splices import spliced


class Relocation:
    """The move of the definition named `at` an offset. Each step raises a `GatewayError` if it cannot be made."""

    def __init__(self, files: Redraft, name: str, source: Path, target: Path, at: int) -> None:
        self.files, self.name, self.source, self.target = files, name, source, target
        self._old, self._there = files[source], files[target]
        self.statements = self._old.definitions(name)
        if self._old.statement_at(at) not in self.statements:
            raise GatewayError(f"{name} is not at the top level of its file")
        self.exported_as = self._old.exported_as(name)
        self.is_type = all(each.is_type for each in self.statements)
        self.needs: dict[str, list[Mention]] = defaultdict(list)
        """The names that the definition takes from outside itself, each with its mentions."""
        for each in self._old.mentions(*self.statements):
            self.needs[each.names[0]].append(each)
        self.needs.pop(name, None)
        others = (each for each in self._old.namespace.statements if each not in self.statements)
        self._left = [(each, it) for each in others for it in self._old.mentions(each) if it.names[0] == name]
        self._check()

    def hazard(self) -> str:
        """Why the definition may behave otherwise in the new file, unseen by a checker. Empty if it will not."""
        old, name, source = self._old, self.name, self.source.name
        if own := sorted(self.needs.keys() & old.namespace.own_names):
            return f"{name} uses {own[0]}, which means something else in another file"
        for statement, each in self._left:
            changes = each.is_write or (each.is_run and (not statement.defines or len(each.names) > 1))
            if each.when == "load" and changes and not (statement.exports and not statement.defines):
                return f"{source} may change {name} as it loads, and its users would no longer load that"
        if self._there.namespace.statements and old.namespace.opening != self._there.namespace.opening:
            return f"{source} and {self.target.name} begin with different directives"
        return ""

    def carry_out(self) -> None:
        """Edit the two files, but for the imports that they no longer need."""
        files, target = self.files, self.target
        for each in self._there.namespace.imports:
            if each.local == self.name and not each.is_nested:
                files.drop(target, each)
        had_export = not self._there.definitions(self.name) and bool(self._there.exports(self.name))
        files.edit(target, [self._insertion()])
        for start, end in reversed(self._spans()):
            files.edit(self.source, [files[self.source].namespace.removing((start, end))])
        for each in dict.fromkeys(it for own in self.statements for it in self._old.namespace.preamble(own)):
            if all((it.module, it.member) != (each.module, each.member) for it in files[target].namespace.imports):
                files.add(target, each)
        for name, mentions in self.needs.items():
            for each in self._imports_for(name, mentions):
                self._bring(each)
        if had_export and not files[target].namespace.copies_imports:
            files.export(target, self.name)
        if self._left:
            is_type = self.is_type or all(each.when == "never" for _, each in self._left)
            files.add(self.source, self.new_import(local=self.name, is_type=is_type))

    @property
    def stays_bound(self) -> bool:
        """Whether the old file will surely still have the name."""
        is_used = any(each.when == "load" for _, each in self._left) and self._old.namespace.copies_imports
        return is_used or self.exported_as in self._old.namespace.published

    def new_import(self, **fields: object) -> Imported:
        """An import of the definition from its new file."""
        member = self.files.export(self.target, self.name)
        return msgspec.structs.replace(Imported(module=self.target, member=member, local=member), **fields)

    def keep_export(self) -> None:
        """Have the old file go on exporting the definition. An import for type checkers alone would not do that."""
        for each in self.files[self.source].serving([self.exported_as]):
            if each.is_type and not self.is_type and self._old.namespace.copies_imports:
                self.files.drop(self.source, each)
        if self.exported_as and not self.files[self.source].exports(self.exported_as):
            kept = self.new_import(local=self.exported_as, is_export=True, binds=False, is_type=self.is_type)
            self.files.add(self.source, kept)

    def drop_unused_imports(self, path: Path, spared: Collection[str] = ()) -> None:
        """Remove the imports that a file used before the move, and no longer does."""
        old = self.files.before(path)
        assert old
        was_used = {each.local for each in old.used_imports(old.all_mentions)}.difference(
            spared, old.namespace.published
        )
        while True:
            now = self.files[path]
            used = now.used_imports(now.all_mentions)
            unused = (it for it in now.namespace.imports if it.local in was_used and it not in used)
            if not (each := next((it for it in unused if it.binds and not (it.is_export or it.is_nested)), None)):
                return
            self.files.drop(path, each)

    def _check(self) -> None:
        name, old, there, target = self.name, self._old, self._there, self.target.name
        indexes = [old.namespace.statements.index(each) for each in self.statements if not each.is_type]
        if not all(each.is_plain for each in self.statements) or (indexes and indexes[-1] - indexes[0] >= len(indexes)):
            raise GatewayError(f"{name} is defined under a condition, with other names, or again further down")
        if any(each.is_write and len(each.names) == 1 for _, each in self._left):
            raise GatewayError(f"other code in {self.source.name} assigns to {name}")
        for file in (old, there):
            if not file.namespace.facts.is_sure():
                raise GatewayError(f"{file.namespace.path.name} has syntax that cannot be read")
            statements = file.namespace.statements
            if statements and file.namespace.facts.declares_globals and not any(each.exports for each in statements):
                raise GatewayError(f"{file.namespace.path.name} is no module: its names are global")
        if old.namespace.copies_imports != there.namespace.copies_imports:
            raise GatewayError(f"{self.source.name} and {target} are modules of different kinds")
        own = [each for each in there.namespace.imports if each.local == name and not each.is_nested]
        is_ours = bool(own) and all(self._origin(each) == (self.source, name) for each in own)
        is_free = not (there.binds(name) or own or (there.mentions_of(name) and not there.wildcards))
        if there.definitions(name) or not (is_ours or is_free):
            raise GatewayError(f"{name} means something else in {target}")
        if self.exported_as not in ("", name) and any(it != name for _, it in there.exports(self.exported_as)):
            raise GatewayError(f"{target} has an export named {self.exported_as} already")

    def _spans(self) -> list[tuple[int, int]]:
        """The spans of the definition's statements with their comments. Adjacent statements share one."""
        namespace, spans = self._old.namespace, list[tuple[int, int]]()
        code, mask = namespace.facts.code, namespace.facts.mask
        for previous, each in itertools.pairwise([None, *namespace.statements]):
            if each in self.statements and each:
                start = namespace.facts.head(each.span[0], floor=previous.span[1] - 1 if previous else 0).start
                end = len(code[: (mask + "\n").index("\n", each.span[1])].rstrip("\r"))
                if (
                    code[:start].rpartition("\n")[2].strip()
                    or namespace.facts.code_end(each.span[1], end) > each.span[1]
                ):
                    raise GatewayError(f"{self.name} shares a line with other code")
                spans.append((spans.pop()[0] if previous in self.statements else start, end))
        return spans

    def _insertion(self) -> Splice:
        """The edit that puts the definition above its first user and below what it needs, or else at the end."""
        file, apart = self.files[self.target], "\n" * (self.files.language.blank_lines + 1)
        code, at = file.namespace.facts.code, file.namespace.end
        early = [name for name, own in self.needs.items() if any(each.when == "load" for each in own)]
        floor = max((each.span[1] for name in early for each in file.definitions(name)), default=0)
        users = [file.statement_at(each.at) for each in file.mentions_of(self.name)]
        users = [each for each in users if each.defines or any(it.when == "load" for it in file.mentions(each))]
        later = (each for each in file.namespace.statements if users and each.span[0] >= max(users[0].span[0], floor))
        if following := next(later, None):
            at = file.namespace.facts.head(following.span[0]).start
        above, text = code[:at].rstrip(), apart.join(map(self._code, self._spans()))
        lead = apart if above else self._old.namespace.opening and f"{self._old.namespace.opening}\n\n"
        return len(above), at, lead + text + (apart if code[at:].strip() else "\n")

    def _code(self, span: tuple[int, int]) -> str:
        """The code of a span, with the imports in its functions spelled for the new file."""
        old, (start, end) = self._old.namespace, span
        nested = (each for each in old.imports if start <= each.span[0] < end)
        splices = {it for each in nested for it in old.respelling(each, self._there.namespace)}
        return spliced(old.facts.code[start:end], ((first - start, last - start, new) for first, last, new in splices))

    def _imports_for(self, name: str, mentions: Sequence[Mention]) -> list[Imported]:
        """What the new file must import so that a name means there what it did."""
        old = self._old
        if for_checkers := _imported_for_checkers(old, name):
            return [msgspec.structs.replace(each, is_export=False, is_nested=False) for each in for_checkers]
        if definitions := old.definitions(name):
            writes = (each for each in old.mentions_of(name) if each.is_write and len(each.names) == 1)
            if any(each in mentions or (each.when == "call" and old.namespace.copies_imports) for each in writes):
                raise GatewayError(f"{self.name} shares the variable {name} with {self.source.name}")
            is_type = all(each.is_type for each in definitions) or all(each.when == "never" for each in mentions)
            return [
                Imported(module=self.source, member=self.files.export(self.source, name), local=name, is_type=is_type)
            ]
        if imports := sorted(old.used_imports(mentions), key=lambda each: each.span):
            return [msgspec.structs.replace(each, is_export=False) for each in imports]
        if wildcard := self._passing(old, name):
            return [msgspec.structs.replace(wildcard, member=name, local=name)]
        if self._there.binds(name) or self._passing(self._there, name):
            raise GatewayError(f"{self.name} uses {name}, which means something else in {self.target.name}")
        own, theirs = map(_from_libraries, (old, self.files[self.target]))
        if own.keys() != theirs.keys() and self._there.namespace.statements:
            library = next(iter(own.keys() ^ theirs.keys()))
            raise GatewayError(f"{self.name} uses {name}, which a wildcard import may take from {library} in one file")
        return [each for module, each in own.items() if module not in theirs]

    def _passing(self, file: Bindings, name: str) -> Imported | None:
        """The wildcard import by which a file gets a name from another of the project."""
        for each in (it for it in reversed(file.wildcards) if it.binds and isinstance(it.module, Path)):
            if (module := self.files.before(Path(each.module))) and module.namespace.passes_on(name):
                return each
        return None

    def _bring(self, imported: Imported) -> None:
        there, head = self.files[self.target], imported.local.partition(".")[0]
        if (
            isinstance(imported.module, str)
            and imported.module.startswith(".")
            and self.source.parent != self.target.parent
        ):
            raise GatewayError(f"{self.name} uses {head} from {imported.module}, which cannot be found")
        if self._origin(imported) == (self.target, imported.local):
            return
        if imported.module == self.target and imported.member != imported.local:
            raise GatewayError(f"{self.name} knows a part of {self.target.name} only as {imported.local}")
        others = there.serving([head]) or _imported_for_checkers(there, head)
        same = [
            each for each in others if each.local == imported.local and self._origin(each) == self._origin(imported)
        ]
        if any(each.is_type <= imported.is_type for each in same):
            return
        is_package = all(not each.member and each.written.partition(".")[0] == head for each in (imported, *others))
        is_taken = there.definitions(head) or (others and not (same or is_package))
        if is_taken or (self._there.mentions_of(head) and not (self._there.binds(head) or there.wildcards)):
            raise GatewayError(f"{self.name} uses {head}, which means something else in {self.target.name}")
        for each in same:
            self.files.drop(self.target, each)
        self.files.add(self.target, imported)

    def _origin(self, imported: Imported, depth: int = 20) -> tuple[Path | str, str]:
        """The module and the name that an import means, through the files that only pass it on."""
        file = self.files.before(imported.module) if isinstance(imported.module, Path) and imported.member else None
        if file is None or not depth:
            return imported.module, imported.member
        for _, own in file.exports(imported.member)[:1]:
            passed = (each for each in file.namespace.imports if each.local == own and not each.is_nested)
            return (
                (imported.module, own)
                if file.definitions(own) or not (it := next(passed, None))
                else self._origin(it, depth - 1)
            )
        for each in file.wildcards:
            module, name = self._origin(msgspec.structs.replace(each, member=imported.member), depth - 1)
            if isinstance(module, Path) and (there := self.files.before(module)) and there.definitions(name):
                return module, name
        return imported.module, imported.member


def _imported_for_checkers(file: Bindings, name: str) -> list[Imported]:
    """The imports of a name that stand among other code which never runs."""
    return [it for each in file.definitions(name) if each.is_type for it in each.imports if it.local == name]


def _from_libraries(file: Bindings) -> dict[str, Imported]:
    """Its wildcard imports whose names are not known."""
    return {each.module: each for each in file.wildcards if each.binds and isinstance(each.module, str)}
