.PHONY: check-mcp daemon-tools

# After `tools`, which brings Node.
daemon-tools: tools
	scripts/install-daemon-tools

check-mcp: daemon-tools
	$(BIN)/python -m scripts.check_mcp

test: check-mcp

# The relay that benchmarks/bench_daemon.py is measured against.
$(GATEWAY_TOOLS)/rass/bin/rass:
	$(PYTHON) -m venv $(GATEWAY_TOOLS)/rass
	$(GATEWAY_TOOLS)/rass/bin/pip install -q rassumfrassum==0.3.5

bench: $(GATEWAY_TOOLS)/rass/bin/rass
