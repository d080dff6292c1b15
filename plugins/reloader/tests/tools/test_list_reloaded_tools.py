"""`list_reloaded_tools`."""

import json

from gateway.testing import write_files
from plugins.reloader.tests.driving import reloader


async def test_it_follows_the_folder(tmp_path):
    where = f"each .py, .js or .mjs file in {tmp_path / 'tools'} adds its own"
    async with reloader(tmp_path) as gateway:
        assert await gateway.call("list_reloaded_tools") == f"0 tools; {where}"
        write_files(tmp_path, {"tools/sums.py": 'def twice(n: int):\n    """Double a number."""\n    return 2 * n\n'})
        head, arguments, total = (await gateway.call("list_reloaded_tools")).splitlines()
    assert (head, total) == ("twice (tools/sums.py): Double a number.", f"1 tool; {where}")
    assert json.loads(arguments.removeprefix("  arguments: "))["properties"] == {"n": {"type": "integer"}}


async def test_it_says_why_a_file_does_not_load(tmp_path):
    write_files(tmp_path, {"tools/shaky.py": "def shaky(): return (\n"})
    async with reloader(tmp_path) as gateway:
        assert "Error: tools/shaky.py:1: SyntaxError" in await gateway.call("list_reloaded_tools")
