"""The definitions that may be dead. Most are cleared by the text alone, or by one question to a server.

Clearing is quick and coarse: in doubt it clears. What is left is judged in full by `dead_code`.
"""

import contextlib
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final

import trio

from gateway.api import Document, Location, Server, Workspace, gather
from gateway_lsp_bridge.served import holds_tests
from gateway_lsp_bridge.symbols.overrides import unless_refused
from gateway_lsp_bridge.symbols.targets import DEFINITION
from gateway_lsp_bridge.usage import words
from gateway_lsp_bridge.usage.inventory import Entry
from gateway_lsp_bridge.usage.unseen_callers import is_called_by_its_name

_WORD: Final = re.compile(r"#?[\w$]++")
_NAMES: Final = re.compile(r"[\w\s,]*+")
_REST: Final = re.compile(r"(?:[\w\s,]*+[)}])?.*")
_ASKED_A_FILE: Final = 3
"""How many places of one name a server is asked about in each file."""
_FILES_AT_ONCE: Final = 16
_NEAR: Final = 400

Suspect = tuple[Path, Entry]
_Question = tuple[Server, Document, str, int, bool]


def is_exempt(workspace: Workspace, path: Path) -> bool:
    """Whether nothing in a file is ever dead: it is for the tests, or a tool reads all of it."""
    language, name = workspace.language(path), f"/{workspace.name(path)}"
    is_read = any(re.search(where, name) for where, what in language.exported.items() if not what)
    return is_read or path.name in language.provider_files or holds_tests(workspace, path, "")


