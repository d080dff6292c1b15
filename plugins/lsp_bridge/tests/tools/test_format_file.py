"""format_file."""

from plugins.lsp_bridge.tests.projects import project, same


async def test_a_file_keeps_its_own_indentation(root):
    async with project(root, {"a.ts": "function f() {\n\treturn   1\n}\n"}, "typescript") as agent:
        assert (await agent.call("format_file", file_path="a.ts")).startswith("formatted with typescript")
    same(root, {"a.ts": "function f() {\n\treturn 1\n}\n"})
