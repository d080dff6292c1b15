"""restart_lsp_server."""

from plugins.lsp_bridge.tests.projects import CLEAN, shop


async def test_the_next_call_gets_a_new_process(tmp_path):
    pids = set()
    async with shop(tmp_path) as agent:
        for _ in range(2):
            assert await agent.call("get_diagnostics", file_path="alone.py") == CLEAN
            pids.add(agent._gateway.pool.status()[0].pid)
            await agent.call("restart_lsp_server")
    assert len(pids) == 2
