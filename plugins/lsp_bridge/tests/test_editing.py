"""The tools that write, on real servers. Each test shows the project, the call and the bytes that result."""

import os
import stat

import pytest
import trio

from gateway.api import GatewayError
from gateway.testing import open_gateway, write_files
from tests.support import commit_all, git, program

TSCONFIG = {
    "tsconfig.json": '{"compilerOptions": {"strict": true, "experimentalDecorators": true}, "include": ["src"]}'
}
PROGRAMS = {"pyright": "pyright-langserver", "typescript": "typescript-language-server"}


def project(root, files, *servers):
    for server in servers:
        program(PROGRAMS.get(server, server))
    write_files(root, files)
    return open_gateway(root, "lsp_bridge", servers=servers or ["ty"])


def same(root, files):
    expected = root.with_name("expected")
    write_files(expected, files)
    assert {name: (root / name).read_bytes() for name in files} == {
        name: (expected / name).read_bytes() for name in files
    }


@pytest.fixture
def root(tmp_path):
    return tmp_path / "project"


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_a_rename_leaves_every_other_byte(root, server):
    files = {
        "lib.py": "def total():\r\n    return 1\r\n",
        "bom.py": "\ufefffrom lib import total; total()".encode(),
        "wide.py": "from lib import total\r\nprint('😀', '漢字',\ttotal())\n# \u2028\n\x0c\ntotal()\n",
        "real/target.py": "import lib\nlib.total()\n",
        "NOTES.md": "Call total.\n",
    }
    async with project(root, files, server) as agent:
        (root / "link.py").symlink_to("real/target.py")
        os.link(root / "lib.py", root.with_name("hard"))
        (root / "wide.py").chmod(0o751)
        found = await agent.call("find_references", symbol="total")
        assert (
            "bom.py:1:17:" in found and "bom.py:1:24:" in found and "wide.py:2:18:" in found and "wide.py:5:1:" in found
        )
        answer = await agent.call("rename_symbol", symbol="total", new_name="größe")
    assert answer.endswith("NOTES.md:1:6: Call total.\n`total` still stands in 1 place")
    del files["NOTES.md"]
    as_bytes = {name: text if isinstance(text, bytes) else text.encode() for name, text in files.items()}
    same(root, {name: data.replace(b"total", "größe".encode()) for name, data in as_bytes.items()})
    assert (root / "link.py").is_symlink() and (root / "lib.py").samefile(root.with_name("hard"))
    assert stat.S_IMODE((root / "wide.py").stat().st_mode) == 0o751
    assert not list(root.rglob(".gateway*"))


async def test_a_rename_is_refused_where_uses_are_unsure_or_not_ours(root):
    files = {"lib.py": "import json\ndef total(): json.loads('1')\n", "old.py": b"# caf\xe9\nfrom lib import total\n"}
    async with project(root, files) as agent:
        assert (await agent.call("find_references", symbol="total")).startswith("incomplete: ")
        for arguments, message in [
            ({"symbol": "total", "new_name": "sum"}, r"old\.py, which is not UTF-8"),
            ({"symbol": "total", "new_name": "class"}, "not a name in python"),
            ({"symbol": "loads", "file_path": "lib.py", "new_name": "parse"}, "defined outside the project"),
        ]:
            with pytest.raises(GatewayError, match=message):
                await agent.call("rename_symbol", **arguments)
    same(root, files)


async def test_typescript_renames_from_a_use_and_in_files_that_tsconfig_leaves_out(root):
    files = {
        "src/lib.ts": "export function total() {}\n",
        "src/main.ts": '\ufeffimport { total } from "./lib"; total();\n',
        "test/lib.test.ts": 'import { total } from "../src/lib";\ntotal();\n',
    }
    async with project(root, files | TSCONFIG, "typescript") as agent:
        await agent.call("rename_symbol", file_path="src/main.ts", symbol="total", new_name="sum")
        assert "1 edit" not in await agent.call("rename_file", file_path="src/lib.ts", new_path="src/math/sums.ts")
    renamed = {name: text.replace("total", "sum").replace('/lib"', '/math/sums"') for name, text in files.items()}
    renamed["src/math/sums.ts"] = renamed.pop("src/lib.ts")
    same(root, renamed)


