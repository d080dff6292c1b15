"""The tools against a replay of recordings of Nudo; or against Nudo itself, if `NUDO_LSP` names its command."""

import contextlib
import json
import os
import shlex
import shutil

import pytest
import trio

from gateway.api import GatewayError, path_to_uri
from gateway.testing import ScriptedServer, open_gateway, write_files
from tests.kit.pages import blocks, shell
from tests.support import program, shared
from tests.test_editors import editing

EXECUTE = "workspace/executeCommand"
PUSH = "textDocument/publishDiagnostics"
NEWER = ["nudo.check", "nudo.infer", "nudo.hover"]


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


async def test_eight_tools_are_listed(tmp_path):
    async with open_gateway(tmp_path, "nudo") as gateway:
        listed = (await gateway.request("tools/list"))["tools"]
    assert {each["name"]: set(each["inputSchema"]["properties"]) - {"file_path"} for each in listed} == {
        "nudo_check": {"format"},
        "nudo_infer": {"functions", "format"},
        "nudo_hover": {"line", "column", "include_inlays"},
        "nudo_what_if": {"target", "bindings"},
        "nudo_trace": {"function_name"},
        "nudo_suggest_case": {"function_name"},
        "nudo_select_case": {"function_name", "case_index"},
        "nudo_get_active_cases": set(),
    }


async def test_the_example_of_the_readme(tmp_path):
    (command,), (shown,) = (blocks("plugins/nudo/README.md", kind) for kind in ("sh", ""))
    async with nudo(tmp_path):
        assert await trio.to_thread.run_sync(shell, command, tmp_path) == shown


async def test_texts_pass_through_under_the_new_names_and_the_old(tmp_path):
    bindings = [{"name": "input", "type": "string"}]
    supposed = 'Type of "total": number\nBindings applied: input: string'
    traced = "Input: (4) => Output: 2\nInput: (-1) => Output: never"
    async with nudo(tmp_path) as gateway:
        call = gateway.call
        assert await call("nudo_what_if", file_path="src/settings.js", bindings=bindings, target="total") == supposed
        assert await call("nudo-what-if", file="src/settings.js", bindings=bindings, target="total") == supposed
        assert await call("nudo_trace", file_path="src/cases.js", function_name="half") == traced
        assert await call("nudo-trace", file=str(tmp_path / "src/cases.js"), functionName="half") == traced
        suggested = await call("nudo_suggest_case", file_path="src/calls.js", function_name="join")
        assert ' * @nudo:case "call@L4" (10, 5)\n' in suggested
        assert await call("nudo-suggest-case", file="src/calls.js", functionName="join") == suggested
        assert await call("nudo-type-at", file="src/unicode.js", line=3, column=28) == '"héllo 😀"'
        assert await call("nudo-type-at", file="src/unicode.js", line=3, column=27) == "unknown"
        errors = (await call("nudo-check", file="src/problems.js")).splitlines()
        assert [line.partition(":")[0] for line in errors] == ["Line 5", "Line 13"]
        assert await call("nudo-check", file="src/cases.js") == "No type errors found"


async def test_answers_follow_the_disk(tmp_path):
    async with nudo(tmp_path) as gateway:
        assert await gateway.call("nudo_what_if", file_path="src/settings.js", target="limit") == 'Type of "limit": 3'
        assert (await gateway.call("nudo-check", file="src/problems.js")).startswith("Line 5")
        (tmp_path / "src/settings.js").write_bytes(b'\xef\xbb\xbfconst limit = "unsaved";\n')
        (tmp_path / "src/problems.js").write_text(
            '/** @nudo:case "one" (1) */\nfunction label(n) {\n  return n + 1;\n}\n'
        )
        assert (await gateway.call("nudo_what_if", file_path="src/settings.js", target="limit")).endswith('"unsaved"')
        assert await gateway.call("nudo-check", file="src/problems.js") == "No type errors found"


