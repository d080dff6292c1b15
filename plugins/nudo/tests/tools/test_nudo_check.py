"""`nudo_check` against a script of a later Nudo."""

import json

import pytest

from plugins.nudo.tests.driving import later_nudo, refuses


async def test_the_report_passes_through(tmp_path):
    text = json.dumps({"version": 1, "ok": False, "issues": [{"severity": "error", "message": "wrong"}]}, indent=2)
    async with later_nudo(tmp_path, {"nudo.check": text}) as (gateway, server):
        assert await gateway.call("nudo_check", file_path="a.js", format="json") == text
        assert server.received[-1][1]["arguments"] == [{"file": str(tmp_path / "a.js"), "format": "json"}]


@pytest.mark.parametrize(
    ("text", "reason"), [(None, "gave no answer"), ("Error: no memory", "analyse a.js: no memory")]
)
async def test_failures_are_errors(tmp_path, text, reason):
    async with later_nudo(tmp_path, {"nudo.check": text}) as (gateway, _):
        await refuses(gateway, reason, "nudo_check", file_path="a.js")
