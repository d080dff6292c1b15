"""get_code_actions."""

import pytest

from gateway.api import GatewayError
from plugins.lsp_bridge.tests.projects import project


async def test_a_fix_is_offered_for_a_whole_line(root):
    async with project(root, {"a.ts": "const total = 1;\nexport const b = totol;\n"}, "typescript") as agent:
        titles = (await agent.call("get_code_actions", file_path="a.ts", start_line=2)).splitlines()
        with pytest.raises(GatewayError, match="the range ends before it starts"):
            await agent.call("get_code_actions", file_path="a.ts", start_line=2, end_line=1)
    assert "Change spelling to 'total'" in titles and titles[-1].startswith(f"{len(titles) - 1} action")
