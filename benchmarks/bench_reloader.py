"""The reloader: stale results, save to new result, the cost of the wrapper, and growth.

Stale results and growth: a tool file, or every other time the module that it imports, is saved 500 times with no pause,
in the same size, and called at once. Processes, descriptors and resident memory are those of the gateway and all its
descendants, at rest, after 20 saves to warm up and after the 500.

Save to new result: from before the write to the answer, against a bare start of the same interpreter, in turns. Before
each, the gateway is left to come to rest, as between a person's or an agent's saves, so its spare worker has started.
Saves that follow each other faster than an interpreter starts find no spare: that is the row without a target.

Many files: the first list of a folder of 100 tiny tool files, and the memory of all processes after that and after a
call to each. Pages that the processes share count once for each in the resident size, and once in all in Linux's PSS.
Then the first list of another run on the same folder.

The wrapper: a warm call of a server on the TypeScript SDK, through `gateway reload` with a glob to watch, and direct.
"""

import contextlib
import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.measure import GATEWAY, TOOLS, Mcp, Table, medians, megabytes, scratch, seconds

SAVES, FILES = 500, 100
REST_SECONDS = 0.4
SERVER = """
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
const server = new McpServer({ name: "echo", version: "1" });
server.registerTool("echo", {}, () => ({ content: [{ type: "text", text: "echo" }] }));
await server.connect(new StdioServerTransport());
"""
LANGUAGES = {
    "Python": (
        [sys.executable, "-c", "pass"],
        ("tools/version.py", "from shared import PART\ndef version() -> str:\n    return '%04d' + PART\n"),
        ("shared.py", "PART = '%04d'\n"),
    ),
    "JavaScript": (
        ["node", "-e", "0"],
        (
            "tools/version.js",
            "import { PART } from '../shared.js';\nexport default { name: 'version', handler: () => '%04d' + PART };\n",
        ),
        ("shared.js", "export const PART = '%04d';\n"),
    ),
}


def family(pid: int) -> list[int]:
    rows = [row.split() for row in subprocess.check_output(["ps", "-axo", "pid=,ppid="], text=True).splitlines()]
    found = [pid]
    for parent in found:
        found += [int(child) for child, its_parent in rows if int(its_parent) == parent]
    return found


def footprint(pid: int) -> tuple[int, int, float]:
    time.sleep(5 * REST_SECONDS)
    pids = family(pid)
    descriptors = sum(len(os.listdir(f"/proc/{each}/fd")) for each in pids) if sys.platform == "linux" else 0
    return len(pids), descriptors, sum(map(megabytes, pids))


def tool_files(table: Table, root: Path, language: str) -> None:
    bare, *files = LANGUAGES[language]
    (root / "tools").mkdir(parents=True)
    versions, numbers, stale = [0, 0], itertools.count(1), []
    for name, source in files:
        (root / name).write_text(source % 0)

    def save_and_call() -> None:
        number = next(numbers)
        name, source = files[number % 2]
        versions[number % 2] = number
        (root / name).write_text(source % number)
        stale.append(client.call("version") != f"{versions[0]:04}{versions[1]:04}")

    def at_rest(action: Callable[[], object]) -> float:
        time.sleep(REST_SECONDS)
        return seconds(action)

    (root / "gateway.toml").write_text(f"[plugin.reloader]\npython = {sys.executable!r}\n")
    with Mcp([GATEWAY, "reload", "--config", "gateway.toml"], root).initialize() as client:
        for _ in range(20):
            save_and_call()
        before = footprint(client.process.pid)
        hurried = statistics.median(seconds(save_and_call) for _ in range(SAVES))
        after, wrong = footprint(client.process.pid), sum(stale[-SAVES:])
        ours, start = medians(30, lambda: at_rest(save_and_call), lambda: at_rest(lambda: subprocess.run(bare)))
    table.row(f"{language}: stale results in {SAVES} saves", str(wrong), "0", not any(stale))
    measured = f"{ours * 1000:.1f} ms, {ours / start:.2f} of a bare start ({start * 1000:.1f} ms)"
    table.row(f"{language}: save to new result", measured, "0.5", ours <= start / 2)
    table.row(f"{language}: the same with no pause between saves", f"{hurried * 1000:.0f} ms", "none", True)
    for index, what in enumerate(["processes", "descriptors"]):
        table.row(
            f"{language}: {what}", f"{before[index]} to {after[index]}", "no growth", after[index] <= before[index]
        )
    table.row(f"{language}: memory", f"{before[2]:.1f} to {after[2]:.1f} MB", "within 2%", after[2] <= before[2] * 1.02)


def proportional_megabytes(pid: int) -> float:
    rollups = (Path(f"/proc/{each}/smaps_rollup").read_text() for each in family(pid))
    return sum(int(text.partition("Pss:")[2].split()[0]) for text in rollups) / 1024


def many_files(table: Table, root: Path, language: str) -> None:
    _, (name, source), (shared, part) = LANGUAGES[language]
    (root / "tools").mkdir(parents=True)
    (root / shared).write_text(part % 0)
    names = [f"tool{number:03}" for number in range(FILES)]
    for number, tool in enumerate(names):
        (root / name.replace("version", tool)).write_text(source.replace("version", tool) % number)

    def first_list(client: Mcp, run: str) -> None:
        listed: list[str] = []
        took = seconds(lambda: listed.extend(tool["name"] for tool in client.request("tools/list")["tools"][2:]))
        measured = f"{len(listed)} tools in {took:.1f} s"
        table.row(f"{language}: the first list of {FILES} files, {run}", measured, "all, by name", listed == names)

    with Mcp([GATEWAY, "reload"], root).initialize() as client:
        first_list(client, "first run")
        for when, called in (("listed", []), ("all called", names)):
            is_right = all(client.call(tool) == f"{number:04}0000" for number, tool in enumerate(called))
            processes, _, resident = footprint(pid := client.process.pid)
            shared_once = proportional_megabytes(pid) if sys.platform == "linux" else resident
            measured = f"{processes} processes, {resident:.0f} MB resident, {shared_once:.0f} MB PSS"
            table.row(f"{language}: {FILES} files, {when}", measured, "200 MB PSS", is_right and shared_once < 200)
    with Mcp([GATEWAY, "reload"], root).initialize() as client:
        first_list(client, "next run")


def wrapper(table: Table, root: Path) -> None:
    (root / "src").mkdir(parents=True)
    (root / "node_modules").symlink_to(TOOLS / "npm/node_modules")
    (root / "src/server.mjs").write_text(SERVER)
    server = ["node", "src/server.mjs"]
    with contextlib.ExitStack() as stack:
        commands = [server, [GATEWAY, "reload", "--include", "src/**/*.mjs", "--", *server]]
        clients = [stack.enter_context(Mcp(command, root).initialize()) for command in commands]
        samplers = [lambda client=client: seconds(lambda: client.call("echo")) for client in clients]
        medians(1000, *samplers)
        direct, through = medians(2000, *samplers)
    measured = f"{(through - direct) * 1000:.2f} ms over {direct * 1000:.2f} ms"
    table.row("A warm call through the wrapper", measured, "0.5 ms over direct", through - direct <= 0.0005)


def main() -> None:
    table = Table("Reloading")
    os.environ.pop("NODE_EXTRA_CA_CERTS", None)  # It slows Node's start several times over, which would flatter us.
    with scratch() as folder:
        wrapper(table, folder / "wrapper")
        for language in LANGUAGES:
            tool_files(table, folder / language, language)
            many_files(table, folder / f"many-{language}", language)
    table.finish()


if __name__ == "__main__":
    main()
