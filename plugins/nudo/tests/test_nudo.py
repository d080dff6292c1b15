"""What holds across the tools, and for their retired names."""

import json

import pytest
import trio

from gateway.api import GatewayError
from gateway.testing import open_gateway, write_files
from plugins.nudo.tests.driving import EXECUTE, SYNTAX_ERROR, later_nudo, nudo, refuses
from tests.kit.pages import blocks, shell
from tests.support import program
from tests.test_editors import editing

NEWER = ["nudo.check", "nudo.infer", "nudo.hover"]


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


async def test_failures_are_errors_under_the_old_names(tmp_path):
    async with nudo(tmp_path) as gateway:
        write_files(tmp_path, {"src/view.jsx": "/** @nudo:case 'a' (1) */\nfunction f(n) { return n.nope(); }\n"})
        await refuses(gateway, SYNTAX_ERROR, "nudo-check", file="src/broken.js")
        await refuses(gateway, "did not analyse src/plain.js: add a directive", "nudo-check", file="src/plain.js")
        await refuses(gateway, "did not analyse", "nudo-type-at", file="src/calls.js", line=1, column=10)
        await refuses(gateway, r"did not analyse src/view\.jsx: it takes \.js", "nudo-check", file="src/view.jsx")


async def test_the_old_check_lists_only_the_errors_of_a_later_nudo(tmp_path):
    issues = [
        {"severity": "error", "message": "wrong", "line": 2},
        {"severity": "warning", "message": "odd", "line": 3},
    ]
    text = json.dumps({"version": 1, "ok": False, "issues": issues}, indent=2)
    async with later_nudo(tmp_path, {"nudo.check": text}) as (gateway, _):
        assert await gateway.call("nudo-check", file="a.js") == "Line 2: wrong"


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
