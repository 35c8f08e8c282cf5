PYTHON ?= python3
BIN := .venv/bin

.PHONY: docs demo test test-oldest lint bench

demo: .venv/installed
	$(BIN)/steer demo

test: lint
	$(BIN)/pytest

# The tests, with each direct dependency at its lower bound. It needs uv.
test-oldest:
	uv venv --allow-existing build/oldest
	uv pip install -p build/oldest --resolution lowest-direct -e '.[lm]'
	uv pip install -p build/oldest pytest hypothesis jsonschema
	build/oldest/bin/pytest --ignore tests/page --ignore tests/server/test_fuzz.py

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m tests.cli.reference

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ROWS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
