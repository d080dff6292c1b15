"""`nudo_get_active_cases` against Nudo's recordings."""

import json

from plugins.nudo.tests.driving import nudo, refuses


async def test_a_function_is_listed_once_a_case_of_it_is_chosen(tmp_path):
    cases = {"file_path": "src/cases.js"}
    async with nudo(tmp_path) as gateway:
        assert await gateway.call("nudo_get_active_cases", **cases) == "{}"
        for function in ("measure", "half"):
            await gateway.call("nudo_select_case", **cases, function_name=function, case_index=1)
        assert json.loads(await gateway.call("nudo_get_active_cases", **cases)) == {"measure": 1, "half": 1}


async def test_a_missing_file_is_an_error(tmp_path):
    async with nudo(tmp_path) as gateway:
        await refuses(gateway, "no such file", "nudo_get_active_cases", file_path="src/missing.js")
