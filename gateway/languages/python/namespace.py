"""The top level of a Python module, and the edits of its imports."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Final

import msgspec

from gateway.languages.python import scopes
from gateway.languages.python.modules import PythonModules
from gateway.languages.python.scopes import FUNCTIONS, IMPORTS
from gateway.languages.python.spelling import Spelling
from gateway.syntax.namespace import Imported, Mention, Namespace, Splice, Statement
from gateway.syntax.trees import Tree, above, below, holder, parts, span

if TYPE_CHECKING:
    from gateway.syntax.parser import Node

_FUTURE: Final = "__future__"
_PLAIN: Final = ("function_definition", "class_definition", "decorated_definition", "type_alias_statement")
_HOOKS: Final = re.compile(
    r"\bdef __(?:init_subclass|set_name|class_getitem|mro_entries)__\b|\bclass \w++\([\w.]*(?:\btype|Meta|EnumType)\b"
)
_ALL_NAMES: Final = re.compile(r"\b(?:globals|locals|vars|dir)\(\)|\bmodules\[__name__\]")
_WIDTH: Final = 88
"""Where the usual formatters break a line of imports."""
_MODULE: Final = re.compile(r"(?:from|import)\s*([\w.]+)")


class PythonNamespace(Namespace):
    own_names = ("__name__", "__file__", "__package__", "__spec__", "__doc__", "__path__", "globals")
    copies_imports = loads_packages = True

    @cached_property
    def statements(self) -> Sequence[Statement]:
        """A string on the line below an assignment documents that, and is a part of its statement."""
        found: list[Statement] = []
        for node in parts(self._tree.root):
            if found and _is_text(node) and _documents(node, node.prev_named_sibling):
                found[-1] = msgspec.structs.replace(found[-1], span=(found[-1].span[0], node.end_byte))
                continue
            imports = [each for it in self._import_nodes(node, but=FUNCTIONS) for each in self._imported(it)]
            is_list = node.type in IMPORTS or self._only_imports_types(node)
            names = list(dict.fromkeys(map(self._tree.text, scopes.bound_in(node, with_imports=not is_list))))
            offered = [*names, *(each.local for each in imports if is_list and each.local)]
            found.append(
                Statement(
                    span=span(node),
                    defines=names,
                    exports=[(name, name) for name in offered],
                    imports=imports,
                    is_plain=len(names) == 1 and (node.type in _PLAIN or _is_assignment(node)),
                    is_type=scopes.is_for_checkers(self._tree, node) and not node.child_by_field_name("alternative"),
                    has_hooks=node.type in _PLAIN and _HOOKS.search(self.facts.mask, *span(node)) is not None,
                )
            )
        return found

    @cached_property
    def imports(self) -> Sequence[Imported]:
        return [each for node in self._import_nodes(self._tree.root) for each in self._imported(node)]

    def mentions(self, statement: Statement) -> Sequence[Mention]:
        node, (start, end) = self._node_of(statement), statement.span
        listed = (each for each in self.facts.with_role("exported") if start <= each[0] < end)
        return [
            *scopes.mentions(self._tree, node, self._module),
            *(Mention([self.facts.code[first:last]], first, "call") for first, last in listed),
        ]

    @cached_property
    def published(self) -> Collection[str]:
        listed = {self.facts.code[slice(*each)] for each in self.facts.with_role("exported")}
        if self.path.stem != "__init__":
            return listed
        names = (name for each in self.statements for name, _ in each.exports if not name.startswith("_"))
        borrowed = {each.local for each in self.imports if isinstance(each.module, str) and not each.is_export}
        return {*listed, *names, "*"} - (borrowed - listed)

    def adding(self, imported: Imported, instead_of: Imported | None = None) -> Sequence[Splice]:
        module, name = self._words(imported)
        line = _import_line(module, name)
        if instead_of:
            old = self._statement_at(instead_of)
            return self._beside(old, module, name, line + self._remark(old))
        line += imported.remark
        if imported.is_type:
            return self._for_checkers(module, name, line)
        leading = self._leading()
        group = self._group(line)
        if alike := [each for each in leading if self._group(self._tree.text(each)) == group]:
            same = (each for each in alike if self._module_in(each) == module)
            return self._beside(next(same, alike[-1]), module, name, line)
        if earlier := [each for each in leading if self._group(self._tree.text(each)) < group]:
            return [self._after(earlier[-1].end_byte, f"\n{line}\n")]
        return [self._at_top(line)]

    def dropping(self, imported: Imported) -> Sequence[Splice]:
        node = self._statement_at(imported)
        if len(items := list(map(span, node.children_by_field_name("name")))) > 1:
            if brackets := _brackets(node):
                return [self._listing(brackets, items, drop=imported.span)]
            index = items.index(imported.span)
            return [(items[index - 1][1], items[index][1], "") if index else (items[0][0], items[1][0], "")]
        block = node.parent
        if not block or block.type != "block" or len(parts(block)) > 1:
            return [self.removing(span(node))]
        if block.parent and self._only_imports_types(block.parent):
            return [self.removing(span(block.parent))]
        return [(*span(node), "pass")]

    def deferring(self, imported: Imported, mentions: Sequence[Mention]) -> Sequence[Splice]:
        module, name = self._words(imported)
        line, splices = _import_line(module, name) + imported.remark, set[Splice]()
        for mention in mentions:
            bodies = [it for it in above(self._tree.at(mention.at)) if holder(it, "body", "function_definition")]
            first = next((it for it in parts(bodies[-1]) if not _is_text(it)), None) if bodies else None
            if first is None or mention.is_write:
                return ()
            at = self._line_start(self.facts.head(first.start_byte, floor=bodies[-1].start_byte - 1).start)
            if (indent := self.facts.code[self._line_start(first.start_byte) : first.start_byte]).strip():
                return ()
            own = (at, at, f"{indent}{line}\n\n")
            splices.update(self._beside(first, module, name, line) if first.type in IMPORTS else [own])
        return list(splices)

    def adding_above(self, imported: Imported, statement: Statement | None) -> Sequence[Splice]:
        module, name = self._words(imported)
        line, nodes = _import_line(module, name) + imported.remark, parts(self._tree.root)
        starts = [each.start_byte for each in nodes if self._may_use_any_name(each)]
        starts += [statement.span[0]] if statement else []
        at = self._line_start(self.facts.head(min(starts)).start) if starts else len(self.facts.code)
        if (previous := next((each for each in reversed(nodes) if each.end_byte <= at), None)) is None:
            return ()
        if previous.type in IMPORTS:
            return self._beside(previous, module, name, line)
        if at < self._line_end(previous.end_byte):
            return ()
        above, below = self.facts.code[:at].rstrip(), self.facts.code[at:]
        return [(len(above), at, f"\n\n\n{line}\n" + "\n\n" * bool(below.strip()))]

    def respelling(self, imported: Imported, importer: Namespace) -> Sequence[Splice]:
        assert isinstance(importer, PythonNamespace)
        source = self._statement_at(imported).child_by_field_name("module_name")
        written = self._tree.text(source)
        if not (source and written.startswith(".") and (module := self._spelling.file_of(written))):
            return ()
        return [(*span(source), importer._spelling.name_of(module, [written]))]

    def passes_on(self, name: str) -> bool:
        if listed := self.facts.with_role("exported"):
            return any(self.facts.code[start:end] == name for start, end in listed)
        return not name.startswith("_") and any((name, name) in each.exports for each in self.statements)

    def loaded_with(self, module: Path) -> Sequence[Path]:
        return self._spelling.with_packages(module)

    def preamble(self, statement: Statement) -> Sequence[Imported]:
        return self._lazy_annotations if any(each.type == "type" for each in below(self._node_of(statement))) else ()

    @property
    def end(self) -> int:
        """The offset for a new definition. It goes before a final `if __name__ == "__main__"`, which may need it."""
        last = parts(self._tree.root)[-1:]
        is_script = last and scopes.is_for_scripts(self._tree, last[0])
        return self._line_start(self.facts.head(last[0].start_byte).start) if is_script else super().end

    @cached_property
    def _tree(self) -> Tree:
        return Tree(self.facts)

    @cached_property
    def _spelling(self) -> Spelling:
        assert isinstance(self.modules, PythonModules)
        return Spelling(self.modules.disk, self.path, self.planned)

    @cached_property
    def _lazy_annotations(self) -> list[Imported]:
        first = (each for node in self._leading() for each in self._imported(node))
        return [each for each in first if (each.module, each.member) == (_FUTURE, "annotations")]

    @cached_property
    def _module(self) -> scopes.Module:
        functions = (each for each in parts(self._tree.root) if scopes.only_keeps_arguments(self._tree, each))
        keepers = frozenset(self._tree.field(each, "name") for each in functions)
        return scopes.Module(bool(self._lazy_annotations), keepers)

    def _may_use_any_name(self, statement: Node) -> bool:
        """Whether a statement is what a script runs, or reads the module's names as a whole."""
        reads_all = statement.type not in _PLAIN and _ALL_NAMES.search(self.facts.mask, *span(statement))
        return bool(reads_all) or scopes.is_for_scripts(self._tree, statement)

    def _node_of(self, statement: Statement) -> Node:
        return list(above(self._tree.at(statement.span[0])))[-2]

    def _import_nodes(self, node: Node, but: tuple[str, ...] = ()) -> Iterator[Node]:
        """The import statements in a node. The query finds them far sooner than a walk would."""
        for start, _ in sorted(self.facts.import_statements):
            if node.start_byte <= start < node.end_byte and (found := self._tree.at(start).parent):
                yield from [] if any(each.type in but for each in above(found)) else [found]

    def _imported(self, node: Node) -> Iterator[Imported]:
        tree, written = self._tree, self._module_in(node)
        outer = [each for each in above(node) if each.type not in ("block", "module")]
        is_type = any(
            scopes.is_for_checkers(tree, each) and each.child_by_field_name("consequence") in list(above(node))
            for each in outer
        )
        is_nested = bool(outer) and not (len(outer) == 1 and self._only_imports_types(outer[0]))
        for item in node.children_by_field_name("name") or [it for it in parts(node) if it.type == "wildcard_import"]:
            name, alias = (
                tree.field(item, "name") if item.type == "aliased_import" else tree.text(item),
                tree.field(item, "alias"),
            )
            inner = f"{written.removesuffix('.')}.{name}" if written else name
            module = self._spelling.file_of(written) if written else None
            is_package = module is None or module.stem == "__init__"
            submodule = self._spelling.file_of(inner) if is_package and name != "*" else None
            is_whole = bool(submodule) or not written
            yield Imported(
                module=(submodule or name) if is_whole else module or written,
                member="" if is_whole else name,
                local="" if name == "*" else alias or name,
                is_type=is_type,
                is_export=alias == name,
                is_nested=is_nested,
                written=inner if is_whole else written,
                remark=self._remark(node) if len(node.children_by_field_name("name")) == 1 else "",
                span=span(item),
            )

    def _module_in(self, node: Node) -> str:
        """What stands between `from` and `import`."""
        return _FUTURE if node.type.startswith("future") else "".join(self._tree.field(node, "module_name").split())

    def _only_imports_types(self, node: Node) -> bool:
        if not scopes.is_for_checkers(self._tree, node) or node.child_by_field_name("alternative"):
            return False
        return all(each.type in IMPORTS for each in parts(node.child_by_field_name("consequence")))

    def _statement_at(self, imported: Imported) -> Node:
        return next(each for each in above(self._tree.at(imported.span[0])) if each.type in IMPORTS)

    def _leading(self) -> list[Node]:
        """The imports before all other code."""
        nodes = parts(self._tree.root)[self._docstring() is not None :]
        return nodes[: next((index for index, each in enumerate(nodes) if each.type not in IMPORTS), len(nodes))]

    def _docstring(self) -> Node | None:
        return next(filter(_is_text, parts(self._tree.root)[:1]), None)

    def _words(self, imported: Imported) -> tuple[str, str]:
        """The two parts of an import's text: what follows `from`, if anything, and what follows `import`."""
        module, local = imported.module, imported.local
        if isinstance(module, Path):
            others = (each for it in (self, self.like) if it for each in it.imports if isinstance(each.module, Path))
            models = [*filter(None, [imported.written]), *(each.written for each in others)]
            module = self._spelling.name_of(module, [each for each in models if "." not in local or each[0] != "."])
        if not imported.member and (local == module or isinstance(imported.module, str)):
            return "", module if local == module else f"{module} as {local}"
        if not (name := imported.member):
            outer, dot, name = module.rpartition(".")
            module = outer if outer.strip(".") else outer + dot
        return module, name if local in (name, "") and not imported.is_export else f"{name} as {local}"

    def _group(self, statement: str) -> int:
        """The rank of an import's group.

        The order is `__future__`, the standard library, other libraries, and the project.
        """
        found = _MODULE.match(statement)
        module = found[1] if found else ""
        first = module.partition(".")[0]
        kinds = first == _FUTURE, first in sys.stdlib_module_names, first and not self._spelling.file_of(first), True
        return next(index for index, is_it in enumerate(kinds) if is_it)

    def _beside(self, node: Node, module: str, name: str, line: str) -> Sequence[Splice]:
        """The edits that add an import to the run of imports around `node`.

        It joins a list from the same module, or becomes a statement of its own.
        """
        imports = {span(each): each for each in parts(node.parent) if each.type in IMPORTS}
        run = [imports[each] for each in self._run(list(imports), span(node))]
        same = [
            each for each in run if module and self._module_in(each) == module and each.children_by_field_name("name")
        ]
        if same and name != "*" and not self._has_a_name_a_line():
            items = list(map(span, same[0].children_by_field_name("name")))
            if brackets := _brackets(same[0]):
                return [self._listing(brackets, items, add=name)]
            later = [each for each in items if self.facts.code[slice(*each)] > name]
            if self._is_full(same[0], len(name) + 2):
                names = [self.facts.code[slice(*each)] for each in items]
                names.insert(len(names) - len(later), name)
                indent = " " * (same[0].start_byte - self._line_start(same[0].start_byte))
                listed = "".join(f"{indent}    {each},\n" for each in names)
                return [(items[0][0], items[-1][1], f"(\n{listed}{indent})")]
            return [(later[0][0], later[0][0], f"{name}, ") if later else (items[-1][1], items[-1][1], f", {name}")]
        return [self._in_order(line, _order(line), [(span(each), _order(self._tree.text(each))) for each in run])]

    def _is_full(self, statement: Node, more: int) -> bool:
        """Whether so many more characters would make the line of a statement too long."""
        start, code = self._line_start(statement.start_byte), self.facts.code
        if code[start : statement.start_byte].strip(" ") or self._remark(statement):  # A comment may be for this line.
            return False
        return statement.end_byte - start + more > _WIDTH

    def _has_a_name_a_line(self) -> bool:
        for each in (self, self.like):
            nodes = each._leading() if isinstance(each, PythonNamespace) else []
            if any(len(node.children_by_field_name("name")) > 1 for node in nodes):
                return False
            modules = [it for node in nodes if isinstance(each, PythonNamespace) and (it := each._module_in(node))]
            if len(modules) > len(set(modules)):
                return True
        return False

    def _remark(self, node: Node) -> str:
        """The comment after a statement, such as one for a linter."""
        rest = self.facts.code[node.end_byte : self._line_end(node.end_byte)].rstrip()
        return rest if rest.lstrip().startswith("#") else ""

    def _for_checkers(self, module: str, name: str, line: str) -> Sequence[Splice]:
        if block := next(filter(self._only_imports_types, parts(self._tree.root)), None):
            return self._beside(parts(block.child_by_field_name("consequence"))[-1], module, name, line)
        leading = self._leading()
        ours = [each for node in leading for each in self._imported(node) if each.module == "typing"]
        flags = (
            f"{each.local}.TYPE_CHECKING" if not each.member else each.local
            for each in ours
            if each.member in ("", "TYPE_CHECKING")
        )
        flag = next(flags, "")
        text = f"if {flag or 'TYPE_CHECKING'}:\n    {line}"
        more = [] if flag else self.adding(Imported(module="typing", member="TYPE_CHECKING", local="TYPE_CHECKING"))
        if not leading:
            return [self._at_top(f"from typing import TYPE_CHECKING\n\n{text}")]
        return [*more, self._after(leading[-1].end_byte, f"\n{text}\n")]

    def _after(self, offset: int, text: str) -> Splice:
        at = self._line_end(offset)
        return at, at, "\n" * (not self.facts.code.endswith("\n", 0, at)) + text

    def _at_top(self, lines: str) -> Splice:
        """The edit that inserts lines below the module's docstring and comments, and above its first statement."""
        if docstring := self._docstring():
            return self._after(docstring.end_byte, f"\n{lines}\n")
        first = parts(self._tree.root)[:1]
        at = self._line_start(self.facts.head(first[0].start_byte).start) if first else len(self.facts.code)
        at = self._line_start(first[0].start_byte) if first and first[0].type in IMPORTS else at
        return at, at, f"{lines}\n" + "\n" * sum(1 + (each.type in _PLAIN) for each in first)


def _import_line(module: str, name: str) -> str:
    return f"from {module} import {name}" if module else f"import {name}"


def _is_text(statement: Node) -> bool:
    return statement.type == "expression_statement" and parts(statement)[0].type == "string"


def _is_assignment(statement: Node) -> bool:
    return statement.type == "expression_statement" and parts(statement)[0].type == "assignment"


def _documents(text: Node, previous: Node | None) -> bool:
    while previous and previous.is_extra:
        previous = previous.prev_named_sibling
    return previous is not None and _is_assignment(previous) and previous.end_point[0] + 1 == text.start_point[0]


def _brackets(statement: Node) -> tuple[int, int] | None:
    return next(((each.start_byte, statement.end_byte) for each in statement.children if each.type == "("), None)


def _order(statement: str) -> tuple[object, ...]:
    """The key that sorts imports as isort does: plain imports first, and relative ones last, the farthest first."""
    found = _MODULE.match(statement)
    module = found[1] if found else ""
    level = len(module) - len(module.lstrip("."))
    return statement.startswith("from"), level > 0, -level, module.lower(), statement.lower()
