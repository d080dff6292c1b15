"""set_log_level."""

import pytest

from gateway.api import GatewayError
from plugins.lsp_bridge.tests.projects import shop


async def test_the_level_is_the_clients_own(tmp_path):
    async with shop(tmp_path) as agent:
        await agent.connect()
        assert await agent.call("set_log_level", level="info") == "Log level set to: info"
        assert [client.log_level for client in agent._gateway.clients] == ["info", None]
        with pytest.raises(GatewayError, match="level"):
            await agent.call("set_log_level", level="loud")
