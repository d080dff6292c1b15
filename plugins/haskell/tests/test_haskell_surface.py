"""What the plugin keeps of the Haskell MCP server and of lsp-mcp's Haskell extension."""

import json
import sys

import pytest
from trio_websocket import open_websocket_url

from gateway.testing import open_gateway
from tests.daemon.serving import Daemon, rpc, text_of, tool
from tests.support import McpProcess


async def test_the_configuration(tmp_path):
    async with open_gateway(tmp_path, "haskell") as gateway:
        (content,) = (await gateway.request("resources/read", {"uri": "config://server.json"}))["contents"]
    assert content["mimeType"] == "application/json"
    configuration = json.loads(content["text"])
    assert configuration.pop("server").keys() == {"name", "version", "mode"}
    assert configuration == {
        "tools_count": 3,
        "available_tools": ["echo", "current_time", "calculate"],
        "capabilities": {"stdio": True, "websocket": True},
    }


@pytest.mark.parametrize(("language", "is_on"), [("haskell", True), ("python", False)])
def test_bridge_haskell_turns_the_plugin_on(tmp_path, language, is_on):
    with McpProcess("bridge", language, sys.executable, cwd=tmp_path) as bridge:
        bridge.initialize()
        answer = bridge.request("prompts/get", {"name": "haskell.typed-hole-use"})
    assert ("_mcp_typed_hole" in json.dumps(answer)) == is_on


async def test_the_two_example_clients(tmp_path):
    def hello(name):
        capabilities = {"roots": {"listChanged": True}, "sampling": {}}
        who = {"name": name, "version": "1.0.0"}
        params = {"protocolVersion": {"major": 2024, "minor": 11}, "capabilities": capabilities, "clientInfo": who}
        return rpc("initialize", params)

    async def send(socket, *messages, replies=1):
        for message in messages:
            await socket.send_message(json.dumps(message))
        return [json.loads(await socket.get_message()) for _ in range(replies)]

    initialized, listing = rpc("initialized", id=None), rpc("tools/list", id=2)
    with Daemon("--plugins", "haskell", "--port", "0", "--no-auth", cwd=tmp_path) as daemon:
        # The JavaScript one sends all at once, after the first reply.
        async with open_websocket_url(f"ws://127.0.0.1:{daemon.port}") as socket:
            (greeting,) = await send(socket, hello("test-client"))
            assert greeting["result"]["protocolVersion"] == "2024-11-05"
            replies = await send(socket, initialized, listing, tool("echo", 3, message="Hello, MCP!"), replies=2)
            assert text_of(next(each for each in replies if each["id"] == 3)) == "Echo: Hello, MCP!"
        # The Python one takes the next frame for the reply each time.
        async with open_websocket_url(f"ws://127.0.0.1:{daemon.port}") as socket:
            assert (await send(socket, hello("python-test-client")))[0]["id"] == 1
            (listed,) = await send(socket, initialized, listing)
            assert {"echo", "current_time", "calculate"} <= {each["name"] for each in listed["result"]["tools"]}
            assert text_of(*await send(socket, tool("calculate", 3, expression="2 + 3 * 4"))) == "Result: 14.0"
