PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

# Programs that the tests run. Each comes in the Debian package of the same name.
TOOLS = iverilog

.PHONY: demo test lint samples bench tools

# The sample has a bug, so the check has to exit 1.
demo: $(VENV)/installed
	$(BIN)/traceguard check sample_traces/sender_data_bug.vcd --rules valid_ready; test $$? -eq 1

test: $(VENV)/installed-dev tools
	$(BIN)/pytest -q -n auto

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

samples: $(VENV)/installed tools
	$(BIN)/python hdl/simulate.py

bench: $(VENV)/installed-dev
	scripts/install-tools.sh $(TOOLS) verilator
	$(BIN)/python -m compileall -q traceguard
	$(BIN)/python -m benchmarks

tools:
	scripts/install-tools.sh $(TOOLS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	touch $@ $(VENV)/installed
