"""quiet: hides the diagnostics of generated files, which nobody is going to correct by hand."""

import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final

import msgspec

from gateway.api import CallNext, LspMessage, Manifest, glob_matches, hookimpl, uri_to_path

_MARK: Final = re.compile(rb"@generated|DO NOT EDIT")


class Config(msgspec.Struct):
    files: list[str] = []


@hookimpl
def gateway_manifest() -> Manifest:
    return Manifest(api_version=1, config=Config)


@hookimpl
def gateway_lsp_interceptors(config: Config) -> list[Callable[..., object]]:
    async def hide(message: LspMessage, call_next: CallNext) -> Any:
        def is_generated(uri: str) -> bool:
            path = uri_to_path(uri)
            return path is not None and (_is_listed(path, message.root, config) or _is_marked(path))

        # Diagnostics travel in three ways. Agents always use the second, whichever the server does.
        match message.method:
            case "textDocument/publishDiagnostics" if is_generated(message.params["uri"]):
                return await call_next(msgspec.structs.replace(message, params=message.params | {"diagnostics": []}))
            case "textDocument/diagnostic" if is_generated(message.params["textDocument"]["uri"]):
                return {"kind": "full", "items": []}
            case "workspace/diagnostic":
                reports = (await call_next(message))["items"]
                return {"items": [each | {"items": []} if is_generated(each["uri"]) else each for each in reports]}
        return await call_next(message)

    return [hide]


def _is_listed(path: Path, root: Path, config: Config) -> bool:
    return any(glob_matches(pattern, os.path.relpath(path, root)) for pattern in config.files)


def _is_marked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return any(map(_MARK.search, itertools.islice(file, 5)))
    except OSError:
        return False
