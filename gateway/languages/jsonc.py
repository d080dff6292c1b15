"""Reading JSON that may have comments and trailing commas, as the settings of many tools do."""

import json
import re
from pathlib import Path
from typing import Any, Final

from gateway.languages.catalogue import catalogue
from gateway.protocol.jsonrpc import Json
from gateway.runtime import files
from gateway.syntax.facts import Facts

_COMMENT: Final = re.compile(f"{Facts.COMMENT}++")
_SPARE: Final = re.compile(rf"{Facts.COMMENT}++|,(?=[\s{Facts.COMMENT}]*+[\]}}])")


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Every other character keeps its offset and its line."""
    kept = list(text)
    for found in pattern.finditer(catalogue().languages["jsonc"].read(text).mask):
        kept[found.start() : found.end()] = " " * len(found[0])
    return "".join(kept)


def without_comments(text: str) -> str:
    return _blanked(_COMMENT, text)


def plain(text: str) -> str:
    """Without comments and trailing commas."""
    return _blanked(_SPARE, text)


def loads(text: str) -> Any:
    """A text without a value is an empty object. Raises `ValueError`."""
    return json.loads(plain(text).rstrip() or "{}")


def parsed(path: Path) -> Json:
    """A file's object; empty if it cannot be read, which its own tool reports."""
    try:
        value = loads(files.read_source(path).text.string)
    except (files.UnreadableFile, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
