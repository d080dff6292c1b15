"""A server that says little must not turn into a claim that there is little."""

import contextlib

import pytest

from gateway.api import GatewayError
from gateway.testing import ScriptedServer, open_gateway, write_files

CODE = "proc total {} {}\ntotal\nString.total\n"
NAME = {"start": {"line": 0, "character": 5}, "end": {"line": 0, "character": 10}}


@contextlib.asynccontextmanager
async def answering(root, **answers):
    write_files(root, {"cart.odd": CODE})
    server = ScriptedServer({f"{name}Provider": True for name in answers})
    for name, answer in answers.items():
        server.on(f"textDocument/{name}", lambda it, answer=answer: answer(it["textDocument"]["uri"], it["position"]))
    async with server.running():
        config = {"servers": {"odd": {"command": server.command, "extensions": ["odd"]}}}
        async with open_gateway(root, "lsp_bridge", config=config) as agent:
            yield agent


async def test_a_name_is_found_through_its_uses_and_one_in_an_archive_is_a_namesake(tmp_path):
    def definition(uri, position):
        return {"uri": "jdt://contents/String.class" if position["line"] == 2 else uri, "range": NAME}

    async with answering(tmp_path, definition=definition) as agent:
        answer = await agent.call("find_references", symbol="total")
    assert answer.splitlines() == ["cart.odd:1:6: proc total {} {}", "cart.odd:2:1: total", "2 references in 1 file"]


async def test_where_nothing_leads_to_a_definition_the_error_says_that_there_may_be_one(tmp_path):
    async with answering(tmp_path, definition=lambda uri, position: None) as agent:
        with pytest.raises(GatewayError, match=r"no outline has `total`, but it may be defined in cart\.odd"):
            await agent.call("find_references", symbol="total")


async def test_an_answer_about_another_symbol_does_not_pass_for_the_uses(tmp_path):
    def its_class(uri, position):
        return [{"uri": uri, "range": {"start": {"line": 2, "character": 0}, "end": {"line": 2, "character": 6}}}]

    async with answering(tmp_path, definition=its_class, references=its_class) as agent:
        answer = await agent.call("find_references", file_path="cart.odd", line=1, column=6)
    assert answer.startswith("incomplete: odd lists places without `total` and none with it")
