.PHONY: check-editors check-editing-with-neovim editor-findings editor-tools

# `make test` drives Neovim, which `tools` brings, and Helix.
editor-tools: tools
	scripts/install-editors helix

test: editor-tools

# `make check-editors EDITORS="helix eglot"` drives some. With CI set, an editor that is missing fails and does not skip.
check-editors: EDITORS = neovim helix eglot lsp-mode vscode
check-editors: export EDITOR_FINDINGS = $(CURDIR)/.venv/editor-findings
check-editors: tools
	scripts/install-editors $(EDITORS)
	rm -rf $(EDITOR_FINDINGS) && mkdir $(EDITOR_FINDINGS)
	CI=1 EDITORS="$(EDITORS)" $(BIN)/pytest -v tests/editors/test_editor_bench.py
	@$(BIN)/python -m tests.editors.table $(EDITOR_FINDINGS)

# lsp_bridge's editing tests, with a Neovim attached to each server. `make test` runs a few of them that way.
EDITING = rename_symbol rename_file edit_symbol edit_symbol_edges apply_code_action format_file
check-editing-with-neovim: tools
	CI=1 WITH_NEOVIM=1 $(BIN)/pytest -q $(EDITING:%=plugins/lsp_bridge/tests/tools/test_%.py)

editor-findings: check-editors
	$(BIN)/python -m tests.editors.table .venv/editor-findings docs/editors.md
