"""`make soak`: agents and an editor work on one daemon while faults come, and a model checks every answer.

Each worker has files of its own, so it knows what is true whatever the others do. An error or `incomplete:` is a
refusal, which a fault may cause; anything else must be right. Operations and faults are seeded; their interleaving is
not. The daemon is killed only in the first half, so that the second shows whether its memory and descriptors stay
level. A limit of one byte on the size of its files stands in for a full disk. Linux only.
"""

import argparse
import contextlib
import json
import os
import random
import resource
import signal
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

from benchmarks.measure import GATEWAY, Lsp, Mcp, Table, megabytes, scratch

AGENTS, USERS = 3, 6
tally: Counter[str] = Counter()


def judge(right: bool, what: str) -> None:
    tally["right" if right else "wrong"] += 1
    if not right:
        print(f"wrong: {what}", flush=True)


class Agent:
    def __init__(self, root: Path, number: int) -> None:
        self.root, self.prefix, self.chance = root, f"agent{number}", random.Random(number)
        self.name, self.kind, self.renames = f"{self.prefix}_0", "int", 0
        self.wants_rename = False
        self.client: Mcp | None = None
        for name, data in self.files().items():
            (root / name).write_bytes(data)

    def files(self, name: str = "") -> dict[str, bytes]:
        """The model of its files, with CRLF, an emoji and no final newline."""
        name, library = name or self.name, f"{self.prefix}_library"
        user = f"import {library}\r\nprint('😀', {library}.{name}(1))"
        texts = {f"{self.prefix}_user{number}.py": user for number in range(USERS)}
        texts[f"{library}.py"] = f"def {name}(n: {self.kind}) -> None: ...\n"
        return {file: text.encode() for file, text in texts.items()}

    def call(self, tool: str, **arguments: object) -> str | None:
        try:
            self.client = self.client or Mcp([GATEWAY, "mcp", "--server", "ty"], self.root).initialize()
            answer = self.client.call(tool, **arguments)
        except RuntimeError:
            answer = "Error"
        except (OSError, ValueError):  # It was dropped.
            self.leave()
            answer = "Error"
        if answer.startswith(("Error", "incomplete")):
            tally["refused"] += 1
            return None
        return answer

    def leave(self) -> None:
        client, self.client = self.client, None
        if client:
            with contextlib.suppress(OSError):
                client.__exit__()
            client.process.wait()

    def step(self) -> None:
        library, user = f"{self.prefix}_library.py", f"{self.prefix}_user{self.chance.randrange(USERS)}.py"
        draw = self.chance.random()
        if draw < 0.01 or self.wants_rename:
            self.rename(library)
        elif draw < 0.35:
            self.kind = self.chance.choice(["int", "str"])
            (self.root / library).write_bytes(self.files()[library])
            if answer := self.call("get_diagnostics", file_path=user):
                judge((": error: " in answer) == (self.kind == "str"), answer)
        elif draw < 0.37:
            other = "str" if self.kind == "int" else "int"
            if answer := self.call("check_edit", file_path=library, old_text=self.kind + ")", new_text=other + ")"):
                expected = f"{USERS} problems added, 0" if other == "str" else f"0 problems added, {USERS}"
                judge(expected in answer, answer)
        elif draw < 0.5:
            if answer := self.call("find_references", symbol=self.name):
                judge(answer.endswith(f"{USERS + 1} references in {USERS + 1} files"), answer)
        elif answer := self.call("get_info_on_location", file_path=user, line=2, symbol=self.name):
            judge(f"{self.name}(n: {self.kind})" in answer, answer)

    def rename(self, library: str) -> None:
        self.wants_rename, self.renames = False, self.renames + 1
        new = f"{self.prefix}_{self.renames}"
        answer = self.call("rename_symbol", file_path=library, symbol=self.name, new_name=new)
        while not answer and not self.call("get_status"):  # A daemon that answers has settled what the last one left.
            time.sleep(0.05)
        on_disk = {name: (self.root / name).read_bytes() for name in self.files()}
        if on_disk == self.files(new):
            self.name = new
        tally["damaged"] += on_disk != self.files() or bool(answer and self.name != new)


class Editor:
    """Types into a buffer that it never saves."""

    def __init__(self, root: Path) -> None:
        (root / "edited.py").write_text("value = 0\n")
        self.named, self.version = {"uri": (root / "edited.py").as_uri()}, 0
        self.client = Lsp([GATEWAY, "lsp", "ty"], root)
        self.client.request("initialize", {"processId": None, "rootUri": root.as_uri(), "capabilities": {}})
        self.client.notify("initialized")
        item = self.named | {"languageId": "python", "version": 0, "text": "value = 0\n"}
        self.client.notify("textDocument/didOpen", {"textDocument": item})

    def step(self) -> None:
        self.version += 1
        span = {"start": {"line": 0, "character": 8}, "end": {"line": 0, "character": 8 + len(str(self.version - 1))}}
        changes = [{"range": span, "text": str(self.version)}]
        named = self.named | {"version": self.version}
        self.client.notify("textDocument/didChange", {"textDocument": named, "contentChanges": changes})
        try:
            params = {"textDocument": self.named, "position": {"line": 0, "character": 0}}
            answer = str(self.client.request("textDocument/hover", params))
        except RuntimeError:
            tally["refused"] += 1
            time.sleep(0.05)
        else:
            judge(f"Literal[{self.version}]" in answer, f"{answer} at version {self.version}")

    def leave(self) -> None:
        self.client.__exit__()


