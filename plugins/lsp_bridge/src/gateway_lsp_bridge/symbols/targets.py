"""Turns a TARGET into one position. Names match exactly, and where several things match, none is chosen."""

import contextlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Final

import msgspec

from gateway.api import (
    Document,
    GatewayError,
    Language,
    Position,
    Server,
    Text,
    UnreadableFile,
    Workspace,
    gather,
    uri_to_path,
)
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.served import by_server, code_among, served_among
from gateway_lsp_bridge.symbols.libraries import defined_in_a_library
from gateway_lsp_bridge.symbols.outline import (
    OUTLINE,
    Symbol,
    from_items,
    holds,
    order,
    outline,
    split_name,
    word_pattern,
)
from gateway_lsp_bridge.symbols.sheets import Sheet

DEFINITION: Final = "textDocument/definition"
SEARCH: Final = "workspace/symbol"

_OUTLINED_OUTRIGHT: Final = 8
_SEARCH_CAP: Final = 100  # Several servers cut their list here, and do not say so.
_MAX_USES: Final = 200
_WORD: Final = re.compile(r"[\w$]+")

_Place = tuple[Path, int, int]


class Target(msgspec.Struct, frozen=True):
    path: Path
    text: Text
    position: Position
    symbol: Symbol | None = None
    """The target's entry in its file's outline, if it was found there."""

    async def document(self, server: Server) -> Document:
        """The server's document, which must still be the text in which the position was found."""
        document = await server.open(self.path)
        if document.text.string != self.text.string:
            raise GatewayError(f"{self.path} changed during this call, so nothing was done; call again")
        return document

    async def params(self, server: Server) -> dict[str, Any]:
        return (await self.document(server)).params(self.position)


def word_at(document: Document, position: Position) -> str:
    """The word at a position or just before it; empty if there is none."""
    line, column = document.text.line_and_column(position)
    words = _WORD.finditer(document.text.line(line - 1))
    return next((word[0] for word in words if word.start() <= column - 1 <= word.end()), "")


async def resolve(workspace: Workspace, symbol: str, file_path: str, line: int | None, column: int | None) -> Target:
    if column is not None and line is None:
        raise GatewayError("a column needs a line")
    if not symbol and not (file_path and column is not None):
        raise GatewayError("name the target: symbol; or file_path with symbol; or file_path, line and column")
    if not file_path:
        if line is not None:
            raise GatewayError("a line needs a file_path")
        return _the_one(workspace, symbol, await _anywhere(workspace, symbol))
    path = workspace.path(file_path)
    text = workspace.text(path)
    if line is None:
        return _the_one(workspace, symbol, await _in_file(workspace, path, symbol))
    position = text.at(line, 1 if column is None else column)
    if not symbol:
        return Target(path, text, position)
    words = list(word_pattern(split_name(symbol)[-1]).finditer(text.line(line - 1)))
    words = [word for word in words if column is None or word.start() < column <= word.end() + 1]
    if not words:
        where = f"on line {line}" if column is None else f"at {line}:{column}"
        raise GatewayError(f"`{symbol}` is not {where}: {answers.place(workspace, path, position)}")
    uses = [Target(path, text, text.at(line, word.start() + 1)) for word in words]
    return _the_one(workspace, symbol, await _distinct(workspace, uses, drop_unknown=True) or uses[:1])


async def definitions_named(workspace: Workspace, name: str, paths: Sequence[Path]) -> list[Target]:
    """The symbols with a name or dotted path, in files that hold the word. Locals count only if there is no other."""
    wanted = split_name(name)
    found: list[Target] = []
    for group in by_server(workspace, paths)[0]:
        found += await _outlined(workspace, group, wanted)
    return _locals_last(found)


def _locals_last(found: list[Target]) -> list[Target]:
    return [each for each in found if each.symbol and not each.symbol.is_local] or found


async def sources_mentioning(workspace: Workspace, name: str, folder: Path) -> list[Path]:
    paths = await workspace.mentioning(split_name(name)[-1], root := workspace.root_of(folder), sources_only=True)
    return [path for path in code_among(workspace, root, paths) if path.is_relative_to(folder)]


