"""Which files "what did I break?" reaches through imports."""

import shutil

import pytest

from gateway.testing import open_gateway, write_files
from plugins.lsp_bridge.tests.projects import nothing_new, shop
from tests.support import commit_all, git


async def test_an_import_in_a_doc_comment_makes_no_dependent(tmp_path):
    files = {"a.ts": "export {};\n", "b.ts": "/**\n * import { x } from 'shop';\n */\nexport {};\n"}
    async with shop(tmp_path, "typescript", files) as agent:
        write_files(tmp_path, {"a.ts": "export const x = 1;\n"})
        assert await agent.call("get_diagnostics") == nothing_new(1)


USERS = {
    "pkg/listed.py": "from pkg import (\n one,  # (old)\n two,\n)",
    "pkg/tight.py": "from .import two",
    "pkg/continued.py": "import pkg.one, \\\r\n  pkg.two",
    "pkg/sibling.py": "if x: import two",
    "pkg/second.py": "import os; from .two import x",
    "pkg/below.py": "# import (see\nimport pkg . two",
    "pkg/deep/up.py": "from ..two import x",
    "pkg/deep/__init__.py": "from . import up",
    "pkg/json.py": "from . import two",
    "pkg/escaped.py": "from . import (one, \\\n two)",
    "star.py": "from pkg import *",
    "through_a_link.py": "import alias.two",
    "at_one_remove.py": "\ufefffrom pkg.deep import up as über",
}
OTHERS = {
    "pkg/one.py": "",
    "other/two.py": "",
    "other/user.py": "from . import two",
    "namesake.py": "from other.two import x\nfrom other import two",
    "prose.py": "# Then: import two things.",
    "outside.py": "import two",
    "standard.py": "import json",
    "member.py": "from pkg.one import two",
}


@pytest.mark.parametrize("change", ["edited", "deleted"])
async def test_every_importer_is_checked_and_no_namesake(tmp_path, change):
    files = {name: f"{text}\nfault: int = ''\n" for name, text in (USERS | OTHERS).items()}
    (tmp_path / "alias").symlink_to("pkg")
    async with shop(tmp_path, files=files | {"pkg/two.py": "", "pkg/__init__.py": ""}) as agent:
        write_files(tmp_path, {"pkg/two.py": "x = 1\n"})
        if change == "deleted":
            (tmp_path / "pkg/two.py").unlink()
        answer = await agent.call("get_diagnostics", all=True, limit=100)
    assert {line.partition(":")[0].replace("alias/", "pkg/") for line in answer.splitlines()[:-1]} == USERS.keys()


async def test_the_importer_of_a_link_to_a_changed_file_is_checked(tmp_path):
    (tmp_path / "twin.py").symlink_to("lib.py")
    async with shop(tmp_path, files={"lib.py": "x = 1\n", "main.py": "from twin import x\n"}) as agent:
        write_files(tmp_path, {"lib.py": ""})
        assert (await agent.call("get_diagnostics")).startswith("main.py:1:18: error")


async def test_a_file_that_changed_before_the_start_is_checked_under_its_links_name_too(tmp_path):
    write_files(tmp_path, {"one/use.py": "old: int = ''\n", "one/near.py": "", "two/other.py": ""})
    (tmp_path / "two/use.py").symlink_to("../one/use.py")
    commit_all(tmp_path)
    write_files(tmp_path, {"one/use.py": "old: int = ''\nfrom .near import *\n"})
    async with open_gateway(tmp_path, "lsp_bridge", servers=["ty"]) as agent:
        first, last = (await agent.call("get_diagnostics")).splitlines()
    assert first.startswith("two/use.py:2:") and last.startswith("1 new error")


@pytest.mark.parametrize(
    ("link", "target", "module"),
    [("twin.py", "lib/one.py", "twin"), ("twin", "lib", "twin.one"), ("twin.py", "between.py", "twin")],
)
async def test_the_importer_of_a_link_to_what_was_deleted_is_checked(tmp_path, link, target, module):
    for name, leads_to in {link: target, "between.py": "lib/one.py", "loop.py": "loop.py"}.items():
        (tmp_path / name).symlink_to(leads_to)
    async with shop(tmp_path, files={"lib/one.py": "x = 1\n", "main.py": f"from {module} import x\n"}) as agent:
        assert (await agent.call("get_diagnostics", file_path="main.py")).startswith("no problems")
        shutil.rmtree(tmp_path / "lib")
        assert (await agent.call("get_diagnostics")).startswith("main.py:1:6: error")


async def test_the_importer_of_a_link_through_a_deleted_link_is_checked(tmp_path):
    (tmp_path / "twin.py").symlink_to("between.py")
    (tmp_path / "between.py").symlink_to("lib.py")
    async with shop(tmp_path, files={"lib.py": "x = 1\n", "main.py": "from twin import x\n"}) as agent:
        (tmp_path / "between.py").unlink()
        assert (await agent.call("get_diagnostics")).startswith("main.py:1:6: error")


@pytest.mark.parametrize("change", ["delete", "redirect"])
async def test_the_importer_through_a_changed_link_to_a_folder_is_checked(tmp_path, change):
    (tmp_path / "twin").symlink_to("lib")
    files = {"lib/one.py": "x = 1\n", "other/two.py": "", "main.py": "from twin.one import x\n"}
    async with shop(tmp_path, files=files) as agent:
        (tmp_path / "twin").unlink()
        if change == "redirect":
            (tmp_path / "twin").symlink_to("other")
        assert (await agent.call("get_diagnostics")).startswith("main.py:1:6: error")


@pytest.mark.parametrize("change", ["edit", "delete", "delete and commit", "add", "delete the submodule"])
async def test_a_change_in_a_submodule_counts(tmp_path, change):
    inner = tmp_path / "inner"
    write_files(inner, {"one.py": "x = 1\n", "apart.py": ""})
    commit_all(inner)
    async with shop(tmp_path, files={"main.py": "from inner.one import x\n"}) as agent:
        assert (await agent.call("get_diagnostics", file_path="main.py")).startswith("no problems")
        if change == "edit":
            write_files(inner, {"one.py": ""})
        elif change == "add":
            write_files(inner, {"one.pyi": ""})
        elif change == "delete the submodule":
            shutil.rmtree(inner)
        else:
            (inner / "one.py").unlink()
        if change == "delete and commit":
            git(inner, "commit", "-qam", "less")
        answer = await agent.call("get_diagnostics")
    assert answer.startswith("main.py:1:")
    assert answer.endswith(f"1 new error since HEAD in {'2 files' if change in ('edit', 'add') else '1 file'} checked")
