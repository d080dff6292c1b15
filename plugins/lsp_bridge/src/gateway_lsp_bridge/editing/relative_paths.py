"""The relative paths that a move leads astray and no server updates: those in what moves, and those that lead to it.

Only an import that its language is sure of is rewritten unasked. Any other such path is a possible use.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Final

import msgspec

from gateway.api import Facts, Language, Languages, Modules, Range, Text, Workspace
from gateway_lsp_bridge.symbols.outline import order
from gateway_lsp_bridge.symbols.verdicts import Place

# A path ends where a query, a wildcard or an interpolation begins.
_PATH: Final = re.compile(
    r"""(?:["'`]|\burl\(|\]\()(?P<enclosed>[\w.@](?>[\w./@+\[\] -]|\$(?!\{)){0,300}+)(?=["'`)?#*${])"""
    r"""|(?<![\w./])(?P<bare>\.\.?/[\w./@+\[\]()$-]{1,300}+)"""
)
_UNQUOTED: Final = re.compile(r"(?<![\w./@+$-])[\w@][\w./@+-]{1,300}+")
_PLAIN: Final = re.compile(r"""[^"'\\?#\r\n]+""")


class Stray(msgspec.Struct, frozen=True):
    """A piece of text that names what moves, and will not after the move. It is given as it is before."""

    path: Path
    range: Range
    reason: str
    mended: str | None
    """What to write in its place; None if that is not known."""
    is_sure: bool = False
    is_prose: bool = False
    """It stands in a comment or a document, so no program follows it."""

    @property
    def place(self) -> Place:
        return self.path, order(self.range["start"])


def astray(root: Path, languages: Languages, texts: Mapping[Path, Text], moved: Callable[[Path], Path]) -> list[Stray]:
    """The paths in `texts` that go astray. `moved` gives where a file or folder will be."""
    return [stray for path, text in texts.items() for stray in _in_file(root, languages, path, text, moved)]


def in_manifests(workspace: Workspace, languages: Iterable[Language], old: Path, new: Path) -> Iterator[Stray]:
    """The entries by which a package's manifest names the build of what moves."""
    root = workspace.root_of(old)
    before, after = (f"/{each.with_suffix('').name}" for each in (old, new))
    for manifest, entry in dict.fromkeys(it for each in languages for it in each.modules_type(root).built_entries(old)):
        text, is_renamed = workspace.text(manifest), old.parent == new.parent and entry.count(before) == 1
        for start in (each.start() + 1 for each in re.finditer(re.escape(f'"{entry}"'), text.string)):
            span: Range = {"start": text.position(start), "end": text.position(start + len(entry))}
            reason = f"`{entry}` names the build of {workspace.name(old)}"
            yield Stray(manifest, span, reason, entry.replace(before, after) if is_renamed else None)


def _in_file(
    root: Path, languages: Languages, path: Path, text: Text, moved: Callable[[Path], Path]
) -> Iterator[Stray]:
    language = languages.of(path)
    modules, facts = language.modules_type(root), language.read(text.string)
    embedded = {start: written for start, written in modules.embedded(text.string) if written}
    unquoted = _unquoted(languages, language, text.string) if moved(path) == path else {}
    imports = {each.at for each in facts.imports}
    above = [folder for folder in path.parents[1:] if folder.is_relative_to(root)]
    for start, written in sorted((unquoted | _paths(text.string) | embedded).items()):
        # A program takes a path from the folder in which it is run, as a step of CI does from the root.
        bases = [path.parent, *([] if start in imports or start in embedded else above)]
        base = next((it for it in bases if any(map(os.path.exists, _meanings(modules, it, written)))), None)
        if base is None:
            continue
        home = moved(path).parent if base == path.parent else moved(base)
        meanings = _meanings(modules, base, written)
        target = Path(next(filter(os.path.isfile, meanings), meanings[0]))
        if not os.path.exists(target) or str(now := moved(target)) in _meanings(modules, home, written):
            continue
        relative = os.path.relpath(now, home) + "/" * written.endswith("/")
        if written.startswith(("./", "../")) and not relative.startswith("../"):
            relative = f"./{relative}"
        respelled = modules.respelled(written, target, relative)
        mended = respelled or (relative if str(target) == meanings[0] else "")
        is_comment = facts.mask[start] == Facts.COMMENT and start not in embedded
        yield Stray(
            path,
            {"start": text.position(start), "end": text.position(start + len(written))},
            f"`{written}` would no longer lead to {os.path.relpath(now, root)}",
            mended if _PLAIN.fullmatch(mended) else None,
            is_sure=respelled is not None and start in imports,
            is_prose=is_comment or language.is_prose,
        )


def _paths(code: str) -> dict[int, str]:
    """What looks like a path, by its offset. A mere word is too seldom a file's name."""
    return {
        each.start(each.lastgroup): written
        for each in _PATH.finditer(code)
        if each.lastgroup and (written := each[each.lastgroup]).strip("./") and re.search(r"[./]", written)
    }


def _unquoted(languages: Languages, language: Language, code: str) -> dict[int, str]:
    """The bare names of files in other languages, as a build file or a shell script writes them.

    In code that can import such a file, `a.c` is rather a member of `a`.
    """
    words = ((each.start(), each[0].rstrip(".")) for each in _UNQUOTED.finditer(code))
    named = ((at, word, languages.claiming(word.rpartition("/")[2])) for at, word in words if "." in word)
    return {at: word for at, word, its in named if its and language not in languages.users(its)}


def _meanings(modules: Modules, folder: Path, written: str) -> list[str]:
    """The files that a relative path may mean, the literal one first."""
    literal = os.path.normpath(os.path.join(folder, written))
    return [literal, *modules.meanings(literal, written)]
