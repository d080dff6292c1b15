"""The relative paths that a move leads astray and no server updates: those in what moves, and those that lead to it.

Only an import that its language is sure of is rewritten. The rest are reported.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Final

import msgspec

from gateway.api import Languages, Modules, Range, Text, Workspace, joined, path_to_uri, uri_to_path
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.symbols.outline import order

Json = dict[str, Any]

# A path ends where a query, a wildcard or an interpolation begins.
_PATH: Final = re.compile(
    r"""(?:["'`]|\burl\(|\]\()(?P<enclosed>[\w.@](?:[\w./@+\[\] -]|\$(?!\{)){0,300}+)(?=["'`)?#*${])"""
    r"""|(?<![\w./])(?P<bare>\.\.?/[\w./@+\[\]()$-]{1,300}+)"""
)
_PLAIN: Final = re.compile(r"""[^"'\\?#\r\n]+""")


class Stray(msgspec.Struct, frozen=True):
    """A path that no longer leads to `target`. All but `written` is as after the move."""

    path: Path
    line: int
    written: str
    target: Path


def after_move(
    root: Path, languages: Languages, texts: Mapping[Path, Text], edit: Json, old: Path, new: Path
) -> tuple[Json, list[Stray]]:
    """`edit` with the imports that it overlooks in `texts`; and the other paths there that go astray."""

    def moved(path: Path) -> Path:
        return new / path.relative_to(old) if path.is_relative_to(old) else path

    changes = [each | {"edits": [*each["edits"]]} if "edits" in each else each for each in edit["documentChanges"]]
    edits_of = {
        path.resolve(): each["edits"]
        for each in changes
        if "edits" in each and (path := uri_to_path(each["textDocument"]["uri"]))
    }
    strays = []
    for path, text in texts.items():
        edits, home = edits_of.get(path, []), moved(path)
        language = languages.of(path)
        modules, facts = language.modules_type(root), language.read(text.string)
        for start, written in _paths(modules, text.string):
            if home == path and old.name.partition(".")[0] not in written:
                continue
            target = next(filter(os.path.isfile, meanings := _meanings(modules, path, written)), meanings[0])
            if not os.path.exists(target) or str(now := moved(Path(target))) in _meanings(modules, home, written):
                continue
            span: Range = {"start": text.position(start), "end": text.position(start + len(written))}
            if any(_overlap(span, each["range"]) for each in edits):
                continue
            mended = os.path.relpath(now, home.parent)
            is_sure = target == meanings[0] and modules.imports_as_is(written, Path(target))
            if is_sure and _PLAIN.fullmatch(mended) and any(each.at == start for each in facts.imports):
                edits.append({"range": span, "newText": mended if mended.startswith("../") else f"./{mended}"})
            else:
                strays.append(Stray(home, _line_after(edits, span), written, now))
        if edits and path not in edits_of:
            changes += joined({"changes": {path_to_uri(path): edits}})["documentChanges"]
    return {"documentChanges": changes}, strays


def reported(workspace: Workspace, strays: list[Stray]) -> list[str]:
    """The lines that list them. They make the answer incomplete."""
    if strays:
        places = [f"`{each.written}` in {workspace.name(each.path)}:{each.line}" for each in strays]
        workspace.caveats.append(f"the move may break {answers.count(len(places), 'path')}: {answers.some(places)}")
    return answers.first_few(
        strays,
        lambda it: (
            f"{workspace.name(it.path)}:{it.line}: `{it.written}` no longer leads to {workspace.name(it.target)}"
        ),
        2000,
    )


def _paths(modules: Modules, code: str) -> Iterator[tuple[int, str]]:
    """What looks like one, with its offset. Elsewhere than in a directive, a mere word is too seldom a file's name."""
    found = {
        each.start(each.lastgroup): written
        for each in _PATH.finditer(code)
        if each.lastgroup and (written := each[each.lastgroup]).strip("./") and re.search(r"[./]", written)
    }
    found |= {start: written for start, written in modules.embedded(code) if written}
    yield from sorted(found.items())


def _meanings(modules: Modules, holder: Path, written: str) -> list[str]:
    """The files that a relative path may mean, the literal one first."""
    literal = os.path.normpath(os.path.join(holder.parent, written))
    return [literal, *modules.meanings(literal, written)]


def _overlap(one: Range, other: Range) -> bool:
    return order(one["start"]) <= order(other["end"]) and order(other["start"]) <= order(one["end"])


def _line_after(edits: list[Json], span: Range) -> int:
    """From 1, once the edits are made."""
    above = [(each["newText"], each["range"]) for each in edits if order(each["range"]["end"]) < order(span["start"])]
    added = sum(new.count("\n") - (old["end"]["line"] - old["start"]["line"]) for new, old in above)
    return span["start"]["line"] + 1 + int(added)
