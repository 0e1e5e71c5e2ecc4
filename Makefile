# Each target sets up .venv by itself. Choose its interpreter with PYTHON=...
PYTHON ?=
BIN := .venv/bin

.DEFAULT_GOAL := help
.PHONY: help stubs test acceptance check demo bench setup

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' Makefile

stubs: ## Build the typed clients in generated/ from catalogs/
	@sh scripts/setup-venv.sh build "$(PYTHON)"
	$(BIN)/python -m plasmkit build

# Each worker has its own folders, listed in tests/conftest.py, so no percentage is shown.
# On two cores, the third worker runs while another waits for a server or a timeout.
test: setup ## Run the tests that need no server or network
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -n 3 --dist each --by-area \
		--max-worker-restart 0 -o console_output_style=classic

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

bench: setup ## Measure builds, imports and calls beside other generators' (about 12 minutes)
	$(BIN)/python -m benchmarks

setup: ## Add every extra and the development tools to .venv
	@sh scripts/setup-venv.sh dev "$(PYTHON)"