class Faults:
    def __init__(self, root: Path, agents: list[Agent]) -> None:
        self.root, self.agents, self.chance = root, agents, random.Random(0)
        self.journal = Path(os.environ["GATEWAY_HOME"], "journal")
        self.pids: set[int] = set()

    def running(self) -> tuple[int, int]:
        """The daemon and its server, once both are up."""
        while True:
            daemons = json.loads(subprocess.run([GATEWAY, "status", "--json"], capture_output=True).stdout or "[]")
            for server in daemons[0]["servers"] if daemons else ():
                if server["pid"]:
                    self.pids |= {daemons[0]["pid"], server["pid"]}
                    return daemons[0]["pid"], server["pid"]

    def strike(self, kind: str) -> None:
        (daemon, server), agent = self.running(), self.chance.choice(self.agents)
        if kind == "server killed":
            os.kill(server, signal.SIGKILL)
        elif kind == "server frozen":
            os.kill(server, signal.SIGSTOP)
            time.sleep(0.3)
            os.kill(server, self.chance.choice([signal.SIGCONT, signal.SIGKILL]))
        elif kind == "client dropped" and (client := agent.client):
            client.process.kill()
        elif kind == "client stalled":
            with Mcp([GATEWAY, "mcp"], self.root).initialize() as stalled:
                for number in range(300):
                    stalled._write({"jsonrpc": "2.0", "id": f"unread {number}", "method": "tools/list"})
                time.sleep(0.3)
                stalled.process.kill()
        elif kind == "disk full":
            resource.prlimit(daemon, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
            agent.wants_rename = True
            time.sleep(0.3)
            resource.prlimit(daemon, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        elif kind.startswith("daemon killed"):
            agent.wants_rename, until = kind.endswith("edit"), time.monotonic() + 5 * kind.endswith("edit")
            while time.monotonic() < until and not any(self.journal.glob("*")):
                time.sleep(0)
            time.sleep(self.chance.random() / 200)
            tally["killed with an edit under way"] += any(self.journal.glob("*"))
            os.kill(daemon, signal.SIGKILL)


def alive(pid: int) -> bool:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def soak(root: Path, operations: int, count: int) -> tuple[list[tuple[float, int]], set[int]]:
    """The daemon's memory and descriptors at 60 % and at the end, and every process that was seen."""
    agents = [Agent(root, number) for number in range(AGENTS)]
    workers: list[Agent | Editor] = [*agents, Editor(root)]
    faults, over, levels = Faults(root, agents), threading.Event(), []

    def work(worker: Agent | Editor) -> None:
        while not over.is_set():
            worker.step()
            tally["operations"] += 1

    def reach(share: float) -> None:
        while tally["operations"] < share * operations:
            assert all(thread.is_alive() for thread in threads), "a worker has failed"
            time.sleep(0.01)

    def level() -> tuple[float, int]:
        daemon = faults.running()[0]
        return megabytes(daemon), len(os.listdir(f"/proc/{daemon}/fd"))

    threads = [threading.Thread(target=work, args=[worker], daemon=True) for worker in workers]
    for thread in threads:
        thread.start()
    gentle = ["server killed", "server frozen", "client dropped", "client stalled", "disk full"]
    for number in range(count):
        reach(share := number / count)
        if share >= 0.6 and not levels:
            levels.append(level())
        kinds = ["daemon killed in an edit", "daemon killed", *gentle] if share < 0.5 else gentle
        with contextlib.suppress(ProcessLookupError):
            faults.strike(kinds[number % len(kinds)])
        tally["faults"] += 1
    reach(1)
    levels.append(level())
    over.set()
    for thread, worker in zip(threads, workers, strict=True):
        thread.join()
        worker.leave()
    return levels, faults.pids


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--operations", type=int, default=100_000)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--minutes", type=int, default=60, help="give up after this long")
    options = parser.parse_args()
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(60 * options.minutes)
    table = Table("Under faults")
    with scratch() as folder:
        (root := folder / "project").mkdir()
        try:
            (before, after), pids = soak(root, options.operations, options.faults)
        finally:
            subprocess.run([GATEWAY, "stop"], capture_output=True)
        litter = [*root.glob(".gateway*"), *Path(os.environ["GATEWAY_HOME"], "journal").glob("*")]
        time.sleep(2)
        left = sum(map(alive, pids))
    done = f"{tally['operations']:,} operations, {tally['faults']} faults"
    measured = f"{tally['wrong']} wrong, {tally['right']:,} right, {tally['refused']:,} refused"
    table.row(f"Answers in {done}", measured, "0 wrong", not tally["wrong"] and tally["right"] > tally["refused"])
    measured = (
        f"{tally['damaged']}, and {len(litter)} stray; {tally['killed with an edit under way']} kills hit an edit"
    )
    table.row("Damaged files", measured, "0", not tally["damaged"] and not litter)
    table.row("Processes left", str(left), "0", not left)
    table.row(
        "Memory, at 60 % and at the end", f"{before[0]:.0f}, {after[0]:.0f} MB", "level", after[0] < before[0] + 8
    )
    table.row("Descriptors, likewise", f"{before[1]}, {after[1]}", "level", after[1] <= before[1] + 4)
    table.finish()


if __name__ == "__main__":
    main()
