"""`nudo_select_case` against Nudo's recordings."""

import json

from plugins.nudo.tests.driving import nudo, refuses


async def test_hover_follows_the_chosen_case(tmp_path):
    value = {"file": "src/cases.js", "line": 7, "column": 14}
    async with nudo(tmp_path) as gateway:
        assert await gateway.call("nudo-type-at", **value) == '"abc"'
        chosen = await gateway.call("nudo_select_case", file_path="src/cases.js", function_name="measure", case_index=1)
        assert json.loads(chosen) == {"success": True}
        assert await gateway.call("nudo-type-at", **value) == "7"


async def test_a_case_that_does_not_exist_is_refused_and_not_stored(tmp_path):
    failures = [
        ("src/missing.js", "f", 0, "no such file"),
        ("src/cases.js", "nobody", 0, '"nobody" not found'),
        ("src/cases.js", "measure", 3, "no case 3: .* from 0 to 2"),
        ("src/cases.js", "measure", -1, "no case -1"),
    ]
    async with nudo(tmp_path) as gateway:
        for file, function, index, reason in failures:
            await refuses(gateway, reason, "nudo_select_case", file_path=file, function_name=function, case_index=index)
        assert await gateway.call("nudo_get_active_cases", file_path="src/cases.js") == "{}"
