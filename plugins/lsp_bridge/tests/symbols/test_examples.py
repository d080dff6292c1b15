"""Python's doctests, which are code in a project that runs them, and prose in any other."""

import subprocess
import sys

import pytest

from gateway.api import GatewayError
from gateway.testing import write_files
from plugins.lsp_bridge.tests.projects import project
from plugins.lsp_bridge.tests.symbols.test_uses import references

RUN = "in an example that the tests run"
SETTINGS = {"pytest.ini": "[pytest]\naddopts = --doctest-modules --doctest-glob=*.rst\npythonpath = .\n"}
FILES = {
    "till.py": '''
        RATE = 2


        def ring(times: int) -> int:
            """Makes it ring.

            >>> ring(times=RATE)
            2
            """
            return times


        def shut() -> int:
            return 0


        def count() -> int:
            """
            >>> close() + count()
            1
            """
            return 1


        def close() -> int:
            return 0
        ''',
    "guide.rst": "You can shut it with doctest:\r\n\r\n>>> from till import shut\r\n>>> shut()\r\n0\r\n\r\nNow shut.",
}


def passes(root):
    return not subprocess.run([sys.executable, "-Bm", "pytest", "-qp", "no:cacheprovider"], cwd=root).returncode


async def test_an_example_is_prose_until_the_project_runs_it(tmp_path):
    async with project(tmp_path, FILES, "ty") as agent:
        assert (await references(agent, "shut"))[1] == {}
        write_files(tmp_path, SETTINGS)
        assert (await references(agent, "shut"))[1] == {"guide.rst:3": RUN, "guide.rst:4": RUN}
        assert (await references(agent, "ring"))[1] == {"till.py:7": RUN}


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("rename_symbol", {"symbol": "ring", "new_name": "chime"}),
        ("rename_symbol", {"symbol": "shut", "new_name": "lock"}),
        ("rename_symbol", {"file_path": "till.py", "line": 4, "column": 10, "new_name": "often"}),
        ("rename_file", {"file_path": "till.py", "new_path": "register.py"}),
        ("move_symbol", {"symbol": "shut", "new_path": "door.py"}),
    ],
)
async def test_a_refactoring_changes_examples_only_when_told_to(tmp_path, tool, arguments):
    async with project(tmp_path, FILES | SETTINGS, "ty") as agent:
        with pytest.raises(GatewayError, match=RUN):
            await agent.call(tool, **arguments)
        await agent.call(tool, **arguments, include_possible=True)
    assert passes(tmp_path)


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("move_symbol", {"symbol": "ring", "new_path": "bell.py"}, "would lack RATE in bell.py"),
        ("move_symbol", {"symbol": "close", "new_path": "door.py"}, "would lack close in till.py"),
        ("edit_symbol", {"symbol": "shut", "action": "delete"}, RUN),
        ("change_signature", {"symbol": "shut", "parameters": "key: int", "arguments": "key=1"}, RUN),
    ],
)
async def test_what_would_break_an_example_is_refused(tmp_path, tool, arguments, said):
    async with project(tmp_path, FILES | SETTINGS, "ty") as agent:
        with pytest.raises(GatewayError, match=said):
            await agent.call(tool, **arguments)


async def test_an_example_that_imports_its_own_function_stops_its_move(tmp_path):
    code = 'def ring():\n    """\n    >>> from till import ring\n    """\n'
    async with project(tmp_path, {"till.py": code} | SETTINGS, "ty") as agent:
        with pytest.raises(GatewayError, match=RUN):
            await agent.call("move_symbol", symbol="ring", new_path="bell.py")


async def test_expected_output_counts_only_for_names_that_a_repr_shows(tmp_path):
    code = "import dataclasses\n@dataclasses.dataclass\nclass Coin:\n    cents: int = 0\ndef total(): ...\n"
    guide = ">>> print('the', 'to' + 'tal',\n...     make())\nthe total Coin(cents=0)\n>>> (\n... total())"
    async with project(tmp_path, {"till.py": code, "guide.txt": guide} | SETTINGS, "ty") as agent:
        for name, line in {"Coin": 3, "cents": 3, "total": 5}.items():
            assert (await references(agent, name))[1] == {f"guide.txt:{line}": RUN}


@pytest.mark.parametrize("asked", [{"symbol": "shut"}, {"file_path": "till.py"}, {"file_path": "guide.rst"}])
async def test_a_document_with_examples_is_a_test_to_run(tmp_path, asked):
    async with project(tmp_path, FILES | SETTINGS, "ty") as agent:
        answer = await agent.call("get_impact", **asked)
    assert "  guide.rst (" in answer.partition("tests to run")[2]
