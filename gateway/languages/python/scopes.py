"""The names that a piece of Python takes from its module. In doubt, a name counts as the module's."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final, Literal

import msgspec

from gateway.syntax.namespace import Mention
from gateway.syntax.trees import Tree, below, holder, parts

if TYPE_CHECKING:
    from gateway.syntax.parser import Node

IMPORTS: Final = ("import_statement", "import_from_statement", "future_import_statement")
FUNCTIONS: Final = ("function_definition", "lambda")

_COMPREHENSIONS: Final = ("list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression")
_TARGETS: Final = ("pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern", "as_pattern_target")
_TAKES_TYPES: Final = re.compile(
    r"(?:\w+\.)*(?:cast|TypeVar|NewType|Optional|Union|Callable|Type|type|list|dict|tuple)"
)
_READS_NO_TYPES: Final = re.compile(r"@(?:\w+\.)*(?:\w*property|\w+method|overload|setter|\w*contextmanager)\b")
_DOTTED: Final = re.compile(r"""(?<![\w.])[^\W\d][\w.]*""")

_When = Literal["load", "call", "never"]


class Module(msgspec.Struct, frozen=True):
    """What the rest of a file says about when the names in one statement are worked out."""

    has_lazy_annotations: bool
    keepers: frozenset[str]
    """The names of its functions that keep their arguments for later, and run none of them."""


class _Context(msgspec.Struct, frozen=True):
    hidden: frozenset[str] = frozenset()
    when: _When = "load"
    is_run: bool = False
    in_class: frozenset[str] = frozenset()
    """The names that the enclosing class has defined so far. Its functions do not see them."""
    is_type: bool = False
    """Whether this is a type annotation, in which a string holds code."""
    quoted: _When = "call"
    """When the code in such a string is evaluated."""


def bound_in(node: Node, *, with_imports: bool = True) -> Iterator[Node]:
    """The names that a statement or a block binds in the scope where it stands."""
    inner = ("class_definition", *FUNCTIONS)
    for each in [node] if node.type in inner else below(node, but=inner):
        if each.type in inner:
            yield from filter(None, [each.child_by_field_name("name")])
        elif each.type in ("assignment", "augmented_assignment", "for_statement"):
            yield from _targets(each.child_by_field_name("left"))
        elif each.type in ("as_pattern_target", "named_expression"):
            yield from _targets(parts(each)[0])
        elif each.type == "type_alias_statement":
            yield next(it for it in below(each) if it.type == "identifier")
        elif each.type in IMPORTS and with_imports:
            yield from (it.child_by_field_name("alias") or parts(it)[0] for it in each.children_by_field_name("name"))


def _targets(node: Node | None) -> Iterator[Node]:
    if node and node.type == "identifier":
        yield node
    for each in parts(node) if node and node.type in (*_TARGETS, "tuple", "list") else ():
        yield from _targets(each)


def mentions(tree: Tree, statement: Node, module: Module) -> Iterator[Mention]:
    unread = [(statement, _Context())]
    while unread:
        node, context = unread.pop()
        if node.type == "identifier":
            name = tree.text(node)
            if name not in context.hidden and name not in context.in_class and not _is_no_use(node):
                yield _mention(tree, node, context)
        elif node.type == "string_content" and context.is_type:
            for found in _DOTTED.finditer(tree.code, node.start_byte, node.end_byte):
                if (names := found[0].split("."))[0] not in context.hidden:
                    when = "never" if context.when == "never" else context.quoted
                    yield Mention(names, found.start(), when, is_annotation=when == "call")
        elif node.type not in IMPORTS:
            unread += reversed(list(_children(tree, node, context, module)))


def _children(tree: Tree, node: Node, context: _Context, module: Module) -> Iterator[tuple[Node, _Context]]:
    kind, body, changed = node.type, node.child_by_field_name("body"), msgspec.structs.replace
    if generics := node.child_by_field_name("type_parameters"):
        names = (next(it for it in below(each) if it.type == "identifier") for each in parts(generics))
        context = changed(context, hidden=context.hidden.union(map(tree.text, names)))
    is_kept = (
        kind == "call" and not context.is_run and tree.field(node, "function") in module.keepers - context.in_class
    )
    if kind in ("call", "decorator"):
        context = changed(context, is_run=True, is_type=False)
    elif kind == "type" and not context.is_type:
        quoted = _time_as_text(tree, node, context.when)
        context = changed(
            context, is_type=True, when=quoted if module.has_lazy_annotations else context.when, quoted=quoted
        )
    for index, each in enumerate(parts(node)):
        if each == body and kind in FUNCTIONS:
            yield each, _inside(tree, node, context)
        elif kind == "block" and holder(node, "body", "class_definition"):
            yield each, context
            context = changed(context, in_class=context.in_class.union(map(tree.text, _assigned(each))))
        elif kind in _COMPREHENSIONS:
            yield from _in_comprehension(tree, node, each, context)
        elif index and kind in ("call", "subscript", "generic_type"):
            first = tree.text(parts(node)[0])
            is_type = not first.endswith("Literal") and (context.is_type or bool(_TAKES_TYPES.fullmatch(first)))
            yield each, changed(context, is_type=is_type, is_run=context.is_run and not is_kept)
        elif each.type == "block" and kind == "if_statement" and is_for_checkers(tree, node):
            yield each, changed(context, when="never")
        elif each.type == "block" and context.when == "load" and is_for_scripts(tree, node):
            yield each, changed(context, when="call")
        else:
            yield each, context


def only_keeps_arguments(tree: Tree, statement: Node) -> bool:
    """Whether a function uses its parameters only in inner functions, and does nothing with those but return one."""
    body = statement.child_by_field_name("body") if statement.type == "function_definition" else None
    outer = list(below(body, but=("function_definition",)))
    inner = [each for each in outer if each.type == "function_definition"]
    if not inner or any(each.parent != body for each in inner):  # A decorator or a class could call it.
        return False
    kept = {*map(tree.text, _parameters(statement)), *(tree.field(each, "name") for each in inner), "locals"}
    heads = (it for each in inner for it in below(each.child_by_field_name("parameters")))
    uses = (each for each in (*outer, *heads) if each.type == "identifier" and tree.text(each) in kept)
    return all(each.parent is not None and each.parent.type == "return_statement" for each in uses)


def is_for_scripts(tree: Tree, statement: Node) -> bool:
    return statement.type == "if_statement" and "__main__" in tree.field(statement, "condition")


def is_for_checkers(tree: Tree, statement: Node) -> bool:
    return statement.type == "if_statement" and tree.field(statement, "condition").split(".")[-1] == "TYPE_CHECKING"


def _assigned(statement: Node) -> Iterator[Node]:
    """The names that a statement surely binds. A name that only gets a type is not bound."""
    first = parts(statement)[0] if statement.type == "expression_statement" else statement
    is_declaration = first.type == "assignment" and first.child_by_field_name("right") is None
    is_sure = statement.type in ("expression_statement", "function_definition", "decorated_definition")
    return bound_in(statement) if is_sure and not is_declaration else iter(())


def _in_comprehension(tree: Tree, whole: Node, part: Node, context: _Context) -> Iterator[tuple[Node, _Context]]:
    loops = [each for each in parts(whole) if each.type == "for_in_clause"]
    names = (tree.text(it) for each in loops for it in _targets(each.child_by_field_name("left")))
    inner = msgspec.structs.replace(context, hidden=context.hidden.union(names), in_class=frozenset())
    if part in loops[:1]:
        yield from ((each, context) for each in part.children_by_field_name("right"))
    else:
        yield part, inner


def _inside(tree: Tree, function: Node, context: _Context) -> _Context:
    body = function.child_by_field_name("body")
    assert body
    statements = (each for each in below(body, but=FUNCTIONS) if each.type == "global_statement")
    shared = {tree.text(name) for each in statements for name in parts(each)}
    hidden = context.hidden.union(map(tree.text, [*_parameters(function), *bound_in(body)])) - shared
    is_now = function.type == "lambda" and context.is_run
    return _Context(hidden, "call" if context.when == "load" and not is_now else context.when, is_now, quoted="never")


def _parameters(function: Node) -> Iterator[Node]:
    """The names of a function's parameters."""
    for each in parts(function.child_by_field_name("parameters")):
        yield from itertools.islice((it for it in below(each) if it.type == "identifier"), 1)