async def test_moving_a_python_module_updates_every_form_of_import(root):
    files = {
        "shop/__init__.py": "",
        "shop/tax.py": "RATE = 1\n",
        "shop/cart.py": "from . import tax\nfrom .tax import RATE\n\ndef total(): return RATE + tax.RATE\n",
        "shop/view.py": "from .cart import (  # why\n    total,\n)\nfrom . import cart, tax\n"
        "print(total, cart.total, tax)\n",
        "main.py": "import shop.cart\nimport shop.cart as c\nfrom shop.cart import total\n"
        "shop.cart.total(), c, total\n",
    }
    async with project(root, files) as agent:
        assert "rename to shop/core/basket.py" in await agent.call(
            "rename_file", file_path="shop/cart.py", new_path="shop/core/basket.py", dry_run=True
        )
        same(root, files)
        answer = await agent.call("rename_file", file_path="shop/cart.py", new_path="shop/core/basket.py")
        assert "0 problems added" in answer, answer
        same(root, {
            "shop/core/basket.py": "from .. import tax\nfrom ..tax import RATE\n\n"
            "def total(): return RATE + tax.RATE\n",
            "shop/view.py": "from .core.basket import (  # why\n    total,\n)\nfrom . import tax\n"
            "from .core import basket as cart\nprint(total, cart.total, tax)\n",
            "main.py": "import shop.core.basket\nimport shop.core.basket as c\nfrom shop.core.basket import total\n"
            "shop.core.basket.total(), c, total\n",
        })  # fmt: skip
        assert "0 problems added" in await agent.call("rename_file", file_path="shop", new_path="store")
        assert await agent.call("get_diagnostics") == "no problems in 5 files checked"
        for new_path, message in [("store/view.py", "exists already"), ("store/my-tax.py", "could not be imported")]:
            with pytest.raises(GatewayError, match=message):
                await agent.call("rename_file", file_path="store/tax.py", new_path=new_path)


CART = """
    import functools

    LIMIT = {
        "items": 3,
    }


    class Cart:
        # What it costs.
        @functools.cache
        def total(self):
            return 0

        def unused(self):
            return self.unused()


    class Empty:
        def only(self): ...


    Cart().total()
    """


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_edit_symbol_in_python(root, server):
    async with project(root, {"cart.py": CART}, server) as agent:
        with pytest.raises(GatewayError, match=r"Cart.total still has 1 use:\ncart.py:22:8: Cart\(\).total\(\)"):
            await agent.call("edit_symbol", symbol="total", action="delete")
        for symbol, action, text in [
            ("Cart.total", "replace", 'def total(self):\n    return len("""a\nb""")\n'),
            ("Cart.total", "insert_before", "def first(self):\n\treturn 1"),
            ("unused", "delete", ""),
            ("only", "delete", ""),
            ("LIMIT", "replace", "LIMIT = 4"),
            ("Empty", "insert_after", "    def helper():\n        pass\n"),
        ]:
            assert "0 problems added" in await agent.call("edit_symbol", symbol=symbol, action=action, text=text)
        broken = await agent.call(
            "edit_symbol", symbol="total", action="replace", text="@staticmethod\ndef total(n): ..."
        )
        assert "(new)\n1 problem added, 0 removed" in broken
        await agent.call(
            "edit_symbol", symbol="first", action="replace", text='def first(self):\n    return """a\nb"""'
        )
    assert (root / "cart.py").read_text() == (
        'import functools\n\nLIMIT = 4\n\n\nclass Cart:\n    def first(self):\n        return """a\nb"""\n\n'
        "    # What it costs.\n    @staticmethod\n    def total(n): ...\n\n\n"
        "class Empty:\n    pass\n\n\ndef helper():\n    pass\n\n\nCart().total()\n"
    )


