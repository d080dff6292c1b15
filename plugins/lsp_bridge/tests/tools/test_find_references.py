"""find_references."""

from plugins.lsp_bridge.tests.projects import shop


async def test_uses_are_listed_and_a_comment_is_not(tmp_path):
    async with shop(tmp_path) as agent:
        assert await agent.call("find_references", symbol="show") == (
            "main.py:1:23: from shop.view import show\nmain.py:3:1: show()\nshop/view.py:4:5: def show():\n"
            "3 references in 2 files"
        )
