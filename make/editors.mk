.PHONY: check-editors editor-findings editor-tools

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

editor-findings: check-editors
	$(BIN)/python -m tests.editors.table .venv/editor-findings docs/editors.md