class Suspects:
    """The definitions of `files` that are not yet known to be used. `held` says which files hold their words."""

    def __init__(self, workspace: Workspace, files: Mapping[Path, Sequence[Entry]], held: words.Holders) -> None:
        self._workspace, self._files, self._held = workspace, files, held
        self._by_name: dict[str, list[Suspect]] = defaultdict(list)
        self.looked_at = 0
        self.bases: dict[str, set[str]] = defaultdict(set)
        """For the name of each type, the other words of its header."""
        for each in (it for own in files.values() for it in own if it.kind == "type"):
            self.bases[each.name].update(set(_WORD.findall(each.header)) - {each.name})

    def left(self) -> list[Suspect]:
        """The remaining suspects, in the order of their files."""
        return sorted((it for own in self._by_name.values() for it in own), key=lambda it: (str(it[0]), it[1].at))

    async def clear_by_text(self) -> None:
        for path, entries in self._files.items():
            await trio.lowlevel.checkpoint()
            for each in self._unused_at_home(path, entries):
                self._by_name[each.name].append((path, each))
        types: dict[str, set[str]] = defaultdict(set)
        for each in (it for own in self._files.values() for it in own if it.holder):
            types[each.name].add(each.holder)
        for name, own in self._by_name.items():
            related = {it for heir in types[name] for base in self._above(heir) & types[name] for it in (heir, base)}
            own[:] = [each for each in own if each[1].holder not in related]
        is_known = functools.cache(lambda path: path in self._files or is_exempt(self._workspace, path))
        lone = {it for it, own in types.items() if len(own) == 1 and all(map(is_known, self._held.get(it, ())))}
        for path, names in self._by_file():
            await trio.lowlevel.checkpoint()
            self._clear_what_is_qualified(path, names, lone)

    async def clear_by_asking(self) -> None:
        """Clear what a server leads to. Files are opened in batches, since some servers start over after each."""
        files = self._by_file()
        while some := list(itertools.islice(files, _FILES_AT_ONCE)):
            self._workspace.progress(f"following {sum(map(len, self._by_name.values()))} names that may be unused")
            with contextlib.ExitStack() as stack:
                questions = [each for path, names in some for each in await self._questions(stack, path, names)]
                await gather(lambda each: self._ask(*each), questions, width=8)

    def _unused_at_home(self, path: Path, entries: Sequence[Entry]) -> Iterator[Entry]:
        """The definitions that their own file does not use.

        Fields are left out: a library may read them by reflection.
        """
        own: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for each in (it for it in entries if it.name != "_" and (not it.holder or it.kind == "function")):
            own[each.holder, each.name].append(each)
        self.looked_at += len(own)
        mask, places = self._places(path, {name for _, name in own})
        types = {each.name: each for each in entries if each.kind == "type"}
        for (holder, name), alike in own.items():
            outside = [at for at in places[name] if not is_within(at, alike)]
            if holder:  # Within its type, a member of its name is very likely it.
                is_used = holder in types and any(
                    mask[at - 1] == "." and is_within(at, [types[holder]]) for at in outside
                )
            else:
                is_used = any(mask[at - 1] != "." for at in outside)
            if not (is_used or is_called_by_its_name(self._workspace, path, alike[0], self._held)):
                yield alike[-1]

    def _above(self, name: str) -> set[str]:
        found = [name]
        for each in found:
            found += (it for it in self.bases.get(each, ()) if it in self.bases and it not in found)
        return set(found[1:])

    def _by_file(self) -> Iterator[tuple[Path, set[str]]]:
        """Each file with the names in it that are still suspect by its turn. The project's own come first."""
        by_file = defaultdict(list)
        for name in (it for it, own in self._by_name.items() if own):
            for path in self._held.get(words.key(name), ()):
                by_file[path].append(name)
        for path in sorted(by_file, key=lambda it: (it not in self._files, -len(by_file[it]))):
            names = {name for name in by_file[path] if self._by_name[name]}
            if names and not self._workspace.language(path).modules_type.extracts:
                yield path, names

    def _clear_what_is_qualified(self, path: Path, names: set[str], lone: set[str]) -> None:
        """Clear each name that follows the name of its module or its type, or is imported from that module.

        The name of a `lone` member, which only one type has, may stand after any dot.
        """
        workspace, (mask, places) = self._workspace, self._places(path, names)
        for name, own in places.items():
            own = [at for at in own if not is_within(at, [it for file, it in self._by_name[name] if file == path])]
            before = {mask[max(at - 60, 0) : at] for at in own if mask[at - 1] == "."}
            qualifiers = {word for each in before for word in _WORD.findall(each)[-1:]}
            imports = [_statement(workspace.text(path).string, at) for at in own[:1] if mask[at - 1] != "."]
            qualifiers.update(word for each in imports if "import" in each for word in _WORD.findall(each))
            self._by_name[name] = [
                (file, each)
                for file, each in self._by_name[name]
                if (each.holder or workspace.language(file).import_word(file)) not in qualifiers
                and not (each.holder and before and name in lone)
            ]

    async def _questions(self, stack: contextlib.ExitStack, path: Path, names: set[str]) -> list[_Question]:
        """The places of one file to ask its server about. The file stays open for as long as the stack."""
        (mask, places), chosen = self._places(path, names), list[tuple[str, int]]()
        for name, own in places.items():
            here = [each for file, each in self._by_name[name] if file == path]
            by_receiver = {mask[max(at - 12, 0) : at].rpartition(" ")[2]: at for at in own if not is_within(at, here)}
            chosen += [(name, at) for at in by_receiver.values()][:_ASKED_A_FILE]
        with unless_refused():
            if chosen:
                server = await self._workspace.server(path, DEFINITION)
                stack.enter_context(server.briefly(path))
                document = await server.open(path)
                return [(server, document, name, at, mask[at - 1] == ".") for name, at in chosen]
        return []

    async def _ask(self, server: Server, document: Document, name: str, at: int, is_member: bool) -> None:
        with unless_refused():
            if self._by_name[name]:
                leads = await server.definitions(document.params(document.text.position(at)))
                self._clear(name, leads, document.path, is_member=is_member)

    def _clear(self, name: str, leads: Sequence[Location], user: Path, *, is_member: bool) -> None:
        """Clear the definitions that a place leads to.

        A member of an unknown or a library's type clears all of its name.
        """
        is_open = is_member and all(self._workspace.is_dependency(each.path, user) for each in leads)
        lines = {(each.path, each.range["start"]["line"] + 1) for each in leads}
        self._by_name[name] = [
            (path, each)
            for path, each in self._by_name[name]
            if not ((is_open and each.holder) or (path, each.line) in lines)
        ]

    def _places(self, path: Path, names: set[str]) -> tuple[str, dict[str, list[int]]]:
        """The lexer's mask, which is ten times as quick as a grammar's; and where the names are used in code."""
        mask = self._workspace.language(path).read(self._workspace.text(path).string, parse=False).mask
        defined, found = {each.at for each in self._files.get(path, ())}, defaultdict(list)
        for each in _WORD.finditer(mask):
            if each[0] in names and each.start() not in defined:
                found[each[0]].append(each.start())
        return mask, found


def _statement(code: str, at: int) -> str:
    """The line of an offset; or, in a list between brackets, from the line where that opens to where it closes."""
    before = code[max(at - _NEAR, 0) : at]
    opened = max(before.rfind("("), before.rfind("{"))
    start = opened if opened >= 0 and _NAMES.fullmatch(before, opened + 1) else len(before)
    rest = _REST.match(code, at, at + _NEAR)
    return before[before.rfind("\n", 0, start) + 1 :] + (rest[0] if rest else "")


def is_within(at: int, entries: Iterable[Entry]) -> bool:
    return any(each.span[0] <= at < each.span[1] for each in entries)
