"""The tools that read, on real servers: targets, freshness, roots and bad input."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import trio

from gateway.api import GatewayError
from gateway.testing import open_gateway, write_files
from tests.support import commit_all, git, program

SHOP = {
    "shop/__init__.py": "from .cart import total as total\n",
    "shop/cart.py": """
        class Base:
            def price(self) -> int:
                return 0


        class Cart(Base):
            def price(self) -> int:
                return total([1])


        def total(items: list[int]) -> int:
            subtotal = sum(items)
            return subtotal
        """,
    "shop/view.py": "from shop import total\n\n\ndef show():\n    return total([2])  # total\n",
    "main.py": "from shop.view import show\n\nshow()\n",
    "alone.py": "x = 1\n",
}
CLEAN = "no problems in 1 file checked"
PYTHON = pytest.mark.parametrize("server", ["ty", "pyright"])


def shop(root, server="ty", files=SHOP, **config):
    program({"pyright": "pyright-langserver", "typescript": "typescript-language-server"}.get(server, server))
    write_files(root, files)
    commit_all(root)
    return open_gateway(root, "lsp_bridge", servers=[server], config=config)


def broken(answer):
    assert not answer.startswith("incomplete"), answer
    return set(re.findall(r"(?m)^(\S+):\d+:\d+: error", answer))


@PYTHON
async def test_every_form_of_target_finds_the_same(tmp_path, server):
    expected = "shop/cart.py:11:5: def total(items: list[int]) -> int:\n1 definition"
    async with shop(tmp_path, server) as agent:
        for target in [
            {"symbol": "total"},
            {"symbol": "cart.total"},
            {"symbol": "total", "file_path": "shop/view.py"},
            {"symbol": "total", "file_path": "shop/view.py", "line": "5"},
            {"file_path": str(tmp_path / "shop/view.py"), "line": 5, "column": 12},
        ]:
            assert await agent.call("find_definition", **target) == expected
        with pytest.raises(GatewayError) as several:
            await agent.call("find_references", symbol="price")
        assert str(several.value).splitlines()[1:] == [f"shop/cart.py:{n}:9: def price(self) -> int:" for n in (2, 7)]
        assert (await agent.call("find_definition", symbol="Cart.price")).startswith("shop/cart.py:7:9:")
        for name in ("tota", "Total", "Base.total"):
            with pytest.raises(GatewayError, match="no definition of"):
                await agent.call("find_definition", symbol=name)
        library = await agent.call("find_definition", file_path="shop/cart.py", symbol="sum")
        path, line, column = library.split(":")[:3]
        assert path.endswith("builtins.pyi")
        assert "sum" in await agent.call("get_info_on_location", file_path=path, line=line, column=column)
        assert len(agent._gateway.pool.status()) == 1


async def test_symbols_outline_hierarchy_and_completions(tmp_path):
    async with shop(tmp_path) as agent:
        assert await agent.call("find_symbol", query="Cart.price", include_body=True) == (
            "shop/cart.py:7:9: def price(self) -> int: [method Cart.price]\n"
            "    def price(self) -> int:\n        return total([1])\n1 symbol"
        )
        assert (await agent.call("find_symbol", query="sho")).endswith(
            "no symbol is named `sho`; 1 with that in the name"
        )
        assert await agent.call("get_outline", file_path="shop/cart.py", depth=1, limit=1, offset=1) == (
            "shop/cart.py:6:7: class Cart(Base): [class, to line 8]\n"
            "(2 to 2 of 3 shown; pass offset=2 or a limit for the rest)\n3 symbols"
        )
        callers = await agent.call("get_hierarchy", symbol="total", direction="callers", depth=2)
        assert "shop/view.py:5:12: return total([2])  # total [in show]\n  main.py:3:1: show()" in callers
        assert await agent.call("get_hierarchy", symbol="Base", direction="subtypes") == (
            "shop/cart.py:6:7: class Cart(Base):\n1 subtype"
        )
        assert (await agent.call("get_completions", file_path="shop/cart.py", line=13, column=17)).startswith(
            "subtotal"
        )


async def test_bad_input_says_what_to_do(tmp_path):
    files = SHOP | {"blob.py": b"\x00\x01", "a.zig": "", "a.unheard": "x", "wide.py": "x = 1\n".encode("utf-16")}
    async with shop(tmp_path, files=files) as agent:
        os.mkfifo(tmp_path / "pipe.py")
        for arguments, message in [
            ({"file_path": "absent.py"}, "no such file"),
            ({"file_path": "blob.py"}, "is binary"),
            ({"file_path": "wide.py"}, "not UTF-8"),
            ({"file_path": "pipe.py"}, "is not a file"),
            ({"file_path": "shop"}, "is not a file"),
            ({"file_path": "a\0.py"}, "NUL"),
            ({"line": 9}, "line 9 is past the end: the file has 1 lines"),
            ({"column": 9}, "column 9 is past the end: line 1 has 5 characters"),
            ({"line": 0}, "count from 1"),
            ({"line": "one"}, "line: Expected `int"),
            ({"path": "a"}, "did you mean file_path"),
            ({"colum": 1}, "did you mean column"),
            ({"file_path": "a.unheard"}, r"no language server for \.unheard files: add one under \[servers\]"),
            ({"file_path": "a.zig"}, "zls was not found: install it with"),
        ]:
            with pytest.raises(GatewayError, match=message):
                await agent.call(
                    "get_info_on_location", **{"file_path": "alone.py", "line": 1, "column": 1} | arguments
                )
            assert await agent.call("get_diagnostics", file_path="alone.py") == CLEAN
        assert "missing: 1 file left out: no language server for .zig" in await agent.call("get_status")
        assert (await agent.call("get_diagnostics", file_path=".")).startswith("incomplete: 1 file left out")


@PYTHON
async def test_what_did_i_break(tmp_path, server):
    async with shop(tmp_path, server) as agent:
        assert await agent.call("get_diagnostics") == "no problems in 0 files checked"
        write_files(tmp_path, {"shop/view.py": "def display(): ...\n"})
        answer = await agent.call("get_diagnostics")
        assert broken(answer) == {"main.py"} and answer.endswith("(new)\n1 error in 2 files checked")
        write_files(tmp_path, {"new.py": "x: int = 'a'\n", "main.py": "# moved down\n" + SHOP["main.py"]})
        first, second, _ = (await agent.call("get_diagnostics")).splitlines()
        assert first.startswith("new.py") and first.endswith("(new)") and not second.endswith("(new)")
        commit_all(tmp_path)
        assert not broken(await agent.call("get_diagnostics"))
        assert broken(await agent.call("get_diagnostics", since="HEAD~1")) == {"main.py", "new.py"}
        with pytest.raises(GatewayError, match="cannot compare with nowhere"):
            await agent.call("get_diagnostics", since="nowhere")
        git(tmp_path, "checkout", "-q", "HEAD~1")
        assert not broken(await agent.call("get_diagnostics", file_path="."))
        git(tmp_path, "mv", "shop/cart.py", "shop/basket.py")
        assert "shop/__init__.py" in broken(await agent.call("get_diagnostics"))
        shutil.rmtree(tmp_path / ".git")
        assert (await agent.call("get_diagnostics")).endswith("in 5 files checked")


@pytest.mark.parametrize("watcher", ["auto", "watchfiles", "stat"])
async def test_writes_that_a_timestamp_would_miss(tmp_path, watcher):
    files = {
        "lib.py": "v: int = 11\n",
        "main.py": "from lib import v\nw: int = v\n",
        ".gitignore": "gen\n",
        "gen/a.py": "",
    }
    async with shop(tmp_path, files=files, watcher=watcher) as agent:
        then = (tmp_path / "lib.py").stat().st_mtime_ns
        for round in range(12):
            wrong = round % 2 == 1
            target = tmp_path / ("lib.py" if round % 3 else "lib.tmp")
            target.write_text("v: str = ''\n" if wrong else "v: int = 11\n")
            os.utime(target, ns=(then, then))
            target.replace(tmp_path / "lib.py")
            assert bool(broken(await agent.call("get_diagnostics", file_path="main.py"))) == wrong
            (tmp_path / "gen/a.py").write_text("v: int = ''\n" if wrong else "v: int = 11\n")
            assert bool(broken(await agent.call("get_diagnostics", file_path="gen/a.py"))) == wrong


@PYTHON
@pytest.mark.parametrize("asked_between", [False, True])
async def test_a_project_that_is_deleted_and_cloned_again(tmp_path, server, asked_between):
    root, files = tmp_path / "project", {"lib.py": "v = 1\n", "main.py": "from lib import v\nw: int = v\n"}
    async with shop(root, server, files) as agent:
        assert await agent.call("get_diagnostics", file_path="main.py") == CLEAN
        (before,) = agent._gateway.pool.status()
        shutil.rmtree(root)
        if asked_between:
            with pytest.raises(GatewayError, match="no such file"):
                await agent.call("get_diagnostics", file_path="main.py")
            for tool, arguments in [("get_diagnostics", {}), ("find_references", {"symbol": "v"})]:
                with pytest.raises(GatewayError, match=f"the project's folder {root} is gone"):
                    await agent.call(tool, **arguments)
        write_files(root, files | {"lib.py": "from new import v as v\n", "new.py": "v = ''\n"})
        assert "assignable" in await agent.call("get_diagnostics", file_path="main.py")
        write_files(root, {"new.py": "v = 2\n"})
        assert await agent.call("get_diagnostics", file_path="main.py") == CLEAN
        if server == "ty":  # Its working directory is gone. pyright has left the root for a folder of its own.
            assert agent._gateway.pool.status()[0].pid != before.pid


@pytest.mark.parametrize(
    ("server", "name", "text"),
    [
        ("ty", "ty.toml", '[environment]\nextra-paths = ["vendor"]\n'),
        ("pyright", "pyrightconfig.json", '{"extraPaths": ["vendor"]}'),
    ],
)
async def test_repaired_settings_count_for_an_unchanged_file(tmp_path, server, name, text):
    async with shop(tmp_path, server, {"main.py": "import far\nprint(far)\n", "vendor/far.py": ""}) as agent:
        assert broken(await agent.call("get_diagnostics", file_path="main.py"))
        write_files(tmp_path, {name: text})
        assert re.fullmatch("no problems in [23] files checked", await agent.call("get_diagnostics"))


@PYTHON
async def test_an_unactivated_environment_and_what_is_installed_into_it(tmp_path, server):
    async with shop(tmp_path, server, {"main.py": "import left_pad\nprint(left_pad.WIDTH)\n"}) as agent:
        assert broken(await agent.call("get_diagnostics", file_path="main.py"))
        await trio.run_process([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"])
        assert broken(await agent.call("get_diagnostics", file_path="main.py"))
        packages = next(tmp_path.glob(".venv/lib/*/site-packages"))
        write_files(packages, {"left_pad/__init__.py": "WIDTH = 1\n"})
        assert await agent.call("get_diagnostics", file_path="main.py") == CLEAN
        with pytest.raises(GatewayError, match="installed dependency"):
            await agent.call("rename_symbol", file_path="main.py", symbol="WIDTH", new_name="SIZE")


async def test_an_installed_node_package_and_a_path_alias(tmp_path):
    files = {
        "tsconfig.json": '{"compilerOptions": {"baseUrl": ".", "paths": {"@app": ["core/entry.ts"]}}}',
        "core/entry.ts": "export const app = 1;\n",
        "main.ts": 'import { pad } from "pad";\nimport { app } from "@app";\nexport const x = pad + app;\n',
    }
    async with shop(tmp_path, "typescript", files) as agent:
        assert broken(await agent.call("get_diagnostics", file_path="main.ts"))
        write_files(tmp_path, {"node_modules/pad/index.d.ts": "export const pad: number;\n"})
        assert await agent.call("get_diagnostics", file_path="main.ts") == CLEAN
        write_files(tmp_path, {"core/entry.ts": "export const other = 1;\n", ".git/info/exclude": "node_modules"})
        assert broken(await agent.call("get_diagnostics")) == {"main.ts"}


async def test_a_monorepo_is_one_root_and_a_worktree_its_own(tmp_path):
    modules = {f"{m}/{name}": text for m in "abc" for name, text in [("pyproject.toml", ""), (f"{m}.py", "x = 1\n")]}
    async with shop(tmp_path, files=modules | {"web/a.ts": "export const y: string = 1;\n"}) as agent:
        program("typescript-language-server")
        assert broken(await agent.call("get_diagnostics", file_path=".")) == {"web/a.ts"}
        git(tmp_path, "worktree", "add", "-q", "trees/other")
        write_files(tmp_path, {"trees/other/a/a.py": "x: str = 1\n"})
        assert broken(await agent.call("get_diagnostics", file_path="trees/other/a/a.py"))
        assert await agent.call("get_diagnostics") == "no problems in 0 files checked"
        running = {(each.name, each.root) for each in agent._gateway.pool.status()}
    assert running == {("ty", str(tmp_path)), ("typescript", str(tmp_path)), ("ty", str(tmp_path / "trees/other"))}


async def test_roots_that_are_odd_linked_offered_or_too_wide(tmp_path):
    root = tmp_path / "my #1 café 100%"
    async with shop(root) as gateway:
        (tmp_path / "link").symlink_to(root)
        offered = {"roots": [{"uri": root.as_uri()}]}
        for agent in [
            await gateway.connect(root=tmp_path / "link"),
            await gateway.connect(root=Path("/"), capabilities={"roots": {}}, answer=lambda method, params: offered),
            await gateway.connect(root=Path("/"), env=os.environ | {"CLAUDE_PROJECT_DIR": str(root)}),
        ]:
            assert (await agent.call("find_references", symbol="show")).startswith("main.py:1:23:")
        lost = await gateway.connect(root=Path("/"))
        with pytest.raises(GatewayError, match="give an absolute file_path"):
            await lost.call("find_references", symbol="show")
        assert f"{root}/main.py:3:1" in await lost.call(
            "find_references", file_path=f"{root}/shop/view.py", symbol="show"
        )
        assert len(gateway._gateway.pool.status()) == 1


async def test_a_server_is_found_on_the_path_of_the_client_that_asks(tmp_path):
    write_files(tmp_path, {"a.py": "x = 1\n", "bin/only-here": f"#!/bin/sh\nexec {program('ty')} server\n"})
    (tmp_path / "bin/only-here").chmod(0o755)
    config = {"servers": {"mine": {"command": ["only-here"], "extensions": ["py"], "diagnostics": "pull"}}}
    async with open_gateway(tmp_path, "lsp_bridge", config=config) as first:
        with pytest.raises(GatewayError, match="only-here was not found"):
            await first.call("get_diagnostics", file_path="a.py")
        second = await first.connect(env=os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})
        assert await second.call("get_diagnostics", file_path="a.py") == CLEAN


async def test_many_first_calls_start_one_server_and_an_idle_one_stops(tmp_path):
    async with shop(tmp_path, server_idle_seconds=0.4) as gateway:
        pool, pids = gateway._gateway.pool, set()

        async def ask(agent):
            assert await agent.call("get_diagnostics", file_path="alone.py") == CLEAN
            pids.update(each.pid for each in pool.status())

        async with trio.open_nursery() as nursery:
            for agent in [await gateway.connect() for _ in range(8)]:
                nursery.start_soon(ask, agent)
        assert len(pids) == 1
        while subprocess.run(["ps", "-p", str(*pids)], capture_output=True).returncode == 0:
            await trio.sleep(0.1)
        assert not pool.status()
        await ask(gateway)


async def test_the_number_of_servers_has_a_cap(tmp_path):
    write_files(tmp_path, {f"{name}/a.py": "x = 1\n" for name in "abc"})
    async with open_gateway(tmp_path, "lsp_bridge", servers=["ty"], config="max_servers = 2") as gateway:
        for name in "abca":
            agent = await gateway.connect(root=tmp_path / name)
            assert await agent.call("get_diagnostics", file_path="a.py") == CLEAN
        assert [Path(each.root).name for each in gateway._gateway.pool.status()] == ["c", "a"]


@PYTHON
async def test_imported_source_that_is_ignored_or_outside_the_root(tmp_path, server):
    settings = {
        "ty.toml": '[environment]\nextra-paths = ["../lib"]',
        "pyrightconfig.json": '{"extraPaths": ["../lib"]}',
    }
    modules = {"lib/far.py": "f = 1\n", "app/gen/made.py": "f = 1\n"}
    write_files(tmp_path, modules)
    files = {"main.py": "import far\nfrom gen import made\nprint(far.f, made.f)\n", ".gitignore": "gen\n[z-a]\n"}
    async with shop(tmp_path / "app", server, files | settings) as agent:
        for name, text in modules.items():
            assert await agent.call("get_diagnostics", file_path="main.py") == CLEAN
            write_files(tmp_path, {name: ""})
            assert broken(await agent.call("get_diagnostics", file_path="main.py"))
            write_files(tmp_path, {name: text})
        with pytest.raises(GatewayError, match="git ignores them"):
            await agent.call("get_diagnostics", file_path="gen")


async def test_imported_json_is_followed(tmp_path):
    options = '{"compilerOptions": {"resolveJsonModule": true, "esModuleInterop": true, "module": "commonjs"}}'
    files = {
        "tsconfig.json": options,
        "d.json": '{"a": 1}',
        "j.ts": 'import d from "./d.json";\nexport const a = d.a;\n',
    }
    async with shop(tmp_path, "typescript", files) as agent:
        for text, expected in [('{"a": 2}', set()), ('{"b": 1}', {"j.ts"})] * 2:
            write_files(tmp_path, {"d.json": text})
            assert broken(await agent.call("get_diagnostics")) == expected


async def test_a_caller_that_is_reached_by_two_ways_is_followed_from_the_nearer(tmp_path):
    calls = "def f(): ...\ndef a(): f()\ndef b(): f(); a()\ndef c(): b()\ndef d(): c()\n"
    async with shop(tmp_path, files={"a.py": calls}) as agent:
        assert "[in d]" in await agent.call("get_hierarchy", symbol="f", direction="callers", depth=3)


@PYTHON
async def test_a_package_under_src_is_found_from_the_tests(tmp_path, server):
    files = {"src/pkg/__init__.py": "f = 1\n", "tests/t.py": "import pkg\nprint(pkg.f)\n"}
    async with shop(tmp_path, server, files) as agent:
        assert await agent.call("get_diagnostics", file_path="tests/t.py") == CLEAN


async def test_an_import_in_a_doc_comment_makes_no_dependent(tmp_path):
    files = {"a.ts": "export {};\n", "b.ts": "/**\n * import { x } from 'shop';\n */\nexport {};\n"}
    async with shop(tmp_path, "typescript", files) as agent:
        write_files(tmp_path, {"a.ts": "export const x = 1;\n"})
        assert await agent.call("get_diagnostics") == CLEAN


@PYTHON
async def test_documentation_comes_without_the_escapes_of_markdown(tmp_path, server):
    code = 'def f(a_b: str = "\\\\_"):\n    """Takes a_b.\n\n    Args:\n        a_b: Any text.\n    """\n'
    async with shop(tmp_path, server, {"a.py": code}) as agent:
        answer = await agent.call("get_info_on_location", symbol="f")
    assert '"\\\\_"' in answer and "Takes a_b." in answer and "&nbsp;" not in answer
