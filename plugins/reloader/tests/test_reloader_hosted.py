"""Servers under `[plugin.reloader.servers]`."""

import json

import pytest
import trio
import trio.testing

from gateway.api import GatewayError
from gateway.testing import write_files
from plugins.reloader.tests.driving import listed, reloader
from tests.kit.limits import until


def hosting(root, **servers):
    return reloader(root, servers=servers, start_deadline=200)


async def names(gateway):
    return set(await listed(gateway))


async def test_both_sdks_and_a_tool_file_share_the_bus(tmp_path, python_sdk, typescript_sdk):
    write_files(tmp_path, {"tools/own.py": "def own(): return 'own'"})
    python = {"command": python_sdk, "include": ["*.py"], "prefix": "py_"}
    async with hosting(tmp_path, python=python, node={"command": typescript_sdk, "include": ["*.mjs"]}) as gateway:
        reports = []
        answer = await gateway.result("py_greet", {"name": "you", "times": "2"}, reports.append)
        assert (answer.result["structuredContent"], reports) == ({"result": "hello youhello you"}, ["half"])
        assert [await gateway.call("grow"), await gateway.call("grown")] == ["done", "new"]
        write_files(tmp_path, {"greeting.mjs": "export const WORD = ;"})
        with pytest.raises(GatewayError, match=r"(?s)server node did not start: it exited with status 1.*SyntaxError"):
            await gateway.call("greet", name="you")
        assert {"greet", "py_greet", "own", "restart_server"} <= await names(gateway)
        assert await gateway.call("py_greet", name="me") == "hello me"
        write_files(tmp_path, {"greeting.mjs": "export const WORD = 'howdy';"})
        assert await gateway.call("call_reloaded_tool", name="greet", arguments={"name": "you"}) == "howdy you"
        assert "grown" not in await names(gateway)


@pytest.mark.parametrize("era", ["legacy", "modern"])
async def test_a_save_changes_the_tools_and_is_announced(tmp_path, scripted, era):
    async with hosting(tmp_path, one={"command": [*scripted, era], "include": ["cfg"]}) as gateway:
        assert await gateway.call("only_one") == "one"
        write_files(tmp_path, {"cfg/word.json": '"two"'})
        assert await gateway.call("only_two") == "two"
        agent = await gateway.connect()
        write_files(tmp_path, {"cfg/word.json": '"six"'})
        await agent.notification("notifications/tools/list_changed")
        assert {name for name in await names(agent) if name.startswith("only")} == {"only_six"}


async def test_crash_cancellation_and_restart(tmp_path, scripted):
    async def heard():
        return [method for method, _ in json.loads(await gateway.call("heard"))]

    async with hosting(tmp_path, one={"command": scripted}) as gateway:
        with pytest.raises(GatewayError, match=r"(?s)server one crashed: it exited with status 7.*out of cheese"):
            await gateway.call("crash")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(gateway.call, "wait")
            await until((tmp_path / "waiting").exists)
            nursery.cancel_scope.cancel()
        await trio.testing.wait_all_tasks_blocked()
        assert "notifications/cancelled" in await heard()
        assert await gateway.call("restart_server", name="one") == "restarted one"
        assert "notifications/cancelled" not in await heard()


async def test_a_server_that_never_started_and_a_clash_are_told(tmp_path, scripted):
    servers = {"a": {"command": scripted}, "b": {"command": scripted}, "ghost": {"command": ["no-such-program"]}}
    async with hosting(tmp_path, **servers) as gateway:
        with pytest.raises(GatewayError, match="server ghost did not start: cannot run no-such-program"):
            await gateway.call("ghost")
        await gateway.call("restart_server", name="a")
        await gateway.call("restart_server", name="b")
        with pytest.raises(GatewayError, match="word is taken by both server a and server b"):
            await gateway.call("word")
