"""start_lsp."""

import pytest

from gateway.api import GatewayError
from plugins.lsp_bridge.tests.projects import shop


async def test_relative_paths_start_at_the_new_root(tmp_path):
    async with shop(tmp_path) as agent:
        await agent.call("start_lsp", root_dir="shop")
        assert (await agent.call("get_outline", file_path="view.py")).startswith("view.py:4:5: def show")
        with pytest.raises(GatewayError, match="no such folder"):
            await agent.call("start_lsp", root_dir="nowhere")