async def _anywhere(workspace: Workspace, name: str) -> list[Target]:
    paths = [path for root in workspace.roots for path in await sources_mentioning(workspace, name, root)]
    found = await _distinct(workspace, await definitions_named(workspace, name, paths))
    found = [*found, *_unserved_namesakes(workspace, name, paths)] if found else _attributes(workspace, name, paths)
    if not (found := found or await _through_uses(workspace, name, paths) or await in_a_library(workspace, name)):
        reasons = [*workspace.caveats, *by_server(workspace, paths)[1]]
        used = f"; to follow a use of it, add a file_path such as {workspace.name(paths[0])}" if paths else ""
        raise GatewayError(f"no definition of `{name}` in the project{used}" + "".join(f"; {why}" for why in reasons))
    return found


async def _through_uses(workspace: Workspace, name: str, paths: Sequence[Path]) -> list[Target]:
    """The definitions in the project to which a name's mentions lead, in the files that no grammar reads.

    There only the server's outline speaks of definitions, and it may have none or leave some out.
    """
    if len(split_name(name)) > 1:
        return []
    unread = [path for path in served_among(workspace, paths) if not workspace.language(path).grammar]
    found: dict[_Place, Target] = {}
    for path in unread[:_OUTLINED_OUTRIGHT]:
        with contextlib.suppress(UnreadableFile):
            found |= {_key(each): each for each in await _led_to(workspace, path, name) if each.path in paths}
    if unread and (not found or len(unread) > _OUTLINED_OUTRIGHT):
        names = answers.some([workspace.name(path) for path in unread])
        workspace.caveats.append(f"no outline has `{name}`, but it may be defined in {names}")
    return list(found.values())


async def _led_to(workspace: Workspace, path: Path, word: str) -> list[Target]:
    """The definitions of a word to which its mentions in one file's code lead."""
    if (server := await workspace.server(path)).options(DEFINITION) is None:
        return []
    document, found = await server.open(path), []
    for use in list(word_pattern(word).finditer(Sheet(workspace, path).facts.mask))[:_MAX_USES]:
        for each in await server.definitions(document.params(document.text.position(use.start()))):
            text = workspace.text(each.path)
            start, end = (text.offset(each.range[side]) for side in ("start", "end"))
            if name := word_pattern(word).search(text.string, start, max(end, start + len(word))):
                found.append(Target(each.path, text, text.position(name.start())))
    return found


async def in_a_library(workspace: Workspace, name: str) -> list[Target]:
    """The definition of a dotted name that starts with a library's module. The module may only re-export it."""
    names = split_name(name)
    locations, rest = await defined_in_a_library(workspace, names) if len(names) > 1 else ([], names)
    found: list[Target] = []
    for each in locations:
        text = workspace.text(each.path)
        server = await workspace.server(each.path, OUTLINE)
        symbols = await outline(server, await server.open(each.path))
        own = [it for it in symbols if it.is_named and holds(it.range, each.range["start"]) and not it.is_local][-1:]
        named = [it for home in own for it in symbols if it.names == (*home.names, *rest[1:])]
        found += [Target(each.path, text, it.position, it) for it in named]
        found += [] if own or rest[1:] else [Target(each.path, text, each.range["start"])]
    # A stub and its source, like overloads, are one symbol.
    return sorted(found, key=_height)[-1:]


def _attributes(workspace: Workspace, name: str, paths: Sequence[Path]) -> list[Target]:
    """The members of a dotted name that a method defines, as `self.name`. Some servers' outlines lack them."""
    *containers, word = split_name(name)
    first: dict[tuple[Path, int], Target] = {}
    for sheet in (Sheet(workspace, path) for path in paths if containers):
        for at in filter(sheet.is_member, sheet.definitions_of(word)):
            if (holder := sheet.type_of_member(at)) and sheet.holds(containers[-1], start := holder.names[0][0]):
                line, character = sheet.spot(at)
                target = Target(sheet.file, workspace.text(sheet.file), {"line": line, "character": character})
                first.setdefault((sheet.file, start), target)
    return list(first.values())


