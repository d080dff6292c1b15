"""File URIs. Peers spell them differently, so a file is always known by its path, never by its URI."""

import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

as_path: Callable[[str], Path] = lru_cache(4096)(Path)
"""Make a `Path`, reusing the object for a recent name. Making, hashing and comparing a `Path` are all slow."""


@lru_cache(4096)
def path_to_uri(path: Path) -> str:
    return "file://" + quote(os.fsencode(path))


@lru_cache(4096)
def uri_to_path(uri: str) -> Path | None:
    """The local path that a URI names; None for another scheme or host."""
    scheme, _, rest = uri.partition(":")
    if rest.startswith("//"):
        host, slash, path = rest[2:].partition("/")
        rest = slash + path if host.lower() in ("", "localhost") else ""
    if scheme.lower() != "file" or not rest.startswith("/"):
        return None
    return as_path(os.path.normpath(os.fsdecode(unquote_to_bytes(rest))))
