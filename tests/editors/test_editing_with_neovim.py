"""A few of lsp_bridge's editing tests, with a Neovim attached. `make check-editing-with-neovim` runs them all."""

import pytest

from plugins.lsp_bridge.tests.tools import test_apply_code_action as actions
from plugins.lsp_bridge.tests.tools import test_format_file as formatting
from plugins.lsp_bridge.tests.tools import test_rename_file as moves
from plugins.lsp_bridge.tests.tools import test_rename_symbol as renames


@pytest.mark.parametrize(
    "test",
    [
        actions.test_ty_and_ruff_serve_one_file,
        actions.test_typescript_quick_fix_and_refactoring,
        formatting.test_a_file_keeps_its_own_indentation,
        moves.test_moving_a_python_module_updates_every_form_of_import,
        renames.test_a_rust_module_is_renamed_in_its_files_and_in_the_code,
    ],
)
async def test_with_neovim(tmp_path, monkeypatch, test):
    monkeypatch.setenv("WITH_NEOVIM", "1")
    await test(tmp_path / "project")
