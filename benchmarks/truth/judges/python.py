"""The judge of Python: a use is a call that the project's tests really make, and that names its function or class."""

import functools
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks.truth.judges.judge import HERE, Judge
from benchmarks.truth.judges.python_source import Source
from benchmarks.truth.projects import Project
from benchmarks.truth.symbols import Place, Symbol


class Python(Judge):
    def __init__(self, project: Project, root: Path) -> None:
        super().__init__(project, root)
        self._source = functools.cache(functools.partial(Source, root))

    def definitions(self) -> list[Symbol]:
        paths = subprocess.check_output(["git", "ls-files", "*.py"], cwd=self.root, text=True).splitlines()
        return [symbol for path in paths for symbol in self._source(path).definitions.values()]

    def uses(self, symbol: Symbol) -> list[Place]:
        return sorted(self._calls[symbol])

    def is_unrelated(self, symbol: Symbol, definition: Place) -> bool:
        """Two classes are related if some class of the test run is or inherits both. They are known by name alone.

        A module counts as a class, since a test may put an object in its place.
        """
        there = [each for each in self._source(definition.path).definitions.values() if each.place == definition]
        if not there or there[0].name != symbol.name or "." not in symbol.dotted:
            return False
        owners = {f".{each.dotted}".split(".")[-2] for each in (symbol, there[0])}
        return len(owners) == 2 and not any(owners.issubset(family) for family in self._trace()["families"])

    @functools.cached_property
    def _calls(self) -> dict[Symbol, set[Place]]:
        found = defaultdict(set)
        for source, line, column, target, first_line in self._trace()["calls"]:
            if not (source.endswith(".py") and target.endswith(".py")):  # A template's code has its path.
                continue
            call, definitions = self._source(source).calls.get((line, column)), self._source(target).definitions
            if not call or not (symbol := definitions.get(first_line)):
                continue
            if symbol.dotted.split(".")[-2:] == [call[0], "__init__"]:
                owner = symbol.dotted.removesuffix(".__init__")
                symbol = max(each for line, each in definitions.items() if each.dotted == owner and line < first_line)
            if symbol.name == call[0]:
                found[symbol].add(call[1])
        return found

    def _trace(self) -> Any:
        def run() -> Any:
            result = self._pytest("-p", "tracer", TRACE=str(output := self.root.parent / "trace.json"))
            if result.returncode > 1:  # With 1, some tests failed; their calls happened all the same.
                raise RuntimeError(f"the tests of {self.root.name} did not run:\n{result.stdout}")
            print(f"traced {self.root.name}: {result.stdout.splitlines()[-1]}", file=sys.stderr)
            return json.loads(output.read_text())

        return self.remembered("trace", run)

    def _pytest(self, *options: str, **variables: str) -> subprocess.CompletedProcess[str]:
        """Run the project's tests, with none of the caller's settings, such as a proxy."""
        command = [
            str(self.root / ".venv/bin/python"),
            "-B",
            "-m",
            "pytest",
            "-q",
            "--assert=plain",
            "-m",
            "not network",
        ]
        command += ["-p", "no:cacheprovider", "-p", "loopback", f"--basetemp={self.root.parent / 'tests'}", *options]
        variables |= {"PATH": os.defpath, "HOME": str(self.root.parent), "LANG": "C.UTF-8", "PYTHONPATH": str(HERE)}
        return subprocess.run(
            command,
            cwd=self.root,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=600,
        )
