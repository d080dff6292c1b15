"""The edits that keep Python's imports right when a module or package moves. Every name keeps its binding."""

import ast
import keyword
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Final

from gateway.languages.python import nodes
from gateway.protocol.errors import GatewayError
from gateway.protocol.positions import Text

Edit = dict[str, Any]

_SOURCE: Final = re.compile(r"from.*?\bimport\b", re.S)


def after_move(texts: Mapping[Path, Text], old: Path, new: Path, root: Path) -> dict[Path, list[Edit]]:
    """The `TextEdit`s that each file needs for a move. The files are named by their paths before it."""
    move = _Move(old, new, root)
    return {path: list(_File(path, text, move).edits()) for path, text in texts.items()}


def _module(path: Path) -> Path:
    """A module's path without its suffix; a package's is its folder."""
    return path.parent if path.stem == "__init__" else path.with_suffix("") if path.suffix in (".py", ".pyi") else path


def _top(folder: Path) -> Path:
    """The folder from which the package that holds `folder` is imported."""
    while (folder / "__init__.py").exists() or (folder / "__init__.pyi").exists():
        folder = folder.parent
    return folder


class _Move:
    def __init__(self, old: Path, new: Path, root: Path) -> None:
        self._old, self._new, self._is_folder = old, new, old.is_dir()
        self._tops = [root / "src", root, _top(old.parent)]

    def file(self, path: Path) -> Path:
        return self._new / path.relative_to(self._old) if path.is_relative_to(self._old) else path

    def module(self, module: Path) -> Path:
        if self._is_folder:
            return self.file(module)
        return _module(self._new) if module == _module(self._old) else module

    def top_for(self, first: str, importer: Path) -> Path | None:
        """Where an absolute import that starts with `first` is found."""
        tops = [_top(importer.parent), *self._tops]
        return next((top for top in tops if any((top / f"{first}{end}").exists() for end in ("", ".py", ".pyi"))), None)

    def dotted(self, module: Path, top: Path | None) -> str:
        tops = [each for each in (top, *self._tops) if each and each in module.parents]
        parts = module.relative_to(tops[0] if tops else module.parent).parts
        if not all(part.isidentifier() and not keyword.iskeyword(part) for part in parts):
            raise GatewayError(f"nothing was written: {'.'.join(parts)} could not be imported; choose another path")
        return ".".join(parts)


class _File:
    def __init__(self, path: Path, text: Text, move: _Move) -> None:
        self._path, self._text, self._move = path, text, move

    def edits(self) -> Iterator[Edit]:
        packages, rebound = set(), set()
        for node in self._nodes():
            if isinstance(node, ast.ImportFrom):
                yield from self._from_import(node)
            elif isinstance(node, ast.Import):
                packages |= {alias.name.partition(".")[0] for alias in node.names if not alias.asname}
                for alias in node.names:
                    if (name := self._absolute(alias.name)) != alias.name:
                        yield self._replace(alias, f"{name} as {alias.asname}" if alias.asname else name)
            elif isinstance(node, ast.arg):
                rebound.add(node.arg)
            elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                rebound.add(node.id)
        # `import a.b` binds `a`, so each `a.b` in the code follows the import.
        packages = {package for package in packages if self._move.top_for(package, self._path)}
        for node in self._nodes() if packages else ():
            if (chain := _chain(node)) and chain[0] in packages and isinstance(node, ast.expr):
                name, outer = ".".join(chain), ".".join(chain[:-1])
                if self._absolute(name) != name and (not outer or self._absolute(outer) == outer):
                    if chain[0] in rebound:
                        raise GatewayError(
                            f"nothing was written: in {self._path}, {chain[0]} is a module and a variable"
                        )
                    yield self._replace(node, self._absolute(name))

    def _nodes(self) -> Iterator[ast.AST]:
        try:
            yield from nodes.of(self._text)
        except SyntaxError:
            raise GatewayError(
                f"nothing was written: {self._path} may import it, and has a syntax error; mend that first"
            ) from None

    def _absolute(self, name: str) -> str:
        if (top := self._move.top_for(name.partition(".")[0], self._path)) is None:
            return name
        module = top.joinpath(*name.split("."))
        return name if self._move.module(module) == module else self._move.dotted(self._move.module(module), top)

    def _from_import(self, node: ast.ImportFrom) -> Iterator[Edit]:
        parts = node.module.split(".") if node.module else []
        top = None if node.level else self._move.top_for(parts[0], self._path)
        if (
            start := top or (self._path.parents[node.level - 1] if 0 < node.level < len(self._path.parts) else None)
        ) is None:
            return
        module = start.joinpath(*parts)
        source = self._spelled(self._move.module(module), node, top, unmoved=module)
        staying, statements = [], []
        for alias in node.names:
            member = self._move.module(module / alias.name)
            if member in (module / alias.name, self._move.module(module) / alias.name):
                staying.append(ast.unparse(alias))
                continue
            binding = alias.asname or alias.name
            name = member.name if binding == member.name and not alias.asname else f"{member.name} as {binding}"
            whole = self._spelled(member, node, top)
            origin = whole.removesuffix(member.name)
            origin = origin if not origin.strip(".") else origin.removesuffix(".")
            statements.append(f"from {origin} import {name}" if origin else f"import {name}")
        if statements:
            statements = [f"from {source} import {', '.join(staying)}"] * bool(staying) + statements
            line = self._text.line(node.lineno - 1)
            indent = line[: node.col_offset]
            between = "; " if indent.strip() else f"\n{indent}"
            yield self._replace(node, between.join(statements))
        elif source != "." * node.level + (node.module or ""):
            yield self._replace_source(node, source)

    def _spelled(self, module: Path, node: ast.ImportFrom, top: Path | None, unmoved: Path | None = None) -> str:
        """A module's name in the style of the statement: relative, if it was and still can be."""
        folder = self._move.file(self._path).parent
        if module == unmoved and (not node.level or folder == self._path.parent):
            return "." * node.level + (node.module or "")
        if node.level:
            start = self._path.parents[node.level - 1]
            top = _top(start) if _top(start) != start else start.parent  # A package needs no __init__.py.
            for level, above in enumerate((folder, *folder.parents), 1):
                if module.is_relative_to(above) and top in above.parents:
                    return "." * level + (self._move.dotted(module, above) if module != above else "")
        return self._move.dotted(module, top)

    def _offset(self, line: int, byte: int) -> int:
        return self._text.offset({"line": line - 1, "character": byte}, "utf-8")

    def _replace(self, node: ast.stmt | ast.expr | ast.alias, new: str) -> Edit:
        assert node.end_lineno is not None and node.end_col_offset is not None
        return self._edit(
            self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset), new
        )

    def _replace_source(self, node: ast.ImportFrom, new: str) -> Edit:
        """The edit of a `from` import's module.

        It touches nothing else, so that the names keep their layout and comments.
        """
        found = _SOURCE.match(self._text.string, self._offset(node.lineno, node.col_offset))
        assert found is not None
        return self._edit(found.start(), found.end(), f"from {new} import")

    def _edit(self, start: int, end: int, new: str) -> Edit:
        return {"range": {"start": self._text.position(start), "end": self._text.position(end)}, "newText": new}


def _chain(node: ast.AST) -> list[str]:
    """`a.b.c` as its names; empty for anything else."""
    if isinstance(node, ast.Attribute) and (outer := _chain(node.value)):
        return [*outer, node.attr]
    return [node.id] if isinstance(node, ast.Name) else []