async def test_edit_symbol_in_typescript_with_crlf_and_no_final_newline(root):
    before = (
        "/**\n * The rate.\n */\nexport const rate = () => {\n  return 1;\n};\n\n/** Old. */\nexport function old() {}"
    )
    after = "/**\n * The rate.\n */\nexport const rate = 2;\n\nexport function young() {\n  return 3;\n}"
    async with project(root, {"src/a.ts": before.replace("\n", "\r\n")} | TSCONFIG, "typescript") as agent:
        await agent.call("edit_symbol", symbol="rate", action="replace", text="export const rate = 2;")
        await agent.call(
            "edit_symbol", symbol="old", action="insert_after", text="export function young() {\n  return 3;\n}"
        )
        await agent.call("edit_symbol", symbol="old", action="delete")
    same(root, {"src/a.ts": after.replace("\n", "\r\n")})


async def test_edit_symbol_in_go(root):
    source = "package a\n\ntype Cart struct{}\n\n// Total sums.\nfunc (c *Cart) Total() int {\n\treturn 0\n}\n"
    async with project(root, {"go.mod": "module a\n\ngo 1.21\n", "a.go": source}, "gopls") as agent:
        new = "// Total counts.\nfunc (c *Cart) Total() int {\n    return 1\n}"
        await agent.call("edit_symbol", symbol="Cart.Total", action="replace", text=new)
    same(root, {"a.go": source.replace("sums", "counts").replace("0", "1")})


async def test_ty_and_ruff_serve_one_file(root):
    files = {"ruff.toml": "lint.select = ['F']\n", "a.py": "import os\r\nx:int='1'"}
    async with project(root, files, "ty", "ruff") as agent:
        found = await agent.call("get_diagnostics", file_path="a.py")
        assert "[ty invalid-assignment]" in found and "[Ruff F401]" in found
        title = next(
            line
            for line in (await agent.call("get_code_actions", file_path="a.py", start_line=1)).splitlines()
            if "Remove unused" in line
        )
        assert "(fixed)\n0 problems added, 1 removed" in await agent.call(
            "apply_code_action", file_path="a.py", start_line=1, title=title
        )
        with pytest.raises(GatewayError, match="no action here has the title"):
            await agent.call("apply_code_action", file_path="a.py", start_line=1, title=title)
        write_files(root, {"b.py": "x=1\r\ny=[\r\n2]"})
        await agent.call("format_file", file_path="b.py")
        assert "no changes" in await agent.call("format_file", file_path="b.py")
    same(root, {"a.py": "x:int='1'", "b.py": "x = 1\r\ny = [2]"})


async def test_typescript_quick_fix_and_refactoring(root):
    files = {"src/lib.ts": "export const rate = 1;\n", "src/main.ts": "export const cost = 2 * rate;\n"}
    async with project(root, files | TSCONFIG, "typescript") as agent:
        where = {"file_path": "src/main.ts", "start_line": 1}
        assert "1 removed" in await agent.call("apply_code_action", **where, title='Add import from "./lib"')
        where |= {"start_line": 3, "start_column": 21, "end_column": 29}
        await agent.call("apply_code_action", **where, title="Extract to constant in enclosing scope")
    same(
        root,
        {"src/main.ts": 'import { rate } from "./lib";\n\nconst newLocal = 2 * rate;\nexport const cost = newLocal;\n'},
    )


async def test_read_only_leaves_out_the_tools_that_write(tmp_path):
    async with open_gateway(tmp_path, "lsp_bridge", read_only=True) as agent:
        names = {tool["name"] for tool in (await agent.request("tools/list"))["tools"]}
        with pytest.raises(GatewayError, match="this client is read-only"):
            await agent.call("rename_file", file_path="a", new_path="b")
    writers = {"rename_symbol", "rename_file", "edit_symbol", "format_file", "apply_code_action", "execute_command"}
    assert len(names) == 16 and not names & writers


async def test_edits_sent_side_by_side_each_hit_their_own_symbol(root):
    async with project(root, {"a.py": "def aaa(): ...\n"}) as agent, trio.open_nursery() as nursery:
        nursery.start_soon(agent.result, "rename_symbol", {"symbol": "aaa", "new_name": "zzz"})
        inserted = {"file_path": "a.py", "line": 1, "column": 5, "action": "insert_before", "text": "def other(): ..."}
        answer = await agent.result("edit_symbol", inserted)
        while "zzz" not in (root / "a.py").read_text():
            await trio.sleep(0.05)
    assert not answer.is_error
    same(root, {"a.py": "def other(): ...\ndef zzz(): ...\n"})


