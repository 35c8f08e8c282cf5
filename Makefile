PYTHON ?= python3
BIN := .venv/bin

.PHONY: docs demo test test-newest test-oldest lock lint bench

demo: .venv/installed
	$(BIN)/steer demo

test: lint
	$(BIN)/pytest

# The tests, with the newest version of each dependency in place of the locked one.
test-newest:
	$(PYTHON) -m venv build/newest
	build/newest/bin/pip install --quiet --upgrade --upgrade-strategy eager --editable '.[dev]'
	build/newest/bin/pytest

# The tests, with each direct dependency at its lower bound. It needs uv.
test-oldest:
	uv venv --allow-existing build/oldest
	uv pip install -p build/oldest --resolution lowest-direct -e '.[lm]'
	uv pip install -p build/oldest pytest grimp hypothesis jsonschema
	build/oldest/bin/pytest --ignore tests/page --ignore tests/server/test_fuzz.py

# Locks the newest versions, for every system and Python. It needs uv.
lock:
	uv pip compile pyproject.toml --quiet --upgrade --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command 'make lock' --output-file constraints.txt

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m tests.cli.reference

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ROWS)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
