"""`nudo_suggest_case` against Nudo's recordings."""

from plugins.nudo.tests.driving import nudo, refuses


async def test_each_call_becomes_a_directive(tmp_path):
    async with nudo(tmp_path) as gateway:
        suggested = await gateway.call("nudo_suggest_case", file_path="src/calls.js", function_name="join")
    assert ' * @nudo:case "call@L4" (10, 5)\n * @nudo:case "call@L5" ("up", "stairs")\n' in suggested


async def test_an_unknown_function_is_an_error(tmp_path):
    async with nudo(tmp_path) as gateway:
        await refuses(
            gateway, '"nobody" not found', "nudo_suggest_case", file_path="src/cases.js", function_name="nobody"
        )
