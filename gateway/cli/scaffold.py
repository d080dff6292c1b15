"""The package that `gateway plugins new` writes."""

import re
import shlex
import sys
from pathlib import Path
from string import Template
from typing import Final

from gateway.api import API_VERSION, GatewayError, UsageError
from gateway.daemon.plugins import discover

_NAME: Final = re.compile(r"[a-z][a-z0-9]*(?:[_-][a-z0-9]+)*")
_MAX_NAME: Final = 29  # So that the tool's name stays within 40.

_PROJECT: Final = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "gateway-$dashed"
version = "0.1.0"
description = "A gateway plugin"
requires-python = ">=3.11"
# The gateway is not among these: it checks the plugin's API version as it loads it.
dependencies = []

[project.entry-points."gateway.plugins"]
$name = "gateway_$name"

[tool.hatch.build.targets.wheel]
packages = ["src/gateway_$name"]

[tool.pytest.ini_options]
pythonpath = ["src"]
"""

_MODULE: Final = '''\
"""$name: a gateway plugin."""

from gateway.api import Manifest, Tool, Workspace, hookimpl


async def ${name}_word_count(workspace: Workspace, file_path: str) -> int:
    """Count the words in a file."""
    return len(workspace.text(workspace.path(file_path)).string.split())


@hookimpl
def gateway_manifest() -> Manifest:
    return Manifest(api_version=$api_version)


@hookimpl
def gateway_tools() -> list[Tool]:
    return [Tool(${name}_word_count, writes=False)]
'''

_TEST: Final = """\
import trio
from gateway.testing import open_gateway, write_files

import gateway_$name


def test_counts_words(tmp_path):
    write_files(tmp_path, {"notes.txt": "one two three"})

    async def count():
        async with open_gateway(tmp_path, gateway_$name) as gateway:
            return await gateway.call("${name}_word_count", file_path="notes.txt")

    assert trio.run(count) == "3"
"""

_README: Final = """\
# $name

A plugin for gateway. With the Python that runs the gateway:

```sh
python -m pip install -e . pytest
python -m pytest
gateway call ${name}_word_count file_path=README.md
```

The gateway's docs/plugins.md teaches the other hooks.
"""

_NEXT: Final = """\
Wrote $folder/. The tool is in $folder/src/gateway_$name/__init__.py. Next:
  $python -m pip install -e ./$folder pytest
  $python -m pytest $folder
  gateway call ${name}_word_count file_path=README.md --root $folder
A running daemon takes it up by itself, and follows your edits.
If uv installed the gateway, that Python has no pip: the gateway's docs/plugins.md has the command for uv."""

_FILES: Final = {
    "pyproject.toml": _PROJECT,
    "README.md": _README,
    "src/gateway_$name/__init__.py": _MODULE,
    "tests/test_$name.py": _TEST,
}


def write(given: str, parent: Path) -> str:
    """Write the package into a new folder, and return what to do next."""
    if not _NAME.fullmatch(given) or len(given) > _MAX_NAME:
        advice = f"use up to {_MAX_NAME} lower-case letters and digits, with _ or - between words, and a letter first"
        raise UsageError(f"{given!r} cannot name a plugin: {advice}")
    name = given.replace("-", "_")
    if any(plugin.name == name for plugin in discover(None, (), {})):
        raise UsageError(f"a plugin named {name} is installed already: choose another name")
    values = {
        "name": name,
        "dashed": name.replace("_", "-"),
        "folder": given,
        "python": shlex.quote(sys.executable),
        "api_version": API_VERSION,
    }
    try:
        (parent / given).mkdir()
        for relative, content in _FILES.items():
            path = parent / given / Template(relative).substitute(values)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(content).substitute(values))
    except FileExistsError:
        raise UsageError(f"{given} exists already: choose another name, or move it away") from None
    except OSError as error:
        raise GatewayError(f"cannot write {given}: {error}") from None
    return Template(_NEXT).substitute(values)
