"""mypy, run as the project runs it: from its own environment, with its settings and its cache."""

import configparser
import contextlib
import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Final

import msgspec

from gateway.languages.commands.adapter import Command
from gateway.languages.commands.tool import Problems, Stopped, Tool, complaint, diagnostic
from gateway.languages.python import environment
from gateway.lsp.adapter import Toolchain
from gateway.protocol.errors import GatewayError
from gateway.protocol.jsonrpc import Json

_FLAGS: Final = ("--no-pretty", "--show-column-numbers", "--no-error-summary", "--no-color-output")
_LINE: Final = re.compile(r"(?m)^(.+?):(\d+)(?::(\d+))?(?::\d+:\d+)?: (error|note): (.*?)(?:  \[([\w-]+)\])?$")


class MypyTool(Tool):
    capabilities: ClassVar[Json] = {
        "diagnosticProvider": {"interFileDependencies": True, "workspaceDiagnostics": False}
    }

    encoding = "utf-8"

    def scope(self, path: Path) -> Path | None:
        """What is checked with a file: all that the settings name; else its outermost package, or its folder."""
        if self._settings.keys() & {"files", "packages", "modules"}:
            return self.project
        # `exclude` applies only to the files that mypy finds by itself in a folder.
        excluded = self._settings.get("exclude", ())
        if any(
            re.search(each, os.path.relpath(path, self.project))
            for each in ([excluded] if isinstance(excluded, str) else excluded)
        ):
            return None
        scope = path if path.parent == self.project else path.parent
        while scope.parent != self.project and (scope.parent / "__init__.py").exists():
            scope = scope.parent
        return scope

    def check(self, scope: Path) -> Problems:
        """Run mypy, with relative paths.

        Its cache, which the user's own runs share, keeps paths as they were printed.
        """
        done = self.run(
            [*self.command, *_FLAGS, *([] if scope == self.project else [f"./{os.path.relpath(scope, self.project)}"])]
        )
        found: Problems = defaultdict(list)
        for name, line, column, kind, message, code in _LINE.findall(os.fsdecode(done.stdout)):
            item = diagnostic(line, column or "1", 1 if kind == "error" else 3, message, "mypy", code)
            found[Path(os.path.normpath(self.project / name))].append(item)
        if done.returncode and not (done.returncode == 1 and found) and b"There are no .py[i] files" not in done.stderr:
            raise Stopped(complaint(done), found)
        return found

    @cached_property
    def _settings(self) -> Mapping[str, Any]:
        return _settings_in(self.project) or {}


def _settings_in(folder: Path) -> Mapping[str, Any] | None:
    """mypy's settings in a folder, from the first file that has some, in mypy's order."""
    for name in ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, configparser.Error):
            text = (folder / name).read_text("utf-8-sig")
            if name == "pyproject.toml":
                return dict(tomllib.loads(text)["tool"]["mypy"])
            (parser := configparser.RawConfigParser()).read_string(text)
            return dict(parser["mypy"])
    return None


class Mypy(Command):
    tool = MypyTool

    @classmethod
    def project(cls, folders: Sequence[Path], env: Mapping[str, str]) -> Path | None:
        """The folder with mypy's settings, or a nearer one with an environment.

        From there mypy finds settings further up by itself.
        """
        return next((it for it in folders if environment.own_environment(it) or _settings_in(it) is not None), None)

    @classmethod
    def command(cls, found: list[str], project: Path, env: Mapping[str, str]) -> list[str]:
        """The command, with the mypy of the project's environment.

        Another would see neither the project's dependencies nor its plugins.
        """
        if own := environment.environment(project, env):
            if not os.access(program := own / "bin" / Path(found[0]).name, os.X_OK):
                raise GatewayError(f"{program.name} is not in {own}")
            found = [str(program), *found[1:]]
        return super().command(found, project, env)

    @classmethod
    def toolchain(cls, project: Path, env: Mapping[str, str]) -> Toolchain:
        return msgspec.structs.replace(environment.toolchain(project, env), identity=str(project))
