"""`nudo_trace` against Nudo's recordings."""

from plugins.nudo.tests.driving import SYNTAX_ERROR, nudo, refuses


async def test_each_case_has_a_line_in_the_order_of_its_index(tmp_path):
    async with nudo(tmp_path) as gateway:
        traced = await gateway.call("nudo_trace", file_path="src/cases.js", function_name="measure")
    assert traced.splitlines() == [
        'Input: ("abc") => Output: 3',
        "Input: (7) => Output: 14",
        "Input: (number) => Output: number",
    ]


async def test_failures_are_errors(tmp_path):
    failures = [
        ("src/missing.js", "f", "no such file"),
        ("src/broken.js", "oops", SYNTAX_ERROR),
        ("src/cases.js", "nobody", '"nobody" not found in src/cases.js'),
    ]
    async with nudo(tmp_path) as gateway:
        for file, function, reason in failures:
            await refuses(gateway, reason, "nudo_trace", file_path=file, function_name=function)
