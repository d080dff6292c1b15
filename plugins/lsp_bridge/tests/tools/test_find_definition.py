"""find_definition, and the forms of a TARGET."""

import pytest

from gateway.api import GatewayError
from plugins.lsp_bridge.tests.projects import PYTHON, shop


@PYTHON
async def test_every_form_of_target_finds_the_same(tmp_path, server):
    expected = "shop/cart.py:11:5: def total(items: list[int]) -> int:\n1 definition"
    async with shop(tmp_path, server) as agent:
        for target in [
            {"symbol": "total"},
            {"symbol": "cart.total"},
            {"symbol": "total", "file_path": "shop/view.py"},
            {"symbol": "total", "file_path": "shop/view.py", "line": "5"},
            {"file_path": str(tmp_path / "shop/view.py"), "line": 5, "column": 12},
        ]:
            assert await agent.call("find_definition", **target) == expected
        with pytest.raises(GatewayError) as several:
            await agent.call("find_references", symbol="price")
        assert str(several.value).splitlines()[1:] == [f"shop/cart.py:{n}:9: def price(self) -> int:" for n in (2, 7)]
        assert (await agent.call("find_definition", symbol="Cart.price")).startswith("shop/cart.py:7:9:")
        for name in ("tota", "Total", "Base.total"):
            with pytest.raises(GatewayError, match="no definition of"):
                await agent.call("find_definition", symbol=name)
        library = await agent.call("find_definition", file_path="shop/cart.py", symbol="sum")
        path, line, column = library.split(":")[:3]
        assert path.endswith("builtins.pyi")
        assert "sum" in await agent.call("get_info_on_location", file_path=path, line=line, column=column)
        assert len(agent._gateway.pool.status()) == 1
