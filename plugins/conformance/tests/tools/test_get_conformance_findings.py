"""`get_conformance_findings`, and the resource that holds the same findings."""

import pytest

from gateway.api import GatewayError
from gateway.testing import ScriptedServer, open_gateway, write_files
from plugins.conformance.tests.fixtures.findings_resource import FINDINGS, findings


async def test_agents_read_and_follow_a_servers_findings(tmp_path):
    write_files(tmp_path, {"a.py": "name\n"})
    server = ScriptedServer({"hoverProvider": True})
    server.on("textDocument/hover", lambda params: {"contents": "a name", "range": None})
    async with server.running():
        config = {"servers": {"s": {"command": server.command, "extensions": ["py"]}}}
        async with open_gateway(tmp_path, "lsp_bridge", "conformance", config=config) as gateway:
            assert await gateway.call("get_conformance_findings") == "0 errors, 0 warnings in 0 messages"
            await gateway.request("resources/subscribe", FINDINGS)
            for _ in range(3):
                await gateway.call("get_info_on_location", file_path="a.py", line=1, column=1)
            assert (await gateway.notification("notifications/resources/updated"))["uri"] == FINDINGS["uri"]
            (finding,) = await findings(gateway)
            assert (finding["side"], finding["path"], finding["count"]) == ("server", ["result", "range"], 3)
            first, explanation, _ = (await gateway.call("get_conformance_findings", rule=finding["rule"])).split("\n")
            assert first.endswith("result.range: null where Range is required [unexpected-null] (3 times)")
            assert "An optional property is left out" in explanation
            assert (await gateway.call("get_conformance_findings", connection="other")).startswith("0 errors")
            with pytest.raises(GatewayError, match="there is no rule"):
                await gateway.call("get_conformance_findings", rule="none")
