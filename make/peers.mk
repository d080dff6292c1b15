.PHONY: bench-peers bench-peers-docs peer-tools

# After `tools`, which brings Node, the servers and the projects.
peer-tools: tools
	scripts/install-peers

# Every answer is kept in .venv/peer-answers, to check a verdict by.
BENCH_PEERS = $(BIN)/python -m benchmarks.peers --answers .venv/peer-answers

bench-peers: peer-tools
	$(BENCH_PEERS)

# Also rewrites the table in docs/performance.md, and docs/peers.svg.
bench-peers-docs: peer-tools
	$(BENCH_PEERS) --docs