async def test_failures_are_errors(tmp_path):
    syntax = r'src/broken\.js:2:17: Unexpected token, expected ","'
    cases = {"file_path": "src/cases.js"}
    failures = [
        ("nudo_trace", {"file_path": "src/missing.js", "function_name": "f"}, "no such file"),
        ("nudo_get_active_cases", {"file_path": "src/missing.js"}, "no such file"),
        ("nudo_select_case", {"file_path": "src/missing.js", "function_name": "f", "case_index": 0}, "no such file"),
        ("nudo_trace", {"file_path": "src/broken.js", "function_name": "oops"}, syntax),
        ("nudo_what_if", {"file_path": "src/broken.js", "target": "x"}, syntax),
        ("nudo-check", {"file": "src/broken.js"}, syntax),
        ("nudo_trace", cases | {"function_name": "nobody"}, '"nobody" not found in src/cases.js'),
        ("nudo_suggest_case", cases | {"function_name": "nobody"}, '"nobody" not found'),
        ("nudo_select_case", cases | {"function_name": "nobody", "case_index": 0}, '"nobody" not found'),
        ("nudo_select_case", cases | {"function_name": "measure", "case_index": 3}, "no case 3: .* from 0 to 2"),
        ("nudo_select_case", cases | {"function_name": "measure", "case_index": -1}, "no case -1"),
        ("nudo_what_if", cases | {"target": "x", "bindings": [{"name": "a", "type": "T.number\nf()"}]}, "on one line"),
        ("nudo-check", {"file": "src/plain.js"}, "did not analyse src/plain.js: add a directive"),
        ("nudo-type-at", {"file": "src/calls.js", "line": 1, "column": 10}, "did not analyse"),
        ("nudo-check", {"file": "src/view.jsx"}, r"did not analyse src/view\.jsx: it takes \.js"),
    ]
    async with nudo(tmp_path) as gateway:
        write_files(tmp_path, {"src/view.jsx": "/** @nudo:case 'a' (1) */\nfunction f(n) { return n.nope(); }\n"})
        for tool, arguments, reason in failures:
            with pytest.raises(GatewayError, match=reason):
                await gateway.call(tool, **arguments)
        assert await gateway.call("nudo_get_active_cases", **cases) == "{}"


async def test_a_command_that_is_not_advertised_is_an_error(tmp_path):
    async with nudo(tmp_path) as gateway, editing(gateway, tmp_path, "nudo") as editor:
        for command in NEWER:
            position = {"line": 6, "column": 10} if command == "nudo.hover" else {}
            answer = await gateway.result(command.replace(".", "_"), {"file_path": "src/cases.js", **position})
            if command in editor.greeting["capabilities"]["executeCommandProvider"]["commands"]:
                assert not answer.is_error and "cases.js" in answer.text
            else:
                assert answer.is_error and f"does not advertise {command}" in answer.text


async def test_an_editor_and_an_agent_share_the_active_cases(tmp_path):
    at_value = {"position": {"line": 6, "character": 14}}
    async with nudo(tmp_path) as agent, editing(agent, tmp_path, "nudo") as editor:
        editor.open("src/cases.js")
        assert '"abc"' in (await editor.ask("hover", "src/cases.js", **at_value))["contents"]["value"]
        lenses = await editor.peer.request(
            "textDocument/codeLens", {"textDocument": {"uri": editor.uri("src/cases.js")}}
        )
        await editor.peer.request(EXECUTE, lenses[1]["command"])
        assert await agent.call("nudo-type-at", file="src/cases.js", line=7, column=14) == "7"

        chosen = await agent.call("nudo_select_case", file_path="src/cases.js", function_name="half", case_index=1)
        assert json.loads(chosen) == {"success": True}
        assert json.loads(await agent.call("nudo_get_active_cases", file_path="src/cases.js")) == {
            "measure": 1,
            "half": 1,
        }
        await editor.sees("src/cases.js", lambda messages: any("throw" in each and "half" in each for each in messages))


