"""What checking costs: a trace against `json.loads` on its lines, and a round trip through the proxy against none.

Checking is reading each line and running every rule, in this process, so the interpreter's start is left out. One trace
is made up here: someone types in a file of 2,000 lines, with a completion, diagnostics and semantic tokens as they go.
It is one connection, so at ten times the length it shows whether time grows faster than the session. The recordings of
real editors are measured too, where `GATEWAY_SHARED` has them. Times are processor time, medians of five turns.

The round trip is a hover to a server that answers at once, with the proxy checking and recording: the difference of
the medians of 2,000 requests each way, taken in turns.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measure import GATEWAY, Lsp, Table, medians, scratch, seconds
from gateway_conformance.traces import traces

URI = "file:///project/module.py"
NAMED = {"textDocument": {"uri": URI}}
CAPABILITIES = {
    "textDocumentSync": 2,
    "hoverProvider": True,
    "completionProvider": {},
    "semanticTokensProvider": {"legend": {"tokenTypes": ["variable"], "tokenModifiers": []}, "range": True},
}
HELLO = {"processId": None, "rootUri": None, "capabilities": {}}
OPEN = {"textDocument": {"uri": URI, "languageId": "python", "version": 0, "text": "name = call('é😀', 1)\n" * 2000}}
SERVER = f"""
import json, sys
while length := sys.stdin.buffer.readline()[16:]:
    message = json.loads(sys.stdin.buffer.read(int(length) + 2))
    if "id" in message:
        result = {{"capabilities": {CAPABILITIES}}} if message["method"] == "initialize" else {{"contents": "a name"}}
        body = json.dumps({{"jsonrpc": "2.0", "id": message["id"], "result": result}}).encode()
        sys.stdout.buffer.write(b"Content-Length: %d\\r\\n\\r\\n%b" % (len(body), body))
        sys.stdout.buffer.flush()
"""


def span(line: int, start: int, end: int) -> dict[str, dict[str, int]]:
    return {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}


def typing(keystrokes: int) -> Iterator[tuple[str, dict[str, object]]]:
    yield "client", {"id": 0, "method": "initialize", "params": HELLO}
    yield "server", {"id": 0, "result": {"capabilities": CAPABILITIES}}
    yield "client", {"method": "initialized", "params": {}}
    yield "client", {"method": "textDocument/didOpen", "params": OPEN}
    for key in range(1, keystrokes + 1):
        line = key % 1900
        changed = {"textDocument": {"uri": URI, "version": key}}
        changes = [{"range": span(line, 0, 0), "text": "x"}]
        yield "client", {"method": "textDocument/didChange", "params": changed | {"contentChanges": changes}}
        at = NAMED | {"position": span(line, 1, 1)["start"]}
        edit = {"range": span(line, 0, 1), "newText": "name"}
        items = [{"label": f"name{n}", "kind": 6, "sortText": f"{n:04}", "textEdit": edit} for n in range(20)]
        yield "client", {"id": f"c{key}", "method": "textDocument/completion", "params": at}
        yield "server", {"id": f"c{key}", "result": items}
        visible = NAMED | {"range": span(line, 0, 4)}
        yield "client", {"id": f"t{key}", "method": "textDocument/semanticTokens/range", "params": visible}
        yield "server", {"id": f"t{key}", "result": {"data": [line, 0, 4, 0, 0] + [1, 0, 4, 0, 0] * 50}}
        problems = [{"range": span(line, 0, 4), "severity": 1, "message": "this name is not defined"}]
        yield "server", {"method": "textDocument/publishDiagnostics", "params": {"uri": URI, "diagnostics": problems}}


def made_up(keystrokes: int) -> list[bytes]:
    entries = ({"t": 0, "from": side, "message": {"jsonrpc": "2.0"} | message} for side, message in typing(keystrokes))
    return [json.dumps(entry, separators=(",", ":")).encode() + b"\n" for entry in entries]


def processor_time(action: Callable[[], object]) -> Callable[[], float]:
    def sample() -> float:
        began = time.process_time()
        action()
        return time.process_time() - began

    return sample


def compare(table: Table, what: str, files: list[list[bytes]]) -> None:
    def parse() -> None:
        for line in (line for lines in files for line in lines):
            json.loads(line)

    def check() -> None:
        for lines in files:
            traces.check(traces.Trace(lines, what))

    parsing, checking = medians(5, processor_time(parse), processor_time(check))
    count, ratio = sum(map(len, files)), checking / parsing
    table.row(f"Check {what}, {count:,} lines", f"{ratio:.1f} × json.loads ({checking:.2f} s)", "15 ×", ratio <= 15)


def round_trip(table: Table) -> None:
    server = [sys.executable, "-c", SERVER]
    at = NAMED | {"position": {"line": 7, "character": 2}}
    with scratch() as folder:
        proxy = [GATEWAY, "conformance", "proxy", "--record", str(folder / "trace.jsonl"), "--", *server]
        with Lsp(server) as direct, Lsp(proxy) as relayed:
            for client in (direct, relayed):
                client.request("initialize", HELLO)
                client.notify("initialized")
                client.notify("textDocument/didOpen", OPEN)
            without, through = medians(
                2000,
                lambda: seconds(lambda: direct.request("textDocument/hover", at)),
                lambda: seconds(lambda: relayed.request("textDocument/hover", at)),
            )
    added = (through - without) * 1000
    table.row("The proxy adds to a round trip", f"{added:.2f} ms (to {without * 1000:.2f})", "0.3 ms", added <= 0.3)


def main() -> None:
    table = Table("Conformance")
    compare(table, "a session of typing", [made_up(400)])
    compare(table, "one ten times as long", [made_up(4000)])
    shared = Path(os.environ.get("GATEWAY_SHARED") or Path(__file__).parents[2] / "shared")
    if recordings := [path.read_bytes().splitlines() for path in sorted(shared.glob("traces/*.jsonl"))]:
        compare(table, f"{len(recordings)} recordings of real editors", recordings)
    round_trip(table)
    table.finish()


if __name__ == "__main__":
    main()
