"""The judge of Python: a use is a call that the project's tests really make, and that names its function or class."""

import functools
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks.truth.judges.judge import HERE, Judge
from benchmarks.truth.judges.python_source import Source
from benchmarks.truth.projects import Project, grep, tracked
from benchmarks.truth.symbols import Place, Symbol


class Python(Judge):
    def __init__(self, project: Project, root: Path) -> None:
        super().__init__(project, root)
        self._source = functools.cache(functools.partial(Source, root))
        # Most of the time of httpx's tests goes to loading these for each client, and no test reaches a public host.
        for bundle in root.glob(".venv/lib/*/site-packages/certifi/cacert.pem"):
            bundle.write_text("".join(bundle.read_text().partition("-----END CERTIFICATE-----\n")[:2]))

    def definitions(self) -> list[Symbol]:
        return [symbol for source in self._sources() for symbol in source.definitions.values()]

    def unused(self) -> set[Symbol]:
        named = {name for source in self._sources() for name in source.named}
        return {symbol for symbol in self.definitions() if symbol.name not in named}

    def _sources(self) -> list[Source]:
        return list(map(self._source, tracked(self.root, "*.py")))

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

    def failure(self) -> str:
        options = ["-x", "--tb=short", "--show-capture=no", *(f"--deselect={test}" for test in self._left_out())]
        try:
            # It takes two failures, so that no test's bad luck counts.
            if not self._pytest(*options).returncode or not (result := self._pytest(*options)).returncode:
                return ""
        except subprocess.TimeoutExpired:
            return "the tests do not end"
        # The first exception with the line of code that raised it, or else pytest's last words.
        error = re.search(r"^(?!E ).*\n(?:[ ^~]+\n)?E .*", result.stdout, re.MULTILINE)
        return error[0] if error else "\n".join(result.stdout.splitlines()[-3:])

    def is_built_at_run_time(self, name: str, failure: str) -> bool:
        code, _, error = failure.partition("\nE ")
        is_looked_up = "getattr(" in code and name not in code and f"no attribute '{name}'" in error
        return is_looked_up and not any(re.match(r"[^:]*\.py:", line) for line in grep(self.root, name))

    def reached(self) -> dict[Symbol, list[str]]:
        """The functions that run during the tests, each with the ids of the tests that it runs in."""

        def run() -> Any:
            self._pytest("-p", "reach", REACH=str(output := self.root.parent / "reach.json"))
            return json.loads(output.read_text())

        rows = (row for row in self.remembered("reach", run) if row[0].endswith(".py"))
        known = ((self._source(path).definitions.get(line), name, tests) for path, line, name, tests in rows)
        return {symbol: tests for symbol, name, tests in known if symbol and symbol.name == name}

    def _left_out(self) -> list[str]:
        """The tests that fail in the unchanged project or take over a second, by the start of their ids."""

        def run() -> list[str]:
            output = self._pytest("-rfE", "--tb=no", "--durations=0", "--durations-min=1").stdout
            return re.findall(r"^(?:FAILED|ERROR|[\d.]+s call) +(\S+::\w+\[?)", output, re.MULTILINE)

        return [*self.project.unsteady, *self.remembered("left out", run)]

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
            timeout=300,
        )
