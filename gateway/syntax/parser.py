"""Facts from a tree-sitter query. Every language's query uses the same captures; docs/language-keys.md lists them.

A tree takes some thirty times the memory of its text, so long code is parsed a part at a time. A cut that falls inside
a statement leaves an error on both sides of it, and the facts there are not sure.
"""

import bisect
import contextlib
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Final

from gateway.syntax import grammar as grammars
from gateway.syntax.facts import Definition, Facts, Import, Lookup, Span, painted
from gateway.syntax.grammar import Grammar
from gateway.syntax.head import COMMENT, DECORATOR, DIRECTIVE, STRING, Heads

if TYPE_CHECKING:
    from tree_sitter import Node as Node
    from tree_sitter import Tree

PART: Final = 256 << 10
MAX_PART: Final = 1 << 20
_NEAR_KEPT: Final = 2
_CUT: Final = re.compile(r"(?:\n\r?\n|[;}]\r?\n)(?=[A-Za-z@#/])")
_QUOTED: Final = re.compile(r"""["']([^"'\s]++)["']""")
_NOT_ASCII: Final = re.compile(r"[^\0-\x7f]")
_LONE_RETURN: Final = re.compile(r"\r(?!\n)")

_Captured = dict[str, list[Span]]


class Parsed(Facts):
    is_parsed = True

    def __init__(self, code: str, grammar: Grammar, heads: Heads) -> None:
        super().__init__(code, heads)
        self._grammar = grammar
        self._trees: dict[Span, Tree] = {}
        self._errors: dict[Span, list[Span]] = {}
        self._near: dict[Span, Parsed] = {}

    def near(self, offset: int) -> Facts:
        if len(self._cuts) == 1:
            return self
        part = self._cuts[max(bisect.bisect_right(self._cuts, (offset, math.inf)) - 1, 0)]
        if part not in self._near:
            self._near = dict(list(self._near.items())[-_NEAR_KEPT:])
            self._near[part] = Parsed(self.code, self._grammar, self._heads)
            self._near[part]._cuts = [part]
        return self._near[part]

    def shrink(self) -> None:
        self._trees, self._near = {}, {}

    def root(self) -> "Node | None":
        """The root of a single syntax tree for all of the code; None if the code is too long or too slow for that."""
        tree = self._tree((0, len(self.code)))
        return tree.root_node if tree else None

    @cached_property
    def mask(self) -> str:
        return self.masked(0, len(self.code))

    def masked(self, start: int, end: int) -> str:
        start, first, last = max(start, 0), self._cuts[0][0], self._cuts[-1][1]
        own = self._own_mask[max(start - first, 0) : max(end - first, 0)]
        return self.code[start : min(end, first)] + own + self.code[max(start, last) : end]

    @cached_property
    def _own_mask(self) -> str:
        """The mask of only those parts of the code that this object covers."""
        tokens = self._tokens
        marks = [(*span, COMMENT) for span in tokens["comment"]] + [(*span, "") for span in tokens["code"]]
        marks += [(*span, STRING) for span in tokens["string"]]
        pieces, done, last = [], self._cuts[0][0], self._cuts[-1][1]
        around: list[tuple[int, str]] = [(last, "")]  # This is a stack, since strings hold code, which holds strings.
        for start, end, mark in [*sorted(marks, key=lambda each: (each[0], -each[1])), (last, 0, "")]:
            while done < start:
                stop, outer = min(around[-1][0], start), around[-1][1]
                pieces.append(outer * (stop - done) if outer else self.code[done:stop])
                done = max(done, stop)
                if around[-1][0] <= done and len(around) > 1:
                    around.pop()
            around.append((end, mark))
        return "".join(pieces)

    @cached_property
    def imports(self) -> Sequence[Import]:
        found = self._imports
        paths = [Import(self.code[start:end], start) for start, end in sorted(set(found["import.path"]))]
        read = set(found["import.read"])
        unread = [Import(None, span[0]) for span in found["import.any"] if span not in read]
        return paths + unread + ([] if self.is_sure() and self._has("import") else [Import(None, 0)])

    @property
    def import_statements(self) -> Sequence[Span]:
        return self._imports["import"]

    @property
    def declares_globals(self) -> bool:
        found = self._imports
        return bool(found["global"]) or (self._has("module") and not found["module"] and bool(self.code.strip()))

    @cached_property
    def definitions(self) -> Sequence[Definition]:
        found: list[Definition] = []
        for offset, matches in self._matches("definition wrapper list block type"):
            found += _definitions(matches, offset)
        return sorted(found, key=lambda each: (each.span[0], -each.span[1]))

    @property
    def docstrings(self) -> Sequence[Span]:
        return self._tokens["docstring"]

    @cached_property
    def roles(self) -> Mapping[int, str]:
        found = self._tokens.items()
        return {span[0]: name[5:] for name, spans in found if name.startswith("role.") for span in spans}

    def with_role(self, role: str) -> Sequence[Span]:
        return self._tokens.get(f"role.{role}", ())

    def with_trait(self, trait: str) -> Collection[int]:
        return self._traits.get(f"trait.{trait}", ())

    @cached_property
    def lookups(self) -> Sequence[Lookup]:
        found = []
        for offset, matches in self._matches("lookup"):
            for match in matches:
                spans = {name: (offset + it.start_byte, offset + it.end_byte) for name, (it, *_) in match.items()}
                found.append(Lookup(spans["lookup"], spans["lookup.source"], spans.get("lookup.key")))
        return found

    def is_sure(self, start: int = 0, end: int | None = None) -> bool:
        end = len(self.code) if end is None else end
        for part in self._cuts:
            if part[0] <= end and start <= part[1]:
                if part not in self._errors:
                    self._tree(part)
                if any(first <= end and start <= last for first, last in self._errors[part]):
                    return False
        return True

    def _marked(self, end: int) -> str:
        spans = sorted(self._tokens["decorator"])
        return painted(
            self.mask, ((*span, DIRECTIVE if self.mask[span[0]] == COMMENT else DECORATOR) for span in spans)
        )

    @cached_property
    def _tokens(self) -> _Captured:
        found = self._captured("comment string code docstring decorator role")
        for name in ("comment", "decorator"):  # Some grammars take the line end along.
            found[name] = [(start, start + len(self.code[start:end].rstrip("\r\n"))) for start, end in found[name]]
        return found

    @cached_property
    def _traits(self) -> Mapping[str, set[int]]:
        return {name: {start for start, _ in spans} for name, spans in self._captured("trait").items()}

    @cached_property
    def _imports(self) -> _Captured:
        found = self._captured("import module global")
        for start, end in found["import.comment"]:
            found["import.path"] += [each.span(1) for each in _QUOTED.finditer(self.code, start, end)]
        return found

    def _has(self, capture: str) -> bool:
        return grammars.captures(self._grammar, capture)

    def _captured(self, topic: str) -> _Captured:
        found: _Captured = defaultdict(list)
        for offset, matches in self._matches(topic):
            for match in matches:
                for name, nodes in match.items():
                    found[name] += [(offset + node.start_byte, offset + node.end_byte) for node in nodes]
        return found

    @cached_property
    def _cuts(self) -> list[Span]:
        parts, start = [], 0
        while cut := _CUT.search(self.code, start + PART):
            parts.append((start, start := cut.end()))
        return [*parts, (start, len(self.code))]

    def _matches(self, topic: str) -> "Iterator[tuple[int, list[dict[str, list[Node]]]]]":
        """The offset of each part, and the matches in it."""
        for part in self._cuts:
            try:
                if tree := self._tree(part):
                    yield part[0], grammars.matches(self._grammar, topic, tree)
            except grammars.TooSlow:
                self._errors[part] = [part]

    def _tree(self, part: Span) -> "Tree | None":
        """The syntax tree of a part; None if the part is too long or too slow, and so counts as one error.

        Only the last tree is kept.
        """
        start, end = part
        if self._errors.get(part) == [part] or end - start > MAX_PART:
            self._errors[part] = [part]
            return None
        if part not in self._trees:
            self._trees, self._errors[part] = {}, [part]
            with contextlib.suppress(grammars.TooSlow):
                tree = self._trees[part] = grammars.parse(self._grammar, _one_byte_each(self.code[start:end]))
                self._errors[part] = [(start + it.start_byte, start + it.end_byte) for it in _errors(tree.root_node)]
        return self._trees.get(part)


