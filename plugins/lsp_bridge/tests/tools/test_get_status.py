"""get_status."""

from plugins.lsp_bridge.tests.projects import shop


async def test_a_server_before_and_after_it_is_needed(tmp_path):
    async with shop(tmp_path) as agent:
        assert await agent.call("get_status") == f"root: {tmp_path}\nty: installed; starts when it is first needed"
        await agent.call("get_diagnostics", file_path="alone.py")
        assert await agent.call("get_status") == f"root: {tmp_path}\nty: ready in {tmp_path}"
