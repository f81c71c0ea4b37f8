PYTHON ?= python3
BIN := .venv/bin
# The tests start hundreds of processes, and without bytecode each would compile the package anew.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -n 2 --dist loadfile

.PHONY: demo lab test test-slow lint bench notebooks

# A stamp for each set of extras, so that each is installed once, and again when pyproject.toml changes.
.venv/base.stamp: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/%.stamp: .venv/base.stamp
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

demo: .venv/base.stamp
	$(BIN)/axon-nb demo

lab: .venv/base.stamp
	$(BIN)/jupyter lab notebooks/01-withdraw-a-source.ipynb

test: .venv/dev.stamp
	$(PYTEST) -m "not slow"

test-slow: .venv/dev.stamp
	$(PYTEST) -m slow

lint: .venv/dev.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# DocETL has an environment of its own, so that its pins move none of ours.
.venv/docetl.stamp: .venv/base.stamp
	$(PYTHON) -m venv .venv/docetl
	.venv/docetl/bin/python -m pip install --quiet docetl==0.3.0
	touch $@

bench: .venv/dev.stamp .venv/bench.stamp .venv/docetl.stamp
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.check
	$(BIN)/python -m benchmarks.explorer
	$(BIN)/python -m benchmarks.grid
	$(BIN)/python -m benchmarks.memos.growth
	$(BIN)/python -m benchmarks.screen
	$(BIN)/python -m benchmarks.review --docetl .venv/docetl/bin/python
	$(BIN)/python -m benchmarks.workbook
	$(BIN)/python -m benchmarks.edit
	$(BIN)/python -m benchmarks.cluster

notebooks: .venv/dev.stamp
	$(BIN)/python notebooks/execute.py
