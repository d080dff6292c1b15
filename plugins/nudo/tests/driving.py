"""A gateway with Nudo: a replay of its recordings; or Nudo itself, if `NUDO_LSP` names its command."""

import contextlib
import json
import os
import shlex
import shutil

import pytest

from gateway.api import GatewayError, path_to_uri
from gateway.testing import ScriptedServer, open_gateway, write_files
from tests.support import shared

EXECUTE = "workspace/executeCommand"
PUSH = "textDocument/publishDiagnostics"
SYNTAX_ERROR = r'src/broken\.js:2:17: Unexpected token, expected ","'


class Replay(ScriptedServer):
    """Answers what was recorded for the same question, the same text and the same active cases."""

    def __init__(self, root):
        super().__init__()
        self.root, self.answers, self.pushes, self.active = root, {}, {}, {}
        for recording in sorted(shared("replaced/nudo").glob("*.jsonl")):
            lines = recording.read_text().replace("file:///workspace", path_to_uri(root)).splitlines()
            self.learn([(line["from"], line["message"]) for line in map(json.loads, lines)])
        for method in (EXECUTE, "textDocument/hover", "textDocument/codeLens"):
            self.on(method, lambda params, method=method: self.answer(method, params))
        for method in ("textDocument/didOpen", "textDocument/didChange"):
            self.on(method, lambda params: self.push(params["textDocument"]["uri"]))

    def learn(self, messages):
        asked, texts, active = {}, {}, {}
        for sender, message in messages:
            method, params = message.get("method"), message.get("params") or {}
            if method in ("textDocument/didOpen", "textDocument/didChange"):
                texts[params["textDocument"]["uri"]] = params.get("contentChanges", [params["textDocument"]])[0]["text"]
            elif method == PUSH:
                self.pushes.setdefault((texts.get(params["uri"]), json.dumps(active)), params["diagnostics"])
            elif sender == "client" and method and "id" in message:
                asked[message["id"]] = self.key(method, params, texts, active)
                self.select(params, active)
            elif sender == "server" and "result" in message:
                self.answers.setdefault(asked[message["id"]], message["result"])
                if isinstance(message["result"], dict) and "capabilities" in message["result"]:
                    self.capabilities = message["result"]["capabilities"]

    def key(self, method, params, texts, active):
        if method != EXECUTE:
            text = texts.get(params.get("textDocument", {}).get("uri"))
            return json.dumps([method, text, params.get("position"), active], sort_keys=True)
        given = {name: value for name, value in dict(*params.get("arguments", ())).items() if value != []}
        path = self.root / given.pop("file", given.pop("uri", "")).removeprefix("file://")
        text = texts.get(path_to_uri(path)) or (path.read_text() if path.is_file() else None)
        state = active if params["command"] == "nudo.getActiveCases" else None
        return json.dumps([params["command"], text, given, state], sort_keys=True)

    def select(self, params, active):
        if params.get("command") == "nudo.selectCase":
            active[params["arguments"][0]["functionName"]] = params["arguments"][0]["caseIndex"]

    def answer(self, method, params):
        result = self.answers[self.key(method, params, self.texts, self.active)]
        self.select(params, self.active)
        if params.get("command") == "nudo.selectCase":
            self.push(path_to_uri(self.root / "src/cases.js"))
        return result

    def push(self, uri):
        self.notify(PUSH, {"uri": uri, "diagnostics": self.pushes.get((self.texts[uri], json.dumps(self.active)), [])})


def install(root, command):
    """Where npm would put it."""
    write_files(root, {"node_modules/.bin/nudo-lsp": f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'})
    (root / "node_modules/.bin/nudo-lsp").chmod(0o755)


@contextlib.asynccontextmanager
async def nudo(root, *plugins, **options):
    shutil.copytree(shared("replaced/nudo/workspace"), root, dirs_exist_ok=True)
    async with contextlib.AsyncExitStack() as stack:
        real = shlex.split(os.environ.get("NUDO_LSP", ""))
        install(root, real or (await stack.enter_async_context(Replay(root).running())).command)
        yield await stack.enter_async_context(open_gateway(root, "nudo", *plugins, **options))


@contextlib.asynccontextmanager
async def later_nudo(root, texts):
    """A gateway, and a server that answers each command with its entry in `texts`, for a project with `a.js`.

    No recording has the commands of Nudo's later versions. The script follows Nudo's documents.
    """
    server = ScriptedServer({"executeCommandProvider": {"commands": list(texts)}})
    server.on(
        EXECUTE, lambda params: (text := texts[params["command"]]) and {"content": [{"type": "text", "text": text}]}
    )
    write_files(root, {"a.js": '// one\r\nconst a = "😀", b = 1;\r\n'})
    async with server.running(), open_gateway(root, "nudo") as gateway:
        install(root, server.command)
        yield gateway, server


async def refuses(gateway, reason, tool, **arguments):
    with pytest.raises(GatewayError, match=reason):
        await gateway.call(tool, **arguments)
