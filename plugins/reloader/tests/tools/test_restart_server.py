"""`restart_server`, for the servers under `[plugin.reloader.servers]`."""

import pytest

from gateway.api import GatewayError
from plugins.reloader.tests.driving import listed, reloader


async def test_it_restarts_the_named_server_or_all(tmp_path, scripted):
    def starts():
        return len((tmp_path / "starts").read_text().split())

    servers = {name: {"command": scripted, "prefix": f"{name}_"} for name in "ab"}
    async with reloader(tmp_path, servers=servers, start_deadline=200) as gateway:
        assert [await gateway.call("a_word"), await gateway.call("b_word"), starts()] == ["one", "one", 2]
        assert (await gateway.call("restart_server", name="b"), starts()) == ("restarted b", 3)
        assert (await gateway.call("restart_server"), starts()) == ("restarted a, b", 5)


async def test_an_unknown_name_and_a_failed_start_are_errors(tmp_path):
    async with reloader(tmp_path, servers={"ghost": {"command": ["no-such-program"]}}) as gateway:
        with pytest.raises(GatewayError, match="no hosted server other; there are: ghost"):
            await gateway.call("restart_server", name="other")
        with pytest.raises(GatewayError, match="server ghost did not start: cannot run no-such-program"):
            await gateway.call("restart_server")


async def test_it_is_not_offered_without_a_server(tmp_path):
    async with reloader(tmp_path) as gateway:
        assert "restart_server" not in await listed(gateway)
