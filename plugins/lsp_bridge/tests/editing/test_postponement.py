"""Moves whose new imports cannot simply stand at the top of their files. Python itself is the judge."""

import sys

from plugins.lsp_bridge.tests.editing.test_refactoring import refused
from plugins.lsp_bridge.tests.projects import project, same
from plugins.lsp_bridge.tests.tools.test_change_signature import printed


def imports_alone(root, *modules):
    for module in modules:
        printed(root, sys.executable, "-Bc", f"import {module}")


async def test_the_old_file_imports_a_subclass_below_its_base_if_its_package_always_loads_it_first(root):
    tags = "class Tag: ...\r\n\r\n\r\nclass Bold(Tag): ...\r\n\r\n\r\n# All of them.\r\nALL = [Bold]\r\n"
    files = {"shop/__init__.py": "from . import tags as tags\n", "shop/tags.py": tags, "loose/__init__.py": ""}
    async with project(root, files | {"loose/tags.py": tags}) as agent:
        with refused(root, "import cycle that breaks"):
            await agent.call("move_symbol", file_path="loose/tags.py", symbol="Bold", new_path="loose/bold.py")
        answer = await agent.call("move_symbol", file_path="shop/tags.py", symbol="Bold", new_path="shop/bold.py")
    assert "shop/tags.py has a new import below the code that must load first" in answer
    assert (root / "shop/tags.py").read_bytes() == tags.replace(
        "class Bold(Tag): ...", "from shop.bold import Bold"
    ).encode()
    imports_alone(root, "shop.bold", "shop.tags")


async def test_what_only_annotations_need_is_imported_for_checkers(root):
    head = "from __future__ import annotations\n\n"
    files = {
        "core.py": "import errors\n\n\nclass Context:\n    failure = errors.Failure\n",
        "errors.py": f"{head}\nclass Failure(Exception): ...\n",
        "show.py": f"{head}from core import Context\n\n\ndef show(context: Context): ...\n",
    }
    async with project(root, files) as agent:
        await agent.call("move_symbol", symbol="show", new_path="errors.py")
    assert "if TYPE_CHECKING:\n    from core import Context\n" in (root / "errors.py").read_text()
    imports_alone(root, "core", "errors")


async def test_a_user_imports_in_its_functions_unless_another_file_takes_the_name_from_it(root):
    files = {
        "text.py": "def upper(): ...\n\n\ndef lower(): ...\n",
        "user.py": "from text import lower, upper\n\n\n"
        "class User:\n    def name(self):\n        return upper(), lower()\n",
        "top.py": "from user import User\n\n\nclass Admin(User): ...\n",
        "test_user.py": "from user import lower\n\nlower()\n",
    }
    async with project(root, files) as agent:
        with refused(root, "import cycle that breaks"):
            await agent.call("move_symbol", symbol="lower", new_path="top.py")
        await agent.call("move_symbol", symbol="upper", new_path="top.py")
    inner = "        from top import upper\n\n        return"
    same(root, {"user.py": files["user.py"].replace(", upper\n", "\n").replace("        return", inner)})
    imports_alone(root, "user; user.User().name()", "top", "test_user")


async def test_code_that_runs_while_a_file_loads_cannot_import_late(root):
    shop = """
        def kept(function):
            def later():
                return function()

            return later


        def called(function):
            return function()


        def one(): ...
        def two(): ...
        def three(): ...
        def first():
            return one()
        def second():
            return two()


        class Base:
            def __init_subclass__(cls):
                three()


        class Middle(Base): ...


        LATER = kept(first)
        NOW = called(second)
        """
    files = {"shop.py": shop, "top.py": "from shop import NOW\n\nprint(NOW)\n"}
    async with project(root, files) as agent:
        for symbol in ("two", "three"):
            with refused(root, "import cycle that breaks"):
                await agent.call("move_symbol", symbol=symbol, new_path="top.py")
        await agent.call("move_symbol", symbol="one", new_path="top.py")
    imports_alone(root, "shop; shop.LATER()", "top")


async def test_a_function_from_an_optional_module_loads_what_it_needs_when_it_runs(root):
    lazy = """
        import curses
        import os
        import xml.dom
        import xml.sax


        def screen():
            return curses, os


        def parsers():
            return xml.dom, xml.sax
        """
    async with project(root, {"lazy.py": lazy, "main.py": "import os\n\n\ndef run():\n    import lazy\n"}) as agent:
        with refused(root, "lazy.py is only loaded on demand, and so is what parsers needs"):
            await agent.call("move_symbol", symbol="parsers", new_path="main.py")
        await agent.call("move_symbol", symbol="screen", new_path="main.py")
    assert (root / "main.py").read_text().endswith("def screen():\n    import curses\n\n    return curses, os\n")
    assert printed(root, sys.executable, "-Bc", "import main, sys; print('curses' in sys.modules)") == "False\n"


async def test_a_library_that_is_not_installed_stays_out_of_a_module_that_works_without_it(root):
    plugin = "import json\nfrom host import Hook\n\n\nclass Ours(Hook): ...\n\n\ndef dump():\n    return json\n"
    async with project(root, {"plugin.py": plugin, "shop.py": "RATE = 1\n"}) as agent:
        with refused(root, "plugin.py is only loaded on demand, and so is what Ours needs"):
            await agent.call("move_symbol", symbol="Ours", new_path="shop.py")
        await agent.call("move_symbol", symbol="dump", new_path="shop.py")
    assert (root / "shop.py").read_text().startswith("import json\n")


async def test_an_old_file_that_needs_it_only_in_annotations_still_passes_it_on(root):
    files = {
        "shop/__init__.py": "class Cart: ...\n\n\ndef fill(cart: 'Cart'): ...\n",
        "shop/carts.py": "SIZE = 1\n",
    }
    async with project(root, files) as agent:
        await agent.call("move_symbol", symbol="Cart", new_path="shop/carts.py")
    imports_alone(root, "shop; shop.Cart")


async def test_a_module_is_no_member_of_its_package_until_it_has_loaded(root):
    files = {
        "shop/__init__.py": "import shop.tags\n",
        "shop/tags.py": "class Tag: ...\n\n\nclass Bold(Tag): ...\n\n\nALL = [Bold]\n",
        "shop/more.py": "import shop.tags\n\n\nclass Thin(shop.tags.Tag): ...\n",
    }
    async with project(root, files) as agent:
        with refused(root, "import cycle that breaks"):
            await agent.call("move_symbol", symbol="Bold", new_path="shop/more.py")


async def test_a_late_import_stands_above_code_that_reads_all_names(root):
    tags = '__all__ = ["Bold"]\n\n\nclass Tag: ...\n\n\nclass Bold(Tag): ...\n\n\n'
    tags += "ALL = [globals()[it] for it in __all__]\n"
    async with project(root, {"shop/__init__.py": "from . import tags as tags\n", "shop/tags.py": tags}) as agent:
        await agent.call("move_symbol", symbol="Bold", new_path="shop/bold.py")
    imports_alone(root, "shop.bold")


async def test_a_decorator_cannot_import_the_class_in_whose_body_it_is_called(root):
    code = """
        import functools


        def checked(method):
            @functools.wraps(method)
            def wrapper(self: "Coin"):
                return method(self)

            return wrapper


        class Coin:
            @checked
            def flip(self): ...
        """
    async with project(root, {"shop/__init__.py": "from . import coins as coins\n", "shop/coins.py": code}) as agent:
        with refused(root, "where Coin is not yet defined"):
            await agent.call("move_symbol", symbol="checked", new_path="shop/checks.py")
