"""A call that chose its server just before the configuration changed."""

from gateway.testing import ScriptedServer, open_gateway, write_files


async def test_it_gets_the_renewed_server_and_starts_no_second_one(tmp_path):
    write_files(tmp_path, {"a.foo": "total\n"})
    server = ScriptedServer({"hoverProvider": True})
    server.on("textDocument/hover", lambda params: {"contents": "a sum"})
    async with server.running():
        config = {"servers": {"foo": {"command": server.command, "extensions": ["foo"], "indexing": False}}}
        async with open_gateway(tmp_path, "lsp_bridge", config=config) as agent:
            await agent.call("get_info_on_location", file_path="a.foo", line=1, column=1)
            pool = agent._gateway.pool
            (instance,), (client,) = pool.instances, list(pool._clients)
            seat = instance.launch.seat
            changed = {"servers": {"foo": config["servers"]["foo"] | {"env": {"RATE": "2"}}}}
            async with open_gateway(tmp_path, "lsp_bridge", config=changed) as other:
                pool.configure(other._gateway.pool.choices, pool.limits)
                assert instance.launch.server != seat.server
                assert await pool.instance_for(client, seat, object()) is instance
