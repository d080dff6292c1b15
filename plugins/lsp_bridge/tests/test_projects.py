"""Several projects in one repository, each with its own settings, environment and compiler."""

import json
import os
import re
import subprocess
import sys

import pytest

from gateway.testing import write_files
from plugins.lsp_bridge.tests.projects import CLEAN, broken
from plugins.lsp_bridge.tests.toolchains import install, repository, running, tsconfig
from tests.support import program

MONEY = {
    "libs/money/pyproject.toml": '[project]\nname = "money"\nversion = "1"\n',
    "libs/money/src/money/__init__.py": "def show(cents: int) -> str:\n    return str(cents)\n",
    "libs/money/tests/test_show.py": "from money import show\n\nshow(1)\n",
    "api/pyproject.toml": '[project]\nname = "api"\nversion = "1"\n',
    "api/views.py": "from money import show\n\nshow(2)\n",
}
SHOW = "libs/money/src/money/__init__.py"


def environment(folder, *editable):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True)
    (packages,) = folder.glob(".venv/lib/*/site-packages")
    (packages / "editable.pth").write_text("".join(f"{each}\n" for each in editable))
    return packages


def roots(agent, root):
    return sorted(os.path.relpath(each.root, root) for each in agent._gateway.pool.status())


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_python_projects_with_their_own_environments(root, server):
    program("pyright-langserver")
    environment(root / "api", root / "libs/money/src")
    async with repository(root, MONEY, use=[server]) as agent:
        assert await agent.call("get_diagnostics", file_path="libs/money/tests/test_show.py") == CLEAN
        assert roots(agent, root) == ["libs/money"]
        assert (await agent.call("find_references", symbol="show")).endswith("\n5 references in 3 files")
        assert roots(agent, root) == ["api", "libs/money"]
        tried = await agent.call("check_edit", file_path=SHOW, old_text="cents: int", new_text="cents: int, unit: str")
        assert broken(tried) == {"api/views.py", "libs/money/tests/test_show.py"}
        assert "0 problems added" in await agent.call("rename_symbol", symbol="show", new_name="as_text")
        assert (root / "api/views.py").read_text() == "from money import as_text\n\nas_text(2)\n"
        assert await agent.call("get_diagnostics", file_path="api/views.py") == CLEAN
        await agent.call("rename_file", file_path="libs/money/src/money", new_path="libs/money/src/cash")
        assert (root / "api/views.py").read_text() == "from cash import as_text\n\nas_text(2)\n"
        write_files(root, {"libs/money/src/cash/__init__.py": "def as_text() -> None: ...\n"})
        assert broken(await agent.call("get_diagnostics", file_path="api/views.py")) == {"api/views.py"}


async def test_pyright_follows_a_siblings_edits_without_starting_again(root):
    program("pyright-langserver")
    environment(root / "api", root / "libs/money/src")
    async with repository(root, MONEY, use=["pyright"]) as agent:
        processes = set()
        for parameters, errors in [("cents: int", set()), ("", {"api/views.py"})] * 3:
            write_files(root, {SHOW: f"def show({parameters}) -> None: ...\n"})
            assert broken(await agent.call("get_diagnostics", file_path="api/views.py")) == errors
            processes.add(agent._gateway.pool.status()[0].pid)
        assert len(processes) == 1


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_an_installed_copy_of_a_sibling_stands_for_its_source(root, server):
    program({"pyright": "pyright-langserver"}.get(server, server))
    origin = json.dumps({"url": (root / "libs/money").as_uri(), "dir_info": {}})
    write_files(
        environment(root / "api"), {"money/__init__.py": MONEY[SHOW], "money-1.dist-info/direct_url.json": origin}
    )
    async with repository(root, MONEY, use=[server]) as agent:
        assert (await agent.call("find_references", symbol="show")).endswith("\n5 references in 3 files")
        assert "0 problems added" in await agent.call("rename_symbol", symbol="show", new_name="as_text")
        assert (root / "api/views.py").read_text() == "from money import as_text\n\nas_text(2)\n"


