"""get_outline."""

from plugins.lsp_bridge.tests.projects import shop


async def test_a_page_of_the_top_level(tmp_path):
    async with shop(tmp_path) as agent:
        assert await agent.call("get_outline", file_path="shop/cart.py", depth=1, limit=1, offset=1) == (
            "shop/cart.py:6:7: class Cart(Base): [class, to line 8]\n"
            "(2 to 2 of 3 shown; pass offset=2 or a limit for the rest)\n3 symbols"
        )
