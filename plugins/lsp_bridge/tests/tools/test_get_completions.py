"""get_completions."""

from plugins.lsp_bridge.tests.projects import shop


async def test_what_is_typed_so_far_comes_first(tmp_path):
    async with shop(tmp_path) as agent:
        assert (await agent.call("get_completions", file_path="shop/cart.py", line=13, column=17)).startswith(
            "subtotal"
        )