def _unserved_namesakes(workspace: Workspace, name: str, paths: Sequence[Path]) -> list[Target]:
    """The definitions of a name that a grammar finds where no server does. Without a grammar, a mention is a caveat."""
    *containers, word = split_name(name)
    served = set(served_among(workspace, paths))
    found: list[Target] = []
    unsure = []
    for path in (each for each in paths if each not in served and workspace.language(each).kind == "code"):
        sheet = Sheet(workspace, path)
        if not all(each in sheet.text.string or each in path.with_suffix("").parts for each in containers):
            continue
        if sheet.facts.is_parsed:
            spots = [
                sheet.spot(at) for at in sheet.definitions_of(word) if containers or len(sheet.defined_at(at)) == 1
            ]
            found += (Target(path, workspace.text(path), {"line": line, "character": at}) for line, at in spots)
        elif re.search(
            (sheet.language.defines or r"(?<![\w.])NAME\b").replace("NAME", re.escape(word)), sheet.facts.mask
        ):
            unsure.append(workspace.name(path))
    if unsure:
        workspace.caveats.append(
            f"`{name}` may also be defined in {answers.some(unsure)}, for which there is no server: add a file_path"
        )
    return found


async def _in_file(workspace: Workspace, path: Path, name: str) -> list[Target]:
    *containers, word = wanted = split_name(name)
    if found := _locals_last(await _outlined(workspace, [path], wanted)):
        return await _distinct(workspace, found)
    if found := _attributes(workspace, name, [path]):
        return found
    text = (await (await workspace.server(path)).open(path)).text
    mask = workspace.language(path).read(text.string).mask
    mentions = list(word_pattern(word).finditer(mask)) or word_pattern(word).finditer(text.string)
    uses = [Target(path, text, text.position(use.start())) for use in mentions]
    if len(uses) > _MAX_USES:
        raise GatewayError(
            f"`{word}` is used {len(uses)} times in {workspace.name(path)}, not defined there: add a line"
        )
    found = await _distinct(workspace, uses, drop_unknown=True)
    if containers:
        found = [use for use in found if await _is_defined_as(workspace, use, name)]
    if not found:
        raise GatewayError(f"no symbol `{name}` in {workspace.name(path)}: names match exactly; try get_outline")
    return found


async def _is_defined_as(workspace: Workspace, use: Target, name: str) -> bool:
    server = await workspace.server(use.path, DEFINITION)
    for location in await server.locations(DEFINITION, await use.params(server)):
        for each in await definitions_named(workspace, name, [location.path]):
            if each.symbol and holds(each.symbol.range, location.range["start"]):
                return True
    return False


async def _outlined(workspace: Workspace, paths: list[Path], wanted: tuple[str, ...]) -> list[Target]:
    """The symbols named `wanted` in the outlines of `paths`, which must share their servers."""
    servers = await workspace.servers(paths[0], OUTLINE)
    server = next((each for each in servers if each.options(OUTLINE) is not None), servers[0])
    outlines = server.options(OUTLINE) is not None
    if (len(paths) > _OUTLINED_OUTRIGHT or not outlines) and server.options(SEARCH) is not None:
        hits = await _searched(workspace, server, paths, wanted[-1])
        if not outlines:
            return [each for each in hits if each.symbol and _matches(each.path, each.symbol, wanted)]
        # The server's list of symbols lacks the files that its settings leave out.
        defining = await _defining(workspace, server, paths[0], wanted[-1])
        paths = sorted({each.path for each in hits}.union(defining.intersection(paths)), key=str) or paths

    async def look(path: Path) -> list[Target]:
        try:
            symbols = await outline(server, document := await server.open(path))
        except UnreadableFile as error:
            workspace.caveats.append(str(error))
            return []
        alike = [symbol for symbol in symbols if wanted[-1] in symbol.label]
        return [Target(path, document.text, each.position, each) for each in alike if _matches(path, each, wanted)]

    return [target for targets in await gather(look, paths if outlines else []) for target in targets]


