"""Go's parameters and calls. In `a, b int`, each name is a parameter with that type."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Final, Literal

from gateway.protocol.errors import GatewayError
from gateway.syntax.facts import Facts, Span
from gateway.syntax.signatures import Argument, Invocation, Parameter, Signature, Signatures
from gateway.syntax.trees import Tree, below, holder, parts, span

if TYPE_CHECKING:
    from gateway.syntax.parser import Node

_FUNCTIONS: Final = ("function_declaration", "method_declaration", "method_elem")
_PAIR: Final = re.compile(r"\s*+(\w++)\s*+==(.+)", re.S)


class GoSignatures(Signatures):
    def __init__(self, facts: Facts, read: Callable[[str], Facts]) -> None:
        super().__init__(facts, read)
        self._tree = Tree(facts)

    def parameters(self, text: str) -> Sequence[Parameter]:
        tree, listed = self._list_in(f"func f({text})\n", "parameter_list")
        found = [parameter for parameter, _ in _parameters(tree, listed)]
        if len({each.child_by_field_name("name") is None for each in parts(listed)}) > 1:
            raise GatewayError("either all of its parameters have names, or none has")
        return found

    def values(self, text: str) -> Mapping[str, str]:
        """Parse `name=expression, ...`. With `==` in place of each `=`, the text parses as a call's arguments."""
        mask, code = self.read(text).mask, text
        for each in reversed(list(re.finditer(r"(?:\A|,)\s*+\w++\s*+=(?!=)", mask))):
            code = f"{code[: each.end()]}={code[each.end() :]}"
        tree, listed = self._list_in(f"var _ = f({code})\n", "argument_list")
        pairs = [_PAIR.fullmatch(tree.text(each)) for each in parts(listed)]
        if not all(pairs):
            raise GatewayError("each needs a name")
        return {each[1]: each[2].strip() for each in pairs if each}

    def at(self, name: int) -> Signature | Invocation | Literal["mention", "value"]:
        tree, node = self._tree, self._tree.at(name)
        function = holder(node, "name", *_FUNCTIONS)
        if function and (listed := function.child_by_field_name("parameters")) and not function.has_error:
            found, body = list(_parameters(tree, listed)), below(function.child_by_field_name("body"))
            return Signature(
                span=span(function),
                brackets=span(listed),
                items=[item for _, item in found],
                parameters=[parameter for parameter, _ in found],
                mentions={each.start_byte: tree.text(each) for each in body if each.type == "identifier"},
            )
        callee = holder(node, "field", "selector_expression") or node
        call = holder(holder(callee, "operand", "index_expression") or callee, "function", "call_expression")
        if not (call and (listed := call.child_by_field_name("arguments"))) or call.has_error:
            return "mention" if node.type == "comment" else "value"
        arguments = [
            Argument(span(it), span(it), "", "rest" if it.type == "variadic_argument" else "", self._effect(it))
            for it in parts(listed)
        ]
        return Invocation(span(listed), arguments)

    def _list_in(self, code: str, kind: str) -> tuple[Tree, Node]:
        tree = Tree(self.read(code))
        listed = next((each for each in below(tree.root) if each.type == kind), None)
        if tree.root.has_error or listed is None or listed.end_byte != len(code) - 1:
            raise GatewayError("it has a syntax error")
        return tree, listed

    def _effect(self, value: Node) -> Literal["none", "reads", "any"]:
        nodes = [] if value.type == "func_literal" else list(below(value, but=("func_literal",)))
        if any(each.type == "call_expression" or self._tree.field(each, "operator") == "<-" for each in nodes):
            return "any"
        return "reads" if any(each.type == "identifier" for each in nodes) else "none"


def _parameters(tree: Tree, listed: Node) -> Iterator[tuple[Parameter, Span]]:
    """Each parameter with its span. One that has no name, or only `_`, is known by its place."""
    for index, node in enumerate(parts(listed)):
        is_rest = node.type == "variadic_parameter_declaration"
        names, written = node.children_by_field_name("name"), "..." * is_rest + tree.field(node, "type")
        for each in names or [node]:
            name = tree.text(each) if names else ""
            known_as = (
                name if name not in ("", "_") else f"{written} at {index + 1}.{names.index(each) if names else 0}"
            )
            item = each.start_byte, node.end_byte if [each] == (names or [node])[-1:] else each.end_byte
            text = f"{name} {written}".strip()
            yield (
                Parameter(known_as, text, "rest" if is_rest else "positional", is_rest, [name] * (known_as == name)),
                item,
            )
