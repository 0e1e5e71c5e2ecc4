# Each target sets up .venv by itself. Choose its interpreter with PYTHON=...
PYTHON ?=
BIN := .venv/bin

.DEFAULT_GOAL := help
.PHONY: help stubs test test-agents test-build test-rest acceptance check demo bench setup

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' Makefile

stubs: ## Build the typed clients in generated/ from catalogs/
	@sh scripts/setup-venv.sh build "$(PYTHON)"
	$(BIN)/python -m plasmkit build

# Three pytest processes, each with its own folders, so that only one imports the agents'
# libraries. On two cores, the third runs while another waits. Keep them about equally long.
AGENT_TESTS := $(addprefix tests/,agent cli/project compatibility host plugs test_docs.py)
BUILD_TESTS := $(addprefix tests/,build catalog emit json_schema openapi programs reports teach)
PYTEST = PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -q \
	-o console_output_style=classic -o cache_dir=.pytest_cache/$@

test: setup ## Run the tests that need no server or network
	@$(MAKE) --no-print-directory --keep-going -j 3 test-agents test-build test-rest

test-agents: setup
	$(PYTEST) $(AGENT_TESTS)

test-build: setup
	$(PYTEST) $(BUILD_TESTS)

test-rest: setup
	$(PYTEST) $(addprefix --ignore=,$(AGENT_TESTS) $(BUILD_TESTS))

acceptance: setup ## Run Spector, and import and check seven large documents (needs the test data)
	$(BIN)/python -m pytest -n 2 --dist loadfile -m acceptance

check: setup ## Lint, type-check, and confirm that generated/ is up to date
	$(BIN)/python -m ruff check .
	$(BIN)/python -m black --check --quiet --diff .
	$(BIN)/python -m mypy --strict codegen generated examples benchmarks
	$(BIN)/lint-imports
	$(BIN)/python -m plasmkit build --check

demo: stubs ## Run a typed integration against a small local bookshop server
	$(BIN)/python -m examples.bookshop.demo

bench: setup ## Measure builds, imports and calls beside other generators' (about 14 minutes)
	$(BIN)/python -m benchmarks

setup: ## Add every extra and the development tools to .venv
	@sh scripts/setup-venv.sh dev "$(PYTHON)"