async def _defining(workspace: Workspace, server: Server, sample: Path, word: str) -> set[Path]:
    """The files of a server's languages in which a grammar or a pattern finds a word defined, or is not sure."""
    languages, needle = workspace.languages(root := workspace.root_of(sample)), word.encode()
    # After a dot, only an assignment defines a name.
    may_define = re.compile(rb"%b(?:(?<![\w.]%b)\b|\s*+[:=](?!=))" % (re.escape(needle), re.escape(needle)))

    async def in_language(language: Language) -> Iterable[Path]:
        def defines(data: bytes) -> bool:
            if needle not in data or not may_define.search(data):
                return False
            facts = language.read(data.decode("utf-8-sig", "replace"))
            if not facts.is_parsed:
                return re.search(language.defines.replace("NAME", re.escape(word)), facts.mask) is not None
            names = (facts.code[start:end] for each in facts.definitions for start, end in each.names)
            return word in names or not facts.is_sure()

        key = "defining", language.name, word
        return await workspace.search(root, key, lambda name: languages.of(name) is language, defines)

    own = [each for each in languages.values() if (each.grammar or each.defines) and server.name in each.servers]
    return {path for language in own for path in await in_language(language)}


async def _searched(workspace: Workspace, server: Server, paths: list[Path], word: str) -> list[Target]:
    """The server's own list of symbols with that name; empty if the list may have been cut."""
    for path in paths:  # Some servers know no symbols until a file is open.
        with contextlib.suppress(UnreadableFile):
            await server.cover(await server.open(path), word)
            break
    items = await server.request(SEARCH, {"query": word}) or []
    hits, wanted = [], set(paths)
    for item in items if len(items) < _SEARCH_CAP or server.options(OUTLINE) is None else ():
        if (found := uri_to_path(item["location"]["uri"])) in wanted and word_pattern(word).search(item["name"]):
            assert found is not None
            hits += targets_of(workspace, server, found, item)
    return hits


def targets_of(workspace: Workspace, server: Server, path: Path, item: dict[str, Any]) -> list[Target]:
    """The targets for one entry in the answer to a search for symbols."""
    text = workspace.text(path)
    return [Target(path, text, each.position, each) for each in from_items([item], text, server)]


def _matches(path: Path, symbol: Symbol, wanted: tuple[str, ...]) -> bool:
    if not symbol.is_named or symbol.names[-1] != wanted[-1]:
        return symbol.is_named and split_name(symbol.label) == wanted
    if symbol.names[-len(wanted) :] == wanted:
        return True
    # A module may stand before the name: by its file, or as in Go by its folder.
    return any(
        (*module, *symbol.names)[-len(wanted) :] == wanted for module in (path.with_suffix("").parts, path.parent.parts)
    )


async def _distinct(workspace: Workspace, targets: list[Target], *, drop_unknown: bool = False) -> list[Target]:
    """One target for each symbol. The server takes imports, overloads, and a prototype with its body for one symbol."""
    if len(targets) < 2 and not drop_unknown:
        return targets

    async def defined_at(target: Target) -> set[_Place]:
        for server in await workspace.servers(target.path, DEFINITION):
            if server.options(DEFINITION) is not None:
                found = await server.locations(DEFINITION, await target.params(server))
                return {(each.path, *order(each.range["start"])) for each in found}
        return set()

    answered = zip(targets, await gather(defined_at, targets), strict=True)
    known = [(target, places) for target, places in answered if places or not drop_unknown]
    named = {place for _, places in known for place in places}
    same_as: dict[_Place, _Place] = {}

    def head(place: _Place) -> _Place:
        while place in same_as:
            place = same_as[place]
        return place

    for target, places in known:
        for place in places:
            if (own := head(_key(target))) != (other := head(place)):
                same_as[own] = other
    groups: dict[_Place, list[Target]] = {}
    for target, _ in known:
        groups.setdefault(head(_key(target)), []).append(target)
    best = (max(members, key=lambda each: (_key(each) in named, _height(each))) for members in groups.values())
    return sorted(best, key=_key)


def _key(target: Target) -> _Place:
    return target.path, *order(target.position)


def _height(target: Target) -> int:
    return target.symbol.range["end"]["line"] - target.symbol.range["start"]["line"] if target.symbol else 0


def _the_one(workspace: Workspace, name: str, targets: list[Target]) -> Target:
    if len(targets) == 1:
        return targets[0]
    raise several(workspace, name, targets)


def several(workspace: Workspace, name: str, targets: Sequence[Target]) -> GatewayError:
    lines = answers.first_few(targets, lambda each: answers.place(workspace, each.path, each.position), answers.BUDGET)
    advice = "choose one with file_path and line (and column), or with a dotted name"
    return GatewayError("\n".join([f"{len(targets)} definitions match `{name}`; {advice}:", *lines]))
