"""Names that are looked up at run time, from a string with a hole or in a template."""

import pytest

from plugins.lsp_bridge.tests.editing.test_refactoring import refused
from plugins.lsp_bridge.tests.projects import TSCONFIG, project

PRINTER = """
    from walker import Walker

    class Printer(Walker):
        def visit_sum_node(self): ...
        def flush(self): ...
    """


@pytest.mark.parametrize(
    "built",
    ['f"visit_{kind}"', '"visit_" + kind', '"visit_%s_node" % kind', '"visit_{}".format(kind)', 'kind + "_node"'],
)
async def test_a_base_class_builds_the_names_of_its_heirs_methods(root, built):
    walker = f"class Walker:\n    def walk(self, kind):\n        name = {built}\n        return getattr(self, name)()\n"
    async with project(root, {"walker.py": walker, "printer.py": PRINTER}) as agent:
        with refused(root, "the name visit_sum_node may be built at run time, at walker.py:3:"):
            await agent.call("rename_symbol", symbol="visit_sum_node", new_name="add")
        with refused(root, "may be built at run time"):
            await agent.call("edit_symbol", action="delete", symbol="visit_sum_node")
        await agent.call("rename_symbol", symbol="flush", new_name="end")
        (root / "guest.py").write_text("class Guest:\n    def visit_uncle_node(self): ...\n")
        await agent.call("rename_symbol", symbol="visit_uncle_node", new_name="call")


@pytest.mark.parametrize(
    ("names", "test"), [("dir(cls)", 'startswith("_func_")'), ("cls.__dict__", 'endswith("_floor")')]
)
async def test_a_loop_picks_members_by_a_part_of_their_names(root, names, test):
    code = f"""
        class Registry(type):
            def table(cls):
                return [name for name in {names} if name.{test} and not name.startswith("__")]

            is_old = "".startswith("_fl:")

        class Functions(metaclass=Registry):
            def _func_floor(self): ...
            def _flush(self): ...
        """
    async with project(root, {"functions.py": code}) as agent:
        with refused(root, "the name _func_floor may be built at run time, at functions.py:3:"):
            await agent.call("rename_symbol", symbol="_func_floor", new_name="_func_down")
        counts = (await agent.call("find_references", symbol="_func_floor")).splitlines()[-1]
        assert counts.startswith("1 reference in 1 file; the name _func_floor may be built at run time, at")
        assert (await agent.call("find_references", symbol="_flush")).endswith("\n1 reference in 1 file")
        await agent.call("rename_symbol", symbol="_flush", new_name="_end")


async def test_in_typescript(root):
    code = "export class A {\n  run(kind: string) {\n    (this as any)[`on${kind}`]();\n  }\n  onClick() {}\n}\n"
    async with project(root, TSCONFIG | {"a.ts": code}, "typescript") as agent:
        with refused(root, "may be built at run time, at a.ts:3:"):
            await agent.call("rename_symbol", symbol="onClick", new_name="click")


async def test_a_template_in_a_string_may_use_a_member(root):
    files = {
        "a.py": 'class Cart:\n    def total(self): ...\n\nPAGE = "<p>{{ cart.total }}</p>"\nTEXT = "a cart.total"\n'
    }
    async with project(root, files) as agent:
        with refused(root, "total has 1 possible use:\na.py:4:.*in a template"):
            await agent.call("rename_symbol", symbol="total", new_name="sum")
