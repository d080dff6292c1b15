"""Examples in comments, docstrings and documents that a project's tests run. They are code that no server reads."""

import bisect
import functools
import re
from pathlib import Path
from typing import Final

from gateway.api import Language, Workspace

IN_AN_EXAMPLE: Final = "in an example that the tests run"


async def are_run(workspace: Workspace, language: Language, root: Path) -> bool:
    """Whether a project's tests may run the examples of a language. A runner that only a document names is not used."""
    if not language.example_runners:
        return bool(language.examples)
    naming = [path for word in language.example_runners for path in await workspace.mentioning(word, root)]
    return not all(workspace.language(path).is_prose for path in naming)


@functools.lru_cache(8)
def spans(language: Language, code: str, part: str = "code") -> list[tuple[int, int]]:
    """Where a text has the `code` of examples in a language, or the `output` that they expect."""
    found = re.finditer(language.examples, code) if language.examples else ()
    return [each.span(part) for each in found if each.groupdict().get(part)]


def around(language: Language, code: str, at: int, part: str = "code") -> str:
    """That part of an example which holds an offset; empty if none does."""
    found = spans(language, code, part)
    index = bisect.bisect_right(found, at, key=lambda each: each[0])
    return next((code[start:end] for start, end in found[index - 1 : index] if at < end), "")


def before(language: Language, code: str, at: int) -> str:
    """The code of the last example that starts before an offset."""
    found = spans(language, code)
    index = bisect.bisect_right(found, at, key=lambda each: each[0])
    return code[slice(*found[index - 1])] if index else ""


def may_hold(language: Language, file: Language) -> bool:
    """Whether a file of the second language may have examples in the first."""
    return file is language or file.kind == "data"


async def holders(workspace: Workspace, language: Language, root: Path) -> list[Path]:
    """The files that have examples which the tests run."""
    if not await are_run(workspace, language, root):
        return []
    key = "examples", language.examples
    found = await workspace.search(root, key, bool, lambda data: any(spans(language, data.decode(errors="replace"))))
    return sorted((path for path in found if may_hold(language, workspace.language(path))), key=str)
