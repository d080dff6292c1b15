"""The members of a value that a framework passes to a parameter, as pytest does the result of a fixture.

A server knows no type for `app` in `def test(app): app.run()`. But it knows one for what the fixture `app` returns. So
for a moment it gets the fixture with `.run` after that expression, and is asked there. A test may hand
the value on to a function or class of its own, which is followed back to the test.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Final

from gateway.api import Definition, Text, Workspace
from gateway_lsp_bridge.symbols.local_calls import only_argument
from gateway_lsp_bridge.symbols.outline import word_pattern
from gateway_lsp_bridge.symbols.overrides import Name, unless_refused
from gateway_lsp_bridge.symbols.sheets import Sheet, Sheets
from gateway_lsp_bridge.symbols.subjects import Scope, Subject, name_at
from gateway_lsp_bridge.symbols.targets import DEFINITION

_STEPS: Final = r"(?:\.\w++|\([^()\r\n]*+\)|\[[^\[\]\r\n]*+\])*"
_RECEIVER: Final = re.compile(rf"(?<![\w.])(\w++)({_STEPS}\.)\Z")
_CHAIN: Final = re.compile(rf"(\w++)({_STEPS})")
_MAX_PROVIDERS: Final = 5
"""The longest chain of providers that is followed, where each takes the result of the next."""

_Result = tuple[Path, tuple[int, int]]
"""A file, and the span of the expression that a provider in it returns."""


def has_another_provider(sheet: Sheet, parameter: int, subject: Subject) -> bool:
    """Whether a parameter's own class or file has a provider of its name that is nearer than the subject."""
    *holders, function = sheet.around(parameter)
    for holder in [*reversed(holders), *[None] * (subject.scope is Scope.MODULE)]:
        for at in sheet.definitions_of(subject.word):
            *outer, own = sheet.defined_at(at)
            if sheet.role(at) == "provider" and own != function and outer[-1:] == ([holder] if holder else []):
                return (sheet.file, at) not in subject.homes
    return False


class Injected:
    """Resolves members of provided values, for one word and one call."""

    def __init__(self, workspace: Workspace, sheets: Sheets, word: str) -> None:
        self._workspace, self._sheets, self._word = workspace, sheets, word
        self._results: dict[tuple[Path, tuple[int, int], str], _Result | None] = {}

    async def leads(self, members: Iterable[Name]) -> dict[Name, list[Name]]:
        """The definitions of those members whose receiver comes from a provider."""
        questions: defaultdict[_Result, defaultdict[str, list[Name]]] = defaultdict(lambda: defaultdict(list))
        for file, at in members:
            sheet, start = self._sheets[file], max(at - 300, 0)
            if sheet.language.provider_files and (found := _RECEIVER.search(sheet.facts.mask[start:at])):
                steps = sheet.text.string[start + found.start(2) : at] + self._word
                if origin := await self._origin(sheet, start + found.start(), found[1], steps):
                    questions[origin[0]][origin[1]].append((file, at))
        answers: dict[Name, list[Name]] = {}
        for result, by_steps in questions.items():
            for steps, leads in (await self._asked(result, list(by_steps))).items():
                answers |= dict.fromkeys(by_steps[steps], leads)
        return answers

    async def _origin(self, sheet: Sheet, at: int, variable: str, steps: str) -> tuple[_Result, str] | None:
        """The expression that gives a variable its value, and the attributes that lead from there to the member."""
        origin = None
        for _ in range(_MAX_PROVIDERS):
            if (result := await self._result_for(sheet, at, variable)) is None:
                break
            sheet, (at, end), origin = self._sheets[result[0]], result[1], (result, steps)
            if not (chain := _CHAIN.fullmatch(sheet.facts.mask, at, end)):
                break
            variable, steps = chain[1], sheet.text.string[chain.start(2) : end] + steps
        return origin

    async def _result_for(self, sheet: Sheet, at: int, variable: str) -> _Result | None:
        """The expression that gives a parameter its value: the one result of its provider, or its one argument."""
        if (function := next((each for each in sheet.around(at) if not each.is_type), None)) is None:
            return None
        if (key := (sheet.file, function.span, variable)) not in self._results:
            self._results[key] = self._provided(sheet, function, variable)
        if (result := self._results[key]) and await self._is_given(sheet, function, at, variable):
            return result
        argument = only_argument(sheet, function, at, variable)
        return argument and (sheet.file, argument)

    async def _is_given(self, sheet: Sheet, function: Definition, at: int, variable: str) -> bool:
        """Whether a variable surely holds a provider's result.

        A decorator that names the parameter may give it other values, and the function may bind it again.
        """
        start, name = function.span[0], function.names[0][0] if function.names else 0
        if word_pattern(variable).search(sheet.text.string, start, name) or not any(
            start < first < at and sheet.text.string[first:last] == variable
            for first, last in sheet.facts.with_role("injected")
        ):
            return False
        with unless_refused():
            server = await self._workspace.server(sheet.path, DEFINITION)
            async with sheet.shown_to(server):
                found = await server.locations(DEFINITION, sheet.params(at))
            names = filter(None, (name_at(self._sheets, each, variable, sheet) for each in found))
            return {self._sheets[file].role(offset) for file, offset in names} in (
                {"injected"},
                {"provider"},
            )
        return False

    def _provided(self, sheet: Sheet, function: Definition, variable: str) -> _Result | None:
        root = self._workspace.root_of(sheet.file)
        folders = [folder for folder in sheet.file.parents if folder.is_relative_to(root)]
        shared = (folder / name for folder in folders for name in sheet.language.provider_files)
        for home in (self._sheets[path] for path in dict.fromkeys([sheet.file, *shared]) if path.is_file()):
            named = [at for at in home.definitions_of(variable) if home.role(at) == "provider"]
            providers = [each for at in named if (each := home.defined_at(at)[-1]) != function or home is not sheet]
            holders = sheet.around(function.span[0]) if home is sheet else []
            # Another class's provider serves only the tests of that class, and of those that derive from it.
            if not any(each.bases for each in holders):
                providers = [it for it in providers if all(each in holders for each in home.around(it.span[0])[:-1])]
            if providers:
                own = [span for span in home.facts.with_role("result") if home.around(span[0])[-1:] == providers[:1]]
                is_plain = len(providers) == len(own) == 1 and len(home.around(providers[0].span[0])) == 1
                return (home.file, own[0]) if is_plain else None
        return None

    async def _asked(self, result: _Result, all_steps: list[str]) -> dict[str, list[Name]]:
        sheet, (start, end) = self._sheets[result[0]], result[1]
        code, offsets, answers = sheet.text.string[:start] + "(", [], {}
        for steps in all_steps:
            code += f"({sheet.text.string[start:end]}){steps}"
            offsets.append(len(code) - len(self._word))
            code += ","
        text = Text(f"{code}){sheet.text.string[end:]}")
        with unless_refused():
            server = await self._workspace.server(sheet.file, DEFINITION)
            async with server.trial(sheet.file, text.string):
                for steps, offset in zip(all_steps, offsets, strict=True):
                    params = sheet.params(0) | {"position": text.position(offset)}
                    answers[steps] = await server.locations(DEFINITION, params)
        is_shifted = text.line_count != sheet.text.line_count
        return {
            steps: list(filter(None, (name_at(self._sheets, each, self._word) for each in found)))
            for steps, found in answers.items()
            if found and not (is_shifted and any(each.path == sheet.file for each in found))
        }
