"""edit_symbol. Each test shows the project, the call and the bytes that result."""

import pytest
import trio

from gateway.api import GatewayError
from plugins.lsp_bridge.tests.projects import TSCONFIG, project, same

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
            ({"symbol": "a", "action": "delete"}, "declared together with b"),
        ]:
            with pytest.raises(GatewayError, match=message):
                await agent.call("edit_symbol", **arguments)
        same(root, files)
        assert "+c = 1" in await agent.call(
            "edit_symbol", symbol="a", action="insert_after", text="c = 1", dry_run=True
        )
        await agent.call("edit_symbol", **use, line=1, action="replace", text="def total(): return 1")
    same(root, files | {"lib.py": files["lib.py"].replace("...", "return 1")})
