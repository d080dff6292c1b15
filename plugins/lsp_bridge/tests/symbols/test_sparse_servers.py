"""A server that says little must not turn into a claim that there is little."""

import contextlib

import pytest

from gateway.api import GatewayError
from gateway.testing import ScriptedServer, open_gateway, write_files

CODE = "proc total {} {}\ntotal\nString.total\n"
NAME = {"start": {"line": 0, "character": 5}, "end": {"line": 0, "character": 10}}


@contextlib.asynccontextmanager
async def only_definitions(root, definition):
    write_files(root, {"cart.odd": CODE})
    server = ScriptedServer({"definitionProvider": True})
    server.on("textDocument/definition", lambda params: definition(params["textDocument"]["uri"], params["position"]))
    async with server.running():
        config = {"servers": {"odd": {"command": server.command, "extensions": ["odd"]}}}
        async with open_gateway(root, "lsp_bridge", config=config) as agent:
            yield agent


async def test_a_name_is_found_through_its_uses_and_one_in_an_archive_is_a_namesake(tmp_path):
    def definition(uri, position):
        return {"uri": "jdt://contents/String.class" if position["line"] == 2 else uri, "range": NAME}

    async with only_definitions(tmp_path, definition) as agent:
        answer = await agent.call("find_references", symbol="total")
    assert answer.splitlines() == ["cart.odd:1:6: proc total {} {}", "cart.odd:2:1: total", "2 references in 1 file"]


async def test_where_nothing_leads_to_a_definition_the_error_says_that_there_may_be_one(tmp_path):
    async with only_definitions(tmp_path, lambda uri, position: None) as agent:
        with pytest.raises(GatewayError, match=r"no outline has `total`, but it may be defined in cart\.odd"):
            await agent.call("find_references", symbol="total")
