"""get_completions."""

from gateway.testing import ScriptedServer
from plugins.lsp_bridge.tests.projects import shop
from plugins.lsp_bridge.tests.test_faults import EVERYTHING, scripted


async def test_what_is_typed_so_far_comes_first(tmp_path):
    async with shop(tmp_path) as agent:
        assert (await agent.call("get_completions", file_path="shop/cart.py", line=13, column=17)).startswith(
            "subtotal"
        )


async def test_items_of_equal_rank_keep_one_order_however_the_server_sends_them(tmp_path):
    items = [{"label": label, "sortText": rank} for label, rank in {"try_into": "2", "ping": "1", "into": "2"}.items()]
    server = ScriptedServer(EVERYTHING | {"completionProvider": {}})
    server.on("textDocument/completion", lambda params: items)
    async with scripted(tmp_path, server) as agent:
        for _ in range(2):
            answer = await agent.call("get_completions", file_path="a.foo", line=1, column=1)
            assert answer.splitlines() == ["ping", "into", "try_into", "3 completions"]
            items.reverse()
