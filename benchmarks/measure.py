"""What the benchmarks share: blocking clients for both protocols, a clock, and a table of figures against targets.

The clients are as thin as they can be, and use none of the gateway's code, so that they weigh the same on both sides.
"""

import abc
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

TOOLS = Path(os.environ.get("GATEWAY_TOOLS") or "~/.cache/gateway-tools").expanduser()
GATEWAY = str(Path(sys.executable).with_name("gateway"))


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A folder to work in. Meanwhile the gateway has a home of its own, and the installed servers are on PATH."""
    with tempfile.TemporaryDirectory(prefix="gw-") as folder:
        os.environ["GATEWAY_HOME"] = f"{folder}/home"
        os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), str(TOOLS / "bin"), os.environ["PATH"]])
        yield Path(folder).resolve()


def project(name: str, into: Path, more: dict[str, str] | None = None) -> Path:
    """A copy of a sample project, with `more` files, committed to a repository of its own."""
    root = Path(shutil.copytree(TOOLS / "projects" / name, into))
    for relative, text in (more or {}).items():
        (root / relative).write_text(text)
    return committed(root)


def git(root: Path, *arguments: str) -> None:
    settings = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    subprocess.run(["git", *settings, *arguments], cwd=root, check=True)


def committed(root: Path) -> Path:
    if not (root / ".git").exists():
        git(root, "init", "-q", "-b", "main")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "all")
    return root


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def medians(rounds: int, *samplers: Callable[[], float]) -> list[float]:
    """The median of each sampler. They take turns, so that a busy moment weighs on all alike."""
    samples = [[sampler() for sampler in samplers] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def megabytes(pid: int) -> float:
    """Resident memory."""
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def peak_megabytes(pid: int) -> float:
    """The most resident memory so far. Linux only."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def cpu_seconds(pid: int) -> float:
    """Of all threads, without children. Linux only."""
    return time.clock_gettime((~pid << 3) | 2)  # What clock_getcpuclockid(3) gives, which Python lacks.


class Table:
    """Prints each figure as it comes. `finish` exits with 1 if a target was missed."""

    def __init__(self, title: str) -> None:
        self._missed = 0
        print(f"\n## {title}\n\n| | Measured | Target | |\n|---|---|---|---|", flush=True)

    def row(self, what: str, measured: str, target: str, met: bool) -> None:
        self._missed += not met
        print(f"| {what} | {measured} | {target} | {'met' if met else 'MISSED'} |", flush=True)

    def finish(self) -> None:
        sys.exit(1 if self._missed else 0)


class _Client(abc.ABC):
    def __init__(self, command: Sequence[str], cwd: Path | None = None) -> None:
        self.process = subprocess.Popen(
            command, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert self.process.stdin and self.process.stdout
        self._in, self._out, self._id = self.process.stdin, self.process.stdout, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._in.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        self.process.kill()
        self.process.wait()

    def notify(self, method: str, params: object = None) -> None:
        self._write({"jsonrpc": "2.0", "method": method, "params": params or {}})

    def request(self, method: str, params: object = None) -> Any:
        self._id += 1
        self._write({"jsonrpc": "2.0", "id": self._id, "method": method, "params": params or {}})
        message = self.until(lambda message: "method" not in message and message["id"] == self._id)
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def until(self, wanted: Callable[[Any], object]) -> Any:
        """Read up to a message, and answer the requests that come meanwhile."""
        while not wanted(message := self._read()):
            if "method" in message and "id" in message:
                items = (
                    message.get("params", {}).get("items") if message["method"] == "workspace/configuration" else None
                )
                self._write({"jsonrpc": "2.0", "id": message["id"], "result": items and [None] * len(items)})
        return message

    @abc.abstractmethod
    def _write(self, message: object) -> None: ...

    @abc.abstractmethod
    def _read(self) -> Any: ...


class Mcp(_Client):
    def initialize(self) -> Self:
        who = {"name": "bench", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": who})
        self.notify("notifications/initialized")
        return self

    def call(self, tool: str, /, **arguments: object) -> str:
        return str(self.request("tools/call", {"name": tool, "arguments": arguments})["content"][0]["text"])

    def _write(self, message: object) -> None:
        self._in.write(json.dumps(message).encode() + b"\n")
        self._in.flush()

    def _read(self) -> Any:
        return json.loads(self._out.readline())


class Lsp(_Client):
    def _write(self, message: object) -> None:
        body = json.dumps(message).encode()
        self._in.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._in.flush()

    def _read(self) -> Any:
        length = 0
        while line := self._out.readline().strip():
            if line.lower().startswith(b"content-length:"):
                length = int(line[15:])
        return json.loads(self._out.read(length))
