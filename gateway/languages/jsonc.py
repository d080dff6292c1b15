"""Reading a tool's settings in JSON that may have comments and trailing commas."""

import json
import re
from pathlib import Path
from typing import Final

from gateway.languages.catalogue import catalogue
from gateway.protocol.jsonrpc import Json
from gateway.runtime import files
from gateway.syntax.facts import Facts

_SPARE: Final = re.compile(rf"{Facts.COMMENT}++|,(?=[\s{Facts.COMMENT}]*+[\]}}])")


def parsed(path: Path) -> Json:
    """A file's object; empty if it cannot be read, which its own tool reports."""
    try:
        text = files.read_source(path).text.string
        kept = list(text)
        for spare in _SPARE.finditer(catalogue().languages["jsonc"].read(text).mask):
            kept[spare.start() : spare.end()] = " " * len(spare[0])
        value = json.loads("".join(kept))
    except (files.UnreadableFile, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
