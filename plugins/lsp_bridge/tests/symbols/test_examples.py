"""Python's doctests, which are code in a project that runs them, and prose in any other."""

import subprocess
import sys

import pytest

from gateway.api import GatewayError
from gateway.testing import write_files
from plugins.lsp_bridge.tests.projects import PYTHON, project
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


@PYTHON
async def test_an_example_is_prose_until_the_project_runs_it(tmp_path, server):
    async with project(tmp_path, FILES, server) as agent:
        assert (await references(agent, "shut"))[:2] == (["till.py:13"], {})
        write_files(tmp_path, SETTINGS)
        assert (await references(agent, "shut"))[:2] == (["guide.rst:3", "guide.rst:4", "till.py:13"], {})
        assert (await references(agent, "ring"))[:2] == (["till.py:4", "till.py:7"], {})
        (tmp_path / "pytest.ini").unlink()
        assert (await references(agent, "ring"))[:2] == (["till.py:4"], {})


@PYTHON
async def test_a_rename_changes_the_examples_that_surely_mean_it(tmp_path, server):
    async with project(tmp_path, FILES | SETTINGS, server) as agent:
        await agent.call("rename_symbol", file_path="till.py", line=4, column=10, new_name="often")
        await agent.call("rename_symbol", symbol="ring", new_name="chime")
        await agent.call("rename_symbol", symbol="shut", new_name="lock")
        assert await agent.call("get_diagnostics", file_path="till.py") == "no problems in 1 file checked"
    assert ">>> chime(often=RATE)" in (tmp_path / "till.py").read_text()
    expected = FILES["guide.rst"].replace("import shut", "import lock").replace("shut()", "lock()")
    assert (tmp_path / "guide.rst").read_bytes().decode() == expected
    assert passes(tmp_path)


@PYTHON
async def test_a_name_in_an_example_is_a_use_a_namesake_or_possible(tmp_path, server):
    code = '''
        class Till:
            def ring(self):
                """
                >>> it = Till()
                >>> for _ in range(2):
                ...     it.ring()
                >>> it = Bell()
                >>> it.ring()
                >>> given.ring()
                """

        class Bell:
            def ring(self):
                """
                >>> it.ring()
                >>> class Gong:
                ...     def ring(self): ...
                """
        '''
    async with project(tmp_path, {"till.py": code} | SETTINGS, server) as agent:
        sure, possible, _ = await references(agent, "Till.ring")
    assert sure == ["till.py:2", "till.py:6"]
    assert possible == {f"till.py:{line}": RUN for line in (9, 15, 17)}


async def test_a_new_name_that_an_example_has_already_stops_a_rename(tmp_path):
    files = FILES | SETTINGS | {"guide.rst": ">>> from till import shut\n>>> lock = 1\n>>> shut()\n0\n"}
    async with project(tmp_path, files, "ty") as agent:
        with pytest.raises(GatewayError, match=RUN):
            await agent.call("rename_symbol", symbol="shut", new_name="lock")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("rename_file", {"file_path": "till.py", "new_path": "register.py"}),
        ("move_symbol", {"symbol": "shut", "new_path": "door.py"}),
    ],
)
async def test_a_move_changes_examples_only_when_told_to(tmp_path, tool, arguments):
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


def documented(example):
    return f'def ring():\n    """\n{example}\n    """\n'


@PYTHON
@pytest.mark.parametrize(
    ("files", "lines"),
    [
        ({"till.py": documented(">>> from bell import *\n>>> ring()")}, [4]),
        ({"till.py": documented(">>> ring()\n>>> from bell import ring")}, [3, 4]),
        ({"bell.py": documented(">>> ring()\n>>> from till import ring")}, [3, 4]),
        ({"till.py": documented(">>> ring.__name__\n'ring'\n>>> f(1)\nTypeError: ring() takes none")}, [4, 6]),
        ({"a.rst": ">>> from till import *\n>>> from bell import *\n>>> ring()"}, [3]),
    ],
)
async def test_what_a_server_could_misread_stays_possible(tmp_path, server, files, lines):
    both = dict.fromkeys(["till.py", "bell.py"], "def ring(): ...\n")
    async with project(tmp_path, both | files | SETTINGS, server) as agent:
        possible = (await references(agent, "ring", file_path="till.py"))[1]
    assert possible == {f"{next(iter(files))}:{line}": RUN for line in lines}


@PYTHON
@pytest.mark.parametrize(("first", "is_sure"), [("till", True), ("bell", False)])
async def test_a_name_that_is_imported_twice_is_sure_only_if_both_mean_it(tmp_path, server, first, is_sure):
    files = dict.fromkeys(["till.py", "bell.py"], "def ring(): ...\n") | SETTINGS
    files["a.rst"] = f">>> from {first} import ring\n>>> ring()\n>>> from till import ring\n>>> ring()"
    async with project(tmp_path, files, server) as agent:
        sure, possible, _ = await references(agent, "ring", file_path="till.py")
    assert {"a.rst:1", "a.rst:2", "a.rst:4"} <= set(sure if is_sure else possible)


async def test_a_builtins_name_may_be_given_another_meaning_by_the_runner(tmp_path):
    async with project(tmp_path, {"till.py": "def format(a): ...\n", "a.rst": ">>> format(1)"} | SETTINGS) as agent:
        assert (await references(agent, "format"))[:2] == (["till.py:1"], {"a.rst:1": RUN})


async def test_a_new_name_that_a_wildcard_would_bring_into_an_example_stops_a_rename(tmp_path):
    files = {"till.py": "def ring(): ...\n", "shop.py": '"""\n>>> sum([1])\n1\n"""\nfrom till import *\n'}
    async with project(tmp_path, files | SETTINGS) as agent:
        with pytest.raises(GatewayError, match=f"sum stands {RUN} already"):
            await agent.call("rename_symbol", symbol="ring", new_name="sum")
