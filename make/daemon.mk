.PHONY: check-mcp daemon-tools

# After `tools`, which brings Node.
daemon-tools: tools
	scripts/install-daemon-tools

check-mcp: daemon-tools
	$(BIN)/python -m scripts.check_mcp

test: check-mcp
