"""Parameters and calls in TypeScript and JavaScript."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Final, Literal

from gateway.languages.typescript.scopes import CLASSES, FUNCTIONS, VARIABLES, bound_by
from gateway.protocol.errors import GatewayError
from gateway.syntax.facts import Facts
from gateway.syntax.signatures import Argument, Invocation, Parameter, Signature, Signatures
from gateway.syntax.trees import Tree, above, below, holder, parts, span

if TYPE_CHECKING:
    from gateway.syntax.parser import Node

_EFFECTS: Final = (
    *("call_expression", "new_expression", "await_expression", "yield_expression", "update_expression"),
    *("assignment_expression", "augmented_assignment_expression", "spread_element"),
)
_CALL: Final = "call_expression"
_LITERALS: Final = {"number": ": number", "string": ": string", "true": ": boolean", "false": ": boolean"}
_WRAPPERS: Final = ("parenthesized_expression", "non_null_expression")
_MENTIONS: Final = (
    *("import_statement", "export_specifier", "type_query", "type_annotation", "type_arguments", "class_heritage"),
    *("nested_type_identifier", "extends_type_clause", "comment"),
)
_EXPORTS: Final = re.compile(r"(?:module\.)?exports")


class ScriptSignatures(Signatures):
    filler = "undefined"
    drops_extra_arguments = True

    def __init__(self, facts: Facts, read: Callable[[str], Facts]) -> None:
        super().__init__(facts, read)
        self._tree = Tree(facts)

    def parameters(self, text: str) -> Sequence[Parameter]:
        tree = Tree(self.read(f"class C {{ constructor({text}\n) {{}} }}"))
        listed = next((each for each in below(tree.root) if each.type == "formal_parameters"), None)
        if tree.root.has_error or listed is None or tree.code[listed.end_byte :] != " {} }":
            raise GatewayError("it has a syntax error")
        found = list(_parameters(tree, parts(listed)))
        if any(each.kind == "rest" for each in found[:-1]):
            raise GatewayError("a rest parameter must be the last")
        return found

    def values(self, text: str) -> Mapping[str, str]:
        tree = Tree(self.read(f"f({text}\n)"))
        listed = next((each for each in below(tree.root) if each.type == "arguments"), None)
        if tree.root.has_error or listed is None or listed.end_byte != len(tree.code):
            raise GatewayError("it has a syntax error")
        if any(each.type != "assignment_expression" for each in parts(listed)):
            raise GatewayError("each needs a name")
        return {"".join(tree.field(each, "left").split()): tree.field(each, "right") for each in parts(listed)}

    def at(self, name: int) -> Signature | Invocation | Literal["mention", "value"]:
        node = self._tree.at(name)
        if node.type == "new" and node.parent:  # A server may list the keyword for a constructor.
            node = node.parent.child_by_field_name("constructor") or node
        callee = holder(node, "property", "member_expression") or node
        if function := _function_named(callee):
            return self._signature(function)
        while callee.parent and callee.parent.type in _WRAPPERS:
            callee = callee.parent
        member = holder(callee, "object", "member_expression")
        with_this = member and self._tree.field(member, "property") == "call" and holder(member, "function", _CALL)
        call = with_this or holder(callee, "function", _CALL) or holder(callee, "constructor", "new_expression")
        listed = call and call.child_by_field_name("arguments")
        if call is None or call.has_error or (listed and listed.type != "arguments"):
            return "mention" if self._is_mention(callee) else "value"
        arguments = [
            Argument(span(each), span(each), "", "rest" if each.type == "spread_element" else "", self._effect(each))
            for each in parts(listed)
        ]
        return Invocation(
            span(listed) if listed else (call.end_byte, call.end_byte), arguments, leading=int(bool(with_this))
        )

    def constructors(self, name: int) -> Sequence[int]:
        names = (each.child_by_field_name("name") for each in parts(self._body(name)))
        return [each.start_byte for each in names if each and self._tree.text(each) == "constructor"]

    def inner_calls(self, name: int, of: Literal["own", "parent"]) -> Sequence[int]:
        kind, field, call = (
            ("this", "constructor", "new_expression") if of == "own" else ("super", "function", "call_expression")
        )
        within = below(self._body(name), but=CLASSES)
        return [each.start_byte for each in within if each.type == kind and holder(each, field, call)]

    def _body(self, name: int) -> Node | None:
        own = holder(self._tree.at(name), "name", *CLASSES)
        return own and own.child_by_field_name("body")

    def _signature(self, function: Node) -> Signature | Literal["value"]:
        tree, listed = self._tree, function.child_by_field_name("parameters")
        if (lone := listed or function.child_by_field_name("parameter")) is None or function.has_error:
            return "value"
        items = parts(listed) if listed else [lone]
        parameters = list(_parameters(tree, items))
        defaults = (each.child_by_field_name("value") or each.child_by_field_name("right") for each in items)
        names = (it for each in (*defaults, function.child_by_field_name("body")) for it in below(each))
        mentions = {each.start_byte: tree.text(each) for each in names if each.type in VARIABLES}
        obstacle = ""
        if any(each.type in ("get", "set") for each in function.children):
            obstacle = "it is an accessor"
        elif "arguments" in mentions.values():
            obstacle = "it reads its parameters through `arguments`"
        return Signature(
            span=span(function),
            brackets=span(lone),
            items=list(map(span, items)),
            parameters=parameters,
            receiver="implied" if parameters and parameters[0].name == "this" else "",
            mentions=mentions,
            is_structural=any(each.type in ("interface_body", "object_type") for each in above(function)),
            allows_defaults=function.child_by_field_name("body") is not None,
            obstacle=obstacle,
        )

    def _is_mention(self, node: Node) -> bool:
        tree, outer = self._tree, node.parent
        if outer is None or node.type == "type_identifier" or holder(node, "value", "export_statement"):
            return True
        if holder(node, "object", "member_expression"):
            return tree.field(outer, "property") not in ("call", "apply", "bind", "length", "prototype")
        if outer.type in ("binary_expression", "unary_expression"):
            return tree.field(outer, "operator") in ("instanceof", "typeof", "!", "===", "!==", "==", "!=")
        if outer.type == "assignment_expression":  # `exports.name = name`
            left = outer.child_by_field_name("left")
            is_same = tree.field(left, "property") == tree.field(outer, "right")
            return is_same and _EXPORTS.fullmatch(tree.field(left, "object")) is not None
        if node.type == "shorthand_property_identifier":
            return tree.field(outer.parent, "left") == "module.exports"
        if node.type == "shorthand_property_identifier_pattern":
            return re.match(r"require\(|await\s+import\(", tree.field(outer.parent, "value")) is not None
        inner = next((each for each in above(node) if each.type in (*_MENTIONS, "arguments", *FUNCTIONS)), None)
        return node.type == "comment" or (inner is not None and inner.type in _MENTIONS)

    def _effect(self, value: Node) -> Literal["none", "reads", "any"]:
        nodes = [] if value.type in FUNCTIONS else list(below(value, but=FUNCTIONS))
        if any(each.type in _EFFECTS or self._tree.field(each, "operator") == "delete" for each in nodes):
            return "any"
        return "reads" if any(each.type in (*VARIABLES, "this") for each in nodes) else "none"


def _function_named(name: Node) -> Node | None:
    """The function that a name defines: as a declaration, or as the value or the type of a variable or a member."""
    if function := holder(name, "name", *FUNCTIONS):
        return function
    outer = (
        holder(name, "name", "variable_declarator", "public_field_definition", "property_signature")
        or holder(name, "property", "field_definition")
        or holder(name, "key", "pair")
        or holder(name, "left", "assignment_expression")
    )
    if outer is None:
        return None
    values = filter(None, (outer.child_by_field_name("value"), outer.child_by_field_name("right")))
    given = [*values, *parts(outer.child_by_field_name("type"))]
    return next((each for each in given if each.type in FUNCTIONS), None)


def _parameters(tree: Tree, nodes: Sequence[Node]) -> Iterator[Parameter]:
    for node in nodes:
        pattern = node.child_by_field_name("pattern") or node.child_by_field_name("left") or node
        has_default = node.type == "assignment_pattern" or node.child_by_field_name("value") is not None
        is_rest = pattern.type == "rest_pattern"
        yield Parameter(
            "".join(tree.text(pattern).split()).removeprefix("..."),
            tree.text(node),
            "rest" if is_rest else "positional",
            is_optional=is_rest or has_default or node.type == "optional_parameter",
            binds=[tree.text(each) for each in bound_by(pattern)],
            is_member=any(each.type in ("accessibility_modifier", "readonly") for each in node.children),
            without_default=_as_optional(tree, node, pattern) if has_default else "",
        )


def _as_optional(tree: Tree, parameter: Node, pattern: Node) -> str:
    """A parameter with a default, written as `name?: type`. Empty if neither it nor a literal default says the type."""
    default = parameter.child_by_field_name("value")
    annotation = tree.field(parameter, "type") or (_LITERALS.get(default.type, "") if default else "")
    return annotation and f"{tree.text(pattern)}?{annotation}"
