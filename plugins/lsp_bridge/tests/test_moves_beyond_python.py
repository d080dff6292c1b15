"""Edits that move or create files, on real servers: each is whole, or says what it has left."""

import json

import pytest

from gateway.api import GatewayError
from gateway.lsp.catalogue import CATALOGUE
from gateway.testing import open_gateway, write_files
from tests.support import program

CRATE = {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n', ".gitignore": "target"}
GO_MODULE = {"go.mod": "module example.invalid/shop\n\ngo 1.21\n"}
TSCONFIG = {"tsconfig.json": '{"compilerOptions": {"module": "preserve", "types": []}, "include": ["src"]}'}


def project(root, server, files):
    program(next(each for each in CATALOGUE if each.name == server).command[0])
    write_files(root, files)
    return open_gateway(root, "lsp_bridge", servers=[server])


def sources(root):
    return {str(path.relative_to(root)): path.read_bytes().decode() for path in root.glob("src/**/*") if path.is_file()}


async def test_a_rust_module_is_renamed_in_its_files_and_in_the_code(tmp_path):
    files = {
        "src/lib.rs": "pub mod util;\npub mod net;\npub mod deep;\n"
        "pub fn run() { util::u(); net::tcp::t(); deep::leaf::l() }\n",
        "src/util.rs": "pub fn u() {}\n",
        "src/net.rs": "pub mod tcp;\n",
        "src/net/tcp.rs": "pub fn t() { crate::util::u() }\npub fn again() { crate::net::tcp::t() }\n",
        "src/deep/mod.rs": "pub mod leaf;\npub use crate::deep::leaf::l;\n",
        "src/deep/leaf.rs": "pub fn l() {}\n",
    }
    async with project(tmp_path, "rust-analyzer", files | CRATE) as agent:
        for line, (old, new) in enumerate([("util", "tools"), ("net", "web"), ("deep", "far")], 1):
            answer = await agent.call("rename_symbol", file_path="src/lib.rs", line=line, symbol=old, new_name=new)
            files = {name.replace(old, new): text.replace(old, new) for name, text in files.items()}
            assert sources(tmp_path) == files
            assert answer.startswith("renamed") and "0 problems added" in answer, answer

        answer = await agent.call("rename_file", file_path="src/web", new_path="src/other")
        assert "src/web.rs:1:1: error:" in answer, answer


async def test_a_go_package_gets_its_edits_once(tmp_path):
    main = 'package main\n\nimport "example.invalid/shop/src/util"\n\nfunc main() { util.U() }\n'
    files = {"src/util/u.go": "package util\n\nfunc U() {}\n", "src/main.go": main}
    async with project(tmp_path, "gopls", files | GO_MODULE) as agent:
        await agent.call("rename_symbol", file_path="src/util/u.go", line=1, symbol="util", new_name="tools")
    assert sources(tmp_path) == {name.replace("util", "tools"): t.replace("util", "tools") for name, t in files.items()}


@pytest.mark.parametrize("new_path", ["cmd/run.go", "run_test.go"])
async def test_the_package_that_a_go_file_leaves_is_checked(tmp_path, new_path):
    files = {"main.go": "package main\n\nfunc main() { run() }\n", "run.go": "package main\n\nfunc run() {}\n"}
    async with project(tmp_path, "gopls", files | GO_MODULE) as agent:
        answer = await agent.call("rename_file", file_path="run.go", new_path=new_path)
    assert "main.go:3:15: error: undefined: run" in answer, answer


@pytest.mark.parametrize(
    ("old", "new", "listed"),
    [
        ("a/d.txt", "a/e.txt", "a/a.go:5:12: //go:embed d.txt static\n`d.txt` still stands in 1 place"),
        ("a/static", "a/public", "a/a.go:5:18: //go:embed d.txt static\n`static` still stands in 1 place"),
        ("a/d.txt", "b/d.txt", "a/a.go:5: `d.txt` no longer leads to b/d.txt"),
        ("a/a.go", "b/a.go", "b/a.go:5: `static` no longer leads to a/static"),
    ],
)
async def test_what_go_embeds_is_listed(tmp_path, old, new, listed):
    code = 'package a\n\nimport "embed"\n\n//go:embed d.txt static\nvar Files embed.FS\n'
    async with project(tmp_path, "gopls", {"a/a.go": code, "a/d.txt": "", "a/static/x": ""} | GO_MODULE) as agent:
        answer = await agent.call("rename_file", file_path=old, new_path=new)
    assert answer.startswith("incomplete: ") and listed in answer, answer


async def test_a_moved_script_keeps_its_imports_and_lists_its_other_paths(tmp_path):
    view = (
        'import "./v.css"; import d from "../data.json"; import "./side";\r\n'
        "import icon from './icon.svg?raw';\r\n"
        'export const url = new URL("./worker.ts", import.meta.url), plain = ["./nothing.css", "side", d, icon];\r\n'
    )
    others = {f"src/view/{name}": "" for name in ("v.css", "icon.svg", "side.ts", "worker.ts")}
    others |= {"src/data.json": "{}", "src/v.css": "/* A namesake in the new folder. */"}
    move = {"file_path": "src/view/v.ts", "new_path": "src/v.ts"}
    async with project(tmp_path, "typescript", {"src/view/v.ts": view} | others | TSCONFIG) as agent:
        answers = [await agent.call("rename_file", **move, dry_run=dry_run) for dry_run in (True, False)]
    assert all(
        each.startswith("incomplete: the move may break 1 path: `./worker.ts` in src/v.ts:3\n") for each in answers
    )
    assert "src/v.ts:3: `./worker.ts` no longer leads to src/view/worker.ts" in answers[1]
    for name in ("v.css", "side", "icon.svg"):
        view = view.replace(f"./{name}", f"./view/{name}")
    assert sources(tmp_path) == others | {"src/v.ts": view.replace("../data", "./data")}


async def test_paths_that_lead_to_what_moves(tmp_path):
    main = 'import "./s.css";\nimport "./lib";\nexport const mocked = "./job";\n'
    files = {"src/main.ts": main, "src/s.css": "a { background: url(lib/dot.png) }\n", "src/lib/dot.png": "\0"}
    files |= {"src/lib.ts": "export {};\n", "src/job.ts": "export {};\n"}
    async with project(tmp_path, "typescript", files | TSCONFIG) as agent:
        for old, new, listed in [
            ("src/job.ts", "src/jobs/job.ts", "`./job` in src/main.ts:3"),
            ("src/lib", "src/pictures", "`lib/dot.png` in src/s.css:1"),
        ]:
            answer = await agent.call("rename_file", file_path=old, new_path=new)
            assert answer.startswith(f"incomplete: the move may break 1 path: {listed}"), answer
        answer = await agent.call("rename_file", file_path="src/s.css", new_path="src/t.css")
        assert answer.startswith("moved") and answer.endswith("`s.css` stands nowhere else"), answer
    assert sources(tmp_path)["src/main.ts"] == main.replace("s.css", "t.css")


async def test_a_folder_takes_its_own_paths_along(tmp_path):
    files = {"src/view/v.ts": 'import "./v.css";\nimport "../all.css";\n', "src/view/v.css": "", "src/all.css": ""}
    async with project(tmp_path, "typescript", files | TSCONFIG) as agent:
        assert (await agent.call("rename_file", file_path="src/view", new_path="src/ui/view")).startswith("moved")
    assert sources(tmp_path)["src/ui/view/v.ts"] == 'import "./v.css";\nimport "../../all.css";\n'


async def test_a_path_is_listed_at_its_line_after_the_edits(tmp_path):
    code = 'from . import one, two\nopen("rates.csv")\n'
    files = {"pkg/__init__.py": "", "pkg/one.py": "", "pkg/two.py": "", "pkg/rates.csv": "", "pkg/tax.py": code}
    files["pkg/user.py"] = 'from . import one, two\nopen("one.py")\n'
    async with project(tmp_path, "ty", files) as agent:
        answer = await agent.call("rename_file", file_path="pkg/one.py", new_path="pkg/sub/one.py")
        assert (tmp_path / "pkg/user.py").read_text().splitlines()[2] == 'open("one.py")'
        assert "pkg/user.py:3: `one.py` no longer leads to pkg/sub/one.py" in answer, answer
        answer = await agent.call("rename_file", file_path="pkg/rates.csv", new_path="pkg/prices.csv")
        assert answer.endswith('open("rates.csv")\n`rates` still stands in 1 place'), answer


async def test_an_include_in_a_moved_file_is_listed(tmp_path):
    files = {"sub/l.h": "#define L 1\n", "sub/s.c": '#include "l.h"\nint s = L;\n', "compile_flags.txt": "-w\n"}
    async with project(tmp_path, "clangd", files) as agent:
        answer = await agent.call("rename_file", file_path="sub/s.c", new_path="s.c")
    assert answer.startswith("incomplete: the move may break 1 path: `l.h` in s.c:1\n"), answer


async def test_a_file_that_a_server_makes_for_its_edit_stays_only_with_the_edit(tmp_path):
    files = {
        "src/x.ts": "export function g() {}\n\nexport const a = 1;\n",
        "src/y.ts": 'import { g } from "./x";\ng();\n',
    }
    action = {"file_path": "src/x.ts", "start_line": 1, "title": "Move to a new file"}
    async with project(tmp_path, "typescript", files | TSCONFIG) as agent:
        assert "--- /dev/null\n+++ b/src/g.ts\n" in await agent.call("apply_code_action", **action, dry_run=True)
        assert sources(tmp_path) == files

        (tmp_path / "src/y.ts").chmod(0o444)
        with pytest.raises(GatewayError, match="read-only"):
            await agent.call("apply_code_action", **action)
        assert sources(tmp_path) == files

        (tmp_path / "src/y.ts").chmod(0o644)
        answer = await agent.call("apply_code_action", **action)
    assert "src/g.ts (created)" in answer and "0 problems added" in answer, answer
    assert sources(tmp_path).keys() == {*files, "src/g.ts"} and "function g" in sources(tmp_path)["src/g.ts"]


@pytest.mark.parametrize("ignored", ["", "empty.ts"])
async def test_an_empty_file_that_was_there_before_a_command_stays(tmp_path, ignored):
    files = {"src/x.ts": "export function g() {}\n", "src/empty.ts": ""}
    refactoring = {"file": f"{tmp_path}/src/x.ts", "refactor": "Move to file", "action": "Move to file"}
    refactoring |= {"startLine": 1, "startOffset": 1, "endLine": 1, "endOffset": 23}
    refactoring |= {"interactiveRefactorArguments": {"targetFile": f"{tmp_path}/src/empty.ts"}}
    command = {"command": "_typescript.applyRefactoring", "arguments": json.dumps([refactoring])}
    async with project(tmp_path, "typescript", files | TSCONFIG | {".gitignore": ignored}) as agent:
        answer = await agent.result("execute_command", command | {"file_path": "src/x.ts", "dry_run": True})
    assert "src/empty.ts" in answer.text and sources(tmp_path) == files, answer.text


@pytest.mark.parametrize(
    "call", ["template <typename T> int call(T t) { return t.size(); }", "#define call(t) t.size()"]
)
async def test_a_name_left_in_a_template_or_macro_makes_the_answer_incomplete(tmp_path, call):
    namesake = "struct V { int size(); };  // Its size.\ntemplate <typename T> int other(V v) { return v.size(); }\n"
    files = {
        "w.hpp": "struct W { int size() { return 1; } };\n",
        "call.hpp": f"{namesake}{call}\n",
        "main.cpp": '#include "w.hpp"\n#include "call.hpp"\nint main() { W w; return call(w); }\n',
        "compile_flags.txt": "-std=c++17\n",
    }
    async with project(tmp_path, "clangd", files) as agent:
        answer = await agent.call("rename_symbol", file_path="w.hpp", symbol="size", new_name="length")
    first = answer.splitlines()[0]
    assert first.startswith("incomplete: the rename leaves `size` in 1 place") and first.endswith("call.hpp:3"), answer
