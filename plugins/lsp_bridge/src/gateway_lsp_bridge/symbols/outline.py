"""A document's symbols as one flat list, the same whichever of LSP's two forms and whatever names a server uses."""

import functools
import operator
import re
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Final

import msgspec

from gateway.api import Document, Position, Range, Server, Text

OUTLINE: Final = "textDocument/documentSymbol"

KINDS: Final = [
    "symbol",
    "file",
    "module",
    "namespace",
    "package",
    "class",
    "method",
    "property",
    "field",
    "constructor",
    "enum",
    "interface",
    "function",
    "variable",
    "constant",
    "string",
    "number",
    "boolean",
    "array",
    "object",
    "key",
    "null",
    "member",
    "struct",
    "event",
    "operator",
    "type-parameter",
]
CALLABLE: Final = ("method", "constructor", "function")
WRAPPERS: Final = ("module", "namespace", "package")
_RECEIVER: Final = re.compile(r"\((?:\w+ +)?\*?([\w.]+(?:\[[^\]]*\])?)\)(?=\.)")
_TYPE_ARGUMENTS: Final = re.compile(r"(?<=\w)(?:(?:::)?<[^<>]*>|\[[^\[\]]*\])(?=[.:])")

order: Final[Callable[[Position], tuple[int, int]]] = operator.itemgetter("line", "character")

# The outlines by the `id` of their document, which is one text in one process of one server.
_known: "dict[int, list[Symbol]]" = {}


class Symbol(msgspec.Struct, frozen=True):
    label: str
    """The name as the server writes it."""
    names: tuple[str, ...]
    """The names of its containers, and then its own."""
    kind: str
    range: Range
    position: Position
    """The position of its name."""
    depth: int
    is_local: bool
    is_named: bool
    """False for an entry that only holds others, such as a block of methods or a callback."""


@functools.lru_cache(1024)
def split_name(name: str) -> tuple[str, ...]:
    """The parts of a qualified name, however it is written: `shop.Cart`, `geo::Cart`, `(*Cart[T]).weigh`."""
    plain = _TYPE_ARGUMENTS.sub("", _RECEIVER.sub(r"\1", name.strip()))
    return tuple(part for part in re.split(r"[.:\\]+|(?<=\w)(?<!\br)#(?=\w)|(?<=\w)->(?=\w)", plain) if part) or (name,)


def word_pattern(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(word)}(?![\w$])")


def holds(span: Range, position: Position) -> bool:
    return order(span["start"]) <= order(position) <= order(span["end"])


async def outline(server: Server, document: Document) -> list[Symbol]:
    """A document's symbols in the order of the text, each container before what it holds."""
    if not (symbols := _known.get(id(document))):
        symbols = from_items(await server.request(OUTLINE, document.params()) or [], document.text, server)
        if symbols and _known.setdefault(id(document), symbols) is symbols:
            weakref.finalize(document, _known.pop, id(document))
    return symbols


def from_items(items: list[dict[str, Any]], text: Text, server: Server) -> list[Symbol]:
    return list(_flatten(_nested(items), text, server, None))


def _nested(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Turn LSP's older, flat list of symbols into a tree, by which range holds which."""
    if not items or "location" not in items[0]:
        return items
    top: list[dict[str, Any]] = []
    around: list[dict[str, Any]] = []
    nodes: list[dict[str, Any]] = [item | {"range": item["location"]["range"], "children": []} for item in items]
    for node in sorted(nodes, key=lambda node: (order(node["range"]["start"]), -node["range"]["end"]["line"])):
        while around and not (
            holds(around[-1]["range"], node["range"]["end"]) and around[-1]["range"] != node["range"]
        ):
            around.pop()
        (around[-1]["children"] if around else top).append(node)
        around.append(node)
    return top


def _flatten(items: list[dict[str, Any]], text: Text, server: Server, parent: Symbol | None) -> Iterator[Symbol]:
    for item in sorted(items, key=lambda item: order(item["range"]["start"])):
        label = item["name"]
        name, is_named = server.symbol_name(label)
        own = split_name(name)
        outer = parent.names if parent else split_name(item["containerName"]) if item.get("containerName") else ()
        symbol = Symbol(
            label,
            outer + own,
            KINDS[item["kind"]] if 0 < item["kind"] < len(KINDS) else KINDS[0],
            item["range"],
            _name_position(item, own[-1], text),
            parent.depth + 1 if parent else 0,
            is_local=parent is not None and (parent.is_local or parent.kind in CALLABLE),
            is_named=is_named,
        )
        yield symbol
        yield from _flatten(item.get("children") or [], text, server, symbol)


def _name_position(item: dict[str, Any], name: str, text: Text) -> Position:
    start: Position = (item.get("selectionRange") or item["range"])["start"]
    offset = text.offset(start)
    found = word_pattern(name).search(text.string, offset, text.offset(item["range"]["end"]) + 1)
    return text.position(found.start()) if found and found.start() != offset else start
