"""Walking a syntax tree, for the languages whose refactorings need more than a query says. Offsets count characters."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gateway.protocol.errors import GatewayError
from gateway.syntax.facts import Facts, Span
from gateway.syntax.parser import Parsed

if TYPE_CHECKING:
    from gateway.syntax.parser import Node


class Tree:
    def __init__(self, facts: Facts) -> None:
        if not isinstance(facts, Parsed) or (root := facts.root()) is None:
            raise GatewayError("it is too long to be parsed as a whole")
        self.root, self.code = root, facts.code

    def text(self, node: "Node | None") -> str:
        return self.code[node.start_byte : node.end_byte] if node else ""

    def field(self, node: "Node | None", name: str) -> str:
        return self.text(node and node.child_by_field_name(name))

    def at(self, offset: int) -> "Node":
        """The smallest node that holds the character at an offset."""
        return self.root.descendant_for_byte_range(offset, offset + 1) or self.root


def span(node: "Node") -> Span:
    return node.start_byte, node.end_byte


def parts(node: "Node | None") -> "list[Node]":
    """A node's named children, without comments."""
    return [each for each in node.named_children if not each.is_extra] if node else []


def above(node: "Node") -> "Iterator[Node]":
    """A node's ancestors, the innermost first."""
    outer = node.parent
    while outer:
        yield outer
        outer = outer.parent


def below(node: "Node | None", *, but: tuple[str, ...] = ()) -> "Iterator[Node]":
    """A node and all named nodes in it, in the order of the text. Nodes of the types in `but` are not entered."""
    unread = [node] if node else []
    while unread:
        yield (each := unread.pop())
        if each is node or each.type not in but:
            unread += reversed(each.named_children)


def holder(node: "Node", field: str, *types: str) -> "Node | None":
    """A node's parent, if the parent is of one of the types and has the node as that field."""
    outer = node.parent
    return outer if outer and outer.type in types and outer.child_by_field_name(field) == node else None
