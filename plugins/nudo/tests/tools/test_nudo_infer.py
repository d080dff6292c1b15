"""`nudo_infer` against a script of a later Nudo."""

import json

from plugins.nudo.tests.driving import later_nudo, refuses

TEXTS = {
    "nudo.infer": json.dumps({"version": 1, "functions": [{"name": "f"}]}, indent=2),
    "nudo.suggestCase": 'Function "g" not found',
}


async def test_the_types_pass_through(tmp_path):
    async with later_nudo(tmp_path, TEXTS) as (gateway, server):
        assert await gateway.call("nudo_infer", file_path="a.js", functions=["f"]) == TEXTS["nudo.infer"]
        sent = {"file": str(tmp_path / "a.js"), "functions": ["f"], "format": "text"}
        assert server.received[-1][1]["arguments"] == [sent]


async def test_an_unknown_function_is_an_error(tmp_path):
    async with later_nudo(tmp_path, TEXTS) as (gateway, _):
        await refuses(gateway, '"g" not found', "nudo_infer", file_path="a.js", functions=["f", "g"])
