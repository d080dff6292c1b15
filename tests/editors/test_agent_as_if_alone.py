"""With real servers: an agent gets the same beside any editor, and that editor gets only what it has declared."""

import contextlib
import json
from typing import NamedTuple

import pytest

from gateway.api import RpcError
from gateway.languages.catalogue import catalogue
from gateway.lsp.description import merged
from gateway.testing import open_gateway, write_files
from gateway_conformance.engine.engine import Checker
from gateway_conformance.engine.findings import Entry
from tests.support import program, shared
from tests.test_editors import connected


class Sample(NamedTuple):
    files: dict
    """The first is the one that is asked about."""
    language: str
    name: tuple
    """The line and column of a use of a function, just after a dot."""
    span: tuple
    """The line and the columns of code that has actions."""
    action: str


SAMPLES = {
    "rust-analyzer": Sample(
        {
            "src/lib.rs": """
                pub mod net;
                pub struct Size;
                pub fn area(n: net::Net) -> usize {
                    n.ping(1);
                    "${1:x} \\\\ $0 }".len() + 1
                }
                """,
            "src/net.rs": "pub struct Net;\nimpl Net {\n    /// Says **hi**.\n    pub fn ping(&self, _: u32) {}\n}\n",
            "Cargo.toml": '[package]\nname = "sample"\nversion = "0.1.0"\nedition = "2021"\n',
        },
        "rust",
        (4, 7),
        (5, 5, 21),
        "Extract into variable",
    ),
    "typescript": Sample(
        {
            "a.ts": 'import * as net from "./net";\nexport const a = net.ping(1) + `${"$1"}`.length;\nnet.ping("x");\n',
            "net.ts": "/** Says **hello**. */\nexport function ping(n: number) {\n  return n;\n}\n",
            "tsconfig.json": '{"compilerOptions": {"strict": true, "types": []}}',
        },
        "typescript",
        (2, 22),
        (2, 18, 48),
        "Extract to constant in enclosing scope",
    ),
    "gopls": Sample(
        {
            "a.go": "package a\n\ntype N struct{}\n\nfunc A(n N) int {\n\treturn n.Ping(1) + 2\n}\n",
            "net.go": "package a\n\n// Ping says a_b.\nfunc (N) Ping(n int) int { return n }\n",
            "go.mod": "module example.invalid/a\n\ngo 1.21\n",
        },
        "go",
        (6, 11),
        (6, 9, 18),
        "Extract variable",
    ),
    "clangd": Sample(
        {
            "a.cpp": '#include "net.h"\nint a(Net n) {\n  return n.ping(1) + 2;\n}\nint b = Net().ping();\n',
            "net.h": "struct Net {\n  /// Says a_b.\n  int ping(int n);\n};\n",
            "compile_flags.txt": "-xc++\n",
        },
        "cpp",
        (3, 12),
        (3, 10, 19),
        "Extract subexpression to variable",
    ),
    "ty": Sample(
        {
            "a.py": 'import net\n\nnet.ping("x")\nnet.ping(1)  # ty: ignore[invalid-argument-type]\nsize = 1\n',
            "net.py": 'def ping(n: int):\n    """Says a_b."""\n',
        },
        "python",
        (3, 5),
        (4, 1, 48),
        "Remove the unused suppression comment",
    ),
}
SAMPLES["pyright"] = SAMPLES["ty"]._replace(action="")

# The kinds of completion are between the editor and the server, and ty sends all kinds to anyone.
PLAIN = {"textDocument": {"hover": {}, "definition": {}, "completion": {"completionItemKind": {"valueSet": [1]}}}}
# It takes code actions and moved files, but cannot ask for the rest of either.
MODEST = {
    "workspace": {"workspaceEdit": {"resourceOperations": ["rename"]}},
    "textDocument": {"codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": [""]}}}},
}
EXTENSIONS = {
    "experimental": {
        "snippetTextEdit": True,
        "codeActionGroup": True,
        "hoverActions": True,
        "commands": {"commands": ["rust-analyzer.rename", "rust-analyzer.triggerParameterHints"]},
    }
}


def recorded(editor):
    """What a real editor declares."""
    lines = shared(f"traces/{editor}--rust-analyzer.jsonl").read_text().splitlines()
    messages = (json.loads(line).get("message", {}) for line in lines)
    return next(each for each in messages if each.get("method") == "initialize")["params"]["capabilities"]


