"""check_edit."""

import pytest

from gateway.api import GatewayError
from plugins.lsp_bridge.tests.projects import shop


async def test_an_importer_is_checked_and_nothing_is_written(tmp_path):
    edit = {"file_path": "shop/view.py", "new_text": "show(page)"}
    async with shop(tmp_path) as agent:
        before = (tmp_path / "shop/view.py").read_bytes()
        first, last = (await agent.call("check_edit", **edit, old_text="show()")).splitlines()
        with pytest.raises(GatewayError, match=r"must stand once in shop/view\.py, and stands 3 times"):
            await agent.call("check_edit", **edit, old_text="total")
    assert first.startswith("main.py:3:1: error:") and last == "1 problem added, 0 removed, in 2 files checked"
    assert (tmp_path / "shop/view.py").read_bytes() == before
