"""Reading imports off a file's text, for the languages where that can be done. A match too many does no harm.

An import and the file that it means meet in a key: `sought` gives an importer's keys, and `known_as` a file's.
"""

import codecs
import os
import re
import sys
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Final

import msgspec

from gateway_lsp_bridge.languages import C_FAMILY, SCRIPTS

BARE: Final = "?"
"""Leads the key of an import that may be a library's, or an alias for any file."""
EVERYONE: Final = "!"
"""The key that a file seeks if it declares names that need no import."""
_UP: Final = "."
"""Stands for an import of the file's own folder."""

# The names are only looked at, so that the word in a string cannot swallow a statement below it.
_LIST: Final = rb"\((?:#.*+|[\w\s,\\\x80-\xff])*+|(?:\\\r?\n|[\w. \t,*\x80-\xff])*+"
_NAMES: Final = rb"\bimport\b(?=(?:[ \t]|\\\r?\n)*+(%b))" % _LIST
_ORIGIN: Final = rb"from\b((?:[\w. \t\x80-\xff]|\\\r?\n){1,300}?)"
_PYTHON: Final = re.compile(rb"[\n\r;:][ \t\f]*+(?:lazy[ \t]++)?(?:%b)?%b" % (_ORIGIN, _NAMES))
_COMMENTS: Final = rb"(?:\s++|/\*[^*]{0,200}+\*/|//.{0,200}+)*+"  # As in import(/* webpackChunkName: "a" */ "./a").
_SPECIFIER: Final = re.compile(
    rb"""\b(?:from|import|require|path[ \t]*+=)\s*+(?:\(%b)?['"]([^'"\n]{1,500}+)['"]""" % _COMMENTS
)


class Family(msgspec.Struct, frozen=True):
    suffixes: tuple[str, ...]
    read: Callable[[bytes], Iterable[str]]
    sought: Callable[[str, str, Container[str]], Iterable[str]]
    """From what `read` gave, the importer's path, and the names of all modules and folders."""
    known_as: Callable[[Path], list[str]]
    spreads: Callable[[Path], bool] = lambda deleted: False
    """Whether any file may have depended on one that is gone."""
    data: tuple[str, ...] = ()
    """The extensions of other files that can be imported."""
    compiled: tuple[str, ...] = ()
    """The endings of what a compiler makes of its files."""
    has_globals: bool = False
    """Whether `read` can give `EVERYONE`."""


def _python(data: bytes) -> Iterator[str]:
    """`a.b` for `import a.b`, and `a.b c d` for `from a.b import c, d`."""
    code = re.sub(rb"\n[ \t]*+#[^\r\n]*+", b"", b"\n" + data.removeprefix(codecs.BOM_UTF8))
    for origin, listed in _PYTHON.findall(code):
        names = re.findall(r"[\w.]+|\*", re.sub(r"#.*|\s+(?=\.)|(?<=\.)\s+", "", listed.decode(errors="replace")))
        if module := re.sub(r"[\s\\]", "", origin.decode(errors="replace")):
            yield " ".join([module, *names])
        else:
            yield from names


def _python_sought(entry: str, importer: str, modules: Container[str]) -> Iterable[str]:
    module, *members = entry.split(" ")
    if not members:  # `import a.b` binds `a`.
        return accumulate(module.split("."), "{}.{}".format)
    if level := len(module) - len(module.lstrip(".")):
        module = ".".join([*importer.replace("-stubs", "").split("/")[:-level], module[level:]]).rstrip(".")
    return [module, *(f"{module}.{member}" for member in members if member in modules or member == "*")]


def _python_known_as(path: Path) -> list[str]:
    """Any folder above it may be where imports start. But `import json` does not mean the json.py in a package."""
    parts = [*str(path.parent).replace("-stubs", "").split("/"), path.stem][: -1 if path.stem == "__init__" else None]
    starts = [
        start
        for start, part in enumerate(parts)
        if part not in sys.stdlib_module_names or not os.path.exists("/".join([*parts[:start], "__init__.py"]))
    ]
    return [".".join(names[start:]) for names in (parts, [*parts[:-1], "*"]) for start in starts]


def _script(data: bytes) -> Iterator[str]:
    # The examples in doc comments import the package itself, which would make every file a dependent.
    data = re.sub(rb"(?m)^[ \t]*+(?:\*|//)[ \t]++import\b.*", b"", data)
    for quoted in _SPECIFIER.findall(data):
        module = quoted.decode(errors="replace")
        last = module.rstrip("/").rpartition("/")[2]
        yield module if last in (".", "..") else last.partition(".")[0]
        if not module.startswith((".", "node:")):
            yield BARE + "/".join(module.split("/")[: 2 if module.startswith("@") else 1])
    is_module = re.search(rb"(?m)^[\xef\xbb\xbf]*+(import|export)\b|\brequire\(", data)
    if not is_module or re.search(rb"\bdeclare\s+(global|module)\b", data):
        yield EVERYONE


def _script_sought(entry: str, importer: str, modules: Container[str]) -> Iterable[str]:
    if entry.rstrip("/").rpartition("/")[2] not in (".", ".."):
        return [entry]
    folder = os.path.normpath(f"{importer}/../{entry}")
    return [BARE + folder if os.path.exists(f"{folder}/package.json") else folder]  # That can name any file as main.


def _script_known_as(path: Path) -> list[str]:
    stem = path.name.partition(".")[0]
    return [stem, path.parent.name.partition(".")[0], str(path.parent)] if stem == "index" else [stem]


def _go(data: bytes) -> list[str]:
    paths = re.findall(rb'"([^"\n]+)"', b"".join(re.findall(rb"\bimport\s*+(?:\((?://.*+|[^)])*+|.*)", data)))
    return [_UP, *(path.decode(errors="replace").rpartition("/")[2] for path in paths)]


def _go_known_as(path: Path) -> list[str]:
    manifest = path.parent / "go.mod"  # The package at a module's top goes by the module's name.
    text = manifest.read_text("utf-8", "replace") if manifest.is_file() else ""
    return [path.parent.name, str(path.parent), *re.findall(r"(?m)^module\s+\"?(?:\S*/)?([^\s\"]+)", text)]


def _includes(data: bytes) -> Iterator[str]:
    for name in re.findall(rb'#[ \t]*(?:include|import)[ \t]*["<]([^">\n]+)', data):
        yield name.decode(errors="replace").rpartition("/")[2].partition(".")[0]


FAMILIES: Final = (
    Family((".py", ".pyi"), _python, _python_sought, _python_known_as, lambda deleted: deleted.stem == "__init__"),
    Family(
        SCRIPTS,
        _script,
        _script_sought,
        _script_known_as,
        spreads=lambda deleted: deleted.suffix != ".json",  # It may have declared globals.
        data=(".json",),
        compiled=(".js", ".mjs", ".cjs", ".d.ts", ".d.mts", ".d.cts"),
        has_globals=True,
    ),
    Family(
        (".go",), _go, lambda entry, importer, _: [importer.rpartition("/")[0] if entry == _UP else entry], _go_known_as
    ),
    Family(
        (*C_FAMILY, ".inl", ".ipp", ".tpp", ".tcc", ".def"),
        _includes,
        lambda entry, *_: [entry],
        lambda path: [path.name.partition(".")[0]],
    ),
)
