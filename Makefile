PYTHON ?= python3
export GATEWAY_TOOLS ?= $(HOME)/.cache/gateway-tools
BIN := $(CURDIR)/.venv/bin

.PHONY: demo install test quick lint tools docs bench soak fuzz

demo: install
	@cd examples/shop && export GATEWAY_HOME=$(CURDIR)/.venv/home && set -x && \
	  $(BIN)/gateway call find_references symbol=total --server ty && \
	  $(BIN)/gateway call get_diagnostics file_path=. --server ty

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e .
	$(BIN)/python -m compileall -q gateway plugins/*/src
	touch $@

.venv/developing: .venv/installed
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@

# A plugin's own targets, and what it adds to `tools`, `docs` and `test`, are in its plugin.mk.
tools: .venv/developing
	scripts/install-servers

lint: .venv/developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint tools
	$(BIN)/pytest -n 2 -q

# Downloads nothing but the virtual environment. tests/quick.py says which tests run.
quick: .venv/developing
	QUICK=1 GATEWAY_TOOLS=.venv/no-tools $(BIN)/pytest -p tests.quick -n 2 --dist loadfile -q -rfE

docs: .venv/developing
	$(BIN)/python -m scripts.reference

# `make bench ONLY=startup` runs one.
ONLY ?= $(patsubst benchmarks/bench_%.py,%,$(wildcard benchmarks/bench_*.py))
bench: tools
	@status=0; for name in $(ONLY); do $(BIN)/python -m benchmarks.bench_$$name || status=1; done; exit $$status

soak: tools
	$(BIN)/python -m benchmarks.soak

SECONDS ?= 60
fuzz: .venv/developing
	$(BIN)/pip install -q -c constraints.txt atheris
	mkdir -p .venv/corpus
	$(BIN)/python -m scripts.fuzz .venv/corpus -max_total_time=$(SECONDS) -max_len=600 -timeout=10 -artifact_prefix=.venv/

-include make/*.mk plugins/*/plugin.mk
