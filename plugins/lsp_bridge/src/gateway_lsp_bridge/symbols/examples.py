"""Examples in comments, docstrings and documents that a project's tests run. They are code that no server reads."""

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
def spans(language: Language, code: str) -> list[tuple[int, int]]:
    """Where a text has examples in a language."""
    found = re.finditer(language.examples, code) if language.examples else ()
    return [each.span("code") for each in found if each["code"]]


def around(language: Language, code: str, at: int) -> str:
    """The example that holds an offset; empty if none does."""
    return next((code[start:end] for start, end in spans(language, code) if start <= at < end), "")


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
