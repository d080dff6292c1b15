"""What the plugin keeps of the Haskell MCP server and of lsp-mcp's Haskell extension."""

import datetime
import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from trio_websocket import open_websocket_url

from gateway.testing import open_gateway
from gateway_haskell.arithmetic import CalculationError, evaluate, show
from tests.daemon.serving import Daemon, rpc, text_of, tool
from tests.support import McpProcess

RESULTS = {
    "2 + 3 * 4": "14.0",
    "(2+3)*4": "20.0",
    "8 - 3 - 2": "3.0",
    "8 / 4 / 2": "1.0",
    "7 / 2": "3.5",
    "42": "42.0",
    "-2 * 1e3": "-2000.0",
    "2 - -(.5)": "2.5",
    "0x10 + 1": "17.0",
    "1 / 100": "1.0e-2",
    "5000 * 2000": "1.0e7",
    "-12345678": "-1.2345678e7",
    "\t0\r\n": "0.0",
    "+".join("1" * 4000): "4000.0",
}
ERRORS = {
    "1 / 0": "Division by zero",
    "1 / (2 - 2)": "Division by zero",
    "": "Expected a number, found the end",
    "(1 + 2": "Expected a closing bracket",
    "2 ^ 3": "found '^'",
    "9 ** 9 ** 9": "found '*'",
    "1,5": "found ','",
    "1 2": "found '2'",
    "nan": "found 'n'",
    "__import__('os')": "found '_'",
    "1e308 * 10": "too large",
    "9" * 5000: "too large",
    "0x" + "f" * 5000: "too large",
    "(" * 5000: "nested",
    "-" * 5000 + "1": "nested",
    "1+" * 500_000: "over the limit",
}


async def test_calculate(tmp_path):
    async with open_gateway(tmp_path, "haskell") as gateway:
        for expression, value in RESULTS.items():
            assert await gateway.call("calculate", expression=expression) == f"Result: {value}"
        for expression, reason in ERRORS.items():
            answer = await gateway.result("calculate", {"expression": expression})
            assert answer.is_error and answer.text.startswith("Calculation error: ") and reason in answer.text


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_reads_back_as_it_is_shown(value):
    assert evaluate(show(value)) == value


@given(st.text("0123456789.ex+-*/() "))
def test_any_text_gives_a_number_or_a_reason(text):
    try:
        assert abs(evaluate(text)) <= sys.float_info.max
    except CalculationError as error:
        assert str(error)


async def test_the_time_and_the_configuration(tmp_path):
    async with open_gateway(tmp_path, "haskell") as gateway:
        before = datetime.datetime.now(datetime.UTC).replace(tzinfo=None)
        told = await gateway.call("current_time")
        assert 0 <= (datetime.datetime.strptime(told, "Current time: %Y-%m-%d %H:%M:%S.%f UTC") - before).seconds < 200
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