def _one_byte_each(code: str) -> bytes:
    """The code with one byte for each character, so that byte offsets are character offsets.

    This is safe, since valid code has other characters than ASCII only in names, strings and comments.
    """
    code = code if code.isascii() else _NOT_ASCII.sub("z", code)
    return (_LONE_RETURN.sub("\n", code) if "\r" in code else code).encode()


def _errors(root: "Node") -> "Iterator[Node]":
    unread = [root] if root.has_error else []
    while unread:
        node = unread.pop()
        faulty = [] if node.is_error else [child for child in node.children if child.has_error]
        unread += faulty
        if not faulty:
            yield node


def _definitions(matches: "list[dict[str, list[Node]]]", offset: int) -> Iterator[Definition]:
    captured: defaultdict[str, set[Node]] = defaultdict(set)
    parts: dict[Node, defaultdict[str, set[Node]]] = {}
    for match in matches:
        for name, nodes in match.items():
            captured[name].update(nodes)
            for definition in match.get("definition", ()):
                parts.setdefault(definition, defaultdict(set))[name].update(nodes)
    for node, own in parts.items():
        is_type, kind = node in captured["type"], node.type
        # A wrapper that goes on beyond the definition, as a group in brackets does, is no part of it.
        while (
            (outer := node.parent) and outer in captured["wrapper"] and outer.end_byte - node.end_byte <= _mark(outer)
        ):
            node = outer
        owners = [(offset + each.start_byte, offset + each.end_byte) for each in own["owner"]]
        block = outer if outer in captured["block"] else None
        yield Definition(
            (offset + node.start_byte, offset + node.end_byte),
            sorted((offset + each.start_byte, offset + each.end_byte) for each in own["name"]),
            sorted(offset + each.start_byte for each in own["base"]),
            kind,
            (offset + (outer or node).start_byte, offset + (outer or node).end_byte),
            next(iter(owners), None),
            is_type=is_type,
            is_item=outer in captured["list"],
            is_alone=block is not None and not (_sibling(node, "prev") or _sibling(node, "next")),
        )


def _mark(wrapper: "Node") -> int:
    """The length of the wrapper's final semicolon; 0 if it has none."""
    return int(wrapper.children[-1].type == ";")


def _sibling(node: "Node | None", side: str) -> "Node | None":
    """A node's nearest sibling on one side that is not a comment."""
    while (node := getattr(node, f"{side}_named_sibling")) and node.is_extra:
        pass
    return node