async def test_edit_symbol_spares_the_code_beside_a_definition(root):
    script = "declare const Input: any\nexport class A {\n  @Input() name = 'x'\n  unused() {}\n}\n"
    module = "X = [\n1,\n]; print('keep')\ntry: import os\nexcept OSError: broken = True\n"
    async with project(root, {"src/a.ts": script, "a.py": module} | TSCONFIG, "typescript", "ty") as agent:
        await agent.call("edit_symbol", symbol="unused", action="delete")
        for name in ("X", "broken"):
            with pytest.raises(GatewayError, match="shares a line"):
                await agent.call("edit_symbol", symbol=name, action="replace", text=f"{name} = 1")
    same(root, {"src/a.ts": script.replace("  unused() {}\n", ""), "a.py": module})


async def test_a_worktree_under_the_root_and_a_relative_link_are_left_alone(root):
    files = {"pkg/__init__.py": "", "pkg/mod/m.py": "def f(): ...\n", "tests/t.py": "from pkg.mod.m import f\nf()\n"}
    async with project(root, files) as agent:
        commit_all(root)
        git(root, "worktree", "add", "-q", "trees/w")
        await agent.call("rename_symbol", symbol="f", new_name="g")
        await agent.call("rename_file", file_path="pkg/mod/m.py", new_path="pkg/n.py")
        (root / "link.txt").symlink_to("tests/t.py")
        with pytest.raises(GatewayError, match="would dangle"):
            await agent.call("rename_file", file_path="link.txt", new_path="pkg/link.txt")
    assert (root / "tests/t.py").read_text() == "from pkg.n import g\ng()\n"
    assert {name: (root / "trees/w" / name).read_text() for name in files} == files


@pytest.mark.parametrize("server", ["ty", "pyright"])
@pytest.mark.parametrize("start", ["B.run", "C.run"])
async def test_a_method_is_renamed_with_its_overrides_and_not_its_namesakes(root, server, start):
    family = "".join(f"class {name}:\n    def run(self): ...\n" for name in ("B", "C(B)")) + "class M(B): ...\n"
    family += "class D(M):\n    def run(self): ...\nD().run()\n"
    stranger = "class E:\n    def run(self): ...\n    def walk(self): ...\n"
    async with project(root, {"a.py": family + stranger}, server) as agent:
        with pytest.raises(GatewayError, match=r"E\.walk exists, on line 11"):
            await agent.call("rename_symbol", symbol="E.run", new_name="walk")
        await agent.call("rename_symbol", symbol=start, new_name="start")
    same(root, {"a.py": family.replace("run", "start") + stranger})


async def test_a_string_that_names_a_moved_module_makes_the_answer_incomplete(root):
    files = {"A-RECORD": "pkg/data\n" * 99, "pkg/data.py": "", "main.py": 'data = __import__("pkg.data")\n'}
    files["run.py"] = 'print("/app/data.py")\n'
    async with project(root, files) as agent:
        lines = (await agent.call("rename_file", file_path="pkg/data.py", new_path="pkg/facts.py")).splitlines()
    assert lines[0].startswith("incomplete: 2 strings in code") and lines[4].startswith("main.py:1:24: ")


