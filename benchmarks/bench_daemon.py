"""What sharing one daemon costs and saves.

- A later agent: with the daemon warm, from the spawn of `gateway mcp` to its answer to `initialize`, against the whole
  run of `python -c pass`. Medians of 30, taken in turns.
- Eight agents: each asks pyright for the references to one name in a copy of rich. The figure is the resident memory
  that agents two to eight add, to the daemon and as forwarders, divided by seven. Pages that processes share count once
  for each of them.
- An editor's round trip: a request of 200 bytes to a server that echoes it, through `gateway lsp` and direct. Medians
  of 2,000, taken in turns. The editor has a document open, and the request is about that.
- A large message: the same with 5 MB of LSP locations in each direction, against `rass`. Neither the client nor the
  server parses the payload, so the time is the relay's. Medians of 7.
- 100 clients: each is a `gateway mcp` of its own. Together they ask, five times each, for the outline of a file that
  no other asks about, and each answer must name that file's function and no other.
"""

import contextlib
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.measure import GATEWAY, TOOLS, Lsp, Mcp, Table, medians, megabytes, project, scratch, seconds

# It cuts the payload out unparsed, so that its own time is next to none.
ECHO = r"""
import json, sys
while line := sys.stdin.buffer.readline():
    while sys.stdin.buffer.readline().strip():
        pass
    body = sys.stdin.buffer.read(int(line[15:]))
    payload = body[body.find(b"[") : body.rfind(b"]") + 1] if b'"payload"' in body[:400] else b""
    message = json.loads(body[: body.find(b"[")] + b"0" + body[body.rfind(b"]") + 1 :] if payload else body)
    if "id" in message:
        greeting = b'{"capabilities": {"textDocumentSync": 2, "referencesProvider": true}}'
        result = greeting if message["method"] == "initialize" else payload or b"null"
        answer = b'{"jsonrpc": "2.0", "id": %b, "result": %b}' % (json.dumps(message["id"]).encode(), result)
        sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%b" % (len(answer), answer))
        sys.stdout.buffer.flush()
"""


class Editor(Lsp):
    def begin(self, root: Path) -> None:
        self.uri = (root / "a.echo").as_uri()
        self.request("initialize", {"processId": None, "rootUri": root.as_uri(), "capabilities": {"textDocument": {}}})
        self.notify("initialized")
        self.notify(
            "textDocument/didOpen", {"textDocument": {"uri": self.uri, "languageId": "echo", "version": 1, "text": ""}}
        )

    def echo(self, payload: bytes) -> float:
        self._id += 1
        params = b'{"textDocument": {"uri": "%b"}, "payload": %b}' % (self.uri.encode(), payload)
        body = b'{"jsonrpc": "2.0", "id": %d, "method": "textDocument/references", "params": %b}' % (self._id, params)
        frame = b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
        began = time.perf_counter()
        self._in.write(frame)
        self._in.flush()
        while b'"result"' not in (answer := self._frame())[:80]:
            assert b'"error"' not in answer[:80], answer
        took = time.perf_counter() - began
        assert payload in answer or json.loads(answer)["result"] == json.loads(payload)
        return took

    def _frame(self) -> bytes:
        length = int(self._out.readline()[15:])
        while self._out.readline().strip():
            pass
        return self._out.read(length)


def locations(size: int) -> bytes:
    at = {"line": 10, "character": 4}
    one = {"uri": "file:///project/module.py", "range": {"start": at, "end": at}}
    return json.dumps([one] * (size // len(json.dumps(one)))).encode()


def status() -> Any:
    return json.loads(subprocess.check_output([GATEWAY, "status", "--json"]))[0]


def later_agent(table: Table, root: Path) -> None:
    def agent() -> float:
        began = time.perf_counter()
        with Mcp([GATEWAY, "mcp"], root) as client:
            client.initialize()
            return time.perf_counter() - began

    agent()
    ours, floor = medians(30, agent, lambda: seconds(lambda: subprocess.run([sys.executable, "-c", "pass"])))
    measured = f"{ours * 1e3:.0f} ms, {ours / floor:.1f} times"
    table.row("A later agent, spawn to first answer", measured, "at most 5 times `python -c pass`", ours <= 5 * floor)


def eight_agents(table: Table, root: Path) -> None:
    with contextlib.ExitStack() as stack:
        pids, totals, answers = [status()["pid"]], [], set()
        for _ in range(8):
            agent = stack.enter_context(Mcp([GATEWAY, "mcp", "--server", "pyright"], root)).initialize()
            answers.add(agent.call("find_references", symbol="Segment", file_path="rich/segment.py"))
            pids.append(agent.process.pid)
            totals.append(sum(map(megabytes, pids)))
        servers, each = len(status()["servers"]), (totals[-1] - totals[0]) / 7
    assert len(answers) == 1 and "references in" in answers.pop()
    measured, target = f"{servers} server; {each:.1f} MB", "one server; under 15 MB more for each"
    table.row("Eight agents on one project", measured, target, servers == 1 and each < 15)


def relays(table: Table, root: Path, server: list[str]) -> None:
    with contextlib.ExitStack() as stack:
        commands = [server, [GATEWAY, "lsp", "echo"], [str(TOOLS / "rass/bin/rass"), "--", *server]]
        direct, ours, _ = editors = [stack.enter_context(Editor(command, root)) for command in commands]
        for editor in editors:
            editor.begin(root)
        small, large = locations(200), locations(5_000_000)
        alone, through = medians(2000, lambda: direct.echo(small), lambda: ours.echo(small))
        measured, over = f"{(through - alone) * 1e3:.2f} ms over {alone * 1e3:.2f} ms", through - alone
        table.row("An editor's round trip through `gateway lsp`", measured, "at most 0.3 ms over direct", over <= 3e-4)
        alone, through, theirs = medians(7, *(lambda editor=editor: editor.echo(large) for editor in editors))
    measured = f"{through * 1e3:.0f} ms, {theirs / through:.1f} times faster (direct: {alone * 1e3:.0f} ms)"
    table.row("Relaying a 5 MB message", measured, "at least 5 times faster than rassumfrassum", theirs >= 5 * through)


def hundred_clients(table: Table, root: Path) -> None:
    together = threading.Barrier(100, timeout=120)

    def client(number: int) -> int:
        (root / f"m{number}.py").write_text(f"def only_{number}_here() -> None: ...\n")
        with Mcp([GATEWAY, "mcp", "--server", "ty"], root) as agent:
            agent.initialize()
            together.wait()
            answers = [agent.call("get_outline", file_path=f"m{number}.py") for _ in range(5)]
        return sum(f"only_{number}_here" in answer and answer.count("only_") == 1 for answer in answers)

    with ThreadPoolExecutor(100) as threads:
        right = sum(threads.map(client, range(100)))
    table.row("100 clients calling at once", f"{right} of 500 right", "every answer right, none lost", right == 500)


def main() -> None:
    table = Table("The daemon")
    with scratch() as folder:
        for name in ("home", "echo", "hundred"):
            (folder / name).mkdir()
        (folder / "echo.py").write_text(ECHO)
        server = [sys.executable, str(folder / "echo.py")]
        (folder / "home/gateway.toml").write_text(
            f'[servers.echo]\ncommand = {json.dumps(server)}\nextensions = ["echo"]'
        )
        try:
            later_agent(table, rich := project("rich", folder / "rich"))
            eight_agents(table, rich)
            relays(table, folder / "echo", server)
            hundred_clients(table, folder / "hundred")
        finally:
            subprocess.run([GATEWAY, "stop"], stdout=subprocess.DEVNULL)
    table.finish()


if __name__ == "__main__":
    main()
