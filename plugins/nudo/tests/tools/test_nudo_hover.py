"""`nudo_hover` against a script of a later Nudo."""

import json

from plugins.nudo.tests.driving import later_nudo


async def test_a_column_reaches_nudo_in_utf_16_units_from_0(tmp_path):
    text = json.dumps({"abs": "1"}, indent=2)
    calls = [
        ({"line": 2, "column": 16, "include_inlays": True}, {"line": 2, "column": 16, "includeInlays": True}),
        ({"line": 2, "column": 7}, {"line": 2, "column": 6, "includeInlays": False}),
    ]
    async with later_nudo(tmp_path, {"nudo.hover": text}) as (gateway, server):
        for ours, theirs in calls:
            assert await gateway.call("nudo_hover", file_path="a.js", **ours) == text
            assert server.received[-1][1]["arguments"] == [{"file": str(tmp_path / "a.js"), **theirs}]
