"""The definitions to which a name in an example leads. For a moment a server gets the example as code.

The examples of a docstring run in order, with the names of their module, so they go at the end of that file. Those of
a document run in order too, with no names but their own, so they become a file of their own.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from gateway.api import Language, Server, Text, Workspace, path_to_uri
from gateway_lsp_bridge.symbols import examples
from gateway_lsp_bridge.symbols.overrides import Name, unless_refused
from gateway_lsp_bridge.symbols.sheets import Sheet, Sheets
from gateway_lsp_bridge.symbols.subjects import Subject, name_at
from gateway_lsp_bridge.symbols.targets import DEFINITION

_Span = tuple[int, int]


class ExampleNames:
    """Asks about the places of a subject's word in examples."""

    def __init__(self, workspace: Workspace, sheets: Sheets, subject: Subject) -> None:
        self._workspace, self._sheets, self._language, self._word = workspace, sheets, subject.language, subject.word
        self.leads: dict[Name, list[Name]] = {}
        """For each place that was resolved. A name that the examples define themselves is left out."""
        self.servers: dict[Server, Path] = {}
        """The servers that were asked, each with one of its files."""

    async def resolve(self, names: Iterable[Name]) -> None:
        runs: dict[tuple[Path, _Span], list[int]] = {}
        for file, at in names if self._language.example_margin else ():
            if span := self._run_around(self._sheets[file], at):
                runs.setdefault((file, span), []).append(at)
        for (file, span), offsets in runs.items():
            with unless_refused():
                await self._ask(self._sheets[file], span, offsets)

    def _run_around(self, sheet: Sheet, at: int) -> _Span | None:
        """The docstring or the document whose examples share their names."""
        if sheet.language is not self._language:
            return 0, len(sheet.text.string)
        return next((span for span in sheet.facts.near(at).docstrings if span[0] <= at < span[1]), None)

    async def _ask(self, sheet: Sheet, run: _Span, offsets: list[int]) -> None:
        is_module, string = sheet.language is self._language, sheet.text.string
        path = sheet.path if is_module else sheet.file.with_name(sheet.file.name + self._language.files[0])
        pieces, questions = [f"{string}\n\n" if is_module else ""], dict[int, int]()
        start_of_examples = size = len(pieces[0])
        for start, end in _lines_of_code(self._language, string, run):
            questions |= {at: size + at - start for at in offsets if start <= at < end}
            pieces.append(f"{string[start:end]}\n")
            size += len(pieces[-1])
        if not questions:
            return
        text, server = Text("".join(pieces)), await self._workspace.server(path, DEFINITION)
        self.servers.setdefault(server, path)
        async with server.trial(path, text.string):
            with server.briefly(path):
                await server.open(path)
                for at, offset in questions.items():
                    params = {"textDocument": {"uri": path_to_uri(path)}, "position": text.position(offset)}
                    found = await server.definitions(params)
                    own = (text.offset(each.range["start"]) for each in found if each.path == path)
                    leads = (name_at(self._sheets, each, self._word, sheet) for each in found)
                    if all(each < start_of_examples for each in own) and (names := list(filter(None, leads))):
                        self.leads[sheet.file, at] = names


def _lines_of_code(language: Language, string: str, run: _Span) -> Iterator[_Span]:
    """The code of the examples in a part of a text, without their prompts."""
    for start, end in examples.spans(language, string):
        if run[0] <= start < run[1]:
            for margin in re.compile(language.example_margin).finditer(string, start, end):
                yield start, margin.start()
                start = margin.end()
            yield start, end