async def test_an_answer_from_an_unsaved_buffer_says_so(tmp_path):
    async with nudo(tmp_path) as agent, editing(agent, tmp_path, "nudo") as editor:
        editor.open("src/settings.js")
        named = {"uri": editor.uri("src/settings.js"), "version": 999}
        changes = [{"text": 'const limit = "unsaved";\n'}]
        editor.peer.notify("textDocument/didChange", {"textDocument": named, "contentChanges": changes})
        await editor.peer.request(EXECUTE, {"command": "nudo.noSuchCommand", "arguments": [{}]})
        assert await agent.call("nudo_what_if", file_path="src/settings.js", target="limit") == (
            'Type of "limit": "unsaved"\nnote: this uses an editor\'s unsaved text of src/settings.js'
        )


async def test_with_lsp_bridge_it_speaks_beside_typescript(tmp_path):
    program("typescript-language-server")
    write_files(tmp_path, {"jsconfig.json": '{"compilerOptions": {"checkJs": true, "allowUnreachableCode": false}}'})
    async with nudo(tmp_path, "lsp_bridge") as gateway:
        problems = await gateway.call("get_diagnostics", file_path="src/problems.js")
        assert "nudo-assertion-failed" in problems and "Unreachable code detected" in problems
        info = await gateway.call("get_info_on_location", file_path="src/cases.js", line=7, column=15)
        assert "(parameter) value" in info and '```nudo\n"abc"\n```' in info


async def test_alone_with_lsp_bridge_a_file_that_it_skips_is_not_clean(tmp_path):
    async with nudo(tmp_path, "lsp_bridge", servers=["nudo"]) as gateway:
        assert (await gateway.call("get_diagnostics", file_path="src/plain.js")).startswith("incomplete: nudo skips")
        assert "Analysis error: Unexpected token" in await gateway.call("get_diagnostics", file_path="src/broken.js")


async def test_says_how_to_install_it(tmp_path):
    write_files(tmp_path, {"a.js": ""})
    async with open_gateway(tmp_path, "nudo") as gateway:
        with pytest.raises(GatewayError, match="nudo-lsp was not found: install it"):
            await (await gateway.connect(env={"PATH": ""})).call("nudo_trace", file_path="a.js", function_name="f")


async def test_the_commands_of_later_versions(tmp_path):
    """No recording has these. The script follows Nudo's documents."""
    issues = [
        {"severity": "error", "message": "wrong", "line": 2},
        {"severity": "warning", "message": "odd", "line": 3},
    ]
    texts = {
        "nudo.check": json.dumps({"version": 1, "ok": False, "issues": issues}, indent=2),
        "nudo.infer": json.dumps({"version": 1, "functions": [{"name": "f"}]}, indent=2),
        "nudo.hover": json.dumps({"abs": "1"}, indent=2),
        "nudo.suggestCase": 'Function "g" not found',
    }
    server = ScriptedServer({"executeCommandProvider": {"commands": list(texts)}})
    server.on(
        EXECUTE, lambda params: (text := texts[params["command"]]) and {"content": [{"type": "text", "text": text}]}
    )
    write_files(tmp_path, {"a.js": '// one\r\nconst a = "😀", b = 1;\r\n'})
    calls = [
        ("check", {"format": "json"}, {"format": "json"}),
        ("infer", {"functions": ["f"]}, {"functions": ["f"], "format": "text"}),
        ("hover", {"line": 2, "column": 16, "include_inlays": True}, {"line": 2, "column": 16, "includeInlays": True}),
        ("hover", {"line": 2, "column": 7}, {"line": 2, "column": 6, "includeInlays": False}),
    ]
    async with server.running(), open_gateway(tmp_path, "nudo") as gateway:
        install(tmp_path, server.command)
        for name, ours, theirs in calls:
            assert await gateway.call(f"nudo_{name}", file_path="a.js", **ours) == texts[f"nudo.{name}"]
            assert server.received[-1][1]["arguments"] == [{"file": str(tmp_path / "a.js"), **theirs}]
        assert await gateway.call("nudo-check", file="a.js") == "Line 2: wrong"
        with pytest.raises(GatewayError, match='"g" not found'):
            await gateway.call("nudo_infer", file_path="a.js", functions=["f", "g"])
        for texts["nudo.check"], reason in ((None, "gave no answer"), ("Error: no memory", "analyse a.js: no memory")):
            with pytest.raises(GatewayError, match=reason):
                await gateway.call("nudo_check", file_path="a.js")
