.PHONY: truth truth-tools

tools: truth-tools

truth-tools:
	scripts/install-truth

# `make truth ONLY="references flask ty" COUNT=20 SEED=2`: ONLY takes parts, projects and servers.
# The parts are references, speed, refactorings, signatures, moves, unused, impact, breakage, own-text and toolchains.
# `make truth AT=~/code/shop` works on a copy of a project of yours.
truth: ONLY =
truth: tools
	scripts/install-repositories
	$(BIN)/python -m benchmarks.truth $(ONLY) $(if $(AT),--at '$(AT)') $(if $(COUNT),--count $(COUNT)) $(if $(SEED),--seed $(SEED))
