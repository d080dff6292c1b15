"""`call_reloaded_tool`, with tool files in both languages."""

import pytest

from gateway.api import GatewayError
from plugins.reloader.tests.driving import reloader


async def test_a_client_that_never_lists_again_has_a_way_in(tmp_path, save):
    async with reloader(tmp_path) as gateway:
        save("echo", "return word")
        assert await gateway.call("call_reloaded_tool", name="echo", arguments={"word": "a"}) == "a"
        assert await gateway.call("call_reloaded_tool", name="echo", arguments='{"word": "b"}') == "b"
        assert '"word":{"type":"string"' in await gateway.call("list_reloaded_tools")
        with pytest.raises(GatewayError, match="Invalid arguments for echo: word must be of type string, not integer"):
            await gateway.call("call_reloaded_tool", name="echo", arguments={"word": 1})
        with pytest.raises(GatewayError, match="did you mean echo"):
            await gateway.call("call_reloaded_tool", name="ecko")
