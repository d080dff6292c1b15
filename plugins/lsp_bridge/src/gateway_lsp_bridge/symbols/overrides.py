"""A method with those that it overrides and those that override it. Some servers know only the one."""

from pathlib import Path

from gateway.api import Definition, Server, Text, Workspace
from gateway_lsp_bridge.symbols.targets import DEFINITION, Target, definitions_named, sources_mentioning

_Class = tuple[Path, int]
"""By the offset of its name."""


async def with_overrides(workspace: Workspace, server: Server, target: Target, name: str) -> list[Target]:
    """The target alone, if it is no member of a class."""
    hierarchy = _Hierarchy(workspace, server)
    if (own := hierarchy.class_of(target)) is None:
        return [target]
    paths = list(filter(server.serves, await sources_mentioning(workspace, name, server.root)))
    methods = {hierarchy.class_of(each): each for each in await definitions_named(workspace, name, paths)}
    methods[own] = target
    lines = [await hierarchy.ancestry(each) & methods.keys() for each in methods if each]
    family = {own}
    while more := {each for line in lines if line & family for each in line} - family:
        family |= more
    return [method for each, method in methods.items() if each in family]


class _Hierarchy:
    def __init__(self, workspace: Workspace, server: Server) -> None:
        self._workspace, self._server = workspace, server
        self._ancestries: dict[_Class, set[_Class]] = {}
        self._definitions: dict[Path, list[Definition]] = {}

    def class_of(self, target: Target) -> _Class | None:
        at = target.text.offset(target.position)
        around = [each for each in self._in(target.path, target.text) if each.span[0] <= at < each.span[1]]
        is_member = len(around) > 1 and around[-2].names and any(start == at for start, _ in around[-1].names)
        return (target.path, around[-2].names[0][0]) if is_member else None

    async def ancestry(self, start: _Class) -> set[_Class]:
        """The class, and all in the project that it derives from."""
        if start not in self._ancestries:
            found = self._ancestries[start] = {start}
            document = await self._server.open(start[0])
            own = (each for each in self._in(start[0], document.text) if each.names and each.names[0][0] == start[1])
            for base in (base for each in own for base in each.bases):
                for each in await self._server.locations(DEFINITION, document.params(document.text.position(base))):
                    if each.path.is_relative_to(self._server.root) and self._server.serves(each.path):
                        offset = self._workspace.text(each.path).offset(each.range["start"])
                        found |= await self.ancestry((each.path, offset))
        return self._ancestries[start]

    def _in(self, path: Path, text: Text) -> list[Definition]:
        if path not in self._definitions:
            self._definitions[path] = list(self._workspace.language(path).read(text.string).definitions)
        return self._definitions[path]
