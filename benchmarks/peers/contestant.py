"""What each contestant must be able to do, and how a call that fails or hangs becomes a result."""

import abc
import json
import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.direct import Setup
from benchmarks.measure import TOOLS, Mcp
from benchmarks.peers.processes import deadline, end
from benchmarks.truth.projects import grep

PEERS = TOOLS / "peers"
PATIENCE = 30
"""Seconds, for a start or a call."""


class Symbol(NamedTuple):
    """A definition. Each contestant takes what its tools ask for: the name, or the position, which counts from 1."""

    name: str
    file: str
    line: int
    column: int
    owners: Sequence[str] = ()
    """The classes that hold it."""


class Answer(NamedTuple):
    text: str
    seconds: float
    failure: str = ""


class Contestant(abc.ABC):
    """One way to reach a language server, with a copy of the project and a home folder that are its alone."""

    name: str

    def __init__(self, setup: Setup, root: Path, home: Path) -> None:
        self.setup, self.root, self.home = setup, root, home
        self.pid: int | None = None
        # Offline, because tsserver has npm fetch typings unless its client says otherwise.
        self.environment = {"HOME": str(home), "TMPDIR": str(home), "npm_config_offline": "true"}

    def command(self, *words: object) -> list[str]:
        return ["env", *(f"{name}={value}" for name, value in self.environment.items()), *map(str, words)]

    def install(self) -> None:  # noqa: B027
        """What a user does once for a project. It is not timed."""

    @abc.abstractmethod
    def start(self) -> None:
        """Start as for a single agent, and set `pid`."""

    def join(self) -> None:
        """Add an agent to the project, in the way that shares the most. Later calls are that agent's."""
        self.start()

    def stop(self) -> None:
        if self.pid:
            end(self.pid)
        self.pid = None

    def expect(self, encoding: str, newline: str) -> None:  # noqa: B027
        """The files to come are saved like this. For one that has settings for it."""

    def written(self, files: Sequence[str]) -> None:  # noqa: B027
        """Open these files, or say that they changed on disk. For one that needs to be told, and can be."""

    @abc.abstractmethod
    def hover(self, symbol: Symbol) -> str: ...

    @abc.abstractmethod
    def references(self, symbol: Symbol) -> str: ...

    @abc.abstractmethod
    def places(self, references: str) -> list[tuple[str, int]]:
        """The file and line of each reference in an answer."""

    @abc.abstractmethod
    def diagnostics(self, file: str) -> str: ...

    def errors(self, diagnostics: str) -> list[int]:
        """The line of each error in an answer about one file."""
        raise RuntimeError(f"{self.name}'s errors are not read")

    def check(self, edited: str, name: str) -> tuple[str, list[tuple[str, int]]]:
        """What an agent reads to learn what its change to a definition broke, and the places of the errors in that.

        A bridge that checks one file at a time is asked about each file of that language in which grep finds the name.
        """
        files = {edited, *(line.partition(":")[0] for line in grep(self.root, name))}
        answers = {file: self.checked(file) for file in sorted(files) if Path(file).suffix == Path(edited).suffix}
        found = [(file, line) for file, answer in answers.items() for line in self.errors(answer)]
        return "\n".join([*answers, *answers.values()]), found

    def checked(self, file: str) -> str:
        """The diagnostics of a file that it may not have opened yet."""
        return self.diagnostics(file)

    def overwritten(self, files: Sequence[str]) -> None:
        """Do what it takes to have right answers after these files were written by others."""
        self.written(files)

    @abc.abstractmethod
    def rename(self, symbol: Symbol, new_name: str) -> str: ...

    def attempt(self, action: Callable[..., str | None], *arguments: object, patience: float = PATIENCE) -> Answer:
        """Time an action. After a hang or a crash the contestant is started anew, so that it costs one answer only."""
        began = time.perf_counter()
        try:
            with deadline(patience):
                text, failure = action(*arguments) or "", ""
        except RuntimeError as error:
            text, failure = str(error), "fails"
        except (OSError, json.JSONDecodeError) as error:
            text, failure = repr(error), "times out" if isinstance(error, TimeoutError) else "crashes"
        answer = Answer(text, time.perf_counter() - began, failure)
        logging.info("%s, %s: %s%s: %s", self.setup.name, self.name, action.__name__, arguments, answer)
        if failure in ("times out", "crashes") and action not in (self.start, self.join):
            self.stop()
            self.attempt(self.start)
        return answer


class Bridge(Contestant):
    """A contestant that speaks MCP."""

    request: Callable[[str, object], Any]

    def spawn(self, *words: object) -> None:
        client = Mcp(self.command(*words), self.root)
        self.pid, self.request = client.process.pid, client.request
        client.initialize()

    def call(self, tool: str, /, **arguments: object) -> str:
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        text = "\n".join(part["text"] for part in result["content"])
        if result.get("isError"):
            raise RuntimeError(text)
        return text

    def tools(self) -> str:
        return listing(self.request("tools/list", {}))

    def fewest_tools(self) -> str:
        """The shortest list of tools with which it can do all this work, by a choice of interface."""
        return self.tools()


def listing(result: Any) -> str:
    return json.dumps(result["tools"], separators=(",", ":"), ensure_ascii=False)
