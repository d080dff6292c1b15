"""Running a `Tool` in the place of a language server."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from gateway.languages.commands.tool import Tool
from gateway.lsp.adapter import Adapter, Toolchain


class Command(Adapter):
    """The adapter for a command that reads a text and prints it formatted. A subclass may name another `tool`."""

    tool: ClassVar[type[Tool]] = Tool

    @classmethod
    def command(cls, found: list[str], project: Path, env: Mapping[str, str]) -> list[str]:
        name = f"{cls.tool.__module__}:{cls.tool.__name__}"
        return [sys.executable, "-P", "-m", "gateway.languages.commands.server", name, str(project), *found]

    @classmethod
    def toolchain(cls, project: Path, env: Mapping[str, str]) -> Toolchain:
        return Toolchain({"NO_COLOR": "1"}, identity=str(project))
