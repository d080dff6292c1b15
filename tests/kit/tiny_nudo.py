"""Stands in for Nudo in the packaging tests. It names the command that it was given."""

import json
import sys

while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split()[1])))
    params, result = message.get("params"), None
    if message["method"] == "initialize":
        result = {"capabilities": {"textDocumentSync": 1, "executeCommandProvider": {"commands": ["nudo.trace"]}}}
    elif message["method"] == "workspace/executeCommand":
        text = f"{params['command']} of {params['arguments'][0]['functionName']}"
        result = {"content": [{"type": "text", "text": text}]}
    if "id" in message:
        body = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result})
        print(f"Content-Length: {len(body)}\r\n\r\n{body}", end="", flush=True)