async def test_edit_symbol_keeps_commas_and_goes_round_overloads(root):
    literal = "export const o = {\n  m() {\n    return 1;\n  },\n  n: 2,\n};\n"
    overloads = (
        "from typing import overload\n@overload\ndef f(a: int): ...\n@overload\ndef f(a: str): ...\ndef f(a): ...\n"
    )
    async with project(root, {"src/a.ts": literal, "a.py": overloads} | TSCONFIG, "typescript", "ty") as agent:
        await agent.call("edit_symbol", symbol="o.m", action="replace", text="m() {\n  return 3;\n}")
        await agent.call("edit_symbol", symbol="f", action="insert_after", text="def g(): ...")
        with pytest.raises(GatewayError, match="f has 3 definitions; add the line of one"):
            await agent.call("edit_symbol", symbol="f", action="replace", text="def f(): ...")
        await agent.call("format_file", file_path="a.py", dry_run=True)
    same(root, {"src/a.ts": literal.replace("1", "3"), "a.py": overloads + "def g(): ...\n"})


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_edit_symbol_refuses_where_it_would_change_more_than_was_meant(root, server):
    files = {
        "lib.py": "def total(): ...\nfor item in []:\n    print(1)\na = b = 1\n",
        "main.py": "from lib import total\ntotal()\nfrom lib import (  # More.\n    a,\n    b,\n)\n",
    }
    use = {"file_path": "main.py", "symbol": "total"}
    async with project(root, files, server) as agent:
        for arguments, message in [
            (use | {"line": 1, "action": "replace", "text": "from lib import total, a"}, "not the import.*lib.py:1:5"),
            (use | {"line": 1, "action": "insert_after", "text": "LIMIT = 1"}, "not the import"),
            (use | {"line": 1, "action": "replace", "text": "  # Moved.\n  from x import total"}, "not the import"),
            (use | {"line": 5, "symbol": "b", "action": "insert_after", "text": "c = 1"}, "not the import"),
            ({"symbol": "item", "action": "delete"}, "shares a line"),
            ({"symbol": "a", "action": "delete"}, "shares a line"),
        ]:
            with pytest.raises(GatewayError, match=message):
                await agent.call("edit_symbol", **arguments)
        same(root, files)
        if server == "ty":  # To pyright the definition is the name alone, which does share its line.
            assert "+c = 1" in await agent.call(
                "edit_symbol", symbol="a", action="insert_after", text="c = 1", dry_run=True
            )
        await agent.call("edit_symbol", **use, line=1, action="replace", text="def total(): return 1")
    same(root, files | {"lib.py": files["lib.py"].replace("...", "return 1")})


UNTYPED = {
    "a.py": """
        class Site:
            def serve(self): ...
            def spare(self): ...
        class Other:
            def serve(self): ...
            def spare(self): ...
        Other().serve(), Other().spare(), "site.spare()"  # site.serve(), site.spare()
        def run(site):
            '''
            site.spare()
            '''
            return site.serve(), f"site.spare {site.serve()}"
        """,
    "a.js": """
        export class Site {
          serve() {}
          spare() {}
        }
        class Other {
          serve() {}
          spare() {}
        }
        new Other().serve(), new Other().spare(), "site.spare()" // site.serve(), site.spare()
        /*
        site.spare() */
        export const run = (site) => [/\\/*[/*]'/, site?.serve(), /:\\/\\//, `site.spare ${site.serve()}`]
        """,
}


@pytest.mark.parametrize(("server", "name"), [("ty", "a.py"), ("pyright", "a.py"), ("typescript", "a.js")])
async def test_a_use_on_an_untyped_value_stops_a_delete_and_is_named_after_a_rename(root, server, name):
    async with project(root, {name: UNTYPED[name]}, server) as agent:
        with pytest.raises(GatewayError, match=rf"may have, on values whose type is unknown, 2 uses:\n{name}:12:"):
            await agent.call("edit_symbol", symbol="Site.serve", action="delete")
        for dry_run in (True, False):
            answer = await agent.call("rename_symbol", symbol="Site.serve", new_name="host", dry_run=dry_run)
            assert answer.startswith("incomplete: the rename leaves `.serve` in 2 places")
        answer = await agent.call("rename_symbol", symbol="Other.serve", new_name="lodge")
        assert "`.serve` in 2 places" in answer and f"checked\n{name}:12:" in answer
        assert (await agent.call("edit_symbol", symbol="Site.spare", action="delete")).startswith("deleted ")
        assert (await agent.call("rename_symbol", symbol="Other.spare", new_name="extra")).startswith("renamed ")


async def test_strings_that_name_another_module_or_are_in_another_language_leave_a_move_complete(root):
    files = {"pkg/__init__.py": "", "pkg/data.py": "", "web.js": "require('../data')\n"}
    files["main.py"] = 'print("other.data", "data.size", "test-data")\n'
    async with project(root, files) as agent:
        answer = await agent.call("rename_file", file_path="pkg/data.py", new_path="pkg/facts.py")
    assert answer.startswith("moved ") and answer.endswith("require('../data')\n`data` still stands in 1 place")
