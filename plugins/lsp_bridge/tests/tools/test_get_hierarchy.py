"""get_hierarchy."""

from plugins.lsp_bridge.tests.projects import shop


async def test_a_caller_that_is_reached_by_two_ways_is_followed_from_the_nearer(tmp_path):
    calls = "def f(): ...\ndef a(): f()\ndef b(): f(); a()\ndef c(): b()\ndef d(): c()\n"
    async with shop(tmp_path, files={"a.py": calls}) as agent:
        assert "[in d]" in await agent.call("get_hierarchy", symbol="f", direction="callers", depth=3)


async def test_callers_and_subtypes(tmp_path):
    async with shop(tmp_path) as agent:
        callers = await agent.call("get_hierarchy", symbol="total", direction="callers", depth=2)
        assert "shop/view.py:5:12: return total([2])  # total [in show]\n  main.py:3:1: show()" in callers
        assert await agent.call("get_hierarchy", symbol="Base", direction="subtypes") == (
            "shop/cart.py:6:7: class Cart(Base):\n1 subtype"
        )
