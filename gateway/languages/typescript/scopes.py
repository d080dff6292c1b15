"""The names that a piece of TypeScript or JavaScript takes from its file. In doubt, a name counts as the file's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Final, Literal

from gateway.syntax.namespace import Mention
from gateway.syntax.trees import Tree, below, holder, parts

if TYPE_CHECKING:
    from gateway.syntax.parser import Node

FUNCTIONS: Final = (
    *("function_declaration", "function_expression", "generator_function", "generator_function_declaration"),
    *("arrow_function", "method_definition", "function_signature", "method_signature", "abstract_method_signature"),
    *("function_type", "constructor_type", "call_signature", "construct_signature"),
)
CLASSES: Final = ("class_declaration", "abstract_class_declaration", "class")
VARIABLES: Final = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
TYPES: Final = ("interface_declaration", "type_alias_declaration")
LISTS: Final = ("lexical_declaration", "variable_declaration")

_ERASED: Final = (
    *(*TYPES, "type_annotation", "type_arguments", "type_parameters", "implements_clause", "type_query"),
    *("nested_type_identifier", "type_identifier", "type_predicate_annotation", "asserts_annotation"),
)
_RUNS: Final = ("call_expression", "new_expression", "decorator", "jsx_element", "jsx_self_closing_element")
_SCOPES: Final = ("statement_block", "switch_case", "switch_default", "for_statement")
_MEMBERS: Final = ("member_expression", "nested_type_identifier", "nested_identifier")
_TAGS: Final = ("jsx_opening_element", "jsx_closing_element", "jsx_self_closing_element")

_When = Literal["load", "call", "never"]


def bound_by(pattern: Node | None) -> Iterator[Node]:
    """The names that a parameter or a variable's pattern binds."""
    if pattern is None:
        return
    if pattern.type in VARIABLES:
        yield pattern
    elif inner := pattern.child_by_field_name("pattern") or pattern.child_by_field_name("left"):
        yield from bound_by(inner)
    elif pattern.type == "pair_pattern":
        yield from bound_by(pattern.child_by_field_name("value"))
    elif pattern.type.endswith(("_pattern", "formal_parameters")):
        for each in parts(pattern):
            yield from bound_by(each)


def declared_by(statement: Node) -> Iterator[Node]:
    if statement.type in LISTS:
        for each in parts(statement):
            yield from bound_by(each.child_by_field_name("name"))
    elif statement.type.endswith(("_declaration", "function_signature", "module")):
        name = statement.child_by_field_name("name")
        yield from [name] if name and name.type.endswith("identifier") else ()


def mentions(tree: Tree, statement: Node) -> Iterator[Mention]:
    """The names that a statement takes from its file.

    Types and values have separate names, so a local hides only a name of its own kind.
    """
    has_decorators = "@" in tree.text(statement) and any(each.type == "decorator" for each in below(statement))
    unread: list[tuple[Node, frozenset[str], _When, bool]] = [(statement, frozenset(), "load", False)]
    while unread:
        node, hidden, when, is_run = unread.pop()
        kind = node.type
        if kind in _ERASED:  # A decorator may be given the classes that are named as types.
            when = "call" if has_decorators else "never"
        if kind in (*VARIABLES, "type_identifier"):
            if _key(tree, node) not in hidden and not _is_no_use(tree, node):
                yield _mention(tree, node, when, is_run)
        elif kind == "meta_property":
            yield Mention([tree.text(node)], node.start_byte, when)
        elif kind != "import_statement" and not (kind == "export_statement" and node.child_by_field_name("source")):
            hidden = hidden.union(_key(tree, each) for each in _locals(node))
            is_field = kind.endswith("field_definition") and all(each.type != "static" for each in node.children)
            for each in reversed(node.named_children):
                is_later = (kind in FUNCTIONS or is_field) and each.type not in ("decorator", "computed_property_name")
                later: _When = "call" if is_later and when == "load" and not is_run else when
                unread.append((each, hidden, later, is_run or kind in _RUNS))


def _key(tree: Tree, name: Node) -> str:
    return f"type {tree.text(name)}" if name.type == "type_identifier" else tree.text(name)


def _locals(node: Node) -> Iterator[Node]:
    generics = parts(node.child_by_field_name("type_parameters"))
    yield from filter(None, (each.child_by_field_name("name") for each in generics))
    if node.type in FUNCTIONS or node.type == "catch_clause":
        yield from bound_by(node.child_by_field_name("parameters") or node.child_by_field_name("parameter"))
    elif node.type in _SCOPES:
        yield from (name for each in parts(node) for name in declared_by(each))
    elif node.type == "for_in_statement" and node.child_by_field_name("kind"):
        yield from bound_by(node.child_by_field_name("left"))


def _is_no_use(tree: Tree, name: Node) -> bool:
    """Whether a name is no use of a variable: it is only defined there, is a member, or is an HTML tag."""
    outer = name.parent
    if outer is None or holder(name, "alias", "export_specifier"):
        return True
    if outer.child_by_field_name("name") != name:
        return False
    if outer.type in _TAGS:
        return tree.text(name)[:1].islower()
    return outer.type not in ("generic_type", "export_specifier", "type_predicate")


def _mention(tree: Tree, name: Node, when: _When, is_run: bool) -> Mention:
    names, node = [tree.text(name)], name
    while (outer := node.parent) and outer.type in _MEMBERS and parts(outer)[0] == node:
        names.append(tree.text(parts(node := outer)[-1]))
    while node.parent and node.parent.type.endswith("_pattern"):
        node = node.parent
    is_left = holder(node, "left", "assignment_expression", "augmented_assignment_expression", "for_in_statement")
    is_write = bool(is_left or holder(node, "argument", "update_expression"))
    return Mention(
        names, name.start_byte, "call" if holder(name, "name", "export_specifier") else when, is_run, is_write
    )
