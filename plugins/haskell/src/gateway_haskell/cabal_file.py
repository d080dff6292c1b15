"""As much of a .cabal file as says which component a source file belongs to. No I/O.

Conditions are not evaluated: the fields of every branch count.
"""

import os
import re
from pathlib import Path
from typing import Final

import msgspec

_KINDS: Final = {
    "library": "lib",
    "foreign-library": "flib",
    "executable": "exe",
    "test-suite": "test",
    "benchmark": "bench",
}
_FIELD: Final = re.compile(r"\s*([\w-]+)\s*:(.*)")
_VALUE: Final = re.compile(r'"([^"]*)"|([^\s,]+)')

Fields = dict[str, list[str]]


class Component(msgspec.Struct, frozen=True):
    kind: str
    """The kind as in a target of cabal's: `lib`, `exe`, `test` and so on."""
    name: str
    folders: tuple[Path, ...]
    listed: frozenset[str]
    """Its modules and its main file, as paths under a folder, without an extension."""

    def claim(self, path: Path) -> tuple[bool, int] | None:
        """How well this component fits a file: whether it lists the file, and then how near its folder is.

        None if it cannot hold the file.
        """
        claims = [
            (str(path.relative_to(folder).with_suffix("")) in self.listed, len(folder.parts))
            for folder in self.folders
            if path.is_relative_to(folder)
        ]
        return max(claims, default=None)


class Package(msgspec.Struct, frozen=True):
    name: str
    components: tuple[Component, ...]

    def component_of(self, path: Path) -> Component | None:
        """The component that holds a file. A module that is not listed yet goes by its folder."""
        claims = {component: claim for component in self.components if (claim := component.claim(path))}
        return max(claims, key=claims.__getitem__, default=None)


def parse(text: str, folder: Path) -> Package:
    sections = _sections(text)
    package = "".join(sections["", ""].get("name", ()))

    def values(fields: Fields, key: str, seen: tuple[str, ...] = ()) -> list[str]:
        common = [name for name in fields.get("import", ()) if name not in seen]
        inherited = (values(sections.get(("common", name), {}), key, (*seen, name)) for name in common)
        return [*fields.get(key, ()), *(value for each in inherited for value in each)]

    components = []
    for (kind, name), fields in sections.items():
        if kind in _KINDS:
            folders = (Path(os.path.normpath(folder / each)) for each in values(fields, "hs-source-dirs") or ["."])
            modules = [*values(fields, "exposed-modules"), *values(fields, "other-modules")]
            listed = [module.replace(".", "/") for module in modules]
            listed += [os.path.splitext(os.path.normpath(main))[0] for main in values(fields, "main-is")]
            components.append(Component(_KINDS[kind], name or package, tuple(folders), frozenset(listed)))
    return Package(package, tuple(components))


def _sections(text: str) -> dict[tuple[str, str], Fields]:
    """The fields of each section, by its kind and name. The package's own fields are under two empty strings."""
    fields: Fields = {}
    sections = {("", ""): fields}
    values: list[str] = []
    field_depth = None
    for line in re.split(r"[\r\n]", text):  # `splitlines` would also split a description at a form feed.
        words = line.split()
        if not words or words[0].startswith("--"):
            continue
        depth = len(line) - len(line.lstrip())
        if field_depth is None or depth <= field_depth:
            if not (field := _FIELD.match(line)):
                field_depth = None
                if (kind := words[0].lower()) in (*_KINDS, "common") or depth == 0:
                    name = "".join(words[1:2]).partition("--")[0].strip('"{')
                    fields = sections.setdefault((kind, name), {})
                continue
            values = (fields if depth else sections["", ""]).setdefault(field[1].lower(), [])
            field_depth, line = depth, field[2]
        values += [quoted or bare for quoted, bare in _VALUE.findall(line)]
    return sections
