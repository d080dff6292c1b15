.PHONY: bench-peers bench-peers-docs peer-tools

# After `tools`, which brings Node, the servers and the projects.
peer-tools: tools
	scripts/install-peers

# ONLY is judged or timed. `make bench-peers ONLY=judged AT=~/code/shop COUNT=5` takes a project of yours.
# Every answer is kept in .venv/peer-answers, to check a verdict by.
BENCH_PEERS = $(BIN)/python -m benchmarks.peers --answers .venv/peer-answers \
  $(if $(ONLY),--only $(ONLY)) $(if $(AT),--at '$(AT)') $(if $(COUNT),--count $(COUNT))
bench-peers bench-peers-docs: ONLY =

bench-peers: peer-tools
	$(BENCH_PEERS)

# Also rewrites the tables in docs/performance.md, and docs/peers.svg.
bench-peers-docs: peer-tools
	$(BENCH_PEERS) --docs
