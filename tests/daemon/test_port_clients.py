import json
import subprocess
from pathlib import Path

import pytest
from trio_websocket import ConnectionClosed, ConnectionRejected

from tests.daemon.serving import HELLO, Daemon, daemons, exchange, modern, rpc, text_of, tool
from tests.support import McpProcess, installed, program


@pytest.mark.parametrize("address", ["ws://{}/", "ws://{}/mcp", "http://{}/mcp"])
def test_the_typescript_sdk(daemon, address):
    url = f"{address.format(f'127.0.0.1:{daemon.port}')}?token={daemon.token}"
    sdk, script = installed("npm/node_modules/@modelcontextprotocol/sdk"), Path(__file__).with_name("sdk_client.mjs")
    assert json.loads(subprocess.check_output([program("node"), script, sdk, url])) == [True, "é😀", "decline", 3 << 20]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_python_sdk(daemon, mode):
    from mcp import Client, types

    async def decline(context, params):
        return types.ElicitResult(action="decline")

    url = f"http://127.0.0.1:{daemon.port}/mcp?token={daemon.token}"
    async with Client(url, mode=mode, elicitation_callback=decline) as client:
        assert client.protocol_version == {"legacy": "2025-11-25", "auto": "2026-07-28"}[mode]
        assert (await client.call_tool("confirm", {"what": "?"})).content[0].text == "decline"


async def test_a_plain_websocket_client_gets_nothing_that_it_did_not_ask_for(daemon):
    async with daemon.websocket() as websocket:
        assert websocket.subprotocol is None
        greeting = await exchange(websocket, rpc("initialize", {"protocolVersion": {"major": 2024, "minor": 11}}))
        assert greeting["result"]["protocolVersion"] == "2024-11-05"
        assert (await exchange(websocket, tool("say", id=2)))["id"] == 2
        await websocket.send_message(b"\xff")
        assert json.loads(await websocket.get_message())["error"]["code"] == -32700
        assert text_of(await exchange(websocket, modern(tool("echo", text="both eras")))) == "both eras"


async def test_a_plugins_routes(daemon):
    assert daemon.http("PUT", "/page/a%20b?x=1", "body").read() == b"PUT /page/a b {'x': '1'} body"
    assert [daemon.http("GET", path).status for path in ("/page", "/shout", "/page/broken")] == [404, 404, 500]
    with pytest.raises(ConnectionClosed):
        async with daemon.websocket("/shout") as websocket:
            await websocket.send_message("é")
            assert await websocket.get_message() == "É"
            await websocket.send_message("fail")
            await websocket.get_message()
    assert daemon.call("echo", text="alive") == "alive"


async def test_one_process_and_one_server_for_every_transport(tmp_path):
    (tmp_path / "a.py").write_text("def total() -> int: ...\n")
    outline = tool("get_outline", id=2, file_path="a.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with Daemon("--stdio", "--socket", "--port", 0, "--server", "ty", cwd=tmp_path, **pipes) as daemon:
        with pytest.raises(ConnectionRejected) as refusal:
            async with daemon.websocket("/lsp/tyy"):
                pass
        assert (refusal.value.status_code, b"did you mean ty?" in refusal.value.body) == (404, True)
        async with daemon.websocket(f"/lsp/ty?root={tmp_path}") as editor, daemon.websocket("/mcp") as agent:
            greeting = await exchange(editor, rpc("initialize", {"capabilities": {}, "rootUri": None}))
            assert greeting["result"]["serverInfo"]["name"] == "ty"
            await exchange(agent, rpc("initialize", HELLO))
            daemon.process.stdin.write(json.dumps(modern(outline)).encode() + b"\n")
            daemon.process.stdin.flush()
            with McpProcess("mcp", cwd=tmp_path) as forwarded:
                forwarded.initialize()
                answers = [
                    text_of(await exchange(agent, outline)),
                    text_of(json.loads(daemon.process.stdout.readline())),
                    text_of(json.load(daemon.post(outline, daemon.session()))),
                    forwarded.call("get_outline", file_path="a.py"),
                ]
                (status,) = daemons()
        assert (len(set(answers)), "total" in answers[0]) == (1, True)
        assert sorted(each["via"] for each in status["clients"]) == ["http", "socket", "stdio", *["websocket"] * 2]
        assert [(each["name"], each["editors"]) for each in status["servers"]] == [("ty", 1)]
        daemon.process.stdin.close()
        assert daemon.process.wait() == 0
