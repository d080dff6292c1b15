"""An MCP server for faults and races, which starts in no time. `cfg/word.json` holds what `word` answers.

Each start adds a line to `starts`. With the argument `modern` it knows only that era; with `port`, it holds one.
"""

import json
import os
import socket
import sys
import threading
import time
from pathlib import Path

SAVED = Path("cfg/word.json").read_text()  # Before the start is told, after which a test may save again.
with open("starts", "a") as starts:
    print(os.getpid(), file=starts)
WORD = json.loads(SAVED)
while WORD == "hang" and not os.path.exists("go"):
    time.sleep(0.01)
if "port" in sys.argv:
    held = socket.socket()
    held.bind(("127.0.0.1", int(sys.argv[-1])))
    held.listen()
heard = []


def send(**message):
    os.write(1, json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")


def call(id, name, arguments):
    if name == "wait":
        send(method="notifications/message", params={"level": "info", "data": "waiting"})
        Path("waiting").touch()
        while not os.path.exists("go"):
            time.sleep(0.01)
    elif name == "crash":
        print("out of cheese", file=sys.stderr, flush=True)
        os._exit(7)
    elif name == "print":
        os.write(1, b"a whole line\nhalf a line")
    elif name == "print_records":
        record = json.dumps({"id": id, "name": "a row"}).encode()
        os.write(1, record + b"\n" + record)
    elif name == "nan":
        return send(id=id, result={"content": [], "structuredContent": {"mean": float("nan")}})
    elif name == "sized":
        answer = json.dumps({"jsonrpc": "2.0", "id": id, "result": {"text": "%s"}})
        return print(answer % ("x" * (arguments["size"] - len(answer) + 2)), flush=True)
    elif name == "print_rows":
        print(json.dumps([{"id": row} for row in range(50_000)]), '{"', end="", flush=True)
        return send(id=id, result={"content": [{"type": "text", "text": arguments["text"]}]})
    elif name == "mumble":
        return send(id=id)
    elif name == "ask":
        send(id=0, method="roots/list")
    text = json.dumps(heard) if name == "heard" else WORD
    return send(id=id, result={"content": [{"type": "text", "text": text}]})


for line in sys.stdin:
    message = json.loads(line)
    id, method, params = message.get("id"), message.get("method"), message.get("params", {})
    heard.append([method, params] if method else [id, message.get("result")])
    if id is None or method is None:
        continue
    if method == "initialize" and "modern" not in sys.argv:
        identity = {"name": "scripted", "version": "1"}
        about = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": identity}
        send(id=id, result=about)
    elif method == "server/discover" and "modern" in sys.argv:
        send(id=id, result={"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, "ttlMs": 9999})
    elif method == "tools/list":
        names = ["word", "wait", "crash", "heard"] if "cursor" not in params else [f"only_{WORD}"]
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
        send(id=id, result={"tools": tools} | ({} if "cursor" in params else {"nextCursor": "2"}))
    elif method == "tools/call":
        threading.Thread(target=call, args=(id, params["name"], params.get("arguments")), daemon=True).start()
    elif method in ("ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"):
        send(id=id, result={})
    else:
        send(id=id, error={"code": -32601, "message": "Method not found"})
