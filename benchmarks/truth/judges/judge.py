"""What every judge can say about a project, and the cache of what it has said."""

import abc
import hashlib
import itertools
import json
import os
import random
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.measure import TOOLS
from benchmarks.truth.projects import Project
from benchmarks.truth.symbols import Place, Symbol

HERE = Path(__file__).parent


class Judge(abc.ABC):
    def __init__(self, project: Project, root: Path) -> None:
        self.project, self.root = project, root
        # Verdicts hold until the project's versions, the compiler's or a judge's code change.
        stamps = [*([TOOLS / project.stamp] if project.stamp else []), *sorted(TOOLS.glob("from_*.done"))]
        grounds = [*stamps, *sorted(path for path in HERE.iterdir() if path.is_file())]
        tree = b"" if project.stamp else subprocess.check_output(["git", "rev-parse", "HEAD^{tree}"], cwd=root)
        digest = hashlib.sha256(b"".join([tree, *(path.read_bytes() for path in grounds)])).hexdigest()[:12]
        self._cache = TOOLS / "truth/verdicts" / f"{project.name}-{digest}.json"
        self._verdicts: dict[str, Any] = json.loads(self._cache.read_text()) if self._cache.exists() else {}

    @abc.abstractmethod
    def definitions(self) -> list[Symbol]:
        """What the project defines outside functions."""

    @abc.abstractmethod
    def uses(self, symbol: Symbol) -> list[Place]:
        """Places that surely use the symbol. There may be more."""

    @abc.abstractmethod
    def failure(self) -> str:
        """How the project's tests or build fail now; empty if they pass. Ask first while the project is unchanged."""

    def unused(self) -> set[Symbol]:
        """The definitions that no code names. A library, or the language, may still need them."""
        return {symbol for symbol in self.definitions() if not self.uses(symbol)}

    def reached(self) -> dict[Symbol, list[str]]:
        """The functions that run during the tests, each with the ids of the tests that it runs in. Empty if unknown."""
        return {}

    def withdraw(self, symbol: Symbol) -> None:
        """Remove the lines that only export an unused definition again, as one would before deleting it."""
        return

    def is_built_at_run_time(self, name: str, failure: str) -> bool:
        """Whether the failure comes from code that puts the name together, and so does not hold it."""
        return False

    def is_unrelated(self, symbol: Symbol, definition: Place) -> bool:
        """Whether a method of that name is defined there, in a class that is unrelated to the symbol's."""
        return False

    def shuffled(self, seed: int) -> list[Symbol]:
        symbols = sorted(self.definitions())
        random.Random(seed).shuffle(symbols)
        return symbols

    def sample(self, count: int, seed: int) -> dict[Symbol, list[Place]]:
        """At most `count` symbols that have a use, with their uses. A larger sample holds the smaller ones."""
        used = ((symbol, uses) for symbol in self.shuffled(seed) if (uses := self.uses(symbol)))
        if not (sample := dict(itertools.islice(used, count))):
            raise RuntimeError(f"the judge knows no use of anything in {self.root.name}")
        return sample

    def remembered(self, question: str, find: Callable[[], Any]) -> Any:
        """The JSON value that `find` gives for the unchanged project, now or in an earlier run."""
        if question not in self._verdicts:
            self._verdicts[question] = find()
        return self._verdicts[question]

    def close(self) -> None:
        self._cache.parent.mkdir(parents=True, exist_ok=True)
        (partial := self._cache.with_suffix(f".{os.getpid()}")).write_text(json.dumps(self._verdicts))
        partial.replace(self._cache)
