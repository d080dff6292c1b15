"""The definitions to which names in examples lead. For a moment a server gets the examples as code.

Those of a source file go at its end, each docstring's or comment's in a frame that keeps its names apart from the
others'. Those of a document share their names, and one frame in a file of their own.
"""

import bisect
import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from gateway.api import Facts, Location, Server, Text, Workspace, gather, path_to_uri
from gateway_lsp_bridge.symbols import examples
from gateway_lsp_bridge.symbols.outline import word_pattern
from gateway_lsp_bridge.symbols.overrides import Name, unless_refused
from gateway_lsp_bridge.symbols.sheets import Sheet, Sheets
from gateway_lsp_bridge.symbols.subjects import Subject, name_at
from gateway_lsp_bridge.symbols.targets import DEFINITION

_Span = tuple[int, int]


class _Program(NamedTuple):
    """A file with its examples as code."""

    sheet: Sheet
    path: Path
    text: Text
    examples_start: int
    offsets: dict[int, int]
    """For each place that is asked about, its offset in `text`."""


class ExampleNames:
    """Asks about the places of a subject's word in examples."""

    def __init__(self, workspace: Workspace, sheets: Sheets, subject: Subject) -> None:
        self._workspace, self._sheets, self._language, self._word = workspace, sheets, subject.language, subject.word
        self.servers: dict[Server, Path] = {}
        """The servers that were asked, each with one of its files."""

    async def leads(self, files: Mapping[Path, Sequence[int]]) -> dict[Name, list[Name]]:
        """For each place that means here what it means when the example is run."""
        if not self._language.example_margin:
            return {}
        programs = [self._program(self._sheets[file], files[file]) for file in files]
        questions: list[tuple[Server, _Program, int]] = []
        found: dict[Name, list[Name]] = {}

        async def ask(server: Server, program: _Program, at: int) -> None:
            position = program.text.position(program.offsets[at])
            with unless_refused():
                params = {"textDocument": {"uri": path_to_uri(program.path)}, "position": position}
                if names := self._names(program, await server.definitions(params)):
                    found[program.sheet.file, at] = names

        async with contextlib.AsyncExitStack() as stack:
            for program in (each for each in programs if each.offsets):
                with unless_refused():
                    server = await self._show(stack, program)
                    questions += ((server, program, at) for at in program.offsets)
            await gather(lambda each: ask(*each), questions, width=8)
        return found

    async def _show(self, stack: contextlib.AsyncExitStack, program: _Program) -> Server:
        server = await self._workspace.server(program.path, DEFINITION)
        self.servers.setdefault(server, program.path)
        stack.enter_context(server.briefly(program.path))
        said = len(self._workspace.caveats)
        await stack.enter_async_context(server.trial(program.path, program.text.string))
        del self._workspace.caveats[said:]  # They are about the text's problems, which nobody asks for.
        await server.open(program.path)
        return server

    def _names(self, program: _Program, found: Sequence[Location]) -> list[Name]:
        """None, if the examples define the name themselves, or if the server may have been misled."""
        own = (program.text.offset(each.range["start"]) for each in found if each.path == program.path)
        if any(start >= program.examples_start for start in own):
            return []
        names = list(filter(None, (name_at(self._sheets, each, self._word, program.sheet) for each in found)))
        return [] if any(self._sheets[file].has_trait(at, "misleading") for file, at in names) else names

    def _program(self, sheet: Sheet, asked: Sequence[int]) -> _Program:
        is_source, string, asked = sheet.language is self._language, sheet.text.string, sorted(asked)
        modules = self._language.modules_type(self._workspace.root_of(sheet.file))
        code, offsets = f"{string}\n\n" if is_source else "", dict[int, int]()
        examples_start = len(code)
        for number, scope in enumerate(filter(None, dict.fromkeys(self._scope_of(sheet, at) for at in asked))):
            lines = list(self._lines(string, scope))
            own = "\n".join(string[start:end] for start, end in lines)
            if not (frame := modules.example_frame(sheet.file, own, number)) or self._imports_it_late(own):
                continue
            head, _, tail = frame.rpartition("CODE")
            indent = head[len(head.rstrip(" ")) :]
            code += head.removesuffix(indent)
            for start, end in lines:
                within = asked[bisect.bisect_left(asked, start) : bisect.bisect_left(asked, end)]
                offsets |= {at: len(code) + len(indent) + at - start for at in within}
                code += f"{indent}{string[start:end]}\n"
            code += f"{tail}\n"
        path = sheet.path if is_source else sheet.file.with_name(sheet.file.name + self._language.files[0])
        return _Program(sheet, path, Text(code), examples_start, offsets)

    def _imports_it_late(self, code: str) -> bool:
        """Whether a use of the word precedes its first import. A server would let that import decide that use too."""
        facts = self._language.read(code)
        places = [each.start() for each in word_pattern(self._word).finditer(facts.mask)]
        imported = [any(start <= at < end for start, end in facts.import_statements) for at in places]
        return any(imported) and not imported[0]

    def _scope_of(self, sheet: Sheet, at: int) -> _Span | None:
        """The part of a file whose examples share their names.

        None in a string that is no docstring, since nothing tells which names that is run with.
        """
        if sheet.language is not self._language:
            return 0, len(sheet.text.string)
        is_comment = sheet.mark(at) == Facts.COMMENT
        scopes = examples.spans(self._language, sheet.text.string) if is_comment else sheet.facts.near(at).docstrings
        return next((span for span in scopes if span[0] <= at < span[1]), None)

    def _lines(self, string: str, scope: _Span) -> Iterator[_Span]:
        """The lines of code of the examples in a part of a text, without their margins."""
        spans, margin = examples.spans(self._language, string), re.compile(self._language.example_margin)
        for start, end in spans[bisect.bisect_left(spans, (scope[0],)) : bisect.bisect_left(spans, (scope[1],))]:
            end = min(end, scope[1])
            for each in margin.finditer(string, start, end):
                yield start, each.start()
                start = each.end()
            yield start, end
