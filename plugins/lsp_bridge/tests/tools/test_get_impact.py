"""get_impact."""

import re

import pytest

from gateway.api import GatewayError
from plugins.lsp_bridge.tests.projects import change, project, shop

FILES = {
    "cart.py": """
        class Cart:
            def __len__(self):
                return size()


        def size(): return 0
        def total(): return 1
        def apart(): return 2
        """,
    "view.py": "from cart import total\n\n\ndef show():\n    return total()\n",
    "tests/test_view.py": "from view import show\n\n\ndef test_show():\n    show()\n",
    "tests/test_total.py": "import cart\n\n\ndef test_total():\n    cart.total()\n",
    "tests/test_apart.py": "from cart import apart\n\n\ndef test_apart():\n    apart()\n",
    "tests/web/conftest.py": "import pytest\n\nimport view\n\n\n@pytest.fixture\ndef page():\n    return view.show()\n",
    "tests/web/test_page.py": "def test_page(page): ...\n",
    "tests/test_alone.py": "def test_alone(): ...\n",
}


def named_tests(answer):
    return re.findall(r"test_(\w+)\.py \(", answer.partition("tests to run")[2])


async def test_callers_are_followed_to_the_tests_and_an_importer_that_calls_none_is_left_out(root):
    async with project(root, FILES) as agent:
        assert await agent.call("get_impact", symbol="total") == (
            "users:\n"
            "  tests/test_total.py:5:10: cart.total() [in test_total]\n"
            "  view.py:5:12: return total() [in show]\n"
            "files that it reaches:\n"
            "  view.py (uses total)\n"
            "  tests/web/conftest.py (uses show -> total)\n"
            "tests to run, nearest first:\n"
            "  tests/test_total.py (uses total)\n"
            "  tests/test_view.py (uses show -> total)\n"
            "  tests/web/test_page.py (through tests/web/conftest.py)\n"
            "2 uses; reaches 2 files, and 3 of 5 test files"
        )


async def test_a_caller_that_the_language_calls_widens_it_to_all_importers(root):
    async with project(root, FILES) as agent:
        answer = await agent.call("get_impact", symbol="size")
    assert sorted(named_tests(answer)) == ["apart", "page", "total", "view"]
    assert "note: widened to all that imports cart.py (__len__ may be called without being named)" in answer


@pytest.mark.parametrize(("method", "bases"), [("test_total", "Shared"), ("check_total", "Shared, unittest.TestCase")])
async def test_a_test_file_that_only_inherits_the_caller_is_to_be_run(root, method, bases):
    files = {"tests/shared.py": f"import cart\n\nclass Shared:\n    def {method}(self): cart.total()\n"}
    files["tests/test_heir.py"] = f"import unittest\nfrom shared import Shared\n\nclass TestHeir({bases}): ...\n"
    async with project(root, FILES | files) as agent:
        assert sorted(named_tests(await agent.call("get_impact", symbol="total"))) == ["heir", "page", "total", "view"]
        assert named_tests(await agent.call("get_impact", symbol=f"Shared.{method}")) == ["heir"]


async def test_of_all_changes_and_of_a_file(root):
    async with shop(root, files=FILES) as agent:
        assert await agent.call("get_impact") == "0 files changed since HEAD; reaches 0 files, and 0 of 5 test files"
        assert named_tests(await agent.call("get_impact", file_path="view.py")) == ["view", "page"]
        change(root, {"view.py": None})
        assert named_tests(await agent.call("get_impact")) == ["view", "page"]


async def test_without_git_nothing_is_known_to_have_changed(root):
    async with project(root, FILES) as agent:
        with pytest.raises(GatewayError, match="cannot tell what has changed: this is no git repository"):
            await agent.call("get_impact")


async def test_a_list_that_the_limit_cuts_says_so(root):
    async with project(root, {"a.py": "def one(): ...\n\n\none()\none()\none()\n"}) as agent:
        assert "one()\n(and 2 more; raise the limit)" in await agent.call("get_impact", symbol="one", limit=1)
