PYTHON ?= python3
BIN := .venv/bin

.PHONY: docs demo test lint bench

demo: .venv/installed
	$(BIN)/steer demo

test: lint
	$(BIN)/pytest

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
