"""find_symbol."""

from plugins.lsp_bridge.tests.projects import shop


async def test_a_name_with_its_body_and_a_part_of_a_name(tmp_path):
    async with shop(tmp_path) as agent:
        assert await agent.call("find_symbol", query="Cart.price", include_body=True) == (
            "shop/cart.py:7:9: def price(self) -> int: [method Cart.price]\n"
            "    def price(self) -> int:\n        return total([1])\n1 symbol"
        )
        assert (await agent.call("find_symbol", query="sho")).endswith(
            "no symbol is named `sho`; 1 with that in the name"
        )
