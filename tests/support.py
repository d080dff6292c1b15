"""What the tests of the core and of the plugins share: finding programs and data, and driving a real process."""

import json
import os
import queue
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parent.parent
TOOLS = Path(os.environ.get("GATEWAY_TOOLS") or "~/.cache/gateway-tools").expanduser()
GATEWAY = str(Path(sys.executable).with_name("gateway"))
IS_QUICK = bool(os.environ.get("QUICK"))
_USUAL_PROGRAMS = ("git", "ps")


def lacking(reason):
    """Skip a test for want of something. In CI, which must have everything, fail it."""
    if os.environ.get("CI") and not IS_QUICK:
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    """The path of a program that a test needs."""
    path = shutil.which(name)
    if name in _USUAL_PROGRAMS:
        return path or lacking(f"{name} is not installed: get it from your system's packages")
    if IS_QUICK and not Path(GATEWAY).with_name(Path(name).name).exists():
        lacking(f"`make quick` does not use {name}")
    return path or lacking(f"{name} is not installed: run `make tools`, which says what it has to leave out")


def installed(relative):
    """A path under the folder that `make tools` fills."""
    return TOOLS / relative if (TOOLS / relative).exists() else lacking(f"{relative} is missing: run `make tools`")


def shared(relative):
    """Specifications and recordings that hold other people's text, and so lie beside the checkout."""
    path = Path(os.environ.get("GATEWAY_SHARED") or REPOSITORY.parent / "shared", relative)
    return path if path.exists() else lacking(f"{path} is absent: set GATEWAY_SHARED to the folder that holds it")


def cli(*arguments, cwd=None, **options):
    return subprocess.run([GATEWAY, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, **options)


def git(root, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    subprocess.run([program("git"), *identity, *arguments], cwd=root, check=True, capture_output=True)


def commit_all(root):
    if not (root / ".git").exists():
        git(root, "init", "-q", "-b", "main")
    git(root, "add", "-A")
    git(root, "commit", "-q", "--allow-empty", "-m", "all")


def _processes():
    rows = subprocess.check_output([program("ps"), "-axo", "pid=,ppid=,stat="], text=True).splitlines()
    return {int(pid): int(parent) for pid, parent, state in map(str.split, rows) if not state.startswith("Z")}


def descendants(pid):
    parents, found = _processes(), {pid}
    while more := {child for child, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {pid}


def survivors(pids, seconds=2):
    """Those of the processes that are still there after at most that long."""
    deadline = time.monotonic() + seconds
    while (alive := set(pids) & _processes().keys()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return alive


class McpProcess:
    """A process that speaks MCP on stdio, driven line by line. Every line that it writes must be JSON."""

    def __init__(self, *arguments, command=(GATEWAY,), **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([*command, *map(str, arguments)], **pipes, **options)
        self.seen = []
        self.methods = {}
        self._lines = queue.Queue()
        threading.Thread(target=lambda: [*map(self._lines.put, self.process.stdout)], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.terminate()
        self.process.wait()
        self.process.stdin.close()

    def write(self, data):
        self.process.stdin.write(data if isinstance(data, bytes) else json.dumps(data).encode() + b"\n")
        self.process.stdin.flush()

    def read(self, wanted=lambda message: True):
        """The next message that is wanted. All are kept in `seen`."""
        while True:
            self.seen.append(json.loads(self._lines.get(timeout=90)))
            if wanted(self.seen[-1]):
                return self.seen[-1]

    def send(self, method, params=None):
        id = len(self.methods) + 1
        self.methods[id] = method
        self.write({"jsonrpc": "2.0", "id": id, "method": method} | ({} if params is None else {"params": params}))
        return id

    def notify(self, method, params=None):
        self.write({"jsonrpc": "2.0", "method": method} | ({} if params is None else {"params": params}))

    def response(self, id):
        def answers(message):
            return isinstance(message, dict) and message.get("id") == id and "method" not in message

        return next(filter(answers, self.seen), None) or self.read(answers)

    def request(self, method, params=None):
        return self.response(self.send(method, params))

    def initialize(self, revision="2025-11-25", capabilities=None):
        who = {"name": "test", "version": "1"}
        hello = {"protocolVersion": revision, "capabilities": capabilities or {}, "clientInfo": who}
        result = self.request("initialize", hello)["result"]
        self.notify("notifications/initialized")
        return result

    def call(self, tool, /, **arguments):
        """The text of a tool's result, failed or not."""
        return self.request("tools/call", {"name": tool, "arguments": arguments})["result"]["content"][0]["text"]
