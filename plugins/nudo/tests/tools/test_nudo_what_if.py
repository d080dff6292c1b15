"""`nudo_what_if` against Nudo's recordings."""

from plugins.nudo.tests.driving import SYNTAX_ERROR, nudo, refuses


async def test_a_binding_changes_the_type_of_the_target(tmp_path):
    total = {"file_path": "src/settings.js", "target": "total"}
    async with nudo(tmp_path) as gateway:
        assert await gateway.call("nudo_what_if", **total) == 'Type of "total": unknown'
        supposed = await gateway.call("nudo_what_if", **total, bindings=[{"name": "input", "type": "string"}])
        assert supposed == 'Type of "total": number\nBindings applied: input: string'


async def test_failures_are_errors(tmp_path):
    bindings = [{"name": "a", "type": "T.number\nf()"}]
    async with nudo(tmp_path) as gateway:
        await refuses(gateway, SYNTAX_ERROR, "nudo_what_if", file_path="src/broken.js", target="x")
        await refuses(gateway, "on one line", "nudo_what_if", file_path="src/cases.js", target="x", bindings=bindings)