async def test_the_members_of_a_uv_workspace_share_a_server(root):
    environment(root, root / "libs/money/src")
    files = MONEY | {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["api", "libs/*"]\n'}
    async with repository(root, files, use=["ty"]) as agent:
        assert await agent.call("get_diagnostics", file_path=".") == "no problems in 3 files checked"
        assert roots(agent, root) == ["."]


@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeff", "\r\n")], ids=["clean", "bom-crlf"])
async def test_a_project_gets_the_checker_that_it_configures_from_the_next_call_on(root, start, end):
    program("pyright-langserver")
    async with repository(root, {"backend/views.py": "def loose(x):\n    return x + missing\n"}) as agent:
        assert "[Pyright reportUndefinedVariable]" in await agent.call("get_diagnostics", file_path="backend")
        (root / "backend/pyproject.toml").write_bytes(f"{start}[tool.ty.rules]{end}".encode())
        assert "[ty unresolved-reference]" in await agent.call("get_diagnostics", file_path="backend/views.py")
        write_files(root, {"backend/pyproject.toml": '[tool.pyright]\ntypeCheckingMode = "strict"\n'})
        assert "reportMissingParameterType" in await agent.call("get_diagnostics", file_path="backend/views.py")


async def test_one_question_reaches_more_projects_than_there_may_be_servers(root):
    files = {f"p{n}/{name}": text for n in range(4) for name, text in [("ty.toml", ""), ("a.py", "x: int = ''\n")]}
    async with repository(root, files, use=["ty"], max_servers=2) as agent:
        answer = await agent.call("get_diagnostics", file_path=".")
        assert broken(answer) == {f"p{n}/a.py" for n in range(4)}
        assert "4 definitions match" in (await agent.result("find_references", {"symbol": "x"})).text


async def test_the_next_server_stands_in_for_one_that_cannot_start(root):
    write_files(root, {"node_modules/.bin/pyright-langserver": "#!/bin/sh\necho no Node here >&2\nexit 1\n"})
    (root / "node_modules/.bin/pyright-langserver").chmod(0o755)
    async with repository(root, {"a.py": "x: int = ''\n"}) as agent:
        answer = await agent.call("get_diagnostics", file_path="a.py")
        assert broken(answer) == {"a.py"}
        assert re.search(r"note: ty answered, since pyright could not start: .*no Node here", answer)


async def test_each_package_is_judged_by_its_own_typescript(root):
    program("typescript-language-server")
    code = "export function size(name: string | undefined) {\n  return name.length;\n}\n"
    files = {f"{name}/{file}": "{}" for name in ("old", "new") for file in ("package.json", "tsconfig.json")}
    install(root / "old", "typescript")
    install(root / "new", "typescript-7")
    async with repository(root, files | {"old/a.ts": code, "new/a.ts": code}) as agent:
        status = await agent.call("get_status")
        assert re.search(r"(?m)^tsc for new: \S+/new/node_modules/.bin/tsc; TypeScript 7\.", status)
        assert re.search(r"(?m)^typescript for old: \S+; TypeScript 5\.", status)
        assert await agent.call("get_diagnostics", file_path="old/a.ts") == CLEAN
        assert broken(await agent.call("get_diagnostics", file_path="new/a.ts")) == {"new/a.ts"}  # Strict by default.
        install(root / "old", "typescript-7")
        assert broken(await agent.call("get_diagnostics", file_path="old/a.ts")) == {"old/a.ts"}
        assert running(agent).count("tsc") == 1


@pytest.mark.parametrize(
    "files, packages, words",
    [
        ({"package.json": "{}"}, ["typescript-7"], r"the project has TypeScript 7\.\S+, but 5\.\S+ judged it"),
        ({"package.json": '{"devDependencies": {"typescript": "^6"}}'}, [], r"TypeScript \^6 is not installed"),
        ({"deno.json": "{}"}, [], "this is a Deno project"),
        (
            {"tsconfig.json": '{\n// "extends": "./old",\n"extends": "./base",\n}'},
            [],
            r"does not apply in full.*\./base",
        ),
    ],
    ids=["other-version", "not-installed", "deno", "missing-base"],
)
async def test_a_verdict_that_is_not_the_projects_own_says_so(root, files, packages, words):
    program("typescript-language-server")
    async with repository(root, files | {"a.ts": "export {};\n"}, *packages, use=["typescript"]) as agent:
        assert re.match(f"incomplete: .*{words}", await agent.call("get_diagnostics", file_path="a.ts"))


@pytest.mark.parametrize("compiler", ["typescript", "typescript-7"])
async def test_what_the_build_leaves_out_has_no_errors_but_those_of_syntax(root, compiler):
    wrong = "export const size: number = '';\n"
    files = {"tsconfig.json": tsconfig(include=["src"]), "src/a.ts": wrong, "templates/b.ts": wrong}
    async with repository(root, files | {"templates/c.ts": "const = ;\n"}, compiler) as agent:
        answer = await agent.call("get_diagnostics", file_path=".")
        assert broken(answer) == {"src/a.ts", "templates/c.ts"} and "2 skipped" in answer
        write_files(root, {"tsconfig.json": tsconfig(include=["src"], bogus=True)})
        assert (
            "Unknown compiler option 'bogus'" in (await agent.call("get_diagnostics", file_path="src")).split("\n")[0]
        )


async def test_several_go_modules(root):
    program("gopls")
    files = {
        "money/go.mod": "module example.invalid/money\n\ngo 1.21\n",
        "money/money.go": "package money\n\nfunc Show(cents int) int { return cents }\n",
        "api/go.mod": "module example.invalid/api\n\ngo 1.21\n\nrequire example.invalid/money v0.0.0\n\n"
        "replace example.invalid/money => ../money\n",
        "api/main.go": 'package main\n\nimport "example.invalid/money"\n\nfunc main() { money.Show(1) }\n',
    }
    async with repository(root, files) as agent:
        assert (await agent.call("find_references", symbol="Show")).endswith("\n2 references in 2 files")
        write_files(root, {"money/money.go": "package money\n\nfunc Show() {}\n"})
        assert broken(await agent.call("get_diagnostics")) == {"api/main.go"}
        assert "0 problems added" in await agent.call("rename_symbol", symbol="Show", new_name="Text")
        assert "money.Text(1)" in (root / "api/main.go").read_text()


async def test_several_cargo_workspaces(root):
    program("rust-analyzer")
    crate = '[package]\nname = "%s"\nversion = "0.1.0"\nedition = "2021"\n'
    files = {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": '[workspace]\nmembers = ["money"]\nexclude = ["fuzz"]\nresolver = "2"\n',
        "money/Cargo.toml": crate % "money",
        "money/src/lib.rs": "pub fn show(cents: i32) -> i32 {\n    cents\n}\n",
        "fuzz/Cargo.toml": crate % "fuzz" + '[dependencies]\nmoney = { path = "../money" }\n',
        "fuzz/src/main.rs": "fn main() {\n    money::show(1);\n}\n",
    }
    async with repository(root, files, deadline=150) as agent:
        assert (await agent.call("find_references", symbol="show")).splitlines() == [
            "fuzz/src/main.rs:2:12: money::show(1);",
            "money/src/lib.rs:1:8: pub fn show(cents: i32) -> i32 {",
            "2 references in 2 files",
        ]
        assert roots(agent, root) == [".", "fuzz"]
        assert await agent.call("get_diagnostics", file_path="fuzz/src/main.rs") == CLEAN
        write_files(root, {"money/src/lib.rs": "pub fn show() {}\n"})
        assert broken(await agent.call("get_diagnostics", file_path="fuzz/src/main.rs")) == {"fuzz/src/main.rs"}
