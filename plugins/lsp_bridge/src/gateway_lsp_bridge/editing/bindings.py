"""What the names at the top level of a file stand for, looked up in its `Namespace`."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from gateway.api import Imported, Mention, Namespace, Statement


class Bindings:
    def __init__(self, namespace: Namespace) -> None:
        self.namespace = namespace
        self._mentions: dict[int, Sequence[Mention]] = {}
        self._definitions: defaultdict[str, list[Statement]] = defaultdict(list)
        self._exports: defaultdict[str, list[tuple[Statement, str]]] = defaultdict(list)
        self._imports: defaultdict[str, list[Imported]] = defaultdict(list)
        for statement in namespace.statements:
            for name in statement.defines:
                self._definitions[name].append(statement)
            for name, own in statement.exports:
                self._exports[name].append((statement, own))
            for each in (it for it in statement.imports if it.binds and it.local and not it.is_nested):
                self._imports[each.local.partition(".")[0]].append(each)
        self.wildcards = [it for each in namespace.statements for it in each.imports if it.member == "*"]

    def definitions(self, name: str) -> list[Statement]:
        return self._definitions.get(name, [])

    def exports(self, name: str) -> list[tuple[Statement, str]]:
        """The statements that give other files a name, each with this file's name for it."""
        return self._exports.get(name, [])

    @property
    def exported(self) -> set[str]:
        """The names under which other files can take values from it."""
        return {name for name, own in self._exports.items() if not all(statement.is_type for statement, _ in own)}

    def exported_as(self, own: str) -> str:
        """The name under which other files import one of this file's. Empty if they cannot."""
        return next((name for name, each in self._exports.items() if any(it == own for _, it in each)), "")

    def binds(self, name: str) -> bool:
        return name in self._definitions or name in self._imports

    def imports_of(self, name: str) -> list[Imported]:
        """The top-level imports that bind a name. Modules such as `a.b` and `a.c` both bind `a`."""
        return self._imports.get(name, [])

    def serving(self, names: Sequence[str]) -> list[Imported]:
        """The imports that a name with its members may come from."""
        alike = self.imports_of(names[0])
        exact = [each for each in alike if each.local.split(".") == list(names[: each.local.count(".") + 1])]
        return exact or alike

    def statement_at(self, offset: int) -> Statement:
        statements = self.namespace.statements
        return statements[bisect.bisect_right(statements, offset, key=lambda each: each.span[0]) - 1]

    def mentions(self, *statements: Statement) -> list[Mention]:
        for each in statements:
            if each.span[0] not in self._mentions:
                self._mentions[each.span[0]] = self.namespace.mentions(each)
        return [mention for each in statements for mention in self._mentions[each.span[0]]]

    @cached_property
    def all_mentions(self) -> list[Mention]:
        return self.mentions(*self.namespace.statements)

    def mentions_of(self, name: str) -> list[Mention]:
        return [each for each in self.all_mentions if each.names[0] == name]

    def used_imports(self, mentions: Iterable[Mention]) -> set[Imported]:
        return {imported for each in mentions for imported in self.serving(each.names)}

    def loads(self, imported: Imported) -> bool:
        """Whether an import loads its module. TypeScript's compiler leaves out one that gives only types."""
        if self.namespace.copies_imports or not imported.binds:
            return True
        return imported in self._used_as_values

    @cached_property
    def _used_as_values(self) -> set[Imported]:
        return self.used_imports(each for each in self.all_mentions if each.when != "never")
