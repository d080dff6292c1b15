"""The top level of a script, as an ES module or as CommonJS, and the edits of its imports and exports."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Final

from gateway.languages.typescript import packages, scopes
from gateway.languages.typescript.modules import ScriptModules
from gateway.languages.typescript.scopes import FUNCTIONS, LISTS, TYPES
from gateway.languages.typescript.spelling import Spelling
from gateway.protocol.errors import GatewayError
from gateway.syntax.namespace import Imported, Mention, Namespace, Splice, Statement
from gateway.syntax.trees import Tree, above, below, holder, parts, span

if TYPE_CHECKING:
    from gateway.syntax.parser import Node

_STATEMENTS: Final = ("import_statement", "export_statement")
_BRACES: Final = ("named_imports", "export_clause", "object_pattern")
_COMMON: Final = re.compile(r"(?<![\w.$])(?:require\s*\(|module\.exports\b|exports\.)")
_OPENING: Final = re.compile(r"""["']use |\W++(?:@ts-(?:no)?check|@jsx\w*+|@flow)\b""")
_MEMBER_OF_EXPORTS: Final = re.compile(r"(?:module\.)?exports\.([\w$]+)")


class ScriptNamespace(Namespace):
    own_names = ("import.meta", "__dirname", "__filename", "module", "exports")
    chooses_exports = True

    @cached_property
    def statements(self) -> Sequence[Statement]:
        return [self._statement(each) for each in parts(self._tree.root) if each.type != "hash_bang_line"]

    @cached_property
    def imports(self) -> Sequence[Imported]:
        nodes = (self._tree.at(each.at) for each in self.facts.imports if each.written is not None)
        return [
            each for node in nodes if node.parent and node.type != "comment" for each in self._imported(node.parent)
        ]

    def mentions(self, statement: Statement) -> Sequence[Mention]:
        """The names that a statement uses. A JSX element uses `React`, since it may be compiled to a call of that."""
        found = list(scopes.mentions(self._tree, node := self._top(statement.span[0])))
        if any(each.local == "React" for each in self.imports):
            elements = (each for each in below(node) if each.type.startswith("jsx_"))
            found += (
                Mention(["React", "createElement"], each.start_byte, "call") for each in itertools.islice(elements, 1)
            )
        return found

    @cached_property
    def copies_imports(self) -> bool:
        """Whether the file is CommonJS, whose imports take their values at once."""
        if any(each.type in _STATEMENTS for each in parts(self._tree.root)):
            return False
        return bool(_COMMON.search(self.facts.mask)) or bool(self.like and self.like.copies_imports)

    @cached_property
    def published(self) -> Collection[str]:
        """The file's exports, if it is an entry of its package.

        An `index` at the top of a package's sources counts as an entry.
        """
        package = packages.holder(self.path.parents) or self.modules.root
        named = packages.strings([packages.manifest(package).get(key) for key in ("exports", "main", "module", "bin")])
        is_entry = self.path.stem == "index" and len(self.path.relative_to(package).parts) <= 2
        is_entry = is_entry or any(os.path.normpath(package / each) == str(self.path) for each in named)
        if not (is_entry or self.modules.built_entries(self.path)):
            return ()
        return {"*", *(name for each in self.statements for name, _ in each.exports)}

    def adding(self, imported: Imported, instead_of: Imported | None = None) -> Sequence[Splice]:
        if self.copies_imports and imported.is_export and not imported.binds:
            own = Imported(module=imported.module, member=imported.member, local=imported.local)
            return [*self.adding(own), *self._common_export(imported.local)]
        module, item = self._name_of(imported), self._item(imported)
        old = self._top(instead_of.span[0]) if instead_of else None
        is_import = imported.binds or not imported.is_export
        alike = [each for each in self._lists() if (each.type != "export_statement") == is_import]
        for each in alike if imported.member not in ("", "default", "*") else ():
            braces = _braces(each)
            if braces and self._source(each) == module and _is_type(each) == imported.is_type:
                return [self._listing(span(braces), list(map(span, parts(braces))), add=item)]
        line = self._line(imported, module, item)
        if old or (alike and self.copies_imports):  # Modules load in the order of their imports.
            return [self._in_order(line, 1, [(span(old or alike[-1]), 0)])]
        if alike:
            libraries = [each for each in alike if not self._source(each).startswith(".")]
            beside = alike if module.startswith(".") or not libraries else libraries
            return [self._in_order(line, int(bool(libraries) or module.startswith(".")), [(span(beside[-1]), 1)])]
        return [self._apart(line) if not is_import else self._at_top(line)]

    def dropping(self, imported: Imported) -> Sequence[Splice]:
        statement = self._top(imported.span[0])
        others = [
            each
            for each in self.imports
            if each != imported and statement.start_byte <= each.span[0] < statement.end_byte
        ]
        if not others:
            return [self.removing(span(statement))]
        braces = _braces(statement)
        if braces and braces.start_byte < imported.span[0] and len(parts(braces)) > 1:
            return [self._listing(span(braces), list(map(span, parts(braces))), drop=imported.span)]
        first, second = parts(next(each for each in parts(statement) if each.type == "import_clause"))
        return [
            (first.start_byte, second.start_byte, "")
            if imported.span == span(first)
            else (first.end_byte, second.end_byte, "")
        ]

    def exporting(self, name: str) -> Sequence[Splice]:
        if self.copies_imports:
            return self._common_export(name)
        nodes = (self._top(each.span[0]) for each in self.statements if name in each.defines)
        starts = (next(it for it in node.children if it.type not in ("decorator", "comment")) for node in nodes)
        return [(each.start_byte, each.start_byte, "export ") for each in starts if each.type != "export"]

    def respelling(self, imported: Imported, importer: Namespace) -> Sequence[Splice]:
        assert isinstance(importer, ScriptNamespace)
        return [(imported.span[0] + 1, imported.span[1] - 1, importer._name_of(imported))]

    def passes_on(self, name: str) -> bool:
        return name != "default" and any(it == name for each in self.statements for it, _ in each.exports)

    @property
    def opening(self) -> str:
        nodes = itertools.takewhile(lambda each: each.is_extra or _is_directive(each), self._tree.root.named_children)
        return "\n".join(text for each in nodes if _OPENING.match(text := self._tree.text(each)))

    @cached_property
    def _tree(self) -> Tree:
        return Tree(self.facts)

    @cached_property
    def _spelling(self) -> Spelling:
        assert isinstance(self.modules, ScriptModules)
        return Spelling(self.modules, self.path, self.planned)

    def _top(self, offset: int) -> Node:
        node = self._tree.at(offset)
        return [node, *above(node)][-2]

    def _statement(self, node: Node) -> Statement:
        tree, (start, end) = self._tree, span(node)
        inner = node.child_by_field_name("declaration") or node
        inner = parts(inner)[0] if inner.type in ("ambient_declaration", "expression_statement") else inner
        imports = [each for each in self.imports if start <= each.span[0] < end and self._is_eager(each)]
        is_list = any(not each.is_nested for each in imports)
        names = [] if is_list else [tree.text(each) for each in scopes.declared_by(inner)]
        is_default = any(each.type == "default" for each in node.children)
        exports = [(each.local, each.local) for each in imports if each.is_export and each.local]
        if node.type == "export_statement" and not is_list:
            exports += (("default" if is_default else name, name) for name in names)
            exports += (
                (tree.field(it, "alias") or tree.field(it, "name"), tree.field(it, "name"))
                for it in parts(_braces(node))
            )
            exports += [("default", tree.field(node, "value"))] if is_default and not names else []
        return Statement(
            span=(start, end),
            defines=names,
            exports=exports + list(self._common_exports(inner)),
            imports=imports,
            is_plain=len(names) == 1 and (inner.type not in LISTS or len(parts(inner)) == 1),
            is_type=inner.type in TYPES,
            is_hoisted=inner.type in (*FUNCTIONS, *TYPES) or (inner.type in _STATEMENTS and not is_default),
        )

    def _is_eager(self, imported: Imported) -> bool:
        if not imported.is_nested:
            return True
        outer = list(above(self._tree.at(imported.span[0])))
        is_required = any(self._tree.field(each, "function") == "require" for each in outer)
        return is_required and not any(each.type in FUNCTIONS for each in outer)

    def _common_exports(self, node: Node) -> Iterator[tuple[str, str]]:
        tree, right = self._tree, node.child_by_field_name("right")
        if member := _MEMBER_OF_EXPORTS.fullmatch(tree.field(node, "left")):
            yield member[1], tree.text(right)
        elif tree.field(node, "left") == "module.exports" and right and right.type == "object":
            yield from (
                (tree.field(it, "key") or tree.text(it), tree.field(it, "value") or tree.text(it))
                for it in parts(right)
            )

    def _common_export(self, name: str) -> Sequence[Splice]:
        assigned = (parts(each)[0] for each in parts(self._tree.root) if each.type == "expression_statement")
        for node in (each for each in assigned if self._tree.field(each, "left") == "module.exports"):
            if (listed := node.child_by_field_name("right")) is None or listed.type != "object" or not parts(listed):
                raise GatewayError("it exports one value, and no list of names")
            return [self._listing(span(listed), list(map(span, parts(listed))), add=name)]
        has_members = any(each.exports for each in self.statements)
        return [
            self._apart(
                (f"module.exports.{name} = {name}" if has_members else f"module.exports = {{ {name} }}")
                + self._semicolon
            )
        ]

    def _imported(self, string: Node) -> Iterator[Imported]:
        """What is taken from the module that a string names."""
        tree, written = self._tree, self._tree.text(string)[1:-1]
        module = self._spelling.file_of(written) or written
        statement = holder(string, "source", *_STATEMENTS)
        taken = list(self._taken(statement) if statement else self._required(string))
        for node, member, local in taken:
            is_export = statement is not None and statement.type == "export_statement"
            yield Imported(
                module=module,
                member=member,
                local=local,
                is_type=_is_type(node) or (statement is not None and _is_type(statement)),
                is_export=is_export,
                binds=not is_export,
                written=written,
                span=span(node),
            )
        if not taken:
            is_plain = statement is not None and statement.parent == tree.root
            yield Imported(module=module, binds=False, is_nested=not is_plain, written=written, span=span(string))

    def _taken(self, statement: Node) -> Iterator[tuple[Node, str, str]]:
        tree = self._tree
        for each in below(statement) if statement.parent == tree.root else ():
            if each.type in ("import_specifier", "export_specifier"):
                yield each, tree.field(each, "name"), tree.field(each, "alias") or tree.field(each, "name")
            elif each.type in ("namespace_import", "namespace_export"):
                yield each, "", tree.text(parts(each)[0])
            elif each.type == "identifier" and each.parent and each.parent.type == "import_clause":
                yield each, "default", tree.text(each)
        yield from ((each, "*", "") for each in statement.children if each.type == "*")

    def _required(self, string: Node) -> Iterator[tuple[Node, str, str]]:
        """The names that a plain top-level `const ... = require(...)` takes.

        Each is a node, the member, and the local name.
        """
        tree, statement = self._tree, self._top(string.start_byte)
        if statement.type not in LISTS or len(parts(statement)) > 1:
            return
        name, value = (parts(statement)[0].child_by_field_name(each) for each in ("name", "value"))
        if not (name and value) or "".join(tree.text(value).split()) != f"require({tree.text(string)})":
            return
        if name.type == "identifier":
            yield name, "", tree.text(name)
        elif all(re.fullmatch(r"[\w$]+(?:\s*:\s*[\w$]+)?", tree.text(each)) for each in parts(name)):
            for each in parts(name):
                yield each, tree.field(each, "key") or tree.text(each), tree.field(each, "value") or tree.text(each)

    def _lists(self) -> list[Node]:
        """The statements that import."""
        return list(dict.fromkeys(self._top(each.span[0]) for each in self.imports if not each.is_nested))

    def _source(self, statement: Node) -> str:
        return next(each.written for each in self.imports if each.span[0] >= statement.start_byte)

    def _name_of(self, imported: Imported) -> str:
        if not isinstance(imported.module, Path):
            return imported.module
        others = (each for it in (self, self.like) if it for each in it.imports if isinstance(each.module, Path))
        return self._spelling.name_of(
            imported.module, [*filter(None, [imported.written]), *(it.written for it in others)]
        )

    def _item(self, imported: Imported) -> str:
        link = ": " if self.copies_imports else " as "
        return imported.local if imported.local == imported.member else f"{imported.member}{link}{imported.local}"

    def _line(self, imported: Imported, module: str, item: str) -> str:
        quote = self._manner(r"""(?:\bfrom|\brequire\(|^import)\s*(["'])""", '"')
        pad = self._manner(r"(?m)^(?:import|export|const)(?: type)? \{( ?)[\w$]", " ")
        source, braces = f"{quote}{module}{quote}", f"{{{pad}{item}{pad}}}"
        if self.copies_imports:
            return f"const {braces if imported.member else imported.local} = require({source}){self._semicolon}"
        keyword = "import" if imported.binds else "export"
        is_default = imported.member == "default" and imported.binds
        taken = imported.local if is_default else braces if imported.member else f"* as {imported.local}"
        return f"{keyword}{' type' * imported.is_type} {taken} from {source}{self._semicolon}"

    @property
    def _semicolon(self) -> str:
        return self._manner(r"""(?m)(?:\bfrom\s*|\brequire\()["'][^"'\n]*["']\)?(;?)""", ";")

    def _manner(self, pattern: str, usual: str) -> str:
        """The style that a pattern finds: the group of its first match in this file or its model, or else `usual`."""
        found = (re.search(pattern, each.facts.code) for each in (self, self.like) if each)
        return next((each[1] for each in found if each), usual)

    def _apart(self, line: str) -> Splice:
        code = self.facts.code
        return len(code.rstrip()), len(code), "\n\n" * bool(code.strip()) + f"{line}\n"

    def _at_top(self, line: str) -> Splice:
        """The edit that inserts a line above the first statement.

        It goes below the file's own comments and directives, such as `"use client"`.
        """
        nodes = [self._top(each.span[0]) for each in self.statements]
        first = next((each for each in nodes if not _is_directive(each)), None)
        if first is None:
            return self._apart(line)
        at = self._line_start(self.facts.head(first.start_byte).start)
        return at, at, f"{line}\n\n"


def _braces(statement: Node) -> Node | None:
    inner = below(statement, but=(*FUNCTIONS, *scopes.CLASSES, "arguments"))
    is_declaration = statement.child_by_field_name("declaration") or statement.child_by_field_name("value")
    return None if is_declaration else next((each for each in inner if each.type in _BRACES), None)


def _is_type(node: Node) -> bool:
    return any(each.type == "type" for each in node.children)


def _is_directive(statement: Node) -> bool:
    return statement.type == "expression_statement" and parts(statement)[0].type == "string"
