"""A file's code as its grammar and its server read it. For a notebook, that is the code of its cells."""

import bisect
import contextlib
import itertools
import math
import re
from collections.abc import AsyncIterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Final

from gateway.api import Definition, Extract, Facts, Language, Server, Text, Workspace, path_to_uri
from gateway_lsp_bridge.answers import Spot
from gateway_lsp_bridge.symbols.outline import order, word_pattern

CALL: Final = re.compile(r"(?:\[[^\[\]]*+\]|<[^<>()]*+>)?\s*+\(")
"""What follows a name that is called."""
_BEFORE_A_CALL: Final = re.compile(r"(?:^\s*+@|(?<![\w)\]])<)[\w.]*+\Z")
_MEMBER: Final = re.compile(rf"(?:(?<!\.)\.|->)[\s{Facts.COMMENT}]*+\Z")


class Sheet:
    """One file's code. All offsets are those of `text`."""

    def __init__(self, workspace: Workspace, file: Path) -> None:
        self.file = self.path = file
        """`file` is the real file, and `path` is the name under which a server gets its code."""
        self._file_text = self.text = workspace.text(file)
        self.language: Language = workspace.language(file)
        self.extract: Extract | None = None
        self._origins: Sequence[int] | None = None
        self._defined: dict[str, list[int]] = {}
        self._last: _Index | None = None
        if self.language.modules_type.extracts and (extract := self.language.modules_type.extracted(self.text.string)):
            self.language = workspace.languages(workspace.root_of(file))[extract.language]
            self.path, self.text = file.with_name(file.name + self.language.files[0]), Text(extract.code)
            self.extract, self._origins = extract, extract.origins

    @cached_property
    def facts(self) -> Facts:
        return self.language.read(self.text.string)

    def mark(self, offset: int) -> str:
        """The character at an offset, or the mark of the comment or string that it stands in."""
        return self.masked(offset, 0, 1)

    def masked(self, offset: int, before: int, after: int) -> str:
        """The mask from `before` characters before an offset to `after` characters after it."""
        return self.facts.near(offset).masked(offset - before, offset + after)

    def role(self, offset: int) -> str | None:
        return self.facts.near(offset).roles.get(offset)

    def has_trait(self, offset: int, trait: str) -> bool:
        return offset in self.facts.near(offset).with_trait(trait)

    def offset(self, spot: Spot) -> int | None:
        """The offset in the code of a place in the file; None if the place lies outside the code."""
        at = self._file_text.offset({"line": spot[0], "character": spot[1]})
        if self._origins is None:
            return at
        index = bisect.bisect_left(self._origins, at)
        return index if index < len(self._origins) and self._origins[index] == at else None

    def spot(self, offset: int) -> Spot:
        """The place in the file of an offset in the code."""
        return order(self._file_text.position(offset if self._origins is None else self._origins[offset]))

    def params(self, offset: int) -> dict[str, Any]:
        return {"textDocument": {"uri": path_to_uri(self.path)}, "position": self.text.position(offset)}

    @contextlib.asynccontextmanager
    async def shown_to(self, server: Server) -> AsyncIterator[None]:
        """Have a server know the code for the length of the block."""
        async with contextlib.AsyncExitStack() as stack:
            if self._origins is not None:
                await stack.enter_async_context(server.trial(self.path, self.text.string))
            stack.enter_context(server.briefly(self.path))
            await server.open(self.path)
            yield

    def holds(self, word: str, offset: int) -> bool:
        """Whether a word, and no longer one, starts at an offset."""
        return word_pattern(word).match(self.text.string, offset) is not None

    def is_member(self, offset: int) -> bool:
        """Whether a name follows a value and a dot."""
        return _MEMBER.search(self.masked(offset, 200, 0)) is not None

    def is_call(self, offset: int, word: str) -> bool:
        """Whether a name is called: brackets follow it, or the mark of a decorator or of an element precedes it."""
        mask = self.facts.mask
        line = mask[max(offset - 200, 0) : offset].rpartition("\n")[2]
        return bool(CALL.match(mask, offset + len(word)) or _BEFORE_A_CALL.search(line))

    def is_in_import(self, offset: int) -> bool:
        imports = self._index(offset).imports
        index = bisect.bisect_right(imports, (offset, math.inf))
        return index > 0 and offset < imports[index - 1][1]

    def is_in_docstring(self, offset: int) -> bool:
        return any(start <= offset < end for start, end in self.facts.near(offset).docstrings)

    def around(self, offset: int) -> list[Definition]:
        """The definitions that hold an offset, the outermost first."""
        starts, chains = self._index(offset).nesting
        index = bisect.bisect_right(starts, offset)
        return [each for each in chains[index - 1] if offset < each.span[1]] if index else []

    def defined_at(self, offset: int) -> list[Definition]:
        """The definitions that hold an offset, if the innermost has its name there; otherwise none."""
        around = self.around(offset)
        return around if around and any(start <= offset < end for start, end in around[-1].names) else []

    def definitions_of(self, word: str) -> list[int]:
        code = self.text.string
        places = (each.start() for each in word_pattern(word).finditer(code))
        if word not in self._defined:
            self._defined[word] = [
                at for at in places if any((at, at + len(word)) in each.names for each in self.around(at)[-1:])
            ]
        return self._defined[word]

    def type_of_member(self, offset: int) -> Definition | None:
        """The type whose member is defined at an offset: in its body, or in a method as `self.name`."""
        around = self.defined_at(offset)[:-1]
        types = [each for each in (around if self.is_member(offset) else around[-1:]) if each.is_type and each.names]
        return types[-1] if types else None

    def has_member(self, offset: int) -> bool:
        """Whether a member is defined at an offset, even of a type that has no name."""
        return self.has_trait(offset, "keyed") or self.type_of_member(offset) is not None

    def qualifier(self, offset: int) -> list[str] | None:
        """The names of the definitions around the one at an offset; None if no definition is there."""
        if not (around := self.defined_at(offset)):
            return None
        spans = [*(each.names[0] for each in around[:-1] if each.names), *filter(None, [around[-1].owner])]
        return [self.text.string[start:end] for start, end in spans]

    def _index(self, offset: int) -> "_Index":
        facts = self.facts.near(offset)
        if self._last is None or self._last.facts is not facts:
            self._last = _Index(facts)
        return self._last


class _Index:
    """A sheet's facts, sorted so that they can be looked up by offset."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts

    @cached_property
    def imports(self) -> list[tuple[int, int]]:
        return sorted(self.facts.import_statements)

    @cached_property
    def nesting(self) -> tuple[list[int], list[list[Definition]]]:
        """Where each definition starts; and for each, those that hold its start."""
        chains: list[list[Definition]] = [[]]
        for each in self.facts.definitions:
            chains.append([*(outer for outer in chains[-1] if each.span[0] < outer.span[1]), each])
        return [each.span[0] for each in self.facts.definitions], chains[1:]


class Sheets:
    """The sheets of one call. Only the recent ones are kept, and only the most recent keep their large syntax trees."""

    _KEPT: Final = 48
    _WITH_TREE: Final = 4

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._sheets: dict[Path, Sheet] = {}

    def __getitem__(self, file: Path) -> Sheet:
        sheet = self._sheets[file] = self._sheets.pop(file) if file in self._sheets else Sheet(self._workspace, file)
        if len(self._sheets) > self._KEPT:
            del self._sheets[next(iter(self._sheets))]
        if older := next(itertools.islice(reversed(self._sheets.values()), self._WITH_TREE, None), None):
            older.facts.shrink()
        return sheet
