"""A Python method with those that it overrides and those that override it. The servers rename only the one."""

import ast
from pathlib import Path

from gateway.api import Server, Text, Workspace
from gateway_lsp_bridge import python_syntax
from gateway_lsp_bridge.symbols.targets import DEFINITION, Target, definitions_named, sources_mentioning

_Class = tuple[Path, int]
"""By the line of its `class`, from 1."""


async def with_overrides(workspace: Workspace, server: Server, target: Target, name: str) -> list[Target]:
    """The target alone, if it is no method."""
    hierarchy = _Hierarchy(server)
    if (own := hierarchy.class_of(target, name)) is None:
        return [target]
    paths = list(filter(server.serves, await sources_mentioning(workspace, name, server.root)))
    methods = {hierarchy.class_of(each, name): each for each in await definitions_named(workspace, name, paths)}
    methods[own] = target
    lines = [await hierarchy.ancestry(each) & methods.keys() for each in methods if each]
    family = {own}
    while more := {each for line in lines if line & family for each in line} - family:
        family |= more
    return [method for each, method in methods.items() if each in family]


class _Hierarchy:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._ancestries: dict[_Class, set[_Class]] = {}

    def class_of(self, target: Target, name: str) -> _Class | None:
        member = (name, target.position["line"] + 1)
        for line, node in _classes_around(target.text, member[1]).items():
            if any((getattr(each, "name", None), each.lineno) == member for each in node.body):
                return target.path, line
        return None

    async def ancestry(self, start: _Class) -> set[_Class]:
        """The class, and all in the project that it derives from."""
        if start not in self._ancestries:
            found = self._ancestries[start] = {start}
            document = await self._server.open(start[0])
            node = _classes_around(document.text, start[1]).get(start[1])
            for base in node.bases if node else ():
                named = base.value if isinstance(base, ast.Subscript) else base
                line, end = (named.end_lineno or 1) - 1, named.end_col_offset or 1
                offset = document.text.offset({"line": line, "character": end - 1}, "utf-8")
                for each in await self._server.locations(DEFINITION, document.params(document.text.position(offset))):
                    if each.path.is_relative_to(self._server.root) and self._server.serves(each.path):
                        found |= await self.ancestry((each.path, each.range["start"]["line"] + 1))
        return self._ancestries[start]


def _classes_around(text: Text, line: int) -> dict[int, ast.ClassDef]:
    nodes = ast.walk(tree) if (tree := python_syntax.around(text, line - 1)) else ()
    return {node.lineno: node for node in nodes if isinstance(node, ast.ClassDef)}
