"""One client leaves, stalls or misbehaves, on each real transport, and the others notice nothing."""

import contextlib
import json

import pytest
import trio

from tests.daemon.serving import (
    HELLO,
    Raw,
    daemons,
    events,
    eventually,
    exchange,
    modern,
    rpc,
    text_of,
    tool,
)
from tests.support import McpProcess


@contextlib.contextmanager
def bystander(daemon):
    """A client that is in the middle of a call all the while. In the end it is the only one left."""
    with McpProcess("mcp") as agent:
        agent.initialize()
        call = agent.send("tools/call", {"name": "hold", "arguments": {"gate": "bystander"}})
        daemon.call("hold", gate="bystander entered")
        yield
        eventually(lambda: len(daemons()[0]["clients"]) == 1)
        daemon.call("release", gate="bystander")
        assert text_of(agent.response(call)) == "bystander"
    assert "Traceback" not in daemon.log


@pytest.mark.parametrize("kind", ["socket", "websocket", "http"])
def test_drops_and_reconnects(daemon, kind):
    with bystander(daemon):
        mid_call = Raw(daemon, kind)
        mid_call.send(tool("hold", gate="dropped"))
        daemon.call("hold", gate="dropped entered")
        mid_call.drop()
        daemon.call("hold", gate="dropped cancelled")

        while_it_writes = Raw(daemon, kind)
        while_it_writes.send(tool("echo", text="half"), cut=40)
        while_it_writes.drop()

        while_we_write = Raw(daemon, kind)
        while_we_write.send(tool("large", megabytes=20))
        assert while_we_write.socket.recv(1)
        assert daemon.call("echo", text="not held up") == "not held up"
        while_we_write.drop()


def test_a_cancelled_call_gets_no_reply_through_the_forwarder(daemon):
    with McpProcess("mcp") as agent:
        agent.initialize()
        slow = agent.send("tools/call", {"name": "hold", "arguments": {"gate": "slow"}})
        agent.call("hold", gate="slow entered")
        agent.notify("notifications/cancelled", {"requestId": slow})
        agent.call("hold", gate="slow cancelled")
        assert agent.request("ping")["result"] == {}
        assert slow not in [message.get("id") for message in agent.seen]


async def test_a_cancelled_call_gets_no_reply_on_the_port(daemon):
    cancel, session = rpc("notifications/cancelled", {"requestId": 7}, id=None), daemon.session()
    posted = daemon.begin_post(tool("hold", id=7, gate="http"), session)
    async with daemon.websocket() as websocket:
        await exchange(websocket, rpc("initialize", HELLO))
        await websocket.send_message(json.dumps(tool("hold", id=7, gate="ws")))
        for gate in ("ws entered", "http entered"):
            daemon.call("hold", gate=gate)
        await websocket.send_message(json.dumps(cancel))
        daemon.call("hold", gate="ws cancelled")
        assert (await exchange(websocket, rpc("ping", id=8)))["id"] == 8
    assert daemon.post(cancel, session).status == 202
    assert list(events(posted.getresponse())) == []


async def test_many_clients_that_all_use_id_1_get_their_own_answers(daemon):
    answers = {}

    async def call(number):
        async with daemon.websocket() as websocket:
            await websocket.send_message(json.dumps(modern(tool("hold", id=2, gate="all"))))
            answers[number] = text_of(await exchange(websocket, modern(tool("echo", text=str(number)))))

    async with trio.open_nursery() as nursery:
        for number in range(100):
            nursery.start_soon(call, number)
    assert answers == {number: str(number) for number in range(100)}