@contextlib.asynccontextmanager
async def project(root, server):
    program(catalogue().servers[server].command[0])
    write_files(root, SAMPLES[server].files)
    async with open_gateway(root, "lsp_bridge", servers=[server]) as agent:
        yield agent


@contextlib.asynccontextmanager
async def judged(agent, root, server, capabilities):
    """An editor with the sample open, on which the gateway may use no capability that it lacks."""
    checker, findings, sample = Checker(), [], SAMPLES[server]

    def record(transport, side):
        def send(frame, send=transport.send):
            findings.extend(checker.take(Entry(0, sender=side, message=json.loads(frame))))
            send(frame)

        transport.send = send

    async with connected(agent, root, server, lambda near, far: (record(near, "client"), record(far, "server"))) as it:
        await it.initialize(capabilities)
        it.peer.notify("initialized", {})
        it.open(next(iter(sample.files)), language=sample.language)
        yield it
    faults = [each for each in findings if each.side == "server" and "did not" in each.message]
    assert not [(each.rule, each.method, each.message) for each in faults]


async def agents_answers(agent, sample):
    about = {"file_path": next(iter(sample.files))}
    name = about | dict(zip(("line", "column"), sample.name, strict=True))
    span = about | dict(zip(("start_line", "start_column", "end_column"), sample.span, strict=True))
    calls = {
        "get_diagnostics": about,
        "get_outline": about,
        "find_symbol": {"query": "ping"},
        **dict.fromkeys(["get_info_on_location", "find_definition", "find_references", "get_completions"], name),
        "rename_symbol": name | {"new_name": "pong", "dry_run": True},
        "get_code_actions": span,
    }
    if sample.action:
        calls["apply_code_action"] = span | {"title": sample.action, "dry_run": True}
    answers = {tool: (await agent.call(tool, **arguments)).splitlines() for tool, arguments in calls.items()}
    # Beside an editor that can add an import, rust-analyzer also offers names that need one.
    answers["get_completions"] = [line for line in answers["get_completions"][:-1] if "(use " not in line]
    answers["rename_symbol"].sort()  # gopls names the files of an edit in no fixed order.
    return answers


def at(line, column):
    return {"line": line - 1, "character": column - 1}


async def editors_actions(editor, sample):
    line, start, end = sample.span
    span = {"start": at(line, start), "end": at(line, end)}
    return await editor.ask("codeAction", next(iter(sample.files)), range=span, context={"diagnostics": []}) or []


@pytest.mark.parametrize("server", SAMPLES)
async def test_an_editor_changes_no_answer(tmp_path, server):
    sample = SAMPLES[server]
    editors = [PLAIN, merged(recorded("vscode"), EXTENSIONS)]
    async with project(tmp_path, server) as agent:
        alone = await agents_answers(agent, sample)
        for capabilities in editors:
            async with judged(agent, tmp_path, server, capabilities) as editor:
                assert await agents_answers(agent, sample) == alone
                for method in ("hover", "definition", "documentSymbol", "completion"):
                    assert await editor.ask(method, next(iter(sample.files)), position=at(*sample.name))
                await editor.ask("rename", next(iter(sample.files)), position=at(*sample.name), newName="pong")
                await editor.peer.request("workspace/symbol", {"query": "N"})
                await editors_actions(editor, sample)
                await editor.peer.request("shutdown")


async def test_an_editor_that_cannot_ask_for_the_rest_gets_whole_actions_and_renames(tmp_path):
    server, module = "rust-analyzer", {"position": at(1, 9), "newName": "wire"}
    async with project(tmp_path, server) as agent:
        async with judged(agent, tmp_path, server, MODEST) as editor:
            await agent.call("find_references", symbol="ping")  # The project is loaded.
            actions = await editors_actions(editor, SAMPLES[server])
            assert actions and all(each["edit"]["documentChanges"] and "data" not in each for each in actions)
            edited, moved = (await editor.ask("rename", "src/lib.rs", **module))["documentChanges"]
            assert [each["newText"] for each in edited["edits"]] == ["wire", "wire"]
            assert moved["newUri"] == editor.uri("src/wire.rs")
            await editor.peer.request("shutdown")
        async with judged(agent, tmp_path, server, PLAIN) as editor:
            await agent.call("find_references", symbol="ping")
            with pytest.raises(RpcError, match="would rename a file, which the editor cannot do"):
                await editor.ask("rename", "src/lib.rs", **module)
