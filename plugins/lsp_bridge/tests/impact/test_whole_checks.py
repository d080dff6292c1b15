"""What a check reaches besides plain files one by one: a whole workspace at once, notebooks, and templates."""

import json

import pytest

from gateway.api import GatewayError
from gateway.testing import write_files
from plugins.lsp_bridge.tests.projects import PY, PY_CHANGED, PYTHON, broken, new, shop
from tests.support import commit_all, git

USER = "from lib import f\nf(1)\nold: int = ''\n"
USERS = {f"user{number}.py": USER for number in range(20)}


async def test_ty_checks_its_whole_workspace_and_what_that_leaves_out_is_checked_apart(tmp_path):
    apart = {"forced.py": USER, "hidden/user.py": USER, "dist/user.py": USER}
    files = USERS | apart | {"lib.py": PY, "clean.py": "import lib\n", ".gitignore": "forced.py", ".ignore": "hidden/"}
    async with shop(tmp_path, files=files) as agent:
        git(tmp_path, "add", "-f", "forced.py")
        commit_all(tmp_path)
        write_files(tmp_path, {"lib.py": PY_CHANGED})
        answer = await agent.call("get_diagnostics", since="HEAD")
        assert new(answer) == {f"{name}:2" for name in (*USERS, "forced.py", "hidden/user.py")}
        assert answer.endswith(
            "22 new errors since HEAD in 24 files checked; 1 skipped by the server (dist/user.py)"
            "; 22 older problems (all=true lists them)"
        )
        assert agent._gateway.pool.status()[0].documents <= len(apart) + 1
        for text, expected in [(PY, set()), (PY_CHANGED, broken(answer))]:
            write_files(tmp_path, {"lib.py": text + "# again\n"})
            assert broken(await agent.call("get_diagnostics", since="HEAD")) == expected


async def test_new_problems_are_listed_though_the_texts_of_so_many_are_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("gateway_lsp_bridge.impact.breakage._MOST_TEXTS", 3)
    async with shop(tmp_path, files=USERS | {"lib.py": PY}) as agent:
        write_files(tmp_path, {"lib.py": PY_CHANGED})
        assert new(await agent.call("get_diagnostics")) == {f"{name}:2" for name in USERS}


def notebook(*sources):
    cells = [{"cell_type": "code", "source": source.splitlines(True)} for source in sources]
    return json.dumps({"cells": cells, "nbformat": 4, "metadata": {}}, indent=1)


CELLS = [
    "%matplotlib inline\n!pip install nothing\nfrom lib import f\nimport asyncio",
    "%%bash\nif true; then echo; fi",
    "names = !ls\nif names:\n    %time print(1)\nf?\nawait asyncio.sleep(1)\ndisplay(names)\nnames == 1",
    "f(1)\nold: int = ''",
]


@PYTHON
async def test_a_notebook_is_checked(tmp_path, server):
    async with shop(tmp_path, server, {"lib.py": PY, "plot.ipynb": (text := notebook(*CELLS))}) as agent:
        line = next(number for number, each in enumerate(text.splitlines(), 1) if "f(1)" in each)
        answer = await agent.call("get_diagnostics", file_path="plot.ipynb")
        assert answer.startswith(f"plot.ipynb:{line + 1}:17: error") and answer.endswith("\n1 error in 1 file checked")
        tried = await agent.call("check_edit", file_path="lib.py", old_text="int", new_text="str")
        assert new(tried) == {f"plot.ipynb:{line}"}
        write_files(tmp_path, {"lib.py": PY_CHANGED})
        answer = await agent.call("get_diagnostics")
        assert answer.startswith(f"plot.ipynb:{line}:8: error")
        assert answer.endswith("1 new error since HEAD in 2 files checked; 1 older problem (all=true lists them)")
        write_files(tmp_path, {"lib.py": PY, "plot.ipynb": notebook("missing()", *CELLS)})
        assert new(await agent.call("get_diagnostics")) == {"plot.ipynb:6"}
        write_files(tmp_path, {"plot.ipynb": "{"})
        assert (await agent.call("get_diagnostics")).startswith("incomplete: ")
        with pytest.raises(GatewayError, match="is damaged"):
            await agent.call("get_diagnostics", file_path="plot.ipynb")


async def test_an_error_in_the_body_of_a_template(tmp_path):
    box = "#pragma once\nstruct Item { int %s; };\ntemplate <class T> int cost(const T &item) { return item.price; }\n"
    files = {"compile_flags.txt": "-std=c++17\n-Wextra-semi\n", "box.hpp": box % "price"}
    files["main.cpp"] = '#include "box.hpp"\nint main() { return cost(Item{1}); }\n'
    async with shop(tmp_path, "clangd", files) as agent:
        write_files(tmp_path, {"box.hpp": box % "amount"})
        first, last = (await agent.call("get_diagnostics")).splitlines()
    assert first.startswith("main.cpp:2:21: error: In template: no member named 'price' in 'Item'")
    assert "; main.cpp:2:21: note: in instantiation" in first and last == "1 new error since HEAD in 2 files checked"
