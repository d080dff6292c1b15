"""The judges of Java and C++: a use is a place whose name the compiler binds to the definition.

Each is a program that reads the project once, and prints a row for each definition and each use. A row has five fields
between tabs: a key for the symbol, its dotted name if this is its definition, and the path, line and column.
"""

import abc
import functools
import subprocess
from collections import defaultdict
from pathlib import Path

from benchmarks.truth import batch
from benchmarks.truth.judges.judge import HERE, Judge
from benchmarks.truth.projects import Project
from benchmarks.truth.symbols import Place, Symbol


class _Indexing(Judge):
    @abc.abstractmethod
    def _command(self) -> list[str]: ...

    @functools.cached_property
    def _uses(self) -> dict[Symbol, list[Place]]:
        output = self.remembered("index", lambda: subprocess.check_output(self._command(), cwd=self.root, text=True))
        defined, places = dict[str, Symbol](), defaultdict[str, set[Place]](set)
        for row in output.splitlines():
            key, dotted, path, line, column = row.split("\t")
            places[key].add(place := Place(path, int(line), int(column)))
            if dotted:
                defined[key] = Symbol(dotted, place)
        return {symbol: sorted(places[key] - {symbol.place}) for key, symbol in defined.items()}

    def definitions(self) -> list[Symbol]:
        return list(self._uses)

    def uses(self, symbol: Symbol) -> list[Place]:
        return self._uses[symbol]


class Java(_Indexing):
    def _command(self) -> list[str]:
        return ["java", str(HERE / "Index.java"), *batch.java_sources(self.root)]

    def failure(self) -> str:
        return batch.javac(self.root).summary()


class Cpp(_Indexing):
    """For a project that CMake builds."""

    def __init__(self, project: Project, root: Path) -> None:
        super().__init__(project, root)
        (root / "build").mkdir(exist_ok=True)
        (root / "build/.gitignore").write_text("*\n")
        options = ["CXX_COMPILER=clang++", "BUILD_TYPE=None", "EXPORT_COMPILE_COMMANDS=ON"]
        command = ["cmake", "-GNinja", "-Bbuild", *(f"-DCMAKE_{option}" for option in options)]
        subprocess.run(command, cwd=root, check=True, stdout=subprocess.DEVNULL)

    def _command(self) -> list[str]:
        return ["/usr/bin/python3", "-I", str(HERE / "clang_index.py")]

    def failure(self) -> str:
        """A whole build, so that the linker judges too."""
        result = subprocess.run(["ninja", "-j2", "-Cbuild"], cwd=self.root, capture_output=True, text=True)
        lines = (result.stdout + result.stderr).splitlines()
        return "\n".join([line for line in lines if "rror" in line][:3] or lines[-3:]) if result.returncode else ""