def _time_as_text(tree: Tree, annotation: Node, when: _When) -> _When:
    """When an annotation is evaluated that the language leaves as text.

    A class or a decorator may still evaluate it.
    """
    outer = annotation.parent
    while outer and outer.type not in ("function_definition", "block", "module"):
        outer = outer.parent
    if outer and outer.type == "function_definition":
        decorators = (tree.text(each) for each in parts(outer.parent) if each.type == "decorator")
        is_read = not all(map(_READS_NO_TYPES.match, decorators))
    else:
        is_read = when == "load"
    return "call" if is_read and when != "never" else "never"


def _is_no_use(name: Node) -> bool:
    """Whether a name is no use of a variable: it is a member or a label, or is only defined there."""
    outer = name.parent
    if outer is None or holder(name, "attribute", "attribute") or outer.child_by_field_name("name") == name:
        return True
    if outer.type in ("dotted_name", "member_type"):
        return parts(outer)[0] != name
    if outer.type in ("keyword_pattern", "typed_parameter", "parameters", "lambda_parameters"):
        return True
    if outer.type.endswith("splat_pattern") and outer.parent:
        return outer.parent.type.endswith(("parameter", "parameters"))
    return False


def _mention(tree: Tree, name: Node, context: _Context) -> Mention:
    names, node = [tree.text(name)], name
    while outer := holder(node, "object", "attribute"):
        names.append(tree.field(node := outer, "attribute"))
    while node.parent and node.parent.type in _TARGETS:
        node = node.parent
    is_left = holder(node, "left", "assignment", "augmented_assignment", "for_statement")
    is_write = bool(is_left) or (
        node.parent is not None and node.parent.type in ("global_statement", "delete_statement")
    )
    is_annotation = context.is_type and context.when == context.quoted == "call"
    return Mention(names, name.start_byte, context.when, context.is_run, is_write, is_annotation)
