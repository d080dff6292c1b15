"""Which problems get_diagnostics marks as new."""

import re

import pytest

from gateway.testing import write_files
from plugins.lsp_bridge.tests.test_asking import shop
from tests.support import commit_all

SOUND, BROKEN = "def f(x: int): ...\n", "def f(x: str): ...\n"
USER = {"use.py": "from lib import f\nf(1)\nold: int = ''\n"}


def new(answer):
    return set(re.findall(r"(?m)^([\w.]+:\d+).*\(new\)$", answer))


@pytest.mark.parametrize("server", ["ty", "pyright", "typescript"])
async def test_old_problems_in_files_that_were_never_checked_are_not_new(tmp_path, server):
    files, changes = {
        "py": (
            {"lib.py": "v = 1\nold: int = ''\n", "other.py": "w = 1\n"}
            | {"user.py": "from lib import v\nfrom other import w\nold: int = ''\na: int = v\nb: int = w\n"},
            {"lib.py": "\nv = ''\nold: int = ''\n", "other.py": "w = ''\n", "born.py": "old: int = ''\n"},
        ),
        "ty": (
            {"lib.ts": "export let v = 1, old: 1 = 2\n", "other.ts": "export let w = 1\n", "tsconfig.json": "{}"}
            | {"user.ts": "import {v} from './lib'\nimport {w} from './other'\nlet o: 1 = 2\nv * 2\nw * 2\n"},
            {"lib.ts": "\nexport let v = '', old: 1 = 2\n", "other.ts": "export let w = ''\n"}
            | {"born.ts": "export let old: 1 = 2\n"},
        ),
    }["ty" if server == "typescript" else "py"]
    async with shop(tmp_path, server, files) as agent:
        assert await agent.call("get_diagnostics") == "no problems in 0 files checked"
        write_files(tmp_path, changes)
        answer = await agent.call("get_diagnostics")
        assert sorted((await agent.call("get_diagnostics")).splitlines()) == sorted(
            answer.replace(" (new)", "").splitlines()
        )
    assert re.findall(r"(?m)^(\w+)\.\w+:(\d+).*\(new\)$", answer) in (
        [("born", "1"), ("user", "4"), ("user", "5")],
        [("user", "4"), ("user", "5"), ("born", "1")],
    )
    assert answer.endswith("5 errors in 4 files checked")


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_a_problem_is_new_when_it_comes_back_and_after_a_commit(tmp_path, server):
    async with shop(tmp_path, server, USER | {"lib.py": SOUND}) as agent:
        for commits in (False, False, True):
            write_files(tmp_path, {"lib.py": SOUND})
            assert await agent.call("get_diagnostics") == "no problems in 0 files checked"
            write_files(tmp_path, {"lib.py": BROKEN})
            if commits:
                commit_all(tmp_path)
            assert new(await agent.call("get_diagnostics", since="HEAD~1" if commits else "HEAD")) == {"use.py:2"}


@pytest.mark.parametrize("server", ["ty", "pyright"])
@pytest.mark.parametrize(("written", "line"), [("real/lib.py", 2), ("lib.pyi", 1)])
async def test_a_problem_from_behind_a_link_or_from_an_added_file_is_new(tmp_path, server, written, line):
    (tmp_path / "lib.py").symlink_to("real/lib.py")
    async with shop(tmp_path, server, USER | {"real/lib.py": SOUND}) as agent:
        await agent.call("get_diagnostics")
        write_files(tmp_path, {written: BROKEN if line == 2 else "g: int\n"})
        assert f"use.py:{line}" in new(await agent.call("get_diagnostics"))
