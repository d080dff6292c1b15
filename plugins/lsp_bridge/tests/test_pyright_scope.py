"""pyright drops the events about files that its settings leave out, though it checks and imports them."""

import pytest

from plugins.lsp_bridge.tests.projects import CLEAN, change, project

WHOLE = "def ring(): ...\n"


@pytest.mark.parametrize(
    "settings",
    [
        {"pyproject.toml": '\ufeff[tool.pyright]\r\ninclude = ["./src"]'},
        {"pyproject.toml": '[tool.pyright]\ninclude = ["src"]\n[tool.basedpyright]\ninclude = ["."]\n'},
        {"pyrightconfig.json": '{"extends": "etc/base.json"}', "etc/base.json": '{"exclude": ["../te*"], // Slow.\n}'},
    ],
)
async def test_a_closed_file_outside_its_scope_is_created_changed_and_deleted(tmp_path, settings):
    files = {"src/till.py": "", "tests/test_till.py": "from helpers import ring\n\nring()\n"}
    async with project(tmp_path, files | settings, "pyright") as agent:
        missing = "could not be resolved"
        for text, said in (None, missing), (WHOLE, CLEAN), ("", "unknown import"), (WHOLE, CLEAN), (None, missing):
            if text is not None or (tmp_path / "tests/helpers.py").exists():
                change(tmp_path, {"tests/helpers.py": text})
            assert said in await agent.call("get_diagnostics", file_path="tests/test_till.py")
