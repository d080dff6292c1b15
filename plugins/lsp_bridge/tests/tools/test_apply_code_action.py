"""apply_code_action."""

import pytest

from gateway.api import GatewayError
from gateway.testing import write_files
from plugins.lsp_bridge.tests.projects import PRESERVE, TSCONFIG, project, same, settings, shop, sources


async def test_ty_and_ruff_serve_one_file(root):
    files = {"ruff.toml": "lint.select = ['F']\n", "a.py": "import os\r\nx:int='1'"}
    async with project(root, files, "ty", "ruff") as agent:
        found = await agent.call("get_diagnostics", file_path="a.py")
        assert "[ty invalid-assignment]" in found and "[Ruff F401]" in found
        title = next(
            line
            for line in (await agent.call("get_code_actions", file_path="a.py", start_line=1)).splitlines()
            if "Remove unused" in line
        )
        assert "(fixed)\n0 problems added, 1 removed" in await agent.call(
            "apply_code_action", file_path="a.py", start_line=1, title=title
        )
        with pytest.raises(GatewayError, match="no action here has the title"):
            await agent.call("apply_code_action", file_path="a.py", start_line=1, title=title)
        write_files(root, {"b.py": "x=1\r\ny=[\r\n2]"})
        await agent.call("format_file", file_path="b.py")
        assert "no changes" in await agent.call("format_file", file_path="b.py")
    same(root, {"a.py": "x:int='1'", "b.py": "x = 1\r\ny = [2]"})


async def test_typescript_quick_fix_and_refactoring(root):
    files = {"src/lib.ts": "export const rate = 1;\n", "src/main.ts": "export const cost = 2 * rate;\n"}
    async with project(root, files | TSCONFIG, "typescript") as agent:
        where = {"file_path": "src/main.ts", "start_line": 1}
        assert "1 removed" in await agent.call("apply_code_action", **where, title='Add import from "./lib"')
        where |= {"start_line": 3, "start_column": 21, "end_column": 29}
        await agent.call("apply_code_action", **where, title="Extract to constant in enclosing scope")
    same(
        root,
        {"src/main.ts": 'import { rate } from "./lib";\n\nconst newLocal = 2 * rate;\nexport const cost = newLocal;\n'},
    )


async def test_a_file_that_a_server_makes_for_its_edit_stays_only_with_the_edit(tmp_path):
    files = {
        "src/x.ts": "export function g() {}\n\nexport const a = 1;\n",
        "src/y.ts": 'import { g } from "./x";\ng();\n',
    }
    action = {"file_path": "src/x.ts", "start_line": 1, "title": "Move to a new file"}
    async with project(tmp_path, files | PRESERVE, "typescript") as agent:
        assert "--- /dev/null\n+++ b/src/g.ts\n" in await agent.call("apply_code_action", **action, dry_run=True)
        assert sources(tmp_path) == files

        (tmp_path / "src/y.ts").chmod(0o444)
        with pytest.raises(GatewayError, match="read-only"):
            await agent.call("apply_code_action", **action)
        assert sources(tmp_path) == files

        (tmp_path / "src/y.ts").chmod(0o644)
        answer = await agent.call("apply_code_action", **action)
    assert "src/g.ts (created)" in answer and "0 problems added" in answer, answer
    assert sources(tmp_path).keys() == {*files, "src/g.ts"} and "function g" in sources(tmp_path)["src/g.ts"]


async def test_a_fault_in_the_settings_does_not_refuse_a_fix(tmp_path):
    files = {"tsconfig.json": settings(strictt=True), "a.ts": "const total = 1;\nexport const b = totol;\n"}
    async with shop(tmp_path, "typescript", files) as agent:
        await agent.call("apply_code_action", file_path="a.ts", start_line=2, title="Change spelling to 'total'")
        assert (tmp_path / "a.ts").read_text() == "const total = 1;\nexport const b = total;\n"
